"""A prediction with a column for each class."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import polars as pl

from baselift.arrays import Array
from baselift.baselines.column_names import follows_names, named_in
from baselift.baselines.column_values import as_chances, as_numbers
from baselift.data.rows import Rows
from baselift.errors import InputError, listed
from baselift.forecast import Forecast
from baselift.problem import Problem

SUM_TOLERANCE = 0.0201


def classes_of_columns(
    problem: Problem, what: str, count: int, names: Sequence[Any] | None
) -> list[int]:
    """The class code of each column: by its name, or else by its place."""
    task, stated = problem.task, problem.settings.classes
    code_of = {label: code for code, label in enumerate(task.classes[0])}
    every = [code_of[label] for label in task.column_order]
    trained = [code for code in every if problem.facts.train.class_rows[0][code]]
    in_order = every if count == len(every) else trained
    places = named_in(names, task.column_order)
    named = [None if place is None else every[place] for place in places]
    if follows_names(places) and set(trained) <= set(named):
        codes = [code for code in named if code is not None]
        if stated and codes != [code for code in every if code in codes]:
            raise InputError(
                f"{what} has the columns {listed(names or ())}, but `classes` gives their order "
                f"as {listed(task.column_order)}. Put both in one order, or leave `classes` out."
            )
        return codes
    if count != len(in_order):
        raise InputError(
            f"{what} has {count} columns, but there are {task.n_classes} classes. Give "
            f"one for each, in the order {listed(task.column_order)}, or list yours in `classes`."
        )
    # A number in a name may only count the columns, but a word is there for a reason.
    if not stated and isinstance(task.column_order[0], str):
        for name, own, code in zip(names or (), named, in_order):
            if own not in (None, code) and named.count(own) == 1:
                raise InputError(
                    f"{what} has {name!r} where the sorted labels put {task.classes[0][code]!r}, "
                    "and not every column names a class. Give the columns' order in `classes`."
                )
    return in_order


def off_one(columns: Sequence[Array], total: Array) -> Array:
    """The rows that miss a sum of 1 by more than rounding to two decimals explains."""
    gap = np.abs(total - 1)
    off = gap > SUM_TOLERANCE
    if (doubtful := np.flatnonzero(off & (gap <= 0.00501 * len(columns)))).size:
        cents = 100 * np.array([column[doubtful] for column in columns])
        off[doubtful] = (np.abs(cents - cents.round()) > 1e-4).any(axis=0)
    return off


def class_chances(problem: Problem, rows: Rows, what: str, columns: dict[int, pl.Series]) -> Array:
    """Shaped (classes, rows), from the columns by class code."""
    chances = np.zeros((problem.task.n_classes, rows.n))
    for code, column in columns.items():
        chances[code] = as_chances(rows, what, column)
    total = chances.sum(axis=0)
    if (inexact := np.abs(total - 1) > 1e-6).any():
        if (off := off_one(list(chances), total)).any():
            row = int(off.argmax())
            raise InputError(
                f"{what} adds up to {total[row]:.4g} in {rows.where(row)}, but the probabilities "
                "of the classes must sum to 1. Normalise each row, or add the missing class's "
                "column."
            )
        chances[:, total == 0] = 1  # hundreds of classes, each rounded down to nothing
        chances /= np.where(inexact, chances.sum(axis=0), 1)
    return chances


def with_allowance(problem: Problem, chances: Array, foreseen: Collection[int]) -> Array:
    """No model could know a class that training lacks, so it gets the baselines' allowance."""
    if unseen := [code for code in problem.facts.unseen(0) if code not in foreseen]:
        prior = problem.facts.prior(0)
        chances *= 1 - prior[unseen].sum()
        chances[unseen] = prior[unseen, None]
    return chances


def class_scores(
    problem: Problem, rows: Rows, what: str, columns: dict[int, pl.Series]
) -> Forecast:
    """Raw scores. Two classes are ranked by the lead of the positive one."""
    scores = np.full((problem.task.n_classes, rows.n), -np.finfo(np.float32).max, dtype=float)
    for code, column in columns.items():
        scores[code] = as_numbers(rows, what, column)
    return Forecast(scores[1] - scores[0] if problem.task.two_class else scores)
