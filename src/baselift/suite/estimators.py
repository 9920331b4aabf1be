"""The predictors that are not boosters: a constant, a linear model and the user's own estimator."""

from __future__ import annotations

import json
import pickle
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from baselift.arrays import Array
from baselift.failures import attempt
from baselift.suite.boosters import Examples, Predictor


@dataclass(frozen=True)
class Constant(Predictor):
    """For an output that never varies in training."""

    kind, suffix = "constant", "json"
    value: Any  # a number, or the probability of each class

    def predict(self, features: Any) -> Array:
        return np.full((len(features), *np.shape(self.value)), self.value)

    def to_bytes(self) -> bytes:
        return json.dumps(self.value).encode()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(json.loads(content))


@dataclass(frozen=True)
class Linear(Predictor):
    """Ridge or logistic regression, kept as plain coefficients."""

    kind, suffix = "linear", "json"
    slopes: Array  # (features,), or (features, classes)
    intercept: Array

    @classmethod
    def fit(cls, train: Examples, classes: int) -> Self:
        from sklearn.linear_model import LogisticRegression, Ridge

        model = LogisticRegression(max_iter=1000) if classes else Ridge()
        model.fit(train.matrix, train.y, sample_weight=train.weight)
        return cls(model.coef_.T, np.atleast_1d(model.intercept_))

    def raw_scores(self, features: Array) -> Array:
        scores = features @ self.slopes + self.intercept
        return scores[:, 0] if scores.shape[1:] == (1,) else scores

    def predict(self, features: Array) -> Array:
        from scipy.special import expit, softmax

        scores = self.raw_scores(features)
        if self.slopes.ndim == 1:
            return scores
        return expit(scores) if scores.ndim == 1 else softmax(scores, axis=1)

    def to_bytes(self) -> bytes:
        return json.dumps({name: values.tolist() for name, values in vars(self).items()}).encode()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        record = json.loads(content)
        return cls(np.array(record["slopes"], float), np.array(record["intercept"], float))


@dataclass(frozen=True)
class Own(Predictor):
    """A fitted copy of the user's estimator. It learns class codes, not labels."""

    kind, suffix = "estimator", "pickle"
    native: Any
    classes: int

    @classmethod
    def fit(cls, estimator: Any, train: Examples, classes: int) -> Self:
        from sklearn.base import clone

        options: dict[str, Any] = {}
        if train.weight is not None and (name := fit_keyword(estimator, "sample_weight")):
            # XGBoost's ranker, the one that takes `qid`, wants a weight for each query.
            by_query = train.query is not None and fit_keyword(estimator, "qid")
            options[name] = train.query_weights if by_query else train.weight
        if train.query is not None and (name := query_keyword(estimator)):
            options[name] = train.query_sizes if name.endswith("group") else train.query
        model = clone(estimator, safe=False)
        model.fit(train.matrix, train.y, **options)
        return cls(model, classes)

    def predict(self, features: Any) -> Array:
        if self.classes and hasattr(self.native, "predict_proba"):
            return np.asarray(self.native.predict_proba(features))
        answers = np.ravel(self.native.predict(features))
        return np.eye(self.classes)[answers.astype(int)] if self.classes else answers

    def to_bytes(self) -> bytes:
        return pickle.dumps((self.native, self.classes))

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(*pickle.loads(content))


def fit_keyword(estimator: Any, name: str) -> str | None:
    """What its `fit` calls an argument, which a pipeline hands to its last step."""
    from sklearn.utils.validation import has_fit_parameter

    if steps := getattr(estimator, "steps", None):
        inner = fit_keyword(steps[-1][1], name)
        return inner and f"{steps[-1][0]}__{inner}"
    return name if has_fit_parameter(estimator, name) else None


def query_keyword(estimator: Any) -> str | None:
    """How a ranker of LightGBM, XGBoost or CatBoost is told the queries."""
    names = (fit_keyword(estimator, name) for name in ("group", "group_id"))
    return next(filter(None, names), None)


def classifies(estimator: Any) -> bool:
    from sklearn.base import is_classifier

    # `is_classifier` raises for an object that does not derive from scikit-learn's.
    return hasattr(estimator, "predict_proba") or attempt(is_classifier, estimator) is True
