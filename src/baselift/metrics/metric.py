"""A metric is a record: a statistic that merges across partitions, and a way to finish it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np

from baselift.arrays import Array, divide, dot, tally, weighted
from baselift.data.rows import Rows
from baselift.forecast import Candidate
from baselift.metrics.sample import Sample
from baselift.problem import Problem


@dataclass(frozen=True)
class Units:
    """The resampling unit of each row, or of each query."""

    codes: Array
    count: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Statistic(ABC):
    joint: bool = False  # needs all outputs of a row at once
    decides: bool = False  # needs decisions, not probabilities
    needs_rows: bool = False  # depends on more than the class and the prediction
    cheap: bool = True  # totalling it again is a matrix product

    @abstractmethod
    def summarise(self, sample: Sample, units: Units | None) -> Any:
        """Something that merges across partitions and keeps the units apart."""

    def total(self, summary: Any, times: Array) -> Array:
        """One row of totals for each row of `times`, which says how often each unit counts."""
        return times @ summary

    def by_unit(self, whole: Any) -> Statistic:
        """How to keep a candidate's units apart, given each output's summary of the whole split."""
        return self


Terms = tuple[list[Array], Array | None]  # values for each row, and the weight of each row


@dataclass(frozen=True, eq=False)
class Mean(Statistic):
    """Weighted means of per-row terms. The total weight follows them, as the last total."""

    terms: Callable[[Sample], Terms]

    def summarise(self, sample: Sample, units: Units | None) -> Array:
        columns, weight = self.terms(sample)
        if units is not None:
            parts = [*(weighted(column, weight) for column in columns), weight]
            return np.stack([tally(units.codes, units.count, part) for part in parts], axis=1)
        if weight is None:
            return np.array([[*(column.sum() for column in columns), len(columns[0])]], dtype=float)
        return np.array([[*(dot(column, weight) for column in columns), weight.sum()]])

    def total(self, summary: Array, times: Array) -> Array:
        return as_means(super().total(summary, times))


def as_means(sums: Array) -> Array:
    """In place. With no weight at all, a mean is NaN."""
    sums[:, :-1] /= sums[:, -1:]
    return sums


# From totals shaped (resamples, outputs, statistics) to a score for each resample and output.
Finish = Callable[[Array, Problem], Array]


def first_term(totals: Array, problem: Problem) -> Array:
    return totals[..., 0]


# What a metric rewards, which decides the baselines that it gets.
Functional = Literal[
    "mean",
    "median",
    "relative_median",  # the median, with each row weighted by 1 / |y|
    "quantiles",
    "rate",  # of each class, or a cut of it where acting pays
    "order",
    "mode",  # the likeliest class
    "balance",  # the class that is likeliest relative to its overall rate
    "decision",  # some other choice of a class, which is searched for
    "unknown",  # searched for
]


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    about: str
    tasks: tuple[str, ...]
    statistic: Statistic
    finish: Finish = first_term
    greater_is_better: bool | None = False  # None: it has no direction and cannot decide
    perfect: float | None = 0.0  # None: whatever the true targets would score
    _: KW_ONLY
    functional: Functional
    worst: float | None = None  # 0 for a score that runs from there to 1
    needs_probabilities: bool = False  # unfair to a model that gives only labels
    only_ranks: bool = False  # raw scores serve it as well as probabilities
    in_target_units: bool = False  # errors twice as large make it twice as large
    # Counts what the metric cannot score in some rows, and says what that is.
    left_out: tuple[Callable[[Problem, Rows], int], str] | None = None

    def score(self, totals: Array, problem: Problem) -> Array:
        """The mean over the outputs that have a score."""
        by_output = self.finish(totals, problem)
        if by_output.shape[-1] == 1:
            return by_output[..., 0]
        defined = ~np.isnan(by_output)
        return divide(np.where(defined, by_output, 0).sum(axis=-1), defined.sum(axis=-1))

    def can_judge(self, candidate: Candidate) -> bool:
        if not candidate.raw_scores or self.only_ranks:
            return True
        return self.statistic.decides and candidate.gives == "scores and labels"

    @property
    def sign(self) -> int:
        return 1 if self.greater_is_better else -1
