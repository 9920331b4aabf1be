"""A last row that sums up the others. Scored as data, it would swamp any error metric."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from baselift.arrays import Array
from baselift.data.files.cells import Rows, cell
from baselift.errors import InputError

TOTAL = (
    r"(?:(?:grand |sub[- ]?)?total(?:s|e|es)?|sum|(?:zwischen)?summe|gesamt(?:summe|ergebnis)?"
    r"|totaal)"
)
_TOTAL_CELL = re.compile(rf"{TOTAL}(?:\s*[:(].*| all| général| general)?", re.IGNORECASE)
_SUMMARY_CELL = re.compile(rf"(?:average|avg|mean|all|overall):?|{TOTAL} .*|.* total", re.I)


@dataclass(frozen=True)
class Found:
    positions: Array
    sign: str  # what marks the first of them


def named_total(last_row: Sequence[str], sample: Mapping[str, Sequence[str]]) -> str | None:
    """What marks the last row as a total, if a word does that is not an ordinary value."""
    values = [value.strip() for value in last_row]
    for value in values:
        if _TOTAL_CELL.fullmatch(value) or ("" in values and _SUMMARY_CELL.fullmatch(value)):
            # The sample of a short file includes the last row itself.
            seen = sum(other.strip() == value for column in sample.values() for other in column)
            if seen <= 1:
                return f"it has the cell {value!r}"
    return None


def summed_total(frame: pl.DataFrame) -> str | None:
    """What marks the last row as a total, if a value in it is the sum of those above."""
    if frame.height < 6:
        return None
    for name, column in frame.to_dict().items():
        last = column[-1] if column.dtype.is_numeric() else None
        if not last or abs(last) <= 2 * abs(column[0] or 0):
            continue
        above = column.alias("").head(-1).cast(pl.Float64)
        if math.isclose(last, above.sum(), rel_tol=1e-4) and (above.abs() * 2 < abs(last)).all():
            return f"its {last:,} in column {name!r} is the sum of the rows above"
    return None


def inner_totals(column: pl.Series, names: pl.Series, rows: Rows) -> list[str]:
    """A notice if one of a column's distinct names suggests totals among the data."""
    found = names.filter(names.str.contains(r"(?i)^\s*(?:grand |sub-?)?totals?:?\s*$|^subtotal "))
    where = column.is_in(found.str.strip_chars().to_list()) if len(found) else None
    if where is None or not where.any():
        return []
    return [
        f"Column {column.name!r} has {cell(column, where, rows)}, which is read as data. "
        "If such rows sum up others, remove them."
    ]


def undecided(row: str, sign: str) -> InputError:
    return InputError(
        f"Row {row} looks like a totals row: {sign}. "
        "Set `totals_row` to 'drop' to leave such rows out, or to 'keep' if they are data."
    )
