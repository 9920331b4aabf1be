"""A table as a list of pieces, each of which can be opened on its own, on any machine."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from baselift.arrays import Array, Selector, pick
from baselift.data.chunks import (
    POSITION_COLUMN,
    SPLIT_COLUMN,
    Chunk,
    PandasChunk,
    PolarsChunk,
    kind_of,
)
from baselift.data.files.numbering import Numbering
from baselift.data.keys import CODED, Key, level_hashes
from baselift.data.sources import Distributed, Lazy, Source, Stacked, Uses
from baselift.data.stacked import common_type
from baselift.engines.parquet import row_group_readers

PIECE_ROWS = 1 << 20


@dataclass(frozen=True)
class Shape:
    """What is true of every piece of a table."""

    dtypes: dict[str, pl.DataType]  # of the columns in use
    numbering: Numbering
    from_pandas: bool


@dataclass(frozen=True, eq=False)
class Piece:
    read: Callable[..., Chunk]
    height: int
    pending: Any = None  # a Dask partition, which `read` takes once it is computed
    offset: int = 0
    split: str | None = None  # if all its rows are from that split's table
    spellings: Mapping[str, str] | None = None  # that table's own column names

    def open(self, shape: Shape, computed: Any = None) -> Chunk:
        if computed is None and self.pending is not None:
            computed = self.pending.compute(scheduler="synchronous")
        return PieceChunk(self.read() if computed is None else self.read(computed), self, shape)


class PieceChunk(Chunk):
    """A piece under the names, types and row positions of the whole table."""

    def __init__(self, inner: Chunk, piece: Piece, shape: Shape) -> None:
        self.inner, self.piece, self.shape = inner, piece, shape
        self.height, self.offset, self.numbering = inner.height, piece.offset, shape.numbering

    def _own(self, name: str) -> str | None:
        return name if self.piece.spellings is None else self.piece.spellings.get(name)

    def read(self, name: str) -> pl.Series:
        if (own := self._own(name)) is None:
            value = self.piece.split if name == SPLIT_COLUMN else None
            return pl.repeat(value, self.height, dtype=self.shape.dtypes[name], eager=True)
        column, dtype = self.inner.read(own), self.shape.dtypes[name]
        return column if isinstance(dtype, (*CODED, pl.Null)) else column.cast(dtype)

    def encode(self, name: str) -> Key:
        own = self._own(name)
        if own is None and name == SPLIT_COLUMN:
            return Key(np.zeros(self.height, dtype=np.uint8), pl.Series([self.piece.split]))
        if own is not None and kind_of(self.shape.dtypes[name]) == "text":
            key = self.inner.encode(own)  # the source may have a dictionary already
            return Key(key.codes, key.levels.cast(pl.String))
        return super().encode(name)

    def positions(self, rows: Selector) -> Array:
        return self.inner.positions(rows) + self.offset

    def native(self, names: Sequence[str], rows: Selector) -> Any:
        if isinstance(self.inner, PandasChunk):
            return self.inner.native([own for name in names if (own := self._own(name))], rows)
        frame = self.frame(names, rows)
        if not self.shape.from_pandas:
            return frame
        categorical = [
            name for name in names if isinstance(self.shape.dtypes[name], pl.Categorical)
        ]
        return frame.cast(dict.fromkeys(categorical, pl.Categorical)).to_pandas()


def movable(chunk: Chunk, shape: Shape, key: Sequence[str]) -> tuple[pl.DataFrame, Array]:
    """A piece's rows with their positions, and a hash of each row's key, ready for a shuffle."""
    everything, found = slice(0, chunk.height), chunk.key(*key)
    frame = chunk.frame(list(shape.dtypes), everything)
    coded = [name for name, dtype in frame.schema.items() if isinstance(dtype, CODED)]
    frame = frame.cast(dict.fromkeys(coded, pl.String))
    frame = frame.with_columns(pl.Series(POSITION_COLUMN, chunk.positions(everything)))
    return frame, pick((level_hashes(found.levels, 0) >> np.uint64(1)).view(np.int64), found.codes)


def cut(source: Source, uses: Uses, scratch: Callable[[], Path]) -> tuple[list[Piece], Shape]:
    """The pieces of a source, in table order."""
    by_table: dict[str | None, list[Piece]] = {}
    if isinstance(source, Stacked):
        for split, table in source.settled(uses).items():
            names = source.own_names(split, uses)
            found = _pieces(table, {own: uses[name] for name, own in names.items()}, scratch)
            by_table[split] = [replace(piece, split=split, spellings=names) for piece in found]
        source.number_rows({s: sum(p.height for p in by_table[s]) for s in source.tables})
    else:
        by_table[None] = _pieces(source, uses, scratch)
    pieces: list[Piece] = []
    offset = 0
    for found in by_table.values():
        for piece in found:
            pieces += [replace(piece, offset=offset)] if piece.height else []
            offset += piece.height
    samples = [(found[0], _sample(found[0])) for found in by_table.values() if found]
    dtypes = {name: pl.String() if name == SPLIT_COLUMN else _dtype(name, samples) for name in uses}
    from_pandas = any(isinstance(chunk, PandasChunk) for _, chunk in samples)
    return pieces, Shape(dtypes, source.numbering, from_pandas)


def _sample(piece: Piece) -> Chunk:
    """A chunk that shows the column types; of a Dask partition, only its description."""
    return piece.read() if piece.pending is None else piece.read(None)


def _dtype(name: str, samples: list[tuple[Piece, Chunk]]) -> pl.DataType:
    owns = [(name if p.spellings is None else p.spellings.get(name), chunk) for p, chunk in samples]
    columns = [chunk.read(own) for own, chunk in owns if own is not None]
    filled = [column.dtype for column in columns if column.null_count() < len(column)]
    return common_type(name, filled or [column.dtype for column in columns[:1]])


def _pieces(source: Source, uses: Uses, scratch: Callable[[], Path]) -> list[Piece]:
    if isinstance(source, Lazy):
        files = source if source.paths else source.written_to(scratch(), uses)
        return [Piece(read, height) for read, height in row_group_readers(files, PIECE_ROWS)]
    if isinstance(source, Distributed):
        frame = source.only(uses).optimize()
        heights = frame.map_partitions(len).compute()
        read = partial(_of_dask, frame._meta_nonempty)
        return [Piece(read, int(n), part) for part, n in zip(frame.to_delayed(), heights)]
    chunk = source.load(uses)
    spans = [
        slice(at, min(at + PIECE_ROWS, chunk.height)) for at in range(0, chunk.height, PIECE_ROWS)
    ]
    kind: Any = PandasChunk if isinstance(chunk, PandasChunk) else PolarsChunk
    return [Piece(partial(kind, chunk.native(list(uses), s)), s.stop - s.start) for s in spans]


def _of_dask(description: Any, partition: Any) -> Chunk:
    return PandasChunk(description if partition is None else partition)
