"""Errors of a single predicted number."""

from __future__ import annotations

import numpy as np

from baselift.arrays import Array, divide, weighted
from baselift.metrics.metric import Mean, Metric, Terms
from baselift.metrics.sample import Sample
from baselift.problem import Problem
from baselift.settings import REGRESSION


def _weights_where(sample: Sample, counted: Array) -> Array:
    return weighted(counted.astype(float), sample.weight)


def _percentage(sample: Sample) -> Terms:
    errors = divide(100 * np.abs(sample.error()), np.abs(sample.y), 0)
    return [errors], _weights_where(sample, sample.y != 0)


def _symmetric_percentage(sample: Sample) -> Terms:
    size = np.abs(sample.y) + np.abs(sample.values)
    return [divide(200 * np.abs(sample.error()), size, 0)], sample.weight


def _against_spread(sample: Sample) -> Terms:
    centred = sample.y - sample.problem.facts.splits[sample.rows.split].moments[sample.output].mean
    return [np.square(sample.error()), centred, np.square(centred)], sample.weight


def _r2(totals: Array, problem: Problem) -> Array:
    variance = totals[..., 2] - totals[..., 1] ** 2
    # Rounding leaves a constant such as 0.1 a speck of variance.
    return 1 - divide(totals[..., 0], np.where(variance > 1e-10 * totals[..., 2], variance, 0))


def rmse(totals: Array, problem: Problem) -> Array:
    return np.sqrt(totals[..., 0])


def _normalized_rmse(totals: Array, problem: Problem) -> Array:
    splits = (
        problem.facts.splits.values()
    )  # train first; an output constant there needs another scale
    by_output = zip(*(facts.moments for facts in splits))
    spread = [next((m.deviation for m in moments if not m.constant), 1.0) for moments in by_output]
    return rmse(totals, problem) / spread


SQUARED = Mean(lambda sample: ([np.square(sample.error())], sample.weight))

METRICS = (
    Metric(
        "RMSE",
        "Root mean squared error: the typical miss, with large misses counting more.",
        (REGRESSION,),
        SQUARED,
        rmse,
        in_target_units=True,
        functional="mean",
    ),
    Metric(
        "MAE",
        "Mean absolute error: the average size of a miss.",
        (REGRESSION,),
        Mean(lambda sample: ([np.abs(sample.error())], sample.weight)),
        in_target_units=True,
        functional="median",
    ),
    Metric(
        "normalized_RMSE",
        "Each output's RMSE over its training standard deviation, averaged; 1 is about the mean's.",
        (REGRESSION,),
        SQUARED,
        _normalized_rmse,
        in_target_units=True,
        functional="mean",
    ),
    Metric(
        "R2",
        "The share of the variance that is explained.",
        (REGRESSION,),
        Mean(_against_spread),
        _r2,
        greater_is_better=True,
        perfect=1.0,
        functional="mean",
    ),
    Metric(
        "MAPE",
        "The average miss as a percentage of the actual value.",
        (REGRESSION,),
        Mean(_percentage),
        in_target_units=True,
        left_out=(
            lambda _, rows: sum(int((rows.y(k) == 0).sum()) for k in range(len(rows.task.outputs))),
            "rows whose actual value is zero",
        ),
        functional="relative_median",
    ),
    Metric(
        "sMAPE",
        "The average miss as a percentage of the mean size of the actual and predicted values.",
        (REGRESSION,),
        Mean(_symmetric_percentage),
        in_target_units=True,
        functional="unknown",
    ),
    Metric(
        "WAPE",
        "All misses added up, as a percentage of all actual values added up.",
        (REGRESSION,),
        Mean(lambda sample: ([np.abs(sample.error()), np.abs(sample.y)], sample.weight)),
        lambda totals, _: 100 * divide(totals[..., 0], totals[..., 1]),
        in_target_units=True,
        functional="median",
    ),
)
