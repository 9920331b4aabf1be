"""Asking a fitted model as its owner would, and matching its classes with the target's."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from baselift.arrays import Array, pick
from baselift.baselines.column_values import truth
from baselift.baselines.interpret import Raw, as_raw
from baselift.data.chunks import as_floats
from baselift.data.keys import Key
from baselift.data.sampling import spread_sample
from baselift.data.splits import TRAIN
from baselift.data.task import Task, labels_of, spelling
from baselift.engines.plan import Plan
from baselift.errors import InputError, listed
from baselift.failures import Failure, attempt
from baselift.metrics.registry import table_metrics
from baselift.models.anatomy import (
    BOOSTER_LIBRARIES,
    Methods,
    is_outlier_detector,
    library_of,
    methods_of,
    quantile_levels,
)
from baselift.models.feeding import Feed
from baselift.problem import Problem
from baselift.settings import BINARY, MULTILABEL, RANKING

_ITS = "Its output"
_ROWS = 2_000
_CLEARLY = 4  # standard errors


@dataclass(frozen=True)
class Asker:
    """From a model's features to its answers."""

    task: Task
    methods: Methods
    # For each output: from the model's own labels, in its order, to class codes.
    codes: tuple[dict[str, int], ...] = ()
    numbered: bool = False  # its classes are only numbers that stand for the target's
    decides: bool = False
    margins: bool = False
    places: tuple[int, ...] = ()  # of the task's quantile levels among its own

    def __call__(self, features: Any) -> Raw:
        task, methods = self.task, self.methods
        if task.kind == RANKING and methods.chances and methods.classes is not None:
            # The expected relevance orders rows better than the likeliest one does.
            return as_raw(methods.chances(features) @ np.asarray(methods.classes, float), _ITS)
        if not task.classifies:
            answer = methods.predict(features)
            return as_raw(answer[:, self.places] if self.places else answer, _ITS)
        method = methods.chances or (methods.margins if self.margins else None)
        if method is None and methods.classes is not None:
            decided = zip(task.classes, self._decisions(features))
            return Raw([pl.Series(labels, strict=False).gather(own) for labels, own in decided])
        raw = self._placed((method or methods.predict)(features))
        decisions = self._decisions(features) if self.decides else None
        return replace(raw, margins=self.margins, decisions=decisions)

    def _placed(self, answer: Any) -> Raw:
        codes = [list(own.values()) for own in self.codes]
        raw = as_raw(answer, _ITS, len(self.task.outputs))
        if self.task.two_class and len(raw.columns) == len(codes):
            return replace(raw, codes=[own[-1] for own in codes])
        if self.methods.classes is None or self.task.kind == MULTILABEL:
            return raw  # read as any array is
        if len(raw.columns) != len(codes[0]):
            raise ValueError(f"it gave {len(raw.columns)} columns for {len(codes[0])} classes")
        return replace(raw, codes=codes[0])

    def _decisions(self, features: Any) -> list[Array]:
        columns = as_raw(self.methods.predict(features), _ITS).columns
        decisions = []
        for column, own in zip(columns, self.codes, strict=True):
            key = Key.of(column)
            table = [own.get(_plain(label), -1) for label in labels_of(key.levels)]
            decisions.append(pick(np.array(table), key.codes))
            if decisions[-1].min() < 0:
                raise ValueError(f"it predicts {column[int(decisions[-1].argmin())]!r}, no class")
        return decisions


def _plain(label: Any) -> str:
    """True is 1, even as text."""
    text = spelling(label)
    return {"true": "1", "false": "0"}.get(text.casefold(), text)


def asker_for(problem: Problem, what: str, model: Any) -> Asker:
    task, settings, methods = problem.task, problem.settings, methods_of(model)
    if not task.classifies:
        return Asker(task, methods, places=_places_of_levels(task, what, model))
    if is_outlier_detector(model):
        raise InputError(
            f"{what} detects outliers, and does not know which class they are. Give its scores "
            "instead, as -model.decision_function(X) with metric='AUC'."
        )
    matched = [_matched(problem, what, k, own) for k, own in enumerate(_own_classes(task, methods))]
    codes, numbered = tuple(own for own, _ in matched), any(flag for _, flag in matched)
    metrics = table_metrics(problem, settings.metric)
    headline = metrics[0]
    margins = bool(
        methods.margins
        and not methods.chances
        and any(metric.only_ranks for metric in metrics)
        and (settings.metric is None or headline.only_ranks or headline.statistic.decides)
        and not problem.payoff
    )
    # Beside a model of labels, the headline becomes one of decisions.
    wanted = any(metric.statistic.decides for metric in metrics) or (
        settings.metric is None and _may_face_labels(problem, model)
    )
    own_cut = settings.threshold is None and problem.payoff is None
    decides = margins or bool(methods.chances and methods.decides and own_cut and wanted)
    return Asker(task, methods, codes, numbered, decides and methods.classes is not None, margins)


def _places_of_levels(task: Task, what: str, model: Any) -> tuple[int, ...]:
    if not task.alphas or (levels := quantile_levels(model)) is None:
        return ()
    matches = np.isclose(np.array(task.alphas)[:, None], levels, atol=1e-6)
    if not matches.any(axis=1).all():
        raise InputError(
            f"{what} was fitted for the levels {listed(np.round(levels, 6).tolist())}. "
            "Give those, or some of them, as `quantile_alphas`."
        )
    return tuple(matches.argmax(axis=1).tolist())


def _may_face_labels(problem: Problem, model: Any) -> bool:
    return any(spec is not model for spec in problem.settings.predictions.values())


def _own_classes(task: Task, methods: Methods) -> list[list[Any] | None]:
    classes = methods.classes
    if classes is not None and np.ndim(classes[0]):
        return [np.asarray(own).tolist() for own in classes]
    if classes is None or task.kind == MULTILABEL:  # there, a flat list numbers the targets
        return [None] * len(task.outputs)
    return [np.asarray(classes).tolist()]


def _matched(
    problem: Problem, what: str, output: int, own: list[Any] | None
) -> tuple[dict[str, int], bool]:
    """The code of each of its classes, and whether those only number the target's."""
    task = problem.task
    if output >= len(task.outputs):
        raise InputError(
            f"{what} predicts more targets than {listed(task.outputs)}. List them all."
        )
    labels = task.classes[output]
    code_of = {_plain(label): code for code, label in enumerate(labels)}
    if own is None and not task.two_class:
        return code_of, False
    names = [_plain(label) for label in own or (0, 1)]
    if set(names) <= code_of.keys():
        return {name: code_of[name] for name in names}, False
    order = [code_of[_plain(label)] for label in task.column_order if task.kind != MULTILABEL]
    if task.kind == MULTILABEL and set(names) <= {"0", "1"}:
        order = [1, 0] if truth(labels[1]) == 0 else [0, 1]
        return {name: order[int(name)] for name in names}, True
    if len(order) != len(names):
        order = [code for code in order if problem.facts.train.class_rows[output][code]]
    if names != [str(at) for at in range(len(order))]:
        raise InputError(
            f"{what} knows the classes {listed(own or ())}, but the target holds "
            f"{listed(labels)}. If some are only absent from this table, list all in `classes`."
        )
    return dict(zip(names, order)), True


def oriented(problem: Problem, what: str, model: Any, asker: Asker, feed: Feed) -> Plan[Asker]:
    """Numbers may stand for the sorted labels or for others. Its training rows show which."""
    task, methods = problem.task, asker.methods
    if not task.classifies or task.kind == MULTILABEL:
        return asker
    order = list(asker.codes[0].values())
    # Someone's own class may well give the probability of the positive label.
    unknown = methods.classes is None and library_of(model) not in ("sklearn", *BOOSTER_LIBRARIES)
    stated = problem.settings.classes and methods.classes is not None
    agreed = task.two_class and order == [0, 1]  # the label that sorts last is the positive one
    if not (asker.numbered or (unknown and not agreed)):
        return asker
    if methods.classes is None and not task.two_class:
        return asker
    frame, y = yield from spread_sample(
        problem.facts, TRAIN, _ROWS, lambda rows: (rows.native(feed.columns), rows.y())
    )
    leanings = attempt(_leanings, asker, lambda: feed(frame))
    if isinstance(leanings, Failure):
        return asker
    any_lead = task.kind == BINARY and not (agreed or stated)
    best = _best_order(leanings, y, order, 0 if any_lead else _CLEARLY)
    labels = [task.classes[0][code] for code in best]
    # `classes` may give the natural order, while the model's numbers are those of the sorted one.
    if best != order and task.kind != BINARY and labels != sorted(labels):
        raise InputError(
            f"{what} numbers its classes, and not in the order of "
            f"{'`classes`' if stated else 'the sorted labels'}: the training rows suggest "
            f"{listed(labels, 20)}. Give its order in `classes`."
        )
    return replace(asker, codes=(dict(zip(asker.codes[0], best)),), numbered=True)


def _leanings(asker: Asker, features: Callable[[], Any]) -> Array:
    """For each of its classes and each row, how much more than usual it leans to that class."""
    raw = asker(features())
    if raw.codes is None and len(raw.columns) == 1:
        labels = [asker.task.classes[0][code] for code in asker.codes[0].values()]
        values = np.array([(raw.columns[0] == label).to_numpy() for label in labels], float)
    else:
        values = np.array([as_floats(column) for column in raw.columns])
        values = np.vstack([-values, values]) if len(values) == 1 else values
    return np.nan_to_num(values - values.mean(axis=1, keepdims=True))


def _best_order(leanings: Array, y: Array, order: list[int], errors: float) -> list[int]:
    from scipy.optimize import linear_sum_assignment

    truths = np.array([y == code for code in order])
    places = linear_sum_assignment(leanings @ truths.T, maximize=True)[1]
    gains = (leanings * (truths[places].astype(float) - truths)).sum(axis=0)
    clear = gains.mean() > errors * gains.std() / np.sqrt(len(y)) + 1e-12
    return [order[place] for place in places] if clear else order
