"""Scores of predicted quantiles."""

from __future__ import annotations

import numpy as np

from baselift.metrics.metric import Mean, Metric, Terms
from baselift.metrics.sample import Sample
from baselift.settings import QUANTILE


def _pinball(sample: Sample) -> Terms:
    losses, forecast = [], sample.forecast
    for alpha, values in zip(sample.problem.task.alphas, forecast.values):
        error = sample.y - forecast.by_row(values)
        loss = error * alpha
        loss -= np.minimum(error, 0, out=error)
        losses.append(loss)
    return losses, sample.weight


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
        functional="quantiles",
        in_target_units=True,
    )


METRICS = (
    Metric(
        "pinball_mean",
        "The pinball loss, which the true quantiles minimise, averaged over the levels.",
        (QUANTILE,),
        _PINBALL,
        lambda totals, _: totals[..., :-1].mean(axis=-1),
        in_target_units=True,
        functional="quantiles",
    ),
    Metric(
        "coverage",
        "The share of actual values from the lowest to the highest predicted quantile.",
        (QUANTILE,),
        Mean(_covered),
        greater_is_better=None,
        functional="quantiles",
    ),
)
