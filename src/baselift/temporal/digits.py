"""Whole numbers that begin with a year, such as 20240131, 2024031 or 202405."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import polars as pl

_DAYS_OF_A_PERIOD = {13: 28, 24: 15, 26: 14, 36: 10}  # by how many of them a year has


Digits = Callable[[pl.Series], pl.Series]
"""Reads such numbers as datetimes, with null for one that does not fit."""


def _formatted(pattern: str, padding: str, numbers: pl.Series) -> pl.Series:
    text = numbers.cast(pl.String) + padding
    return text.str.to_datetime(pattern, time_unit="us", strict=False)


_days = partial(_formatted, "%Y%m%d", "")
_days_of_the_year = partial(_formatted, "%Y%j", "")
_iso_weeks = partial(_formatted, "%G%V%u", "1")


def _quarters(numbers: pl.Series) -> pl.Series:
    return _days(numbers // 10 * 10_000 + (numbers % 10 * 3 - 2) * 100 + 1)


def _parts_of_months(days: int, numbers: pl.Series) -> pl.Series:
    return _days(numbers // 10 * 100 + (numbers % 10 - 1) * days + 1)


def _from_new_year(days: int, first: int, numbers: pl.Series) -> pl.Series:
    """Periods that begin afresh on each 1 January. A 54th week, a day long, joins the 53rd."""
    before = (numbers % 100 - first).clip(upper_bound=52)
    return _days_of_the_year(numbers // 100 * 1000 + before * days + 1)


def _weeks_or_periods(levels: pl.Series) -> Iterator[Digits]:
    years, numbers = (levels // 100).to_numpy(), (levels % 100).to_numpy()
    first, last, ended = int(numbers.min() > 0), int(numbers.max()), range(years[0], years[-1])
    if last > 53:
        return
    if last in _DAYS_OF_A_PERIOD and set(years[numbers == last]) >= set(ended):
        yield partial(_from_new_year, _DAYS_OF_A_PERIOD[last], 1)
    # Where ISO has a week 53 and the table never does, its years have 52.
    if last == 53 or not _iso_weeks(pl.Series(ended) * 100 + 53).count():
        yield _iso_weeks
    yield partial(_from_new_year, 7, first)


def _candidates(levels: pl.Series) -> Iterator[Digits]:
    low, high = levels[0], levels[-1]

    def begin_with_years(size: int) -> bool:
        return bool(low >= 1900 * size and high < 2200 * size)

    for size, padding in ((10**10, ""), (10**8, "00"), (10**6, "0000"), (10**4, "000000")):
        if begin_with_years(size):
            yield partial(_formatted, "%Y%m%d%H%M%S", padding)
    if begin_with_years(1000):
        if (parts := int((levels % 10).to_numpy().max())) in (2, 3) and len(levels) > parts:
            yield partial(_parts_of_months, 30 // parts)
        yield _days_of_the_year
    # Within one year, shorter numbers are as good as plain steps.
    if begin_with_years(100) and high // 100 > low // 100:
        yield partial(_formatted, "%Y%m%d", "01")
        yield from _weeks_or_periods(levels)
    if begin_with_years(10) and high // 10 > low // 10:
        yield _quarters


def find_digits(levels: pl.Series) -> Digits | None:
    """The first reading that fits all of these numbers, which are in ascending order."""
    return next((d for d in _candidates(levels) if not d(levels).has_nulls()), None)
