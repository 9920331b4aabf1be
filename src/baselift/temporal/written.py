"""Times that a table in partitions holds as text, which all must read in one way."""

from __future__ import annotations

from dataclasses import dataclass, replace

import polars as pl

from baselift.data.chunks import Chunk
from baselift.engines.plan import Plan, scan
from baselift.temporal.stamps import Clock

_TIME_OF_DAY = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?"


@dataclass(frozen=True)
class _Examples:
    """The first and last stamp of each day and offset. They settle all that every row would."""

    cells: pl.DataFrame

    @classmethod
    def among(cls, cells: pl.DataFrame) -> _Examples:
        text = pl.col("text")
        day = text.str.replace(_TIME_OF_DAY, "")
        distinct = cells.drop_nulls().sort("row").unique("text", keep="first", maintain_order=True)
        return cls(distinct.filter((text == text.min().over(day)) | (text == text.max().over(day))))

    def merge(self, other: _Examples) -> _Examples:
        return self.among(pl.concat([self.cells, other.cells]))


def with_examples(clock: Clock, text_columns: list[str]) -> Plan[Clock]:
    def collect(chunk: Chunk) -> dict[str, _Examples]:
        rows = pl.Series(chunk.positions(slice(0, chunk.height)), dtype=pl.Int64)
        cells = {name: {"text": chunk.column(name), "row": rows} for name in text_columns}
        return {
            name: _Examples.among(pl.DataFrame(own).cast({"text": pl.String}))
            for name, own in cells.items()
        }

    if not text_columns:
        return clock
    found = yield from scan(collect)
    return replace(clock, examples={name: examples.cells for name, examples in found.items()})
