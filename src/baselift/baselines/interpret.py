"""From whatever a model, rule or function returned to a checked forecast."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from baselift.arrays import Array
from baselift.data.chunks import as_floats, is_pandas, kind_of, to_series
from baselift.data.keys import Key
from baselift.data.rows import Rows
from baselift.data.task import Task, spelling
from baselift.errors import InputError, listed
from baselift.forecast import Forecast, Prediction, hard_labels
from baselift.problem import Problem
from baselift.settings import MULTILABEL, QUANTILE, RANKING

_SUM_TOLERANCE = 0.0201  # probabilities saved with two decimals


@dataclass(frozen=True)
class Raw:
    columns: list[pl.Series]
    names: list[Any] | None = None  # the class or output of each column, if it says
    by_class: bool = False  # the names are an estimator's own classes

    @property
    def height(self) -> int:
        return len(self.columns[0])


def is_estimator(value: Any) -> bool:
    return hasattr(value, "predict") and not is_pandas(value)


def as_raw(values: Any, what: str) -> Raw:
    if isinstance(values, pl.DataFrame) and values.width:
        return Raw(values.get_columns(), values.columns)
    if is_pandas(values) and values.ndim == 2 and values.shape[1]:
        return Raw([to_series(column, what) for _, column in values.items()], list(values.columns))
    nested = isinstance(values, list | tuple) and len(values) and np.ndim(values[0])
    if nested and len({np.shape(row) for row in values}) > 1:
        raise InputError(f"{what} has rows of different lengths. Give each the same columns.")
    if nested or not (isinstance(values, pl.Series | list | tuple) or is_pandas(values)):
        values = np.asarray(values)
        if values.ndim not in (1, 2) or 0 in values.shape[1:]:
            raise InputError(
                f"{what} has the shape {values.shape}. Give a column name, an estimator, "
                "or an array with one row for each row of the data."
            )
        if values.ndim == 2:
            return Raw([to_series(np.ascontiguousarray(column), what) for column in values.T])
    return Raw([to_series(values, what)])


def estimator_output(estimator: Any, features: Any, task: Task) -> Raw:
    if type(estimator).__name__ == "Booster" and type(estimator).__module__.startswith("xgboost"):
        return as_raw(estimator.inplace_predict(features), "Its output")
    grades = getattr(estimator, "classes_", ()) if task.kind == RANKING else ()
    if grades is not None and len(grades) and hasattr(estimator, "predict_proba"):
        # The expected relevance orders rows better than the likeliest one does.
        return as_raw(estimator.predict_proba(features) @ np.asarray(grades, float), "Its output")
    if not (task.classifies and hasattr(estimator, "predict_proba")):
        return as_raw(estimator.predict(features), "Its output")
    chances, classes = estimator.predict_proba(features), getattr(estimator, "classes_", None)
    if task.kind != MULTILABEL:
        names = None if classes is None else np.asarray(classes).tolist()
        return replace(as_raw(chances, "Its output"), names=names, by_class=names is not None)
    if isinstance(chances, list):  # scikit-learn gives one array for each label
        positive = [
            [spelling(label) == spelling(pair[1]) for label in np.asarray(own).tolist()]
            for own, pair in zip(estimator.classes_, task.classes)
        ]
        chances = np.stack([p[:, mask].sum(axis=1) for p, mask in zip(chances, positive)], axis=1)
    return as_raw(chances, "Its output")


def interpret(problem: Problem, rows: Rows, what: str, raw: Raw) -> Prediction:
    task = problem.task
    if raw.height != rows.n:
        raise InputError(f"{what} gave {raw.height:,} rows for {rows.n:,}. Give one for each row.")
    if task.classifies and task.kind != MULTILABEL and (len(raw.columns) > 1 or raw.by_class):
        return (_class_columns(problem, rows, what, raw),)
    slots, each = (
        (task.alphas, "quantile level") if task.kind == QUANTILE else (task.outputs, "target")
    )
    if len(raw.columns) != len(slots):
        raise InputError(
            f"{what} has {len(raw.columns)} columns. Give {len(slots)}: one for each {each}, "
            f"in the order {listed(slots)}."
        )
    columns = [raw.columns[at] for at in _order_by_name(raw, slots) or range(len(slots))]
    if task.classifies:
        return tuple(_one_column(task, k, rows, what, column) for k, column in enumerate(columns))
    numbers = [_numbers(rows, what, column) for column in columns]
    return (
        (Forecast(np.stack(numbers)),) if task.kind == QUANTILE else tuple(map(Forecast, numbers))
    )


def _order_by_name(raw: Raw, wanted: Any) -> list[int] | None:
    names, wanted = list(map(spelling, raw.names or [])), list(map(spelling, wanted))
    counted_off = names == [str(at) for at in range(len(names))]  # pandas' default labels
    if sorted(names) != sorted(wanted) or (counted_off and not raw.by_class):
        return None
    return [names.index(name) for name in wanted]


def _missing(rows: Rows, what: str, bad: Array) -> InputError:
    return InputError(
        f"{what} is missing or infinite in {rows.where(int(bad.argmax()))} ({int(bad.sum()):,} in "
        f"{rows.split}). Every held-out row needs a value: fill these in, or remove the rows."
    )


def _numbers(rows: Rows, what: str, column: pl.Series) -> Array:
    if kind_of(column.dtype) not in ("integer", "number", "flag") and column.null_count() < rows.n:
        raise InputError(
            f"{what} must be numbers, but holds {column.drop_nulls()[0]!r}. Convert it."
        )
    values = as_floats(column)
    if not (finite := np.isfinite(values)).all():
        raise _missing(rows, what, ~finite)
    return values


def _chances(rows: Rows, what: str, column: pl.Series) -> Array:
    values = _numbers(rows, what, column)
    if values.min() < 0 or values.max() > 1:
        if (outside := (values < -1e-9) | (values > 1 + 1e-6)).any():
            row = int(outside.argmax())
            raise InputError(
                f"{what} is {values[row]:g} in {rows.where(row)}, but a probability lies from 0 "
                "to 1. Give probabilities, not scores or percentages, or give class labels."
            )
        values = values.clip(0, 1)
    return values


def _one_column(task: Task, output: int, rows: Rows, what: str, column: pl.Series) -> Forecast:
    """Labels, or the probability of the positive class."""
    numeric = kind_of(column.dtype) != "text"
    head = column.head(100)
    if not (task.two_class and column.dtype.is_float() and head.n_unique() > 3):
        key = Key.of(column)
        codes = task.codes(key, output)
        if (codes == -1).any():
            raise _missing(rows, what, codes == -1)
        if codes.min() >= 0:
            return hard_labels(codes, task.n_classes, task.two_class)
        if not (task.two_class and numeric):
            row = int(codes.argmin())
            raise InputError(
                f"{what} is {column[row]!r} in {rows.where(row)}, but the classes are "
                f"{listed(task.classes[output])}. Give these labels, "
                "or a probability for each class; list in `classes` any that this table lacks."
            )
    return _two_class(_chances(rows, what, column))


def _two_class(chances: Array) -> Forecast:
    if all(np.isin(part, (0, 1)).all() for part in (chances[:100], chances)):
        return hard_labels(chances.astype(np.int8), 2, True)
    return Forecast(chances)


def _class_columns(problem: Problem, rows: Rows, what: str, raw: Raw) -> Forecast:
    task, prior = problem.task, problem.facts.prior(0)
    code_of = {spelling(label): code for code, label in enumerate(task.classes[0])}
    trained = problem.facts.train.class_rows[0] > 0
    labels: Any = task.column_order
    if raw.by_class and all(spelling(name) in code_of for name in raw.names or ()):
        labels = raw.names
    elif raw.by_class and raw.names != list(range(len(raw.columns))):
        raise InputError(
            f"{what} knows the classes {listed(raw.names or ())}, but the target holds "
            f"{listed(labels)}. If some are only absent from this table, list all in `classes`."
        )
    elif _order_by_name(raw, labels):
        labels = raw.names
    elif len(raw.columns) != len(labels):
        labels = [label for label in labels if trained[code_of[spelling(label)]]]
    if len(raw.columns) != len(labels):
        raise InputError(
            f"{what} has {len(raw.columns)} columns, but there are {task.n_classes} classes. Give "
            f"one for each, in the order {listed(task.column_order)}, or list yours in `classes`."
        )
    chances = np.zeros((task.n_classes, rows.n))
    codes = [code_of[spelling(label)] for label in labels]
    for code, column in zip(codes, raw.columns):
        chances[code] = _chances(rows, what, column)
    total = chances.sum(axis=0)
    if (gap := np.abs(total - 1)).max() > _SUM_TOLERANCE:
        row = int((gap > _SUM_TOLERANCE).argmax())
        raise InputError(
            f"{what} adds up to {total[row]:.4g} in {rows.where(row)}, but the probabilities of "
            "the classes must sum to 1. Normalise each row, or add the missing class's column."
        )
    if gap.max() > 1e-6:
        chances /= total
    if all(np.isin(part, (0, 1)).all() for part in (chances[:, :100], chances)):
        return hard_labels(chances.argmax(axis=0), task.n_classes, task.two_class)
    # No model could know a class that training lacks, so it gets the baselines' allowance.
    unseen = [code for code in problem.facts.unseen(0) if not chances[code].any()]
    if unseen:
        chances *= 1 - prior[unseen].sum()
        chances[unseen] = prior[unseen, None]
    return Forecast(chances[1] if task.two_class else chances)
