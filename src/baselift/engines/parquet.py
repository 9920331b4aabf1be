"""Parquet files a few row groups at a time, and a column only when a job asks for it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from baselift.data.chunks import Chunk
from baselift.data.keys import Key
from baselift.data.sources import Lazy, unreadable


@lru_cache(maxsize=16)
def _metadata(path: Path, stamp: tuple[int, int]) -> Any:
    import pyarrow.parquet

    return pyarrow.parquet.read_metadata(path)


def _footer(path: Path) -> Any:
    status = path.stat()
    return _metadata(path, (status.st_mtime_ns, status.st_size))


class ParquetChunk(Chunk):
    def __init__(self, path: Path, groups: list[int], height: int, folders: pl.DataFrame) -> None:
        """`folders` is one row of the columns that the file's path gives, as in split=train/."""
        self.path, self.groups, self.height, self.folders = path, groups, height, folders

    def _arrow(self, name: str, as_dictionary: bool = False) -> Any:
        import pyarrow.parquet

        try:
            options = {
                "metadata": _footer(self.path),
                "read_dictionary": [name] * as_dictionary,
            }
            with pyarrow.parquet.ParquetFile(self.path, pre_buffer=False, **options) as file:
                return file.read_row_groups(self.groups, [name], use_threads=False)[name]
        except (pyarrow.ArrowException, OSError, KeyError) as error:
            raise unreadable([self.path], error) from error

    def read(self, name: str) -> pl.Series:
        if name in self.folders.columns:
            return self.folders[name].new_from_index(0, self.height)
        return pl.Series(self._arrow(name)).rechunk()

    def encode(self, name: str) -> Key:
        """Text keeps the file's own dictionary, and is not read at all if it never changes."""
        only = self.folders[name] if name in self.folders.columns else self._only_value(name)
        if only is not None:
            return Key(np.zeros(self.height, dtype=np.uint8), only)
        column = self._arrow(name, as_dictionary=True)
        if not hasattr(column.type, "index_type"):
            return super().encode(name)
        column = column.unify_dictionaries().combine_chunks()
        levels = pl.Series(column.dictionary)
        if not column.null_count:
            return Key(column.indices.to_numpy(), levels)
        return Key(
            column.indices.fill_null(len(levels)).to_numpy(), levels.extend_constant(None, 1)
        )

    def _only_value(self, name: str) -> pl.Series | None:
        footer = _footer(self.path)
        paths = [footer.schema.column(at).path for at in range(footer.num_columns)]
        values = set()
        for group in self.groups if name in paths else ():
            known = footer.row_group(group).column(paths.index(name)).statistics
            if known is None or not known.has_min_max or known.null_count != 0:
                return None
            values |= {known.min, known.max}
        return pl.Series(list(values)) if len(values) == 1 else None


def row_group_readers(source: Lazy, rows: int) -> Iterator[tuple[Callable[[], Chunk], int]]:
    """A way to open each run of about `rows` rows, and its height."""
    import pyarrow

    for path in source.paths:
        try:
            footer = _footer(path)
        except (pyarrow.ArrowException, OSError) as error:
            raise unreadable([path], error) from error
        folders = pl.DataFrame()
        if outside := [
            name for name in source.names if name not in footer.schema.to_arrow_schema().names
        ]:
            scan = pl.scan_parquet(path, glob=False, hive_partitioning=True)
            folders = source.collect(
                scan.select(pl.col(n).cast(source.schema[n]) for n in outside).head(1)
            )
        groups, height = [], 0
        for group in range(footer.num_row_groups):
            groups.append(group)
            height += footer.row_group(group).num_rows
            if height > 0.9 * rows or group == footer.num_row_groups - 1:
                yield partial(ParquetChunk, path.resolve(), groups, height, folders), height
                groups, height = [], 0
