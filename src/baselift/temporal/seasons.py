"""Which seasons get baselines, and what each row's season held before its origin."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from baselift.arrays import Array, blocks, index_type, pick, ranges, stable_order
from baselift.data.keys import level_hashes
from baselift.data.rows import Part, Rows
from baselift.data.splits import HELD_OUT, TEST
from baselift.engines.plan import Plan, scan
from baselift.problem import Journal, Problem
from baselift.temporal.history import History, differences
from baselift.temporal.periods import Excerpt, find_periods, follows
from baselift.temporal.timeline import Reading, Timeline

_OUTPUTS_SEARCHED = 4
_CALENDAR_SEASONS = {"month": (31, 59), "year": (12 * 31, 4 * 365)}  # phases; days needed


@dataclass(frozen=True)
class Season:
    period: int | str  # in open steps, or "month" or "year" for the same day of it
    called: int | None = None  # the period as people know it: 24, in a shop open for 8 hours
    within: Season | None = None  # a longer season that is a whole number of these

    @property
    def name(self) -> str:
        return f"p{self.called}" if self.called else str(self.period)

    @property
    def size(self) -> int:
        return _CALENDAR_SEASONS[self.period][0] if isinstance(self.period, str) else self.period

    def cells(self, timeline: Timeline, rows: Rows) -> Array:
        """Each row's series and phase, as one number."""
        phases = timeline.calendar.phases(self.period, timeline.calendar.stamps_of(rows))
        if rows.roles.series:
            return (
                np.multiply(rows.key(*rows.roles.series).codes, self.size, dtype=np.int64) + phases
            )
        return phases


def choose_seasons(problem: Problem, timeline: Timeline, journal: Journal) -> Plan[list[Season]]:
    settings, calendar, series = problem.settings, timeline.calendar, problem.roles.series
    outputs = min(len(problem.task.outputs), _OUTPUTS_SEARCHED)

    def look(history: History, hashes: Array) -> tuple[Excerpt, int, int]:
        sizes = history.fitting_end - history.starts[:-1]
        return Excerpt.of(history, hashes, outputs), int(sizes.sum()), int(np.count_nonzero(sizes))

    def job(part: Part) -> tuple[Excerpt, int, int]:
        hashes = np.zeros(1, dtype=np.uint64)
        if series:
            hashes = level_hashes(part.chunk.key(*series).levels, 0) | np.uint64(1)
        return look(timeline.history(part), hashes)

    if timeline.shared:
        excerpt, observations, count = look(timeline.shared, np.zeros(1, dtype=np.uint64))
    else:
        excerpt, observations, count = yield from scan(job)
    length = observations / max(count, 1)
    found = [find_periods(excerpt, k, not series) for k in range(outputs)]
    peaks, smooth = (list(dict.fromkeys(p for pair in found for p in pair[at])) for at in (0, 1))
    names = {steps: on_clock for on_clock, steps in calendar.open_steps.items()}
    periods = [period for period in (*peaks, *smooth, *calendar.periods) if period <= length]
    for asked in filter(None, (*settings.ts_extra_periods, settings.season)):
        period = calendar.open_steps.get(asked, asked)
        if period * count > 4 * observations + 100_000 or period > calendar.ticks.max():
            journal.skip(
                f"period {asked}", f"a series has only about {length:,.0f} training points"
            )
        elif period > 1:
            periods.append(period)
            names[period] = asked
    seasons: list[Season] = []
    taken = {names[period] for period in periods if period in names}
    for period in sorted(set(periods), reverse=True):
        longer = next((season for season in seasons if season.size % period == 0), None)
        # On business days, p7 is the week, so a cycle of seven of them goes by its steps.
        called = names.get(period, None if period in taken else period)
        seasons.insert(0, Season(period, called, longer))
    journal.extras["ts_diagnostics"] = {
        "step": calendar.step_name,
        "acf_peaks": [names.get(period, period) for period in peaks],
        "smooth_seasons": [names.get(period, period) for period in smooth],
        "used": [season.called or season.period for season in seasons],
    }
    for name, (size, days) in _CALENDAR_SEASONS.items() if calendar.daily else ():
        phases = calendar.phases(name, np.searchsorted(calendar.ticks, excerpt.ticks))
        if days <= length and any(follows(excerpt, k, phases, size) for k in range(outputs)):
            seasons.append(Season(name))
    return seasons


@dataclass(frozen=True)
class SeasonalPast:
    """Of the known observations in a row's series and phase: how many, their sums, the last."""

    count: Array
    sums: list[Array]
    last: Array
    index: Array | None  # row to entry, as in a forecast


def seasonal_past(timeline: Timeline, season: Season, rows: Rows, reading: Reading) -> SeasonalPast:
    def find() -> SeasonalPast:
        history, cells = timeline.history(rows.part), season.cells(timeline, rows)
        stage = HELD_OUT.index(rows.split)
        count, last, *sums = (table[stage] for table in _tables(history, season))
        if reading == "split":
            return SeasonalPast(count, sums, last, cells)
        settled = SeasonalPast(count[cells], [total[cells] for total in sums], last[cells], None)
        return _with_recent(
            settled, history, season, stage, cells, timeline.origins(rows, reading).end
        )

    return rows.once(("seasonal", season, reading), find)


def _edges(history: History) -> Array:
    """For each series: its start, the end of what val surely knows, the same for test, its end."""
    known = (history.surely_known[split] for split in HELD_OUT)
    return np.stack([history.starts[:-1], *known, history.starts[1:]], axis=1)


def _tables(history: History, season: Season) -> list[Array]:
    """By held-out split and cell, for all that is known at the split's earliest origin."""

    def stages() -> Array:
        """For each observation, its series in the table of the first split that knows it."""
        numbers = np.arange(3 * history.count, dtype=np.min_scalar_type(3 * history.count))
        return np.repeat(numbers.reshape(3, -1).T, np.diff(_edges(history)).ravel())

    def fill() -> list[Array]:
        stage, shape = history.once("stages", stages), (3, history.count * season.size)
        last, (count, *sums) = (
            np.full(shape, -1, index_type(len(stage))),
            np.zeros((1 + len(history.values), *shape)),
        )
        for block in blocks(int(history.surely_known[TEST][-1])):
            cells = history.calendar.phases(season.period, history.stamp[block])
            cells += np.multiply(stage[block], season.size, dtype=np.int64)
            last.ravel()[cells] = np.arange(block.start, block.stop)  # the latest is written last
            np.add.at(count.ravel(), cells, 1.0)
            for total, values in zip(sums, history.values):
                np.add.at(total.ravel(), cells, values[block])
        np.maximum(last[0], last[1], out=last[1])
        for table in (count, *sums):
            table[1] += table[0]
        return [count, last, *sums]

    def fold() -> list[Array]:
        assert season.within is not None
        shape = (3, history.count, -1, season.size)
        count, last, *sums = (table.reshape(shape) for table in _tables(history, season.within))
        folded = [count.sum(axis=2), last.max(axis=2), *(total.sum(axis=2) for total in sums)]
        return [table.reshape(3, -1) for table in folded]

    return history.once(season, fold if season.within else fill)


def _with_recent(
    past: SeasonalPast, history: History, season: Season, stage: int, cells: Array, ends: Array
) -> SeasonalPast:
    """Add what became known between the split's earliest origin and each row's own."""
    since = _edges(history)[:, stage + 1]
    until = since.copy()
    np.maximum.at(until, cells // season.size, ends)
    recent = ranges(since, until)
    own_cells = history.calendar.phases(season.period, pick(history.stamp, recent))
    own_cells += np.repeat(np.arange(history.count) * season.size, until - since)
    order, asked = stable_order(own_cells), stable_order(cells)
    recent, own_cells, cells = pick(recent, order), pick(own_cells, order), pick(cells, asked)
    sizes = np.bincount(own_cells, minlength=history.count * season.size)
    firsts, total = np.cumsum(sizes) - sizes, len(history.keys) + 1
    low, wanted = pick(firsts, cells), cells * total + pick(ends, asked)
    high = np.searchsorted(own_cells * total + recent, wanted)
    gained = np.flatnonzero(high > low)
    if len(gained):
        asked, low, high = (pick(array, gained) for array in (asked, low, high))
        past.count[asked] += high - low
        past.last[asked] = pick(recent, high - 1)
        for sums, values in zip(past.sums, history.values):
            sums[asked] += differences(pick(values, recent), firsts[sizes > 0], low, high)
    return past
