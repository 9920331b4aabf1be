"""Scores of predicted quantiles."""

from __future__ import annotations

import numpy as np

from baselift.arrays import Array
from baselift.metrics.metric import Mean, Metric, Terms
from baselift.metrics.sample import Sample
from baselift.problem import Problem
from baselift.settings import QUANTILE


def _pinball(sample: Sample) -> Terms:
    losses, forecast = [], sample.forecast
    for alpha, values in zip(sample.problem.task.alphas, forecast.values):
        error = sample.y - forecast.by_row(values)
        loss = error * alpha
        loss -= np.minimum(error, 0, out=error)
        losses.append(loss)
    return losses, sample.weight


def _central_mean(totals: Array, problem: Problem) -> Array:
    alphas = np.array(problem.task.alphas)
    central = (alphas >= 0.05) & (alphas <= 0.95)
    return totals[..., :-1][..., central if central.any() else ~central].mean(axis=-1)


def _covered(sample: Sample) -> Terms:
    alphas, values = sample.problem.task.alphas, sample.values
    inside = sample.y <= values[np.argmax(alphas)]
    if len(alphas) > 1:
        inside &= sample.y >= values[np.argmin(alphas)]
    return [inside.astype(float)], sample.weight


_PINBALL = Mean(_pinball)


def pinball_at(alphas: tuple[float, ...], level: int) -> Metric:
    return Metric(
        f"pinball@{alphas[level]:.3f}",
        f"The pinball loss of the predicted {alphas[level]:g} quantile.",
        (QUANTILE,),
        _PINBALL,
        lambda totals, _: totals[..., level],
        in_target_units=True,
    )


METRICS = (
    Metric(
        "pinball_mean",
        "The pinball loss, which the true quantiles minimise, "
        "averaged over levels from 0.05 to 0.95.",
        (QUANTILE,),
        _PINBALL,
        _central_mean,
        in_target_units=True,
    ),
    Metric(
        "coverage",
        "The share of actual values from the lowest to the highest predicted quantile.",
        (QUANTILE,),
        Mean(_covered),
        greater_is_better=None,
    ),
)
