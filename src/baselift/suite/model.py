"""The models that the suite returns."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from baselift.arrays import Array
from baselift.data.task import Task
from baselift.settings import BINARY, MULTICLASS, MULTILABEL, QUANTILE
from baselift.suite.boosters import Predictor, both_classes
from baselift.suite.inputs import Inputs
from baselift.text import counted


@dataclass(frozen=True)
class Head:
    """The fit for one output, or for one quantile level."""

    predictor: Predictor
    seen: tuple[int, ...] = ()  # the codes of the classes that it learnt
    # Boosters hold targets as float32, so they learn (target - centre) / scale.
    centre: float = 0.0
    scale: float = 1.0

    def answer(self, features: Any, n_classes: int) -> Array:
        """(rows,) numbers or (rows, classes) probabilities."""
        found = np.asarray(self.predictor.predict(features), dtype=float)
        if not n_classes:
            return found * self.scale + self.centre
        chances = np.zeros((len(found), n_classes))
        chances[:, self.seen] = both_classes(found) if found.ndim == 1 else found
        return chances / chances.sum(axis=1, keepdims=True)


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """A trained model that reads raw tables: a frame, a dict of arrays or a path."""

    name: str
    task: Task
    inputs: Inputs
    heads: tuple[Head, ...]
    threshold: float | None = None  # from which a probability counts as positive
    notes: tuple[str, ...] = ()

    @property
    def feature_names_in_(self) -> list[str]:
        return list(self.inputs.kinds)

    def predict(self, data: Any, **file_options: Any) -> Array:
        """A number for each row, or a column for each output or quantile level."""
        frame = self.inputs.read(data, file_options)
        return self.scores(self.inputs.encode(frame), frame.height)

    def save(self, path: str | Path) -> Path:
        """Write one file, which `load_model` reads."""
        from baselift.suite.storage import save_model

        return save_model(self, Path(path))

    def scores(self, features: Any, height: int) -> Array:
        """For encoded rows: numbers, the positive class's probability, or every class's."""
        task = self.task
        if not height:  # which not every library can predict
            answers = [np.empty((0, task.n_classes) if task.classifies else 0)] * len(self.heads)
        else:
            answers = [head.answer(features, task.n_classes) for head in self.heads]
        if task.kind == MULTICLASS:
            return answers[0]
        table = np.stack([a[:, 1] if task.two_class else a for a in answers], axis=1)
        if task.kind == QUANTILE:  # levels are fitted apart, so they may cross
            return np.sort(table, axis=1)[:, np.argsort(np.argsort(task.alphas))]
        return table if len(answers) > 1 or task.kind == MULTILABEL else table[:, 0]

    def __repr__(self) -> str:
        features = counted(len(self.inputs.kinds), "feature")
        return f"<{self.name!r} for {', '.join(self.task.outputs)!r}: {self.task.kind}, {features}>"


class Classifier(Model):
    @property
    def classes_(self) -> Any:
        """The labels in the order of `predict_proba`; for multilabel, a pair for each target."""
        if self.task.kind == MULTILABEL:
            return [np.array(pair) for pair in self.task.classes]
        return np.array(self.task.column_order)

    def predict_proba(self, data: Any, **file_options: Any) -> Array:
        """A column for each of `classes_`; for multilabel, for each target's positive class."""
        chances, task = super().predict(data, **file_options), self.task
        if task.kind != BINARY:
            return chances
        order = [task.classes[0].index(label) for label in task.column_order]
        return both_classes(chances)[:, order]

    def predict(self, data: Any, **file_options: Any) -> Array:
        """The labels, as the training table spelt them."""
        chances, task = super().predict(data, **file_options), self.task
        if task.kind == MULTICLASS:
            return self.classes_[chances.argmax(axis=1)]
        positive = chances > 0.5 if self.threshold is None else chances >= self.threshold
        if task.kind == BINARY:
            return np.array(task.classes[0])[positive.astype(int)]
        columns = [pair[column] for pair, column in zip(self.classes_, positive.T.astype(int))]
        mixed = len({column.dtype.kind for column in columns}) > 1
        return np.stack([c.astype(object) if mixed else c for c in columns], axis=1)


def model_class(task: Task) -> type[Model]:
    """Only a classifier has `classes_` and `predict_proba`, which is how callers tell."""
    return Classifier if task.classifies else Model
