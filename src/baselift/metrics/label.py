"""Scores of decisions. With more than two classes or labels, each counts equally (macro)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from baselift.arrays import Array, divide, tally, weighted
from baselift.metrics.metric import Finish, Functional, Mean, Metric, Statistic, Terms, Units
from baselift.metrics.sample import Sample
from baselift.problem import Problem
from baselift.settings import BINARY, CLASSIFICATION, MULTICLASS, MULTILABEL


@dataclass(frozen=True, eq=False)
class Confusion(Statistic):
    """For each class, the weight that is in it, that is predicted as it, and that is both."""

    def summarise(self, sample: Sample, units: Units | None) -> Array:
        classes, count = sample.problem.task.n_classes, units.count if units else 1

        def by_class(codes: Array, values: Array | None) -> Array:
            cells = codes if units is None else units.codes * classes + codes
            return tally(cells, count * classes, values).reshape(count, classes)

        actual = by_class(sample.y, sample.weight)
        hits = by_class(sample.y, weighted(sample.hits(), sample.weight))
        if sample.problem.task.two_class:
            predicted = hits + (actual - hits)[:, ::-1]
        else:
            predicted = by_class(sample.labels(), sample.weight)
        return np.concatenate([actual, predicted, hits], axis=1)


def _per_class(score: Callable[[Array, Array, Array], Array]) -> Callable[[Array, Problem], Array]:
    def finish(totals: Array, problem: Problem) -> Array:
        actual, predicted, hits = np.split(totals, 3, axis=-1)
        scores = score(actual, predicted, hits)
        if problem.task.two_class:
            return scores[..., 1]
        return divide(scores.sum(axis=-1), (actual + predicted > 0).sum(axis=-1))

    return finish


def _balanced_accuracy(totals: Array, problem: Problem) -> Array:
    actual, _, hits = np.split(totals, 3, axis=-1)
    return divide(divide(hits, actual, 0).sum(axis=-1), (actual > 0).sum(axis=-1))


def _matthews(totals: Array, problem: Problem) -> Array:
    whole = np.split(totals, 3, axis=-1)[0].sum(axis=-1, keepdims=True)
    actual, predicted, hits = np.split(divide(totals, whole), 3, axis=-1)
    covariance = hits.sum(axis=-1) - (actual * predicted).sum(axis=-1)
    spread = (1 - np.square(actual).sum(axis=-1)) * (1 - np.square(predicted).sum(axis=-1))
    return divide(covariance, np.sqrt(np.where(spread > 1e-15, spread, 0)), 0)


def _all_right(sample: Sample) -> Terms:
    return [np.prod([output.hits() for output in sample.all_outputs()], axis=0)], sample.weight


def added_up(totals: Array, problem: Problem) -> Array:
    return totals[..., 0] * totals[..., -1]


def _count(name: str, about: str, actual: int, right: bool) -> Metric:
    def terms(sample: Sample) -> Terms:
        return [
            (sample.y == actual) * (sample.hits() if right else 1 - sample.hits())
        ], sample.weight

    statistic = Mean(terms, decides=True)
    perfect = None if right else 0.0
    return Metric(
        name, about, (BINARY,), statistic, added_up, right, perfect, functional="decision"
    )


def _rate(
    name: str,
    about: str,
    finish: Finish,
    functional: Functional = "decision",
    worst: float | None = 0.0,
) -> Metric:
    return Metric(
        name,
        about,
        CLASSIFICATION,
        _CONFUSION,
        finish,
        True,
        1.0,
        functional=functional,
        worst=worst,
    )


_CONFUSION = Confusion(decides=True)
_HITS = Mean(lambda sample: ([sample.hits()], sample.weight), decides=True)

METRICS = (
    Metric(
        "accuracy",
        "The share of rows decided rightly.",
        (BINARY, MULTICLASS),
        _HITS,
        greater_is_better=True,
        perfect=1.0,
        functional="mode",
        worst=0.0,
    ),
    Metric(
        "accuracy",
        "The share of rows with every label right.",
        (MULTILABEL,),
        Mean(_all_right, joint=True, decides=True, needs_rows=True),
        greater_is_better=True,
        perfect=1.0,
        functional="mode",
        worst=0.0,
    ),
    Metric(
        "hamming",
        "The share of labels decided wrongly.",
        CLASSIFICATION,
        _HITS,
        lambda totals, _: 1 - totals[..., 0],
        functional="mode",
    ),
    _rate(
        "balanced_accuracy",
        "The share of each class that is recognised, averaged over the classes.",
        _balanced_accuracy,
        "balance",
    ),
    _rate(
        "precision",
        "Of the rows flagged, the share that were right.",
        _per_class(lambda actual, predicted, hits: divide(hits, predicted, 0)),
    ),
    _rate(
        "recall",
        "Of the rows that should be flagged, the share that were.",
        _per_class(lambda actual, predicted, hits: divide(hits, actual, 0)),
    ),
    _rate(
        "F1",
        "The harmonic mean of precision and recall.",
        _per_class(lambda actual, predicted, hits: divide(2 * hits, actual + predicted, 0)),
    ),
    _rate(
        "MCC", "The correlation between decisions and outcomes; 0 is chance.", _matthews, worst=None
    ),
    _count("tp", "Positives that were flagged.", actual=1, right=True),
    _count("fp", "Negatives that were flagged.", actual=0, right=False),
    _count("tn", "Negatives that were left alone.", actual=0, right=True),
    _count("fn", "Positives that were missed.", actual=1, right=False),
)
