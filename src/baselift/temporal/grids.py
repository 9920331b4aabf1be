"""Steps of uneven length that the calendar sets: numbered weeks, half and third months."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from baselift.arrays import Array
from baselift.temporal.stamps import DAY
from baselift.temporal.steps import MONTH

_SHORTEST, _LONGEST = 5, 28  # days in such a step


@dataclass(frozen=True)
class Grid:
    ticks: Array
    step: float
    periods: tuple[int, ...]


def find_grid(wall: Array, step: float) -> Grid | None:
    """`step` is the one that the gaps alone suggest."""
    if len(wall) < 6 or not DAY <= step <= MONTH:
        return None
    days = wall // DAY
    gaps = np.diff(days)
    gap = int(np.quantile(gaps, 0.5, method="lower"))
    if not _SHORTEST <= gap <= _LONGEST or not (gaps % gap).any():
        return None
    if step > 1.5 * gap * DAY:  # that of series which report on different days
        return None
    dates = days.astype("datetime64[D]")
    return _of_years(dates, gap) or _of_months(dates, gap)


def _of_years(dates: Array, gap: int) -> Grid | None:
    """Steps that begin afresh each year, so that its last one is longer or shorter."""
    years = dates.astype("datetime64[Y]")
    slots, within = np.divmod((dates - years).astype(np.int64), gap)
    if np.ptp(within):
        return None
    year = (years - years[0]).astype(np.int64)
    lengths = np.full(year[-1] + 1, 364 // gap if gap == 7 else max(364 // gap, slots.max() + 1))
    np.maximum.at(lengths, year, slots + 1)  # a week 53 counts in the years that have it
    ticks = (np.cumsum(lengths) - lengths)[year] + slots
    return Grid(ticks - ticks[0], gap * DAY, (int(np.median(lengths[:-1])),))


def _of_months(dates: Array, gap: int) -> Grid | None:
    """A few stamps in every month, each on about the same day of it."""
    parts, months = round(MONTH / DAY / gap), dates.astype("datetime64[M]")
    length = (months + 1).astype(dates.dtype) - months
    place = parts * (months.astype(np.int64) + (dates - months) / length)
    ticks = np.rint(place - place[0]).astype(np.int64)
    too_few = len(dates) < max(10, 3 * parts)  # to tell them from weeks
    if parts < 2 or too_few or np.ptp(place - ticks) > 0.45 or not np.diff(ticks).all():
        return None
    return Grid(ticks, MONTH / parts, (parts, 12 * parts))
