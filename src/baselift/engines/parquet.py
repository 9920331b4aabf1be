"""Parquet files a few row groups at a time, and a column only when a job asks for it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from baselift.data.chunks import Chunk, kind_of
from baselift.data.keys import Key
from baselift.data.parquet import Outside, Parquet
from baselift.data.parquet_file import as_meant, footer_and_seal, from_arrow, reading, statistics
from baselift.errors import InputError


@dataclass(frozen=True)
class _File:
    path: Path
    seal: tuple[int, int]
    stored: dict[str, pl.DataType]  # the columns in use that it holds
    outside: dict[str, Outside]  # and the others

    def footer(self) -> Any:
        footer, seal = footer_and_seal(self.path)
        if seal != self.seal:
            raise InputError(
                f"{str(self.path)!r} changed between two passes over the table. Wait for its "
                "writer, or persist a copy and give that."
            )
        return footer


class ParquetChunk(Chunk):
    def __init__(self, file: _File, groups: list[int], start: int, height: int) -> None:
        self.file, self.groups, self.start, self.height = file, groups, start, height

    def _arrow(self, name: str, as_dictionary: bool = False) -> Any:
        import pyarrow.parquet

        with (
            reading(self.file.path),
            pyarrow.parquet.ParquetFile(
                self.file.path,
                metadata=self.file.footer(),
                read_dictionary=[name] * as_dictionary,
                coerce_int96_timestamp_unit="us",
                pre_buffer=False,
            ) as file,
        ):
            return file.read_row_groups(self.groups, [name], use_threads=False)[name]

    def read(self, name: str) -> pl.Series:
        if name in self.file.outside:
            return self.file.outside[name].rows(self.start, self.height)
        return as_meant(from_arrow(self._arrow(name)).rechunk(), self.file.stored[name])

    def encode(self, name: str) -> Key:
        """Text keeps the file's own dictionary, and is not read at all if it never changes."""
        outside = self.file.outside.get(name)
        if outside and not outside.step:
            return Key(np.zeros(self.height, dtype=np.uint8), outside.first)
        if self.file.stored.get(name) == pl.Binary:  # which is asked for only if it holds text
            return Key.of(self.column(name).cast(pl.String))
        if outside or kind_of(self.file.stored[name]) != "text":
            return super().encode(name)
        if (only := self._only_value(name)) is not None:
            return Key(np.zeros(self.height, dtype=np.uint8), only)
        column = self._arrow(name, as_dictionary=True)
        if not hasattr(column.type, "index_type"):
            return super().encode(name)
        column = column.unify_dictionaries().combine_chunks()
        levels = pl.Series(column.dictionary)
        if not column.null_count:
            return Key(column.indices.to_numpy(), levels)
        codes = column.indices.cast("int32")  # a narrow type may have no room for one more
        return Key(codes.fill_null(len(levels)).to_numpy(), levels.extend_constant(None, 1))

    def _only_value(self, name: str) -> pl.Series | None:
        values = set()
        for known in statistics(self.file.footer(), name, self.groups):
            if known is None or not known.has_min_max or known.null_count != 0:
                return None
            values |= {known.min, known.max}
        return pl.Series(list(values)) if len(values) == 1 else None


def row_group_readers(
    source: Parquet, names: Collection[str], rows: int
) -> Iterator[tuple[Callable[[], Chunk], int]]:
    """A way to open each run of about `rows` rows, and its height."""
    for at, (path, stored) in enumerate(zip(source.paths, source.stored)):
        footer, seal = footer_and_seal(path.resolve())
        file = _File(
            path.resolve(),
            seal,
            {name: stored[name] for name in names if name in stored},
            {name: source.outside(at, name) for name in names if name not in stored},
        )
        groups, start, height = [], 0, 0
        for group in range(footer.num_row_groups):
            groups.append(group)
            height += footer.row_group(group).num_rows
            if height > 0.9 * rows or group == footer.num_row_groups - 1:
                yield partial(ParquetChunk, file, groups, start, height), height
                groups, start, height = [], start + height, 0
