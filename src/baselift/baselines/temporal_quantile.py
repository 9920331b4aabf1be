"""Quantile forecasts from a series' own past."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from baselift.arrays import Array, divide, pick, tally, weighted
from baselift.baselines.best_values import Search, best_numbers
from baselift.baselines.constant import clamped_levels
from baselift.baselines.group_quantiles import (
    Grouped,
    by_group,
    group_quantiles,
    sample_notes,
    sampled_by_group,
)
from baselift.baselines.temporal import Method, Past, in_time, lagged, seasonal
from baselift.data.splits import TRAIN
from baselift.engines.plan import Plan, together
from baselift.forecast import Candidate, Forecast
from baselift.metrics.metric import Metric
from baselift.problem import Problem
from baselift.temporal.seasons import Season
from baselift.temporal.timeline import Reading


def quantile_baselines(
    problem: Problem, reading: Reading, seasons: list[Season]
) -> Plan[list[Candidate]]:
    levels, build = clamped_levels(problem), partial(in_time, problem, reading)
    by_phase = yield from together(
        _by_phase(problem, reading, "quantile", s, [levels], partial(_widened, levels, None))
        for s in seasons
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


def seasonal_middles(
    problem: Problem, headline: Metric, reading: Reading, seasons: list[Season]
) -> Plan[list[Candidate]]:
    """For a metric of numbers that does not reward the mean, what it does reward at each phase."""
    functional, outputs = headline.functional, len(problem.task.outputs)
    if not seasons or functional not in ("median", "relative_median", "unknown"):
        return []
    name, levels = "median", np.full((outputs, 1), 0.5)
    if functional == "unknown":  # the level at which its best constant lies
        search = yield from Search.of(problem, headline)
        below = search.targets <= best_numbers(search)[:, None]
        name, levels = "best", np.average(below, axis=1, weights=search.weight)[:, None]
    relative = functional == "relative_median"
    return (
        yield from together(
            _by_phase(problem, reading, name, s, list(levels), partial(lagged, 1), relative)
            for s in seasons
        )
    )


def _by_phase(
    problem: Problem,
    reading: Reading,
    name: str,
    season: Season,
    levels: list[Array],
    otherwise: Method,
    relative: bool = False,
) -> Plan[Candidate]:
    """Training quantiles of each series and phase, at these levels for each output."""
    timeline = problem.timeline
    assert timeline is not None
    cells_of = partial(season.cells, timeline)

    def table(output: int, grouped: Grouped, count: int) -> Array:
        cells, y, weight = grouped
        if relative:  # each row weighs 1 / |y|, in units that dwarf the step between two ranks
            shares = weighted(divide(np.ones(len(y)), np.abs(y), 0), weight)
            weight = 1e6 * divide(shares, pick(tally(cells, count * season.size, shares), cells), 0)
        found = group_quantiles(cells, count * season.size, y, weight, levels[output])[0]
        return found if problem.task.alphas else found[0]

    # The series of a panel are whole in their partition; a single series is gathered here.
    shared = []
    for output in range(0 if problem.roles.series else len(levels)):
        shared.append(table(output, (yield from sampled_by_group(problem, output, cells_of)), 1))

    def method(past: Past) -> Forecast:
        def own_table() -> Array:
            rows = past.rows.part.rows(TRAIN)
            grouped = by_group(problem, past.channel, cells_of(rows), rows)
            return table(past.channel, grouped, past.history.count)

        part = past.rows.part
        found = shared[past.channel] if shared else part.once((season, past.channel), own_table)
        values = pick(found, cells_of(past.rows))
        unseen = np.isnan(np.atleast_2d(values)[0])
        if unseen.any():
            values = np.where(unseen, otherwise(past).full(past.rows.n), values)
        return Forecast(values, fallbacks=int(unseen.sum()))

    candidate = in_time(problem, reading, f"seasonal_{name}_{season.name}", method, season)
    return replace(candidate, notes=sample_notes(problem)) if shared else candidate
