"""Parquet files as one table, whose names and types are settled before any row is read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path

import polars as pl

from baselift.data import parquet_file
from baselift.data.chunks import HEAD_ROWS, Chunk, Kind, PolarsChunk, kind_of
from baselift.data.parquet_file import (
    as_meant,
    footer,
    has_odd_offset,
    meant_type,
    reading,
    saved_index,
    statistics,
    stored_types,
)
from baselift.data.sources import OnDisk, Uses
from baselift.data.widening import no_common_type, shared_type, widened
from baselift.errors import InputError
from baselift.notices import FileRemark


@dataclass(frozen=True)
class Outside:
    first: pl.Series  # of one value
    step: int
    dtype: pl.DataType

    def rows(self, start: int, count: int) -> pl.Series:
        if not self.step:
            return self.first.new_from_index(0, count)
        places = pl.int_range(start, start + count, eager=True)
        return widened(self.first[0] + self.step * places, self.dtype)


class Parquet(OnDisk):
    def __init__(self, paths: list[Path], keys: dict[str, pl.Series]) -> None:
        """`keys` holds the columns that folders give, with a value for each path."""
        self._height = cache(lambda path: footer(path).num_rows)
        kept = [at for at, path in enumerate(paths) if len(paths) == 1 or self._height(path)]
        kept = kept or [0]  # an empty file's types are only its writer's guess
        self.paths = [paths[at] for at in kept]
        self.keys = {name: values.gather(kept) for name, values in keys.items()}
        self.stored: list[pl.Schema] = []
        self.runs: list[list[int]] = []  # of neighbouring files that are stored alike
        for (schema, _), run in groupby((stored_types(p), has_odd_offset(p)) for p in self.paths):
            self.runs.append([len(self.stored) + at for at, _ in enumerate(run)])
            self.stored += [schema] * len(self.runs[-1])
        own = [name for run in self.runs for name in self.stored[run[0]]]
        saved = [level for run in self.runs for level in saved_index(self.paths[run[0]]).items()]
        self.ranges = [name for name, steps in saved if steps and name not in self.keys]
        self.names = list(dict.fromkeys([*own, *self.keys, *self.ranges]))
        self._types = {name: self._settled(name) for name in self.names}
        levels = {name for name, _ in saved}
        self.index_names = [name for name in self.names if name in levels]
        self.notices = tuple(self._gaps())

    def _type_in(self, at: int, name: str) -> pl.DataType | None:
        """A file's own column comes before its folder's."""
        if self.stored[at].get(name) == pl.Binary and self._holds_names(at, name):
            return pl.String()
        if name in self.stored[at]:
            return meant_type(self.stored[at][name])
        if name in self.ranges:
            return pl.Int64()
        keys = self.keys.get(name)
        return None if keys is None else keys.dtype

    def _holds_names(self, at: int, name: str) -> bool:
        """Some writers store text as plain bytes."""
        known = statistics(footer(self.paths[at]), name)
        ends = [end for g in known if g and g.has_min_max for end in (g.min, g.max)]
        texts = (end.decode(errors="replace") for end in ends)
        return bool(ends) and all(
            len(t) <= 64 and t.isprintable() and "\ufffd" not in t for t in texts
        )

    def _settled(self, name: str) -> pl.DataType | InputError:
        """An error waits until the column is used."""
        dtypes = {self._type_in(run[0], name) for run in self.runs} - {None}
        if len(dtypes) == 1:
            return dtypes.pop()  # type: ignore[return-value]
        filled = [
            (at, dtype)
            for at in range(len(self.paths))
            if (dtype := self._type_in(at, name)) is not None and not self._empty(at, name)
        ]
        dtype = shared_type(dtype for _, dtype in filled)
        exact = 2**53 if dtype == pl.Float64 else 2**63 - 1 if dtype == pl.Int64 else None
        if dtype is None or (
            exact
            and any(own.is_integer() and self._largest(at, name) > exact for at, own in filled)
        ):
            return no_common_type(name, (own for _, own in filled), "files")
        return dtype

    def _empty(self, at: int, name: str) -> bool:
        if name not in self.stored[at]:
            return name in self.keys and self.keys[name][at] is None
        known = statistics(footer(self.paths[at]), name)
        if all(group is not None and group.has_null_count for group in known):
            return sum(group.null_count for group in known) == self._height(self.paths[at])
        return self._collect([at], [name], None).to_series().null_count() == self._height(
            self.paths[at]
        )

    def _largest(self, at: int, name: str) -> int:
        known = statistics(footer(self.paths[at]), name)
        return max((max(g.max, -g.min) for g in known if g and g.has_min_max), default=0)

    def _gaps(self) -> Iterator[FileRemark]:
        for name in self.names if len(self.runs) > 1 else ():
            lacking = [at for run in self.runs if self._type_in(run[0], name) is None for at in run]
            if lacking:
                yield FileRemark(
                    f"Column {name!r} is absent from {len(lacking):,} of {len(self.paths):,} "
                    f"files, such as {self.paths[lacking[0]].name!r}, and is empty there.",
                    name,
                )

    def dtype(self, name: str) -> pl.DataType:
        if isinstance(settled := self._types[name], InputError):
            raise settled
        return settled

    def kind(self, name: str) -> Kind:
        settled = self._types[name]
        return "other" if isinstance(settled, InputError) else kind_of(settled)

    def count_rows(self) -> int:
        with reading(self.paths[0]):
            return sum(
                self._scan(run).select(pl.len().cast(pl.Int64)).collect().item()
                for run in self.runs
            )

    def outside(self, at: int, name: str) -> Outside:
        """A column that a file does not hold: its folder's value, a saved range, or nothing."""
        if name in self.ranges and (steps := saved_index(self.paths[at]).get(name)):
            return Outside(pl.Series([steps[0]]), steps[1], self.dtype(name))
        value = self.keys[name][at : at + 1] if name in self.keys else pl.Series([None])
        return Outside(widened(value, self.dtype(name)), 0, self.dtype(name))

    def _scan(self, run: list[int]) -> pl.LazyFrame:
        return parquet_file.scan([self.paths[at] for at in run], self.stored[run[0]])

    def _collect(self, run: list[int], names: Sequence[str], most: int | None) -> pl.DataFrame:
        places = {name: place for place, name in enumerate(self.stored[run[0]])}
        query = self._scan(run).select(pl.nth([places[name] for name in names]))
        with reading(self.paths[run[0]]):
            return query.slice(0, most).collect()

    def _frame(self, run: list[int], names: Sequence[str], most: int | None = None) -> pl.DataFrame:
        stored = self.stored[run[0]]
        inside = [name for name in names if name in stored]
        columns = {
            column.name: widened(as_meant(column, stored[column.name]), self.dtype(column.name))
            for column in (self._collect(run, inside, most) if inside else ())
        }
        if outside := [name for name in names if name not in stored]:
            heights = [self._height(self.paths[at]) for at in run]
            heights = [min(height, most or height) for height in heights]
            for name in outside:
                values = (self.outside(at, name).rows(0, n) for at, n in zip(run, heights))
                columns[name] = pl.concat(values, rechunk=True)
        return pl.DataFrame({name: columns[name] for name in names})

    def load(self, uses: Uses) -> Chunk:
        return PolarsChunk(pl.concat(self._frame(run, list(uses)) for run in self.runs))

    def head(self, names: Sequence[str]) -> dict[str, pl.Series]:
        names = [name for name in names if not isinstance(self._types[name], InputError)]
        frames: list[pl.DataFrame] = []
        for at in range(len(self.paths)) if names else ():
            if wanted := HEAD_ROWS - sum(frame.height for frame in frames):
                frames.append(self._frame([at], names, wanted))
        return pl.concat(frames).to_dict() if frames else {}
