"""What a user's function takes, and what sways it, found by trying it on made-up rows."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from baselift import limits
from baselift.arrays import Array
from baselift.errors import InputError
from baselift.failures import Failure, attempt
from baselift.metrics.calling import from_sklearn
from baselift.metrics.custom import CustomMetric, Habits, Takes
from baselift.metrics.registry import function_in, requested
from baselift.problem import Problem
from baselift.settings import BINARY, MULTICLASS, QUANTILE, RANKING

_ROWS = 500
_SKILLS = (1, 0, -1)  # of the trial predictions: good, blind and inverted

Trial = tuple[Array, Array]  # targets and predictions, with the rows on the first axis


def habits_of_functions(problem: Problem) -> dict[str, Habits]:
    """By the name of the metric."""
    if problem.task.kind == RANKING:
        return {}
    functions = [function_in(spec, problem.task.kind) for spec in requested(problem.settings)]
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        return {custom.name: _habits(problem, custom) for custom in functions if custom}


def _habits(problem: Problem, custom: CustomMetric) -> Habits:
    # A function that brings an array of its own works only on as many rows as a split has.
    sizes = [problem.facts.splits[split].n for split in problem.facts.held_out]
    for size in (max(_ROWS, 2 * problem.task.n_classes), *sizes):
        if size <= limits.OUT_OF_MEMORY_SAMPLE and (found := _tried(problem, custom, size)):
            return found
    if problem.task.kind == BINARY and _tried(problem, replace(custom, own_labels=True), _ROWS):
        raise InputError(
            f"The metric {custom.name!r} looks for the target's own labels, but would be given 1 "
            "for the positive class and 0 for the other. Use bl.metric(..., own_labels=True)."
        )
    return Habits(custom.takes or "labels")


def _tried(problem: Problem, custom: CustomMetric, size: int) -> Habits | None:
    task, random = problem.task, np.random.default_rng(0)
    soft = [_trial(problem, random, size, skill) for skill in _SKILLS]
    forms: dict[Takes, list[Trial]] = {"probabilities": soft}
    if task.classifies:
        decide = partial(np.argmax, axis=1) if task.kind == MULTICLASS else np.round
        forms["labels"] = [(y, decide(p).astype(int)) for y, p in soft]
        forms = {takes: forms[takes] for takes in forms if custom.takes in (None, takes)}

    def scores(takes: Takes, change: Callable[[Array, Array], Trial] = lambda *t: t) -> Array:
        call = custom.call(task, takes)
        options = {"sample_weight": np.ones(size)} if problem.roles.weight else {}
        found = attempt(lambda: [float(call(*change(*t), **options)) for t in forms[takes]])
        return np.full(len(soft), np.nan) if isinstance(found, Failure) else np.array(found)

    usual = {takes: scores(takes) for takes in forms}
    # Counting where y_pred == 1 gives the same for all probabilities, so those are not meant.
    meant = [takes for takes, found in usual.items() if not _same(found, found[0])]
    if not meant:
        return None
    takes = meant[-1]  # labels, if both
    own = usual[takes]
    habits = Habits(takes, unclear=not _same(own, usual[meant[0]]))
    if task.classifies and takes == "probabilities":
        habits = replace(habits, only_ranks=_same(own, scores(takes, _as_raw_scores)))
    if from_sklearn(custom.function):
        return habits
    return replace(habits, in_any_order=_same(own, scores(takes, _sorted_but_for_ties)))


def _trial(problem: Problem, random: np.random.Generator, size: int, skill: int) -> Trial:
    task = problem.task
    shape = (size,) if len(task.outputs) == 1 else (size, len(task.outputs))
    if not task.classifies:
        y = np.random.default_rng(1).uniform(1, 9, shape)
        centre = y[:, None] + np.array(task.alphas) if task.kind == QUANTILE else y
        return y, centre * random.lognormal(0, 0.5 - 0.3 * skill, centre.shape)
    y = np.random.default_rng(1).permutation(np.prod(shape)).reshape(shape) % task.n_classes
    truth = np.eye(task.n_classes)[y]
    chances = np.exp(random.normal(2 * skill * truth, 2))
    chances /= chances.sum(axis=-1, keepdims=True)
    return y, chances[..., 1] if task.two_class else chances


def _as_raw_scores(y: Array, chances: Array) -> Trial:
    return y, 3 * np.log(chances) + 1


def _sorted_but_for_ties(y: Array, predicted: Array) -> Trial:
    order = np.lexsort(predicted.reshape(len(y), -1).T)
    return y[order], predicted[order]


def _same(first: Array, second: Array) -> bool:
    return np.allclose(first, second, rtol=1e-9, atol=1e-12, equal_nan=True)
