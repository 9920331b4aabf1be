"""A user's function as a metric."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from baselift import limits
from baselift.arrays import Array, order_within, uniform
from baselift.data.task import Task
from baselift.errors import InputError, unknown
from baselift.metrics.calling import Function, from_sklearn, in_terms_of, unwrapped
from baselift.metrics.metric import Metric, Statistic, Units
from baselift.metrics.ranking import by_query, ranked
from baselift.metrics.sample import Sample
from baselift.problem import Problem
from baselift.settings import RANKING, TASKS

Takes = Literal["labels", "probabilities"]

# scikit-learn documents that its *_score functions rise and its *_error and *_loss functions fall.
_SKLEARN_RISING = ("_score", "matthews_corrcoef")
_SKLEARN_FALLING = ("_error", "_loss", "_deviance", "brier_score_loss")
_SKLEARN_PROBABILITIES = (
    "roc_auc_score",
    "average_precision_score",
    "log_loss",
    "brier_score_loss",
    "top_k_accuracy_score",
    "d2_log_loss_score",
    "d2_brier_score",
    "coverage_error",
    "label_ranking_loss",
    "label_ranking_average_precision_score",
)


@dataclass(frozen=True)
class Habits:
    """What trials show of a function."""

    takes: Takes = "labels"
    unclear: bool = False  # nobody said what it takes, and probabilities give another score
    only_ranks: bool = False
    in_any_order: bool = False  # the order of the rows can do no more than break its ties


@dataclass(frozen=True)
class CustomMetric:
    function: Callable[..., Any]
    name: str
    greater_is_better: bool | None
    takes: Takes | None
    perfect: float | None
    own_labels: bool = False

    def call(self, task: Task, takes: Takes) -> Function:
        return in_terms_of(task, self.function, takes == "labels", self.own_labels)

    def metric(self, problem: Problem) -> Metric:
        task, about = problem.task, f"Your own metric, {self.name}."
        habits = problem.habits.get(self.name, Habits())
        if task.kind == RANKING:
            built = by_query(self.name, about, self._for_each_query)
        else:
            if problem.roles.weight and not _accepts_weights(self.function):
                raise InputError(
                    f"`weight` is set, but the metric {self.name!r} has no `sample_weight` "
                    "argument. Add one."
                )
            decides = task.classifies and habits.takes == "labels"
            # In time, a run of equal labels is no tie, but something that a function may measure.
            shuffles = habits.in_any_order and not (decides and problem.timeline)
            call = self.call(task, habits.takes)
            calls = Calls(call, shuffles, joint=True, decides=decides, needs_rows=True, cheap=False)
            built = Metric(self.name, about, TASKS, calls, functional="unknown")
        return replace(
            built,
            greater_is_better=self.greater_is_better,
            perfect=self.perfect,
            worst=None,
            needs_probabilities=task.classifies and habits.takes == "probabilities",
            only_ranks=habits.only_ranks,
        )

    def _for_each_query(self, sample: Sample) -> Array:
        ranking = ranked(sample)
        queries = ranking.queries
        relevance = queries.relevance[ranking.order]
        scores = -queries.rank.astype(float)
        if sample.forecast.ranking is None:
            scores = sample.values[queries.order][ranking.order]
        # Tied rows are shuffled, because their order here would give their relevance away.
        settled = np.lexsort((relevance, scores, queries.query))
        shuffle = settled[order_within(queries.query, queries.draws())]
        lists = zip(*(np.split(a[shuffle], queries.starts[1:]) for a in (relevance, scores)))
        shape = (1, -1) if from_sklearn(self.function) else (-1,)
        return np.array(
            [
                float(self.function(y.reshape(shape), p.reshape(shape))) if counted else 0.0
                for (y, p), counted in zip(lists, queries.has_relevant)
            ]
        )


@dataclass(frozen=True, eq=False)
class Calls(Statistic):
    """Keeps the rows themselves, since nothing is known of the function."""

    call: Function
    shuffles: bool  # so that a table sorted by its target cannot break ties in a function's favour

    def summarise(self, sample: Sample, units: Units | None) -> list[tuple[Array, ...]]:
        task, rows, outputs = sample.problem.task, sample.source, sample.all_outputs()
        y = [output.y for output in outputs]
        predicted = [
            np.round(output.labels()).astype(int) if self.decides else output.values.T
            for output in outputs
        ]
        if task.classifies:
            y = [codes.astype(int) for codes in y]
        columns = [a[0] if len(a) == 1 else np.stack(a, axis=1) for a in (y, predicted)]
        positions = np.arange(len(sample.y)) if rows is None else rows.positions()
        seed = sample.problem.settings.random_state
        places = uniform(positions, seed + 103) if self.shuffles else positions
        columns += [units.codes if units else np.zeros(len(positions), dtype=int), places]
        columns += [] if sample.weight is None else [sample.weight]
        if rows is not None and not sample.problem.resident:
            share = limits.OUT_OF_MEMORY_SAMPLE / sample.problem.facts.splits[rows.split].n
            kept = uniform(positions, seed + 102) < share
            columns = [column[kept] for column in columns]
        return [tuple(columns)]

    def total(self, summary: list[tuple[Array, ...]], times: Array) -> Array:
        y, predicted, units, places, *weight = (np.concatenate(c) for c in zip(*summary))
        order = np.argsort(places, kind="stable")
        scores = []
        for counts in times.astype(int):
            rows = np.repeat(order, counts[units[order]])
            options = {"sample_weight": weight[0][rows]} if weight else {}
            scores.append(float(self.call(y[rows], predicted[rows], **options)))
        return np.array(scores)[:, None]


def _accepts_weights(function: Callable[..., Any]) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return any(p.name == "sample_weight" or p.kind == p.VAR_KEYWORD for p in parameters)


def metric(
    function: Callable[..., Any],
    *,
    greater_is_better: bool | None = None,
    takes: Takes | None = None,
    name: str | None = None,
    perfect: float | None = None,
    own_labels: bool = False,
) -> CustomMetric:
    """Describe `function(y_true, y_pred)`, so that it can be the headline or a column.

    `takes` says whether a classifier's `y_pred` holds "labels" or "probabilities". It is needed if
    both work and score differently. With two classes, 1 is the positive one, unless `own_labels`
    asks for the target's own, as a scikit-learn scorer gives them. `perfect`, which lift and skill
    need, defaults to the score of the true targets. For scikit-learn's own metrics, all of this is
    already known.
    """
    if not callable(function):
        raise InputError(f"A metric must be a function f(y_true, y_pred), not {function!r}.")
    if takes not in (None, "labels", "probabilities"):
        raise unknown("`takes`", takes, ("labels", "probabilities"))
    if greater_is_better not in (None, True, False):
        raise InputError(
            f"`greater_is_better` cannot be {greater_is_better!r}. Give true or false."
        )
    own_name = getattr(unwrapped(function), "__name__", type(function).__name__).strip("<>")
    if from_sklearn(function):
        if greater_is_better is None and own_name.endswith(_SKLEARN_RISING + _SKLEARN_FALLING):
            greater_is_better = own_name.endswith(_SKLEARN_RISING)
        takes = takes or ("probabilities" if own_name in _SKLEARN_PROBABILITIES else None)
    return CustomMetric(function, name or own_name, greater_is_better, takes, perfect, own_labels)
