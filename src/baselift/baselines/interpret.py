"""From whatever a model, rule or function returned to a checked forecast."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from baselift.arrays import Array
from baselift.baselines.class_columns import (
    class_chances,
    class_scores,
    classes_of_columns,
    off_one,
    with_allowance,
)
from baselift.baselines.column_names import follows_names, named_in
from baselift.baselines.column_values import (
    as_chances,
    as_codes,
    as_numbers,
    has_fractions,
    no_chances,
)
from baselift.data.chunks import as_floats, is_pandas, to_series
from baselift.data.rows import Rows, on_rows
from baselift.engines.plan import Plan, merge, scan
from baselift.errors import InputError, listed
from baselift.failures import Failure, attempt
from baselift.forecast import Forecast, Prediction, hard_labels
from baselift.problem import Problem
from baselift.settings import MULTILABEL, QUANTILE


@dataclass(frozen=True)
class Raw:
    columns: list[pl.Series]
    names: list[Any] | None = None  # which may say the class or output of each column
    # If each column is the last of an array with a column for each class: their widths.
    widths: list[int] | None = None
    # What only a fitted model says:
    codes: list[int] | None = None  # the class that each column's numbers speak for
    margins: bool = False  # its numbers are no probabilities, whatever their range
    decisions: list[Array] | None = None  # for each output, the class that it chooses

    @property
    def height(self) -> int:
        return len(self.columns[0])


def as_raw(values: Any, what: str, outputs: int = 1) -> Raw:
    if isinstance(values, pl.DataFrame) and values.width:
        return Raw(values.get_columns(), values.columns)
    if is_pandas(values) and values.ndim == 2 and values.shape[1]:
        return Raw([to_series(column, what) for _, column in values.items()], list(values.columns))
    nested = isinstance(values, list | tuple) and len(values) and np.ndim(values[0])
    if (nested or getattr(values, "ndim", 0) == 3) and (raw := _by_output(values, what, outputs)):
        return raw
    if nested and len({np.shape(row) for row in values}) > 1:
        raise InputError(f"{what} has rows of different lengths. Give each the same columns.")
    if nested or not (isinstance(values, pl.Series | list | tuple) or is_pandas(values)):
        values = values.toarray() if hasattr(values, "toarray") else np.asarray(values)
        if values.ndim not in (1, 2) or 0 in values.shape[1:]:
            raise InputError(
                f"{what} has the shape {values.shape}. Give a column name, an estimator, "
                "or an array with one row for each row of the data."
            )
        if values.ndim == 2:
            return Raw([to_series(np.ascontiguousarray(column), what) for column in values.T])
    return Raw([to_series(values, what)])


def _by_output(values: Any, what: str, outputs: int) -> Raw | None:
    """One array for each target, as scikit-learn gives the probabilities of several labels."""
    if outputs < 2 or len(values) != outputs:
        return None
    shapes = [np.shape(entry) for entry in values]
    if len({shape[:1] for shape in shapes}) > 1:
        return None
    if all(len(shape) == 1 and shape[0] != outputs for shape in shapes):
        return Raw([to_series(np.asarray(entry), what) for entry in values])
    if all(shape[1:] in ((1,), (2,)) for shape in shapes):
        columns = [as_raw(entry, what).columns[-1] for entry in values]
        return Raw(columns, widths=[shape[1] for shape in shapes])
    return None


@dataclass(frozen=True)
class Reading:
    """What a classifier's columns hold. One row can change it, so all partitions share one."""

    numbers: frozenset[int] = frozenset()  # the outputs with a value that is no label
    fractions: frozenset[int] = frozenset()  # those with one other than 0 and 1
    beyond: frozenset[int] = frozenset()  # those with one that is no probability, if allowed
    foreseen: frozenset[int] = frozenset()  # classes that training lacks, but that get a chance
    decided: bool = False  # labels come with them

    @property
    def soft(self) -> frozenset[int]:
        return self.numbers & self.fractions

    @property
    def scores(self) -> bool:
        """Whether they are raw scores."""
        return bool(self.numbers & self.beyond)

    def merge(self, other: Reading) -> Reading:
        return Reading(*(own | getattr(other, name) for name, own in vars(self).items()))


def settle(
    problem: Problem, what: str, answer: Callable[[Rows], Raw], may_be_scores: bool = False
) -> Plan[Reading | Failure]:
    """The reading of all held-out rows."""

    def look(rows: Rows) -> Reading:
        raw = answer(rows)
        reading = _reading(problem, rows, what, raw, may_be_scores)
        return replace(reading, decided=raw.decisions is not None)

    found = Reading()
    if problem.task.classifies or problem.resident:
        for split in problem.facts.held_out:  # one at a time: a model need not be thread-safe
            found = merge(
                found, (yield from scan(on_rows(split, lambda rows: attempt(look, rows))))
            )
    return found


def _reading(problem: Problem, rows: Rows, what: str, raw: Raw, may_be_scores: bool) -> Reading:
    task, only = problem.task, frozenset([0])
    if raw.height != rows.n:
        raise InputError(f"{what} gave {raw.height:,} rows for {rows.n:,}. Give one for each row.")
    if not task.classifies:
        return Reading()

    def floats(column: pl.Series) -> Array:
        """Gaps are found later, when the values are used."""
        return as_floats(column) if column.dtype.is_numeric() else as_numbers(rows, what, column)

    if by_class := _by_class(problem, what, raw):
        values = {code: floats(column) for code, column in by_class.items()}
        every = list(values.values())
        scores = raw.margins or (
            may_be_scores
            and (any(no_chances(v).any() for v in every) or off_one(every, np.sum(every, 0)).any())
        )
        foreseen = [c for c in problem.facts.unseen(0) if c in values and values[c].any()]
        soft = only if scores or any(map(has_fractions, every)) else frozenset()
        return Reading(only, soft, only if scores else frozenset(), frozenset(foreseen))
    columns = _by_slot(problem, what, raw)
    numbers = {
        k
        for k, column in enumerate(columns)
        if raw.margins or raw.widths or as_codes(task, k, rows, what, column) is None
    }
    # What looks like labels here is read as numbers if another partition says so.
    values = {k: floats(c) for k, c in enumerate(columns) if k in numbers or c.dtype.is_numeric()}
    beyond = (k for k, v in values.items() if may_be_scores and no_chances(v).any())
    fractions = (k for k, v in values.items() if has_fractions(v))
    if raw.margins:
        return Reading(frozenset(numbers), frozenset(numbers), frozenset(numbers))
    return Reading(frozenset(numbers), frozenset(fractions), frozenset(beyond))


def interpret(
    problem: Problem, rows: Rows, what: str, raw: Raw, reading: Reading | None = None
) -> Prediction:
    """Without a settled `reading`, these rows are taken to be all that there are."""
    task = problem.task
    if reading is None or raw.height != rows.n:
        reading = _reading(problem, rows, what, raw, False)
    if not task.classifies:
        numbers = [as_numbers(rows, what, column) for column in _by_slot(problem, what, raw)]
        return tuple(map(Forecast, [np.stack(numbers)] if task.kind == QUANTILE else numbers))
    if by_class := _by_class(problem, what, raw):
        forecasts = [_class_columns(problem, rows, what, by_class, reading)]
    else:
        forecasts = [
            _one_column(problem, k, rows, what, column, reading, _speaks_for(problem, k, raw))
            for k, column in enumerate(_by_slot(problem, what, raw))
        ]
    if raw.decisions is None:
        return tuple(forecasts)
    return tuple(
        replace(forecast, index=own) if forecast.hard else replace(forecast, labels=own)
        for forecast, own in zip(forecasts, raw.decisions)
    )


def _by_class(problem: Problem, what: str, raw: Raw) -> dict[int, pl.Series] | None:
    """The columns by class code, if there is one for each class."""
    task = problem.task
    if task.kind == MULTILABEL or (len(raw.columns) == 1 and (task.two_class or not raw.codes)):
        return None
    codes = raw.codes or classes_of_columns(problem, what, len(raw.columns), raw.names)
    return dict(zip(codes, raw.columns))


def _by_slot(problem: Problem, what: str, raw: Raw) -> list[pl.Series]:
    """The columns in the order of the targets, or of the quantile levels."""
    task = problem.task
    slots: tuple[Any, ...] = task.alphas if task.kind == QUANTILE else task.outputs
    if len(raw.columns) != len(slots) or (2 in (raw.widths or ()) and not task.classifies):
        each = "quantile level" if task.kind == QUANTILE else "target"
        several = " For several models, give each a name of its own." * (len(slots) == 1)
        raise InputError(
            f"{what} has {sum(raw.widths or [len(raw.columns)])} columns. Give {len(slots)}: one "
            f"for each {each}, in the order {listed(slots)}.{several}"
        )
    places = named_in(raw.names, slots) if len(slots) > 1 else []
    if not follows_names(places):
        return raw.columns
    return [raw.columns[places.index(slot)] for slot in range(len(slots))]


def _speaks_for(problem: Problem, output: int, raw: Raw) -> int:
    """The class of which a lone column's numbers are the probability."""
    if raw.codes:
        return raw.codes[output]
    if not raw.widths:
        return 1
    if raw.widths[output] == 1:  # the only class that training has
        trained = problem.facts.train.class_rows[output]
        return 1 if trained.all() else int(trained.argmax())
    negative, positive = problem.task.classes[output]
    return int(sorted([negative, positive], key=lambda v: (isinstance(v, str), v))[1] == positive)


def _one_column(
    problem: Problem,
    output: int,
    rows: Rows,
    what: str,
    column: pl.Series,
    reading: Reading,
    speaks_for: int,
) -> Forecast:
    task = problem.task
    if output not in reading.numbers:
        codes = as_codes(task, output, rows, what, column)
        return hard_labels(codes, task.n_classes, task.two_class)
    if reading.scores:
        scores = as_numbers(rows, what, column)
        return Forecast(scores if speaks_for else -scores)
    chances = as_chances(rows, what, column)
    chances = chances if speaks_for else 1 - chances
    if output in reading.soft:
        return Forecast(chances)
    return hard_labels(chances.astype(np.int8), 2, True)


def _class_columns(
    problem: Problem, rows: Rows, what: str, columns: dict[int, pl.Series], reading: Reading
) -> Forecast:
    task = problem.task
    if reading.scores:
        return class_scores(problem, rows, what, columns)
    chances = class_chances(problem, rows, what, columns)
    if not reading.soft:
        return hard_labels(chances.argmax(axis=0), task.n_classes, task.two_class)
    chances = with_allowance(problem, chances, reading.foreseen)
    return Forecast(chances[1] if task.two_class else chances)
