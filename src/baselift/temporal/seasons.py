"""Which seasons get baselines, and what each row's season held before its origin."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from baselift.arrays import Array, pick, run_starts, stable_order, tally
from baselift.data.keys import level_hashes
from baselift.data.rows import Part, Rows
from baselift.data.splits import HELD_OUT
from baselift.engines.plan import Plan, scan
from baselift.problem import Journal, Problem
from baselift.temporal.history import History, differences
from baselift.temporal.periods import Excerpt, find_periods
from baselift.temporal.timeline import Reading, Timeline

_OUTPUTS_SEARCHED = 4
_CALENDAR_SEASONS = {"month": (31, 59), "year": (12 * 31, 4 * 365)}  # phases; days needed


@dataclass(frozen=True)
class Season:
    period: int | str  # in open steps, or "month" or "year" for the same day of it
    called: int | None = None  # the period as people know it: 24, in a shop open for 8 hours

    @property
    def name(self) -> str:
        return f"p{self.called}" if self.called else str(self.period)

    @property
    def size(self) -> int:
        return _CALENDAR_SEASONS[self.period][0] if isinstance(self.period, str) else self.period

    def cells(self, timeline: Timeline, rows: Rows) -> Array:
        """Each row's series and phase, as one number."""
        phases = pick(timeline.calendar.phases(self.period), timeline.calendar.stamps_of(rows))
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
    seasons = [Season(period, names.get(period, period)) for period in sorted(set(periods))]
    journal.extras["ts_diagnostics"] = {
        "step": calendar.step_name,
        "acf_peaks": [names.get(period, period) for period in peaks],
        "smooth_seasons": [names.get(period, period) for period in smooth],
        "used": [season.called for season in seasons],
    }
    if calendar.daily:
        seasons += [Season(name) for name, (_, days) in _CALENDAR_SEASONS.items() if days <= length]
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


def _stages(history: History) -> Array:
    """3 * series, plus 0 if known before every val origin, 1 if before test's, else 2."""

    def find() -> Array:
        edges = [
            history.starts[:-1],
            *(history.surely_known[s] for s in HELD_OUT),
            history.starts[1:],
        ]
        return np.repeat(np.arange(3 * history.count), np.diff(np.stack(edges, axis=1)).ravel())

    return history.once("stages", find)


def _tables(history: History, season: Season) -> list[Array]:
    """By held-out split and cell, for all that is known at the split's earliest origin."""

    def fill() -> list[Array]:
        cells = _stages(history) * season.size
        cells += pick(history.calendar.phases(season.period), history.stamp)
        size = 3 * history.count * season.size
        last = np.full(size, -1)
        np.maximum.at(last, cells, history.once("places", lambda: np.arange(len(cells))))
        tables = [tally(cells, size), last, *(tally(cells, size, v) for v in history.values)]
        staged = (table.reshape(history.count, 3, season.size) for table in tables)
        return [
            np.stack([t[:, 0], (np.maximum if at == 1 else np.add)(t[:, 0], t[:, 1])]).reshape(
                2, -1
            )
            for at, t in enumerate(staged)
        ]

    return history.once(season, fill)


def _with_recent(
    past: SeasonalPast, history: History, season: Season, stage: int, cells: Array, ends: Array
) -> SeasonalPast:
    """Add what became known between the split's earliest origin and each row's own."""
    recent = np.flatnonzero(_stages(history) % 3 > stage)
    own_cells = _stages(history)[recent] // 3 * season.size
    own_cells += history.calendar.phases(season.period)[history.stamp[recent]]
    order = stable_order(own_cells)
    recent, own_cells = recent[order], own_cells[order]
    total = len(history.keys) + 1
    keys, asked = own_cells * total + recent, stable_order(cells)
    low = np.searchsorted(own_cells, cells[asked])
    high = np.searchsorted(keys, (cells * total + ends)[asked])
    asked, low, high = (array[high > low] for array in (asked, low, high))
    if len(asked):
        past.count[asked] += high - low
        past.last[asked] = recent[high - 1]
        for sums, values in zip(past.sums, history.values):
            sums[asked] += differences(values[recent], run_starts(own_cells), low, high)
    return past
