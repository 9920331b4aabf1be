"""Proper scores of predicted probabilities."""

from __future__ import annotations

import numpy as np

from baselift.arrays import Array
from baselift.metrics.metric import Mean, Metric, Terms
from baselift.metrics.sample import Sample
from baselift.problem import Problem
from baselift.settings import BINARY, CLASSIFICATION, MULTICLASS, MULTILABEL

_EPSILON = np.finfo(float).eps  # scikit-learn's clip


def _surprise(sample: Sample) -> Array:
    return -np.log(np.minimum(np.maximum(sample.chance_of_truth(), _EPSILON), 1 - _EPSILON))


def _brier(sample: Sample) -> Terms:
    truth, forecast = sample.chance_of_truth(), sample.forecast
    if sample.problem.task.two_class:
        return [np.square(1 - truth)], sample.weight
    squares = forecast.by_row(np.einsum("ke,ke->e", forecast.values, forecast.values))
    return [squares - 2 * truth + 1], sample.weight


def _varying_labels(totals: Array, problem: Problem) -> Array:
    rate = totals[..., 1]
    return np.where((rate > 1e-12) & (rate < 1 - 1e-12), totals[..., 0], np.nan)


def _label_ranks(sample: Sample) -> Terms:
    outputs = sample.all_outputs()
    scores, truth = np.stack([s.values for s in outputs]), np.stack([s.y for s in outputs])
    weakest = np.where(truth == 1, scores, np.inf).min(axis=0)
    return [(scores >= weakest).sum(axis=0).astype(float)], sample.weight


_WITH_RATE = Mean(lambda sample: ([_surprise(sample), sample.y.astype(float)], sample.weight))

METRICS = (
    Metric(
        "log_loss",
        "How surprised the probabilities are by what happened; confident mistakes cost most.",
        (BINARY, MULTICLASS),
        Mean(lambda sample: ([_surprise(sample)], sample.weight)),
        needs_probabilities=True,
        functional="rate",
    ),
    Metric(
        "log_loss_macro",
        "The log loss of each label, averaged over the labels that vary in the split.",
        (MULTILABEL,),
        _WITH_RATE,
        _varying_labels,
        needs_probabilities=True,
        functional="rate",
    ),
    Metric(
        "log_loss_micro",
        "The log loss over all labels of all rows.",
        (MULTILABEL,),
        _WITH_RATE,
        needs_probabilities=True,
        functional="rate",
    ),
    Metric(
        "brier",
        "The mean squared error of the probabilities.",
        CLASSIFICATION,
        Mean(_brier),
        functional="rate",
    ),
    Metric(
        "coverage",
        "How far down its ranked labels one must go to reach all of a row's true ones.",
        (MULTILABEL,),
        Mean(_label_ranks, joint=True, needs_rows=True),
        perfect=None,
        functional="order",
        only_ranks=True,
    ),
)
