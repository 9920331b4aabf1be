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
from baselift.data.lazy import Distributed, Lazy
from baselift.data.parquet import Parquet
from baselift.data.sources import Source, Stacked, Uses
from baselift.data.widening import common_type, widened
from baselift.engines.dask_frame import RecomputedChunk, Survey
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
        return widened(self.inner.read(own).alias(name), self.shape.dtypes[name])

    def encode(self, name: str) -> Key:
        own = self._own(name)
        if own is None and name == SPLIT_COLUMN:
            return Key(np.zeros(self.height, dtype=np.uint8), pl.Series([self.piece.split]))
        if own is not None and kind_of(self.shape.dtypes[name]) == "text":
            key = self.inner.encode(own)  # the source may have a dictionary already
            return Key(key.codes, widened(key.levels, pl.String()))
        return super().encode(name)

    def positions(self, rows: Selector) -> Array:
        return self.inner.positions(rows) + self.offset

    def native(self, names: Sequence[str], rows: Selector) -> Any:
        if isinstance(self.inner, PandasChunk):
            return self.inner.native([own for name in names if (own := self._own(name))], rows)
        frame = self.frame(names, rows)
        return frame.to_pandas() if self.shape.from_pandas else frame


def movable(chunk: Chunk, shape: Shape, key: Sequence[str]) -> tuple[pl.DataFrame, Array]:
    """A piece's rows with their positions, and a hash of each row's key, ready for a shuffle."""
    everything, found = slice(0, chunk.height), chunk.key(*key)
    frame = chunk.frame(list(shape.dtypes), everything)
    coded = [name for name, dtype in frame.schema.items() if isinstance(dtype, CODED)]
    frame = frame.cast(dict.fromkeys(coded, pl.String))
    frame = frame.with_columns(pl.Series(POSITION_COLUMN, chunk.positions(everything)))
    return frame, pick((level_hashes(found.levels, 0) >> np.uint64(1)).view(np.int64), found.codes)


@dataclass(frozen=True)
class _Table:
    pieces: list[Piece]
    dtypes: dict[str, pl.DataType]  # of all its rows
    from_pandas: bool = False

    def filled(self, name: str) -> bool:
        shape = Shape(self.dtypes, Numbering(), self.from_pandas)
        return any(piece.open(shape).read(name).count() for piece in self.pieces)


def cut(source: Source, uses: Uses, scratch: Callable[[], Path]) -> tuple[list[Piece], Shape]:
    """The pieces of a source, in table order."""
    whole = _table(source, uses, scratch)
    pieces, offset = [], 0
    for piece in whole.pieces:
        pieces += [replace(piece, offset=offset)] if piece.height else []
        offset += piece.height
    return pieces, Shape(whole.dtypes, source.numbering, whole.from_pandas)


def _stacked(source: Stacked, uses: Uses, scratch: Callable[[], Path]) -> _Table:
    names = {split: source.own_names(split, uses) for split in source.tables}
    tables = {
        split: _table(table, {own: uses[name] for name, own in names[split].items()}, scratch)
        for split, table in source.settled(uses).items()
    }
    source.number_rows({s: sum(p.height for p in table.pieces) for s, table in tables.items()})

    def dtype(name: str) -> pl.DataType:
        having = [(table, names[s][name]) for s, table in tables.items() if name in names[s]]
        alike = len({table.dtypes[own] for table, own in having}) == 1
        dtypes = (table.dtypes[own] for table, own in having if alike or table.filled(own))
        return common_type(name, dtypes, "tables")

    return _Table(
        [replace(p, split=s, spellings=names[s]) for s in tables for p in tables[s].pieces],
        {name: pl.String() if name == SPLIT_COLUMN else dtype(name) for name in uses},
        any(table.from_pandas for table in tables.values()),
    )


def _table(source: Source, uses: Uses, scratch: Callable[[], Path]) -> _Table:
    if isinstance(source, Stacked):
        return _stacked(source, uses, scratch)
    if isinstance(source, Lazy):
        source = source.written_to(scratch(), uses)
    if isinstance(source, Parquet):
        readers = row_group_readers(source, uses, PIECE_ROWS)
        return _Table([Piece(*r) for r in readers], {name: source.dtype(name) for name in uses})
    if isinstance(source, Distributed):
        return _of_dask(source, list(uses))
    chunk = source.load(uses)
    spans = [
        slice(at, min(at + PIECE_ROWS, chunk.height)) for at in range(0, chunk.height, PIECE_ROWS)
    ]
    kind: Any = PandasChunk if isinstance(chunk, PandasChunk) else PolarsChunk
    return _Table(
        [Piece(partial(kind, chunk.native(list(uses), s)), s.stop - s.start) for s in spans],
        {name: chunk.read(name).dtype for name in uses},
        kind is PandasChunk,
    )


def _of_dask(source: Distributed, names: list[str]) -> _Table:
    import dask

    partitions = source.only(names).optimize().to_delayed()
    surveys = dask.compute(*map(dask.delayed(partial(Survey.of, names=names)), partitions))

    def dtype(name: str) -> pl.DataType:
        found = [s.dtypes[name] for s in surveys if name in s.filled]
        found = found or [s.dtypes[name] for s in surveys if name in s.dtypes][:1]
        return common_type(name, found, "partitions")

    pieces = [Piece(partial(RecomputedChunk, s), s.height, p) for s, p in zip(surveys, partitions)]
    return _Table(pieces, {name: dtype(name) for name in names}, from_pandas=True)
