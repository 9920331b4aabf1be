"""Column names that Polars would take for a pattern."""

from __future__ import annotations

import polars as pl


def literal(column: pl.Series) -> pl.Series:
    """The column under a name that its own methods can work with: ^y$ gets a space after it."""
    name = column.name
    return column.alias(f"{name} ") if name.startswith("^") and name.endswith("$") else column
