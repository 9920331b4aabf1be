"""Quantile forecasts from a series' own past."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from baselift.arrays import Array, pick
from baselift.baselines.constant import clamped_levels
from baselift.baselines.group_quantiles import (
    Grouped,
    by_group,
    group_quantiles,
    sample_notes,
    sampled_by_group,
)
from baselift.baselines.temporal import Past, in_time, lagged, seasonal
from baselift.data.splits import TRAIN
from baselift.engines.plan import Plan, together
from baselift.forecast import Candidate, Forecast
from baselift.problem import Problem
from baselift.temporal.seasons import Season
from baselift.temporal.timeline import Reading, Timeline


def quantile_baselines(
    problem: Problem, timeline: Timeline, reading: Reading, seasons: list[Season]
) -> Plan[list[Candidate]]:
    levels, build = clamped_levels(problem), partial(in_time, problem, reading)
    by_phase = yield from together(
        _seasonal_quantiles(problem, timeline, reading, s) for s in seasons
    )
    return [
        build("naive_last", partial(_widened, levels, None)),
        *by_phase,
        *(
            build(f"seasonal_naive_{s.name}", partial(_widened, levels, s), s)
            for s in seasons
            if s.called
        ),
    ]


def _widened(levels: Array, season: Season | None, past: Past) -> Forecast:
    """A naive forecast plus the quantiles of its training errors, growing as a random walk's do."""
    centre = seasonal(season, False, past) if season else lagged(1, past)
    history, rows, lag = past.history, past.rows, season.size if season else 1

    def error_quantiles() -> Array:
        series, changes = history.fitted_changes(0, lag)
        return np.nan_to_num(group_quantiles(series, history.count, changes, None, levels)[0])

    spread = pick(
        history.once(("errors", lag), error_quantiles), rows.key(*rows.roles.series).codes
    )
    cycles = np.ceil(past.timeline.steps_ahead(rows, past.reading) / lag)
    return Forecast(centre.full(rows.n) + spread * np.sqrt(cycles), fallbacks=centre.fallbacks)


def _seasonal_quantiles(
    problem: Problem, timeline: Timeline, reading: Reading, season: Season
) -> Plan[Candidate]:
    levels, cells_of = clamped_levels(problem), partial(season.cells, timeline)

    def table(grouped: Grouped, count: int) -> Array:
        cells, y, weight = grouped
        return group_quantiles(cells, count * season.size, y, weight, levels)[0]

    # The series of a panel are whole in their partition; a single series is gathered here.
    shared = None
    if not problem.roles.series:
        shared = table((yield from sampled_by_group(problem, 0, cells_of)), 1)

    def method(past: Past) -> Forecast:
        def own_table() -> Array:
            rows = past.rows.part.rows(TRAIN)
            return table(by_group(problem, 0, cells_of(rows), rows), past.history.count)

        found = past.rows.part.once(season, own_table) if shared is None else shared
        values = pick(found, season.cells(timeline, past.rows))
        unseen = np.isnan(values[0])
        if unseen.any():
            values = np.where(unseen, _widened(levels, None, past).values, values)
        return Forecast(values, fallbacks=int(unseen.sum()))

    candidate = in_time(problem, reading, f"seasonal_quantile_{season.name}", method, season)
    return candidate if shared is None else replace(candidate, notes=sample_notes(problem))
