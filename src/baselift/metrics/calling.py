"""Calling a user's function in the terms of the task: its labels, class order and levels."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from baselift.arrays import Array
from baselift.data.task import Task, spelling
from baselift.errors import InputError, listed
from baselift.settings import BINARY, MULTICLASS, QUANTILE

Function = Callable[..., Any]


def unwrapped(function: Any) -> Any:
    return getattr(function, "func", function)  # a functools.partial


def from_sklearn(function: Any) -> bool:
    return str(getattr(unwrapped(function), "__module__", "")).startswith("sklearn.metrics")


def in_terms_of(task: Task, function: Function, decides: bool, own_labels: bool) -> Function:
    """The function, taking class codes and columns in the task's order."""
    if task.kind == BINARY:
        return _two_classes(task, function, decides, own_labels)
    if task.kind == MULTICLASS:
        return _several_classes(task, function, decides)
    return _quantiles(task, function) if task.kind == QUANTILE else function


def _stated(function: Function) -> dict[str, Any]:
    return function.keywords if isinstance(function, partial) else {}


def _with_defaults(function: Function, **arguments: Any) -> Function:
    """Fills in the arguments that one of scikit-learn's functions has, and was not given."""
    if not from_sklearn(function):
        return function
    open_to = inspect.signature(function).parameters.keys() - _stated(function).keys()
    return partial(function, **{name: arguments[name] for name in open_to & arguments.keys()})


def _two_classes(task: Task, function: Function, decides: bool, own_labels: bool) -> Function:
    classes, stated = task.classes[0], _stated(function)
    code_of = {spelling(label): code for code, label in enumerate(classes)}
    asked = code_of.get(spelling(stated.get("pos_label")))
    if own_labels:
        told = "pos_label" in stated or "pos_label" in inspect.signature(function).parameters
        # A scorer that is told of no label gives the probability of the one that sorts last.
        usual = 1 if told else int(np.argsort(classes)[-1])
        positive, shown = usual if asked is None else asked, np.array(classes)
        function = partial(function, pos_label=classes[positive]) if told else function
    else:
        positive = 1 if asked is None else asked
        shown = np.array([1 - positive, positive])
        function = function if asked is None else partial(function, pos_label=1)
        labels = stated.get("labels")
        if labels is not None and all(spelling(label) in code_of for label in labels):
            function = partial(function, labels=[shown[code_of[spelling(v)]] for v in labels])
        function = function if decides else _with_defaults(function, labels=[0, 1])

    def call(y: Array, predicted: Array, **options: Any) -> Any:
        predicted = shown[predicted] if decides else predicted if positive else 1 - predicted
        return function(shown[y], predicted, **options)

    return call


def _several_classes(task: Task, function: Function, decides: bool) -> Function:
    names = np.array(task.classes[0])
    order = np.argsort(names)
    if not decides:  # a split may lack a class that has a column
        function = _with_defaults(function, labels=names[order], multi_class="ovr")
    elif getattr(unwrapped(function), "__name__", "") == "cohen_kappa_score":
        function = _with_defaults(function, labels=list(task.column_order))  # weighs by distance

    def call(y: Array, predicted: Array, **options: Any) -> Any:
        return function(names[y], names[predicted] if decides else predicted[:, order], **options)

    return call


def _quantiles(task: Task, function: Function) -> Function:
    """A function of one level, such as the pinball loss, is averaged over the levels."""
    if not (from_sklearn(function) and "alpha" in inspect.signature(function).parameters):
        columns = 0 if len(task.alphas) == 1 else slice(None)
        return lambda y, predicted, **options: function(y, predicted[:, columns], **options)
    asked = _stated(function).get("alpha")
    levels = [(at, a) for at, a in enumerate(task.alphas) if asked is None or np.isclose(a, asked)]
    if not levels:
        raise InputError(
            f"The metric has alpha={asked}, but `quantile_alphas` are {listed(task.alphas)}. "
            "Leave alpha out, or give one of these."
        )

    def call(y: Array, predicted: Array, **options: Any) -> Any:
        return np.mean([function(y, predicted[:, at], alpha=a, **options) for at, a in levels])

    return call
