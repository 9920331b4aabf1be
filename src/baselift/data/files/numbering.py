"""What messages call each row of a table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

FileRows = range | pl.Series
"""For each position in a column, its row number in the file."""


@dataclass(frozen=True, eq=False)
class Origin:
    """Where a run of rows came from."""

    height: int
    rows: FileRows | None = None  # only text files and workbooks number their own rows
    name: str | None = None  # needed only beside other tables

    def __getitem__(self, position: int) -> str:
        of = f" of {self.name}" if self.name else ""
        if self.rows is None:
            return f"{position}{of}, counting from 0"
        return f"{self.rows[position]}{of}"


@dataclass(frozen=True, eq=False)
class Numbering:
    """For each position in tables that lie end to end, the words that follow "row"."""

    origins: Sequence[Origin] = ()

    def __getitem__(self, position: int) -> str:
        for origin in self.origins:
            if position < origin.height:
                return origin[position]
            position -= origin.height
        return Origin(0)[position]
