"""Tables that are worked out only when they are asked for."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from baselift.data.chunks import (
    HEAD_ROWS,
    Chunk,
    Kind,
    PandasChunk,
    PolarsChunk,
    index_levels,
    kind_of,
    pandas_kind,
)
from baselift.data.parquet import Parquet
from baselift.data.parquet_file import unreadable
from baselift.data.sources import OnDisk, Source, Uses


class Lazy(OnDisk):
    """A Polars LazyFrame. Its rows are worked out once, so they cannot change between passes."""

    def __init__(self, frame: pl.LazyFrame, called: str = "the LazyFrame") -> None:
        self.frame, self.called = frame, called
        try:
            self.schema = frame.collect_schema()
        except (pl.exceptions.PolarsError, OSError) as error:
            raise unreadable(called, error) from error
        self.names = self.schema.names()

    def kind(self, name: str) -> Kind:
        return kind_of(self.schema[name])

    def count_rows(self) -> int:
        return self._collect(self.frame.select(pl.len())).item()

    def load(self, uses: Uses) -> Chunk:
        return PolarsChunk(self._collect(self._only(uses)))

    def head(self, names: Sequence[str]) -> dict[str, pl.Series]:
        return self._collect(self._only(names).head(HEAD_ROWS)).to_dict()

    def _only(self, names: Iterable[str]) -> pl.LazyFrame:
        return self.frame.select(pl.nth([self.names.index(name) for name in names]))

    def _collect(self, query: pl.LazyFrame) -> pl.DataFrame:
        try:
            return query.collect()
        except (pl.exceptions.PolarsError, OSError) as error:
            raise unreadable(self.called, error) from error

    def written_to(self, folder: Path, names: Iterable[str]) -> Parquet:
        """Some columns as a Parquet file, made without holding them all."""
        path = folder / "table.parquet"
        self._collect(self._only(names).sink_parquet(path, lazy=True))
        return Parquet([path], {})


class Distributed(Source):
    """A Dask DataFrame."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame
        self.labels = {str(label): label for label in frame.columns}
        self.types = {str(name): dtype for name, dtype in frame.dtypes.items()}
        self.index_names = list(index_levels(frame._meta))
        self.types |= dict.fromkeys(self.index_names, frame._meta.index.dtype)
        self.names = list(self.types)

    def kind(self, name: str) -> Kind:
        return pandas_kind(self.types[name])

    def only(self, names: Iterable[str]) -> Any:
        return self.frame[[self.labels[name] for name in names if name not in self.index_names]]

    def load(self, uses: Uses) -> Chunk:
        return PandasChunk(self.only(uses).compute())

    def head(self, names: Sequence[str]) -> dict[str, pl.Series]:
        frame, count = self.only(names), 1
        while True:  # the first partitions may be short, or empty
            tops = frame.partitions[:count].map_partitions(_top, meta=frame._meta).compute()
            if len(tops) >= HEAD_ROWS or count >= frame.npartitions:
                return PandasChunk(tops).head(names)
            count *= 8


def _top(partition: Any) -> Any:
    return partition.head(HEAD_ROWS)
