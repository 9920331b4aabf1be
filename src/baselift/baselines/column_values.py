"""One column of a prediction as numbers, probabilities or class codes."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from baselift.arrays import Array, pick
from baselift.data.chunks import as_floats, kind_of
from baselift.data.keys import Key
from baselift.data.rows import Rows
from baselift.data.task import Task, labels_of, spelling
from baselift.errors import InputError, listed

_TRUTH = dict.fromkeys(("1", "true", "yes", "y"), 1) | dict.fromkeys(("0", "false", "no", "n"), 0)


def truth(label: Any) -> int | None:
    """1 for a way to say yes, and 0 for a way to say no."""
    return _TRUTH.get(spelling(label).strip().casefold())


def _missing(rows: Rows, what: str, bad: Array) -> InputError:
    return InputError(
        f"{what} is missing or infinite in {rows.where(int(bad.argmax()))} ({int(bad.sum()):,} in "
        f"{rows.split}). Every held-out row needs a value: fill these in, or remove the rows."
    )


def as_numbers(rows: Rows, what: str, column: pl.Series) -> Array:
    if kind_of(column.dtype) not in ("integer", "number", "flag") and column.null_count() < rows.n:
        raise InputError(
            f"{what} must be numbers, but holds {column.drop_nulls()[0]!r}. Convert it."
        )
    values = as_floats(column)
    if not (finite := np.isfinite(values)).all():
        raise _missing(rows, what, ~finite)
    return values


def no_chances(values: Array) -> Array:
    return (values < -1e-9) | (values > 1 + 1e-6)


def as_chances(rows: Rows, what: str, column: pl.Series) -> Array:
    values = as_numbers(rows, what, column)
    if values.min() < 0 or values.max() > 1:
        if (outside := no_chances(values)).any():
            row = int(outside.argmax())
            raise InputError(
                f"{what} is {values[row]:g} in {rows.where(row)}, but a probability lies from 0 "
                "to 1. Give probabilities or class labels or, for raw scores, set `metric` to one "
                "that only ranks, such as AUC."
            )
        values = values.clip(0, 1)
    return values


def has_fractions(values: Array) -> bool:
    """Whether there is anything but 0 and 1, which the first values mostly show."""
    return any(((part != 0) & (part != 1)).any() for part in (values[:100], values))


def as_codes(task: Task, output: int, rows: Rows, what: str, column: pl.Series) -> Array | None:
    """Each row's class; None for numbers that are not all labels, if one column may hold such."""
    if task.two_class and column.dtype.is_float() and column.head(100).n_unique() > 3:
        return None
    key = Key.of(column)
    codes = task.codes(key, output)
    if (codes == -1).any():
        raise _missing(rows, what, codes == -1)
    if codes.min() < 0 and task.two_class and kind_of(column.dtype) in ("text", "flag"):
        answers = [_answer(task.classes[output], label) for label in labels_of(key.levels)]
        codes = np.where(codes < 0, pick(np.array(answers), key.codes), codes)
    if codes.min() >= 0:
        return codes
    if task.two_class and kind_of(column.dtype) != "text":
        return None
    row = int(codes.argmin())
    raise InputError(
        f"{what} is {column[row]!r} in {rows.where(row)}, but the classes are "
        f"{listed(task.classes[output])}. Give these labels, "
        "or a probability for each class; list in `classes` any that this table lacks."
    )


def _answer(classes: tuple[Any, ...], label: Any) -> int:
    """The class that a yes or a no means: the one that says the same, or else yes is positive."""
    said, meanings = truth(label), [truth(own) for own in classes]
    # A flag, as a rule gives it, asks "positive?" unless the classes are themselves flags.
    flags = {str(own).casefold() for own in classes} == {"true", "false"}
    if set(meanings) == {0, 1} and said is not None and (flags or isinstance(label, str)):
        return meanings.index(said)
    return -2 if said is None or (spelling(label).isdigit() and isinstance(label, str)) else said
