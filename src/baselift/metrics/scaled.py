"""Forecast errors scaled by each series' own training differences."""

from __future__ import annotations

import numpy as np

from baselift.arrays import Array, divide, pick, tally, weighted
from baselift.data.rows import Rows
from baselift.metrics.metric import Mean, Metric, Terms
from baselift.metrics.sample import Sample
from baselift.problem import Problem
from baselift.settings import REGRESSION


def _scales(rows: Rows, problem: Problem, output: int, power: int) -> Array:
    """For each row, from the training values that were known at its origin."""

    def find() -> Array:
        timeline = problem.timeline
        assert timeline is not None
        history, origins = timeline.history(rows.part), timeline.origins(rows, timeline.reading)
        season = problem.settings.season or 1
        lag = history.calendar.open_steps.get(season, season)
        scales = history.mean_change(output, lag, power, origins.start, origins.end)
        return np.broadcast_to(origins.by_row(scales), rows.n)

    return rows.once(("scales", output, power), find)


def _scaled(sample: Sample, power: int) -> Terms:
    rows = sample.rows
    series = rows.key(*rows.roles.series)
    scale = _scales(rows, sample.problem, sample.output, power)
    errors = divide(np.abs(sample.error()) ** power, scale, 0)
    weight = weighted((scale > 0).astype(float), sample.weight)
    if not rows.roles.series:
        return [errors], weight
    # A partition holds whole series, so each can be given a total weight of one here.
    weight = divide(weight, pick(tally(series.codes, series.size, weight), series.codes), 0)
    if power == 2:
        roots = np.sqrt(tally(series.codes, series.size, errors * weight))
        errors = divide(errors, pick(roots, series.codes), 0)
    return [errors], weight


def _without_scale(problem: Problem, rows: Rows) -> int:
    series = rows.key(*rows.roles.series)
    return sum(
        int(np.count_nonzero(tally(series.codes, series.size, _scales(rows, problem, k, 1) == 0)))
        for k in range(len(rows.task.outputs))
    )


_LEFT_OUT = (_without_scale, "series with no change in training before the origin")

METRICS = (
    Metric(
        "MASE",
        "Each series' mean miss over its mean training difference at lag `season`, averaged.",
        (REGRESSION,),
        Mean(lambda sample: _scaled(sample, 1)),
        in_target_units=True,
        left_out=_LEFT_OUT,
        functional="median",
    ),
    Metric(
        "RMSSE",
        "As MASE, with root mean squares in place of means.",
        (REGRESSION,),
        Mean(lambda sample: _scaled(sample, 2)),
        lambda totals, problem: totals[..., 0] ** (1 if problem.roles.series else 0.5),
        in_target_units=True,
        left_out=_LEFT_OUT,
        functional="mean",
    ),
)
