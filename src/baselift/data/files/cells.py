"""What every file format hands over: uncleaned cells, and the rows where the user sees them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import polars as pl

from baselift.arrays import Array
from baselift.data.files.numbering import FileRows, Numbering

SAMPLE_ROWS = 100

Rows = FileRows | Numbering


@dataclass(frozen=True)
class Cells:
    """Some columns of a table, without its empty rows."""

    frame: pl.DataFrame
    rows: FileRows
    last_row: Sequence[str]
    """Every cell of the last row, in columns that were not asked for too."""

    def without(self, positions: Array) -> Cells:
        kept = np.delete(np.arange(len(self.rows)), positions)
        return Cells(self.frame[kept], pl.Series(self.rows).gather(kept), ())


class Source(Protocol):
    """A table in one file format."""

    sample: dict[str, Sequence[str]]
    """The first cells of each column, as text."""
    types: dict[str, pl.DataType]
    """The columns whose type the format itself records."""
    usual_decimal: str | None
    """The decimal mark that the format implies when the cells do not show one."""
    guessed_encoding: bool
    """Whether it is no Unicode, and was taken for Windows-1252."""
    small: bool
    """Whether to load more columns costs next to nothing."""
    notices: list[str]

    def load(self, names: Sequence[str], floats: Collection[str]) -> Cells:
        """The named columns. Those in `floats` may come parsed, which saves time."""


class LoadedTable:
    """A source that is in memory whole."""

    def __init__(
        self, frame: pl.DataFrame, rows: FileRows, usual_decimal: str | None = None
    ) -> None:
        self.guessed_encoding, self.small = False, True
        self.frame = frame
        self.rows = rows
        self.usual_decimal = usual_decimal
        self.notices: list[str] = []
        self.types = {name: dtype for name, dtype in frame.schema.items() if dtype != pl.String}
        self.sample: dict[str, Sequence[str]] = {
            column.name: as_text(column) for column in frame.head(SAMPLE_ROWS)
        }

    def load(self, names: Sequence[str], floats: Collection[str]) -> Cells:
        return Cells(pl.DataFrame([self.frame[name] for name in names]), self.rows, self.last_row)

    @property
    def last_row(self) -> list[str]:
        return as_text(self.frame.row(-1))


def as_text(values: pl.Series | Sequence[object]) -> list[str]:
    return ["" if value is None else str(value) for value in values]


def cell(values: pl.Series, where: pl.Series, rows: Rows) -> str:
    """The first cell for which `where` holds, worded for a message."""
    position = where.arg_true()[0]
    return f"{str(values[position])[:60]!r} in row {rows[position]}"
