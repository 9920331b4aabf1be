"""The kind of task, and its classes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from baselift import limits
from baselift.arrays import Array, pick, tally
from baselift.data.chunks import Chunk, kind_of
from baselift.data.keys import Key
from baselift.data.roles import Roles
from baselift.data.splits import TRAIN, given_splits
from baselift.engines.plan import Plan, scan, together
from baselift.errors import InputError, TargetError, listed
from baselift.settings import (
    BINARY,
    CLASSIFICATION,
    MULTICLASS,
    MULTILABEL,
    QUANTILE,
    RANKING,
    REGRESSION,
)

if TYPE_CHECKING:
    from baselift.settings import Settings

Label = str | int | float | bool

_MOST_INFERRED_CLASSES = 20
_YES = ("1", "true", "yes", "y")
_NO = ("0", "false", "no", "n")


@dataclass(frozen=True)
class Task:
    kind: str
    outputs: tuple[str, ...]
    # For each output, its labels in the order of their codes: negative, then positive, if two.
    classes: tuple[tuple[Label, ...], ...] = ()
    column_order: tuple[Label, ...] = ()  # of the columns of class probabilities
    alphas: tuple[float, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def classifies(self) -> bool:
        return self.kind in CLASSIFICATION

    @property
    def n_classes(self) -> int:
        return len(self.classes[0]) if self.classes else 0

    @property
    def two_class(self) -> bool:
        """Whether a prediction is one probability, that of the positive class."""
        return self.kind in (BINARY, MULTILABEL)

    def codes(self, key: Key, output: int) -> Array:
        """Each row's class: -1 where it is missing, -2 where it is not a class."""
        code_of = {spelling(label): code for code, label in enumerate(self.classes[output])}
        table = [-1 if v is None else code_of.get(spelling(v), -2) for v in labels_of(key.levels)]
        if table == list(range(len(table))):
            return key.codes
        return pick(np.array(table, dtype=np.int16), key.codes)


def labels_of(levels: pl.Series) -> list[Label | None]:
    """Levels as Python values: 1.0 is 1, and an empty text is missing."""
    if kind_of(levels.dtype) in ("time", "other"):
        levels = levels.cast(pl.String, strict=False)
    return [
        int(value)
        if isinstance(value, float) and value.is_integer()
        else None
        if value == ""
        else value
        for value in levels.to_list()
    ]


def spelling(label: Any) -> str:
    """What makes two labels the same, whether they came from a frame, a file or a flag."""
    if isinstance(label, bool | np.bool_) or (isinstance(label, float) and label.is_integer()):
        return str(int(label))
    return str(label)


@dataclass(frozen=True)
class _Labels:
    """The values of one target: all of them, unless there are more than classes may be."""

    everywhere: Counter[Label]
    in_training: Counter[Label]
    text: bool
    too_many: bool = False

    def merge(self, other: _Labels) -> _Labels:
        labels, text = self.everywhere + other.everywhere, self.text or other.text
        if self.too_many or other.too_many or len(labels) > limits.CLASSES:
            return _Labels(Counter(), Counter(), text, too_many=True)
        return _Labels(labels, self.in_training + other.in_training, text)


def _survey(name: str, split: str | None, chunk: Chunk) -> _Labels:
    column = chunk.column(name)
    text = kind_of(column.dtype) == "text"
    if kind_of(column.dtype) in ("time", "other") and column.null_count() < len(column):
        raise TargetError(f"The target {name!r} holds {column.dtype}. Give it numbers or labels.")
    too_many = _Labels(Counter(), Counter(), text, too_many=True)
    if column.dtype.is_float() and column.head(4 * limits.CLASSES).n_unique() > limits.CLASSES + 2:
        return too_many
    key = chunk.key(name)
    counts = tally(key.codes, key.size)
    used = np.flatnonzero(counts)
    if len(used) > limits.CLASSES + 2:
        return too_many
    training = counts
    if split is not None:
        training = tally(pick(key.codes, given_splits(chunk, split).rows(TRAIN)), key.size)
    labels = labels_of(key.levels.gather(used))
    everywhere, in_training = (
        Counter({label: int(n) for label, n in zip(labels, tallies[used]) if label is not None})
        for tallies in (counts, training)
    )
    return _Labels(everywhere, in_training, text) if len(everywhere) <= limits.CLASSES else too_many


def find_task(settings: Settings, roles: Roles, hint: str | None) -> Plan[Task]:
    """The task as stated, or else inferred. `hint` is what the metric or the models suggest."""
    kind: str | None = settings.task
    why = None
    if kind is None and (roles.query or settings.quantile_alphas):
        kind, why = (RANKING, "`query` is set") if roles.query else (QUANTILE, "levels are given")
    surveys: list[_Labels] = []
    if kind is None or kind in CLASSIFICATION:
        surveys = yield from together(
            scan(partial(_survey, name, roles.split)) for name in roles.targets
        )
    if kind is None:
        kind, why = _infer(
            surveys, hint or (REGRESSION if roles.time and not roles.events else None), settings
        )
    task = Task(kind, roles.targets, alphas=tuple(settings.quantile_alphas))
    if why:
        task = _noted(task, f"`task` was inferred as {kind}, because {why}.")
    _check_fit(task, settings)
    return _with_classes(task, surveys, settings) if task.classifies else task


def _infer(surveys: list[_Labels], hint: str | None, settings: Settings) -> tuple[str, str]:
    def two_valued(survey: _Labels) -> bool:
        spelt = {spelling(label).casefold() for label in survey.everywhere}
        return bool(spelt) and spelt <= {*_YES, *_NO}

    numeric = not any(survey.text for survey in surveys)
    if numeric and hint == "metric for numbers":
        return REGRESSION, "the metric is one for numbers"
    if len(surveys) > 1:
        if all(map(two_valued, surveys)) or not numeric:
            return MULTILABEL, "every target is a yes or no"
        return REGRESSION, "the targets are numbers"
    (survey,) = surveys
    labels = survey.everywhere
    count = len(settings.classes or labels)
    stated = settings.classes or settings.positive is not None or hint == "classes"
    whole = not survey.too_many and all(isinstance(label, int) for label in labels)
    if survey.text or stated or two_valued(survey) or (whole and count == 2):
        kind = BINARY if count <= 2 and not survey.too_many else MULTICLASS
        return kind, f"the target has {count:,} distinct values"
    few = 2 < count <= min(_MOST_INFERRED_CLASSES, labels.total() // 10)
    if whole and few and hint is None:
        return MULTICLASS, f"the target holds only {count} distinct whole numbers"
    return REGRESSION, "the target is a number"


def _check_fit(task: Task, settings: Settings) -> None:
    several = len(task.outputs) > 1
    if several and task.kind not in (REGRESSION, MULTILABEL):
        raise InputError(f"{task.kind} takes one target, not {len(task.outputs)}. Give one.")
    if task.kind == RANKING and settings.query is None:
        raise InputError(
            "learning_to_rank needs `query`: the column that says which list a row is in."
        )
    fitting = {
        "query": (RANKING,),
        "item": (RANKING,),
        "quantile_alphas": (QUANTILE,),
        "positive": (BINARY, MULTILABEL),
        "threshold": (BINARY, MULTILABEL),
        "classes": (BINARY, MULTICLASS),
    }
    for name, kinds in fitting.items():
        if getattr(settings, name) not in (None, ()) and task.kind not in kinds:
            raise InputError(
                f"`{name}` is for {' or '.join(kinds)}, but the task is {task.kind}. "
                "Remove it, or set `task`."
            )


def _with_classes(task: Task, surveys: list[_Labels], settings: Settings) -> Task:
    classes = []
    for name, survey in zip(task.outputs, surveys):
        if survey.too_many:
            raise TargetError(
                f"The target {name!r} has more than {limits.CLASSES:,} distinct values, too many "
                "for classes. If it is a quantity, make it a number and set task='regression'."
            )
        order = _class_order(name, survey, settings)
        task = replace(task, column_order=order)
        if task.two_class:
            order, why = _negative_then_positive(name, order, survey, settings)
            if task.kind == BINARY:
                task = _noted(task, f"The positive class is {order[1]!r}{why}.")
        elif len(order) < 2:
            raise TargetError(
                f"The target {name!r} has fewer than two classes. List them in `classes`."
            )
        else:  # so that how the columns are laid out changes no draw and breaks no tie
            order = tuple(sorted(order, key=lambda label: (isinstance(label, str), label)))
        classes.append(order)
    if task.kind == BINARY and len(task.column_order) < 2:
        task = replace(task, column_order=classes[0])
    return replace(task, classes=tuple(classes))


def _class_order(name: str, survey: _Labels, settings: Settings) -> tuple[Label, ...]:
    seen = sorted(survey.everywhere)
    if not seen:
        raise TargetError(f"The target {name!r} is missing in every row. Choose another column.")
    fractions = [label for label in seen if isinstance(label, float)]
    if fractions and len(seen) > max(_MOST_INFERRED_CLASSES, survey.everywhere.total() / 10):
        raise TargetError(
            f"The target {name!r} holds {len(seen):,} distinct numbers such as {fractions[0]}, "
            "which are not class labels. Set task='regression', or bin it into classes."
        )
    trained = {str(label).strip().casefold(): label for label in +survey.in_training}
    for label in seen:
        twin = trained.get(str(label).strip().casefold())
        if (
            twin is not None
            and not survey.in_training[label]
            and survey.everywhere[twin] == survey.in_training[twin]
        ):
            raise TargetError(
                f"The target {name!r} is {twin!r} in train but {label!r} in held-out rows. "
                "Spell each label one way."
            )
    if not settings.classes:
        return tuple(seen)
    order = _matched(settings.classes, seen)
    if len(set(map(spelling, order))) < len(order):
        raise InputError(f"`classes` repeats a label: {listed(settings.classes)}. List each once.")
    if unlisted := sorted(set(seen) - set(order)):
        raise InputError(f"The target {name!r} holds {listed(unlisted)}. Add it to `classes`.")
    return order


def _matched(wanted: Iterable[Label], labels: Sequence[Label]) -> tuple[Label, ...]:
    """The labels that the user means, allowing for a flag's text where the column has none."""
    exact = {spelling(label): label for label in labels}
    loose = {str(label).casefold(): label for label in labels}
    return tuple(exact.get(spelling(w), loose.get(str(w).casefold(), w)) for w in wanted)


def _negative_then_positive(
    name: str, labels: tuple[Label, ...], survey: _Labels, settings: Settings
) -> tuple[tuple[Label, ...], str]:
    if len(labels) > 2:
        raise TargetError(
            f"The target {name!r} must have two classes, but holds {listed(labels)}. "
            "Merge labels that mean the same, or use task='multiclass_classification'."
        )
    if len(labels) == 1:
        only = spelling(labels[0]).casefold()
        if only not in (*_YES, *_NO):
            raise TargetError(
                f"The target {name!r} is {labels[0]!r} in every row. List both `classes`."
            )
        other = (*_NO, *_YES)[(*_YES, *_NO).index(only)]
        labels = (labels[0], int(other) if other.isdigit() else other)
    if settings.positive is not None:
        (positive,), why = _matched([settings.positive], labels), ""
        if positive not in labels:
            raise InputError(
                f"`positive` is {settings.positive!r}, but {name!r} holds {listed(labels)}. "
                "Choose one of those."
            )
    elif yes := [label for label in labels if spelling(label).casefold() in _YES]:
        positive, why = yes[0], ""
    else:
        positive = min(reversed(labels), key=lambda label: survey.in_training[label])
        why = ", the rarer one. Set `positive` to change it"
    return (next(label for label in labels if label != positive), positive), why


def _noted(task: Task, note: str) -> Task:
    return replace(task, notes=(*task.notes, note))
