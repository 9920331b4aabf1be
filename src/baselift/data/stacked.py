"""Separate train, val and test tables seen as one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from baselift.arrays import Selector
from baselift.data.chunks import SPLIT_COLUMN, Chunk
from baselift.data.keys import Key
from baselift.data.widening import common_type, widened


class StackedChunk(Chunk):
    def __init__(self, chunks: Mapping[str, Chunk], names: Mapping[str, Mapping[str, str]]) -> None:
        """`names` maps each split to the columns that its table has, and what it calls them."""
        self.chunks, self.names = chunks, names
        self.heights = [chunk.height for chunk in chunks.values()]
        self.starts = np.cumsum([0, *self.heights])
        self.height = int(self.starts[-1])

    def read(self, name: str) -> pl.Series:
        if name == SPLIT_COLUMN:
            key = self.key(name)
            return key.levels.gather(key.codes)
        pieces = [
            chunk.column(self.names[split][name]).alias(name)
            if name in self.names[split]
            else pl.Series(name, dtype=pl.Null).extend_constant(None, chunk.height)
            for split, chunk in self.chunks.items()
        ]
        alike = len({piece.dtype for piece in pieces}) == 1
        dtypes = (p.dtype for p in pieces if alike or p.null_count() < len(p))
        dtype = common_type(name, dtypes, "tables")
        return pl.concat([widened(piece, dtype) for piece in pieces], rechunk=True)

    def encode(self, name: str) -> Key:
        if name != SPLIT_COLUMN:
            return super().encode(name)
        codes = np.repeat(np.arange(len(self.heights), dtype=np.int8), self.heights)
        return Key(codes, pl.Series(list(self.chunks)))

    def native(self, names: Sequence[str], rows: Selector) -> Any:
        positions = self.positions(rows)  # always within one split
        table = int(np.searchsorted(self.starts, positions[0], "right")) - 1
        split = list(self.chunks)[table]
        present = [self.names[split][name] for name in names if name in self.names[split]]
        return self.chunks[split].native(present, positions - self.starts[table])
