"""The step of a set of stamps, and each stamp's count of steps on the wall clock."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from baselift.arrays import Array, pick, run_starts, tally
from baselift.data.keys import Key, level_hashes
from baselift.temporal.stamps import DAY, SECOND

MINUTE, HOUR, WEEK, MONTH = 60 * SECOND, 3600 * SECOND, 7 * DAY, DAY * 30.436875
_ROUND_STEPS = (SECOND, *(n * MINUTE for n in (1, 5, 10, 15, 30)), HOUR, DAY, WEEK)
_OFF_GRID = 0.1  # the share of gaps that may miss the grid of a step
_SERIES_SAMPLED = 20


@dataclass(frozen=True)
class SeriesStamps:
    """The raw stamps of a few series, those with the lowest hashes."""

    by_hash: dict[int, Array]

    @classmethod
    def of(cls, series: Key, time: Key) -> SeriesStamps:
        hashes = level_hashes(series.levels, 0)
        used = np.flatnonzero(tally(series.codes, series.size))
        chosen, wanted = (
            used[np.argsort(hashes[used])[:_SERIES_SAMPLED]],
            np.zeros(series.size, bool),
        )
        wanted[chosen] = True
        rows = np.flatnonzero(pick(wanted, series.codes))
        stamps, codes = time.levels.to_physical().to_numpy()[time.codes[rows]], series.codes[rows]
        return cls({int(hashes[code]): np.unique(stamps[codes == code]) for code in chosen})

    def merge(self, other: SeriesStamps) -> SeriesStamps:
        nothing = np.empty(0, dtype=np.int64)
        lowest = sorted(self.by_hash | other.by_hash)[:_SERIES_SAMPLED]
        return SeriesStamps(
            {
                h: np.union1d(self.by_hash.get(h, nothing), other.by_hash.get(h, nothing))
                for h in lowest
            }
        )


def _median(gaps: Array) -> int:
    return int(np.partition(gaps, (len(gaps) - 1) // 2)[(len(gaps) - 1) // 2])


def find_step(gaps: Array, within_series: Array, dated: bool) -> float:
    """The median gap, or the calendar unit that it stands for."""
    if not len(gaps):
        return 1
    gap = _median(gaps)
    if len(within_series) >= 10 and (own := _median(within_series)) >= 2 * gap:
        # Weekly series that report on different days are still weekly.
        gaps, gap = (
            (within_series, own) if (within_series < 0.85 * own).mean() < 0.02 else (gaps, gap)
        )
    sample = gaps[:: len(gaps) // 10_000 + 1]
    off_grid = float((sample % gap != 0).mean())
    if not off_grid and (len(gaps) > 4 or not dated):
        return gap
    if dated:
        months = round(gap / MONTH) or 0.5
        if abs(gap - months * MONTH) <= (3 * DAY if months >= 1 else 0.9 * DAY):
            return months * MONTH
        if near := [step for step in _ROUND_STEPS if abs(gap - step) <= 0.05 * step]:
            return near[0]
        if (
            0.8 * DAY < gap < WEEK
            and off_grid > _OFF_GRID
            and (gap >= DAY or sample.mean() > 0.98 * DAY)
        ):
            return DAY  # days, with many missing or at any hour
    # With most steps missing, the median gap is several of them.
    unit = int(np.gcd.reduce(sample))
    return unit if off_grid > _OFF_GRID and 10 * unit >= gap else gap


def wall_ticks(wall: Array, step: float, dated: bool) -> Array:
    """Steps since the first stamp. Days and months are the calendar's own."""
    if dated and step == DAY:
        # Stamps scattered around midnight mean the nearest one.
        at_midnight = ((wall + 2 * HOUR) % DAY <= 4 * HOUR).mean() > 0.9
        ticks = (wall + 12 * HOUR * at_midnight) // DAY
    elif dated and step >= MONTH and round(step / MONTH, 6) % 1 == 0:
        months = (wall + 2 * HOUR).astype("datetime64[us]").astype("datetime64[M]").astype(np.int64)
        ticks = (months - months[0]) // round(step / MONTH)
    else:
        ticks = np.floor((wall - wall[0]) / step + 0.5).astype(np.int64)
    return ticks - ticks.min()


def without_closures(ticks: Array, per_day: int) -> tuple[Array, int, int]:
    """Ticks without the times and weekdays that never occur; open steps a day; days a week."""

    def opening(cycle: Array, slot: Array, size: int) -> Array:
        cycles = len(run_starts(cycle))
        seen = tally(slot, size) > 0
        # With few cycles, or sparse ones, an absent slot is more likely a gap than a closure.
        return (
            seen if cycles >= 3 and len(slot) >= 0.5 * cycles * seen.sum() else np.ones(size, bool)
        )

    if per_day > 86_400:
        return ticks, per_day, 7
    day, slot = np.divmod(ticks, per_day)
    slots = opening(day, slot, per_day)
    weekdays = opening(*np.divmod(day[run_starts(day)], 7), 7)
    open_day = day // 7 * weekdays.sum() + (np.cumsum(weekdays) - 1)[day % 7]
    return (
        open_day * slots.sum() + (np.cumsum(slots) - 1)[slot],
        int(slots.sum()),
        int(weekdays.sum()),
    )


def usual_periods(step: float, per_day: float, per_week: int) -> tuple[int, ...]:
    if step == DAY:
        periods: list[float] = [per_week, round(30 * per_week / 7), round(365 * per_week / 7)]
    elif step < DAY:
        periods = [MINUTE / step, HOUR / step if step <= MINUTE else 0, per_day, per_day * per_week]
    else:
        periods = [364 * DAY / step if step % WEEK == 0 else round(12 * MONTH / step, 6)]
    return tuple(
        dict.fromkeys(int(period) for period in periods if period >= 2 and period % 1 == 0)
    )
