"""Text that is only a part of a date."""

from __future__ import annotations

import polars as pl

TIME_OF_DAY = r"^\d\d?:\d\d(:\d\d(\.\d+)?)?$"
_MONTHS = "january february march april may june july august september october november december"
_NUMBERS = {
    name[:size]: number for number, name in enumerate(_MONTHS.split(), 1) for size in (3, 4, 9)
} | {f"q{number}": number for number in range(1, 5)}


def small_numbers(text: pl.Series) -> pl.Series | None:
    """A year, a quarter or a month, such as 01, Q1 or March."""
    first = text.first(ignore_nulls=True)
    if not (isinstance(first, str) and (first.isalpha() or len(first) <= 4)):
        return None
    if text.str.contains(r"^\d{1,4}$").all():
        return text.cast(pl.Int64)
    numbers = text.str.to_lowercase().replace_strict(_NUMBERS, default=None)
    return numbers if numbers.count() == text.count() else None
