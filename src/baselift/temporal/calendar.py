"""The distinct stamps of a table, their step, and where each falls in a season."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from baselift.arrays import Array, pick, run_starts
from baselift.data.chunks import Chunk
from baselift.data.keys import Keyed
from baselift.data.rows import Rows
from baselift.engines.plan import Plan, scan
from baselift.errors import InputError
from baselift.memo import Memo, memoised
from baselift.temporal.grids import find_grid
from baselift.temporal.stamps import DAY, SECOND, Clock, Notation, time_key
from baselift.temporal.steps import (
    HOUR,
    MINUTE,
    MONTH,
    WEEK,
    SeriesStamps,
    find_step,
    usual_periods,
    wall_ticks,
    without_closures,
)

_LONGEST_HOLIDAY = 2  # working days
_UNITS = {"year": 12 * MONTH, "month": MONTH, "week": WEEK, "day": DAY, "hour": HOUR}
_UNITS |= {"minute": MINUTE, "second": SECOND, "microsecond": 1}


@dataclass(frozen=True, eq=False)
class Calendar(Memo):
    """A *stamp number* indexes `stamps`. A *tick* counts open steps by the wall clock."""

    clock: Clock
    notation: Notation
    stamps: Array
    rows_per_stamp: Array
    ticks: Array
    regular: bool  # ticks and stamp numbers are the same
    step: float
    periods: tuple[int, ...]  # the step's usual ones
    # If some hours or weekdays never occur, they are not counted as steps. This then maps a day
    # and a week, in steps on the clock, to the open steps in them: {24: 8, 168: 40}.
    open_steps: dict[int, int]

    def stamp_numbers(self, chunk: Chunk) -> Array:
        def find() -> Array:
            key = time_key(chunk, self.clock)
            instants = self.notation.read(key.levels).to_numpy()
            if np.array_equal(instants, self.stamps):
                return key.codes
            return pick(
                np.searchsorted(self.stamps, instants).clip(0, len(self.stamps) - 1), key.codes
            )

        return chunk.once(("stamp numbers", self.clock), find)

    def stamps_of(self, rows: Rows) -> Array:
        return rows.once("stamps", lambda: pick(self.stamp_numbers(rows.chunk), rows.select))

    def known_before(self, steps: int, stamp_numbers: Array) -> Array:
        """For each of these stamps, how many stamps are at least `steps` older."""
        return stamp_numbers if steps == 1 else pick(self._older(steps), stamp_numbers)

    @memoised
    def _older(self, steps: int) -> Array:
        if self.open_steps or (self.step >= DAY and self.notation.dated):
            age = np.maximum.accumulate(self.ticks)
        else:  # by the time that really passed, whatever the clocks did
            age = (self.stamps - self.stamps[0]) / self.step
            age = np.rint(age) if np.abs(age - np.rint(age)).max() < 0.25 else age
        return np.minimum(np.searchsorted(age, age - steps, "right"), np.arange(len(age)))

    def ticks_at(self, stamp_numbers: Array) -> Array:
        return stamp_numbers if self.regular else pick(self.ticks, stamp_numbers)

    def adjacent(self, earlier: Array, later: Array) -> Array:
        """Whether no step lies between these stamps. Among working days, a holiday is no step."""
        apart = self.ticks_at(later) - self.ticks_at(earlier)
        if not (self.daily and self.open_steps):
            return apart <= 1
        return (apart <= 1) | ((later - earlier == 1) & (apart <= 1 + _LONGEST_HOLIDAY))

    def phases(self, season: int | str, stamp_numbers: Array) -> Array:
        """The place in a period of steps, or the day of the "month" or the "year"."""
        if isinstance(season, str):
            return pick(self._days_of(season), stamp_numbers)
        ticks = self.ticks_at(stamp_numbers).astype(np.int64, copy=False)
        return ticks - ticks // season * season  # several times faster than %

    @memoised
    def _days_of(self, season: str) -> Array:
        days = (self.notation.wall_clock(self.stamps) // DAY).astype("datetime64[D]")
        months = days.astype("datetime64[M]")
        day = (days - months).astype(np.int64)
        return day if season == "month" else months.astype(np.int64) % 12 * 31 + day

    @property
    def daily(self) -> bool:
        return self.notation.dated and self.step == DAY

    @property
    def step_name(self) -> str:
        if not self.notation.dated:
            return f"{self.step:.0f}"
        if self.step > DAY and (parts := round(MONTH / self.step, 6)) in range(2, 7):
            return f"1/{parts:.0f} month"
        unit = next((n for n, size in _UNITS.items() if self.step / size % 1 < 1e-9), "microsecond")
        count = round(self.step / _UNITS[unit])
        return f"{count} {'open ' * bool(self.open_steps)}{unit}{'s' * (count != 1)}"


def find_calendar(clock: Clock, series: tuple[str, ...] = ()) -> Plan[Calendar]:
    def count(chunk: Chunk) -> tuple[Keyed, SeriesStamps | None]:
        key = time_key(chunk, clock)
        if key.levels.has_nulls():
            where = chunk.where(int(key.codes.argmax()))
            raise InputError(
                f"The time {clock.name!r} is missing in {where}. Fill it in, or drop the row."
            )
        table = Keyed.sums(key, None)
        few = SeriesStamps.of(chunk.key(*series), key) if series else None
        return table.keep(table.values[0] > 0), few

    table, few = yield from scan(count)
    notation = Notation.of(table.levels)
    stamps, rows = notation.read(table.levels).to_numpy(), table.values[0]
    gaps = np.diff(stamps)
    regular = bool(not len(gaps) or gaps.min() == gaps.max() > 0)
    if not regular and not gaps.all():  # stamps that differ by less than a microsecond
        starts = run_starts(stamps)
        stamps, rows = stamps[starts], np.add.reduceat(rows, starts)
        gaps = np.diff(stamps)
    raw = table.levels.to_physical().to_numpy()
    own = [np.searchsorted(raw, found) for found in few.by_hash.values()] if few else []
    within = np.concatenate([gaps[:0], *(np.diff(pick(stamps, numbers)) for numbers in own)])
    step = find_step(gaps[:8] if regular else gaps, within, notation.dated)
    regular = bool(regular and (not len(gaps) or step == gaps[0]))
    wall = notation.wall_clock(stamps)
    if notation.dated and not regular and (grid := find_grid(wall, step)):
        ticks, step, periods = grid.ticks, grid.step, grid.periods
        return Calendar(clock, notation, stamps, rows, ticks, False, step, periods, {})
    plain = regular and notation.zone is None
    ticks = np.arange(len(stamps)) if plain else wall_ticks(wall, step, notation.dated)
    per_day, per_week, open_steps = DAY / step, 7, {}
    if notation.dated and not regular and per_day % 1 == 0:
        midnight = int(wall[0] % DAY // step)
        open_ticks, slots, per_week = without_closures(ticks + midnight, int(per_day))
        if slots < per_day or per_week < 7:
            open_steps = {int(per_day): slots, 7 * int(per_day): slots * per_week}
            ticks, per_day = open_ticks, slots
    periods = usual_periods(step, per_day, per_week) if notation.dated else ()
    return Calendar(clock, notation, stamps, rows, ticks, plain, step, periods, open_steps)
