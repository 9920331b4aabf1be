"""Fitting one model to one target."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from baselift.arrays import Array
from baselift.baselines.constant import clamped_levels
from baselift.baselines.features import Scaler
from baselift.baselines.learned import takes_raw_columns
from baselift.data.chunks import is_pandas
from baselift.data.task import Task
from baselift.forecast import Forecast
from baselift.metrics.registry import choose_metrics
from baselift.metrics.scoring import merit
from baselift.settings import QUANTILE, RANKING, REGRESSION
from baselift.suite.boosters import BOOSTERS, Booster, Examples, Goal, Predictor
from baselift.suite.estimators import Constant, Linear, Own, classifies, fit_keyword, query_keyword
from baselift.suite.inputs import Inputs
from baselift.suite.material import Material, describe_columns, varies
from baselift.suite.model import Head, Model, model_class
from baselift.text import counted

LEARNING_RATE = 0.1
_UNSTOPPED_ROUNDS = 100  # when there are too few rows to stop on
_LEAST_STOPPING_ROWS = 10


@dataclass(frozen=True)
class Lesson:
    """One column of answers to learn: an output, or a quantile level."""

    goal: Goal
    train: Examples
    head: Head  # how to read the fit's answers; with a constant, in case there is nothing to learn

    def coded(self, examples: Examples) -> Examples:
        """Other rows in the units of this lesson, without classes that it does not know."""
        head = self.head
        if not head.seen:
            return replace(examples, y=(examples.y - head.centre) / head.scale)
        examples = examples.subset(np.isin(examples.y, head.seen))
        return replace(examples, y=np.searchsorted(head.seen, examples.y))

    def learnt(self, fit: Callable[[Lesson], Predictor]) -> Head:
        return replace(self.head, predictor=fit(self)) if varies(self.train.y) else self.head


def lessons(material: Material, goal: Goal, rescale: bool) -> list[tuple[int, Lesson]]:
    """Each lesson, with the number of its output."""
    problem, found = material.problem, []
    task, levels = problem.task, _levels(material)
    for output in range(len(task.outputs)):
        train = material.examples(output)
        y = train.y
        if task.classifies and varies(y):
            seen, codes = np.unique(y, return_inverse=True)
            head = Head(Constant(None), tuple(seen.tolist()))
            lesson = Lesson(replace(goal, classes=len(seen)), replace(train, y=codes), head)
        elif task.classifies:
            prior = Constant(problem.facts.prior(output).tolist())
            lesson = Lesson(goal, train, Head(prior, tuple(range(task.n_classes))))
        elif rescale and task.kind != RANKING and varies(y):
            head = Head(Constant(0.0), centre=float(y.mean()), scale=float(y.std()))
            lesson = Lesson(goal, replace(train, y=(y - head.centre) / head.scale), head)
        else:
            lesson = Lesson(goal, train, Head(Constant(float(y[0]))))
        found += [
            (output, replace(lesson, goal=replace(lesson.goal, alpha=alpha))) for alpha in levels
        ]
    return found


def _levels(material: Material) -> list[float | None]:
    problem = material.problem
    if problem.task.kind != REGRESSION:
        return clamped_levels(problem).tolist() or [None]
    # A fit to the mean would lose to the plain median for no fault of the features.
    headline = choose_metrics(problem, [])[0][0]
    medians = headline.functional in ("median", "relative_median")
    if headline.functional == "unknown":
        y, weight = material.rows.ys(), material.rows.weight

        def merit_of(values: Array) -> float:
            return merit(problem, headline, list(y), tuple(map(Forecast, values[:, None])), weight)

        medians = merit_of(np.median(y, axis=1)) > merit_of(y.mean(axis=1))
    return [0.5 if medians else None]


def goal_for(material: Material, rounds: int, learning_rate: float) -> Goal:
    seed = material.problem.settings.random_state
    return Goal(material.inputs.encoder.categorical, seed, rounds, learning_rate)


def boost(
    booster: type[Booster], lesson: Lesson, val: Examples | None, aside: Callable[[], Array]
) -> Booster:
    """Stop on `val`. Or find the rounds on training rows set `aside`, then fit on all of them."""
    goal, train = lesson.goal, lesson.train
    if val and len((stop := lesson.coded(val)).y) >= _LEAST_STOPPING_ROWS:
        return booster.fit(goal, train, stop)
    mask = aside()
    fit, stop = train.subset(~mask), train.subset(mask)
    if goal.classes:
        stop = stop.subset(np.isin(stop.y, fit.y))
    rounds = min(goal.rounds, _UNSTOPPED_ROUNDS)
    if min(len(fit.y), len(stop.y)) >= _LEAST_STOPPING_ROWS and varies(fit.y):
        rounds = booster.fit(goal, fit, stop).rounds
    return booster.fit(replace(goal, rounds=max(rounds, 1)), train)


def cannot_learn(spec: Any, task: Task) -> str | None:
    """Why a model does not suit a task, if so."""
    if isinstance(spec, str) and spec in BOOSTERS:
        return None
    if task.kind == QUANTILE:
        return "it has no quantile objective; use cb, lgb or xgb"
    if isinstance(spec, str):
        return None
    if classifies(spec) != task.classifies:
        return f"it is {'not ' * task.classifies}a classifier, and the task is {task.kind}"
    return "it is a ranker" if query_keyword(spec) and task.kind != RANKING else None


def train_model(
    name: str, spec: Any, material: Material, val: Material | None, max_rounds: int
) -> Model:
    problem = material.problem
    goal = goal_for(material, max_rounds, LEARNING_RATE)
    if isinstance(spec, str) and spec in BOOSTERS:
        inputs, (heads, notes) = material.inputs, _boosted(BOOSTERS[spec], material, val, goal)
    else:
        inputs, heads, notes = _unboosted(spec, material, goal)
    threshold = problem.settings.threshold
    if threshold is None and problem.payoff and problem.payoff.cut_off is not None:
        threshold = float(np.nextafter(problem.payoff.cut_off, 1))  # acting pays above it
    task = replace(problem.task, notes=())
    return model_class(task)(name, task, inputs, tuple(heads), threshold, tuple(notes))


def _boosted(
    booster: type[Booster], material: Material, val: Material | None, goal: Goal
) -> tuple[list[Head], list[str]]:
    def aside() -> Array:
        return material.rows.once("aside", material.last_fifth)

    def learn(output: int, lesson: Lesson) -> Head:
        stop = val.examples(output) if val else None
        return lesson.learnt(lambda own: boost(booster, own, stop, aside))

    heads = [learn(*entry) for entry in lessons(material, goal, rescale=True)]
    rounds = [head.predictor.rounds for head in heads if isinstance(head.predictor, Booster)]
    most = f"{'up to ' * (len(set(rounds)) > 1)}{counted(max(rounds), 'round')}"
    if max(rounds) >= goal.rounds:
        return heads, [f"{most}, which is the limit `max_rounds`"]
    return heads, [most]


def _unboosted(spec: Any, material: Material, goal: Goal) -> tuple[Inputs, list[Head], list[str]]:
    problem, rows, inputs = material.problem, material.rows, material.inputs
    if takes_raw_columns(spec):
        names = material.features
        from_pandas = is_pandas(rows.chunk.native(names, rows.positions()[:1]))
        frame = rows.frame(names)
        inputs = describe_columns(problem, frame.schema, inputs.encoder)
        inputs = replace(inputs, form="pandas" if from_pandas else "polars")
        features = inputs.encode(frame)
    else:
        scaler = Scaler.fit(inputs.encoder, material.matrix)
        inputs, features = (
            replace(inputs, form="dense", scaler=scaler),
            scaler.dense(material.matrix),
        )

    def fit(lesson: Lesson) -> Predictor:
        train, classes = replace(lesson.train, matrix=features), lesson.goal.classes
        return (
            Linear.fit(train, classes) if isinstance(spec, str) else Own.fit(spec, train, classes)
        )

    heads = [lesson.learnt(fit) for _, lesson in lessons(material, goal, rescale=False)]
    own, notes = not isinstance(spec, str), []
    if own and rows.weight is not None and not fit_keyword(spec, "sample_weight"):
        notes.append("fitted without weights, which it does not take")
    if problem.task.kind == RANKING and not (own and query_keyword(spec)):
        notes.append("ranks by predicted relevance, with no ranker objective")
    return inputs, heads, notes
