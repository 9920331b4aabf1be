"""The partitions of a Dask DataFrame, each of which every pass works out anew."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import polars as pl

from baselift.arrays import Selector
from baselift.data.chunks import PandasChunk, kind_of
from baselift.data.keys import Key
from baselift.errors import InputError


@dataclass(frozen=True)
class Survey:
    """What a partition held in the first pass. Dask's own description may be a wrong guess."""

    height: int
    dtypes: dict[str, pl.DataType]  # of the columns that can be read
    filled: set[str]
    digests: dict[str, int]

    @classmethod
    def of(cls, partition: Any, names: Sequence[str]) -> Survey:
        chunk, survey = PandasChunk(partition), cls(len(partition), {}, set(), {})
        for name in names:
            with suppress(InputError):  # raised again if the column is used
                column = chunk.read(name)
                survey.dtypes[name], survey.digests[name] = column.dtype, _digest(column)
                survey.filled.update([name] * (column.null_count() < len(column)))
        return survey


def _digest(column: pl.Series) -> int:
    kind = kind_of(column.dtype)
    if kind == "other":
        return 0
    if kind == "text":
        column = column.cast(pl.String)
    if column.dtype.is_float():  # the last digits of a sum depend on the order of its tasks
        column = column.cast(pl.Float32)
    return zlib.crc32(column.hash().to_numpy().data)


class RecomputedChunk(PandasChunk):
    """Rows that were train in one pass and test in the next would give their labels away."""

    def __init__(self, survey: Survey, partition: Any) -> None:
        super().__init__(partition)
        self.unchecked = dict(survey.digests)
        if self.height != survey.height:
            raise _changed("number of rows")

    def read(self, name: str) -> pl.Series:
        column = super().read(name)
        if (digest := self.unchecked.get(name)) is not None and digest != _digest(column):
            raise _changed(f"column {name!r}")
        self.unchecked.pop(name, None)
        return column

    def _check(self, names: Sequence[str]) -> None:
        for name in self.unchecked.keys() & names:
            self.column(name)

    def encode(self, name: str) -> Key:
        self._check([name])
        return super().encode(name)

    def native(self, names: Sequence[str], rows: Selector) -> Any:
        self._check(names)
        return super().native(names, rows)


def _changed(what: str) -> InputError:
    return InputError(
        f"The Dask DataFrame's {what} changed between two passes, as it does after an unseeded "
        "draw or shuffle. Call .persist() on it first, or seed the step that varies."
    )
