"""The quick untuned models of the simple tier. Each learns one output from an encoded matrix."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any

import numpy as np
import polars as pl

from baselift import limits
from baselift.arrays import Array, tally, uniform
from baselift.baselines.features import Encoder, Scaler
from baselift.baselines.group_table import leave_one_out_loss, selection_sums
from baselift.data.keys import Key
from baselift.engines.base import THREADS
from baselift.errors import InputError

_BINS = 16
_EXTRAS = {"xgb": "xgboost", "cb": "catboost"}


@dataclass(frozen=True)
class Lesson:
    encoder: Encoder
    matrix: Array
    y: Array  # numbers, or class codes from 0 with none unused
    weight: Array | None
    classes: int  # 0 for numbers
    seed: int
    alpha: float | None = None  # the quantile to learn, for learners that can


# A learner returns a function from a matrix to (rows,) numbers or (rows, classes) probabilities,
# and perhaps a note.
Learnt = tuple[Callable[[Array], Array], str | None]


def booster_library(name: str) -> Any:
    """The module behind "xgb" or "cb"."""
    try:
        return importlib.import_module(_EXTRAS[name])
    except ImportError as error:
        raise InputError(
            f"{name!r} needs {_EXTRAS[name]}, which is not installed. "
            f"Install it with: pip install {_EXTRAS[name]}"
        ) from error


def _fitted(
    model: Any, lesson: Lesson, prepare: Callable[[Array], Array], **options: Any
) -> Learnt:
    model.fit(prepare(lesson.matrix), lesson.y, sample_weight=lesson.weight, **options)
    answer = model.predict_proba if lesson.classes else model.predict
    return (lambda matrix: answer(prepare(matrix))), None


def _rescaled(booster: Callable[[Lesson], Learnt]) -> Callable[[Lesson], Learnt]:
    """Boosters hold targets as float32, and some take a small gain for none."""

    @wraps(booster)
    def learn(lesson: Lesson) -> Learnt:
        if lesson.classes:
            return booster(lesson)
        centre, scale = lesson.y.mean(), lesson.y.std()
        predict, note = booster(replace(lesson, y=(lesson.y - centre) / scale))
        return (lambda matrix: predict(matrix).astype(float) * scale + centre), note

    return learn


def best_single_feature(lesson: Lesson) -> Learnt:
    """Means over the levels, or up to 16 bins, of the column that predicts best alone."""
    y, classes = lesson.y, lesson.classes

    def binned(at: int) -> tuple[Callable[[Array], Array], int]:
        edges = np.unique(column := lesson.matrix[:, at][~np.isnan(lesson.matrix[:, at])])
        if at not in lesson.encoder.categorical and len(edges) > _BINS:
            edges = np.unique(np.quantile(column, np.arange(_BINS) / _BINS))

        def bins(matrix: Array) -> Array:
            found = np.searchsorted(edges, matrix[:, at], "right").clip(1)
            return np.where(np.isnan(matrix[:, at]), 0, found)

        return bins, len(edges) + 2

    def loss(at: int) -> float:
        bins, size = binned(at)
        key = Key(bins(lesson.matrix), pl.Series(np.arange(size)))
        return leave_one_out_loss(selection_sums(key, y, classes, float(y.mean())).values, classes)

    best = min(range(lesson.matrix.shape[1]), key=loss)
    bins, size = binned(best)
    codes, weight = bins(lesson.matrix), np.ones(len(y)) if lesson.weight is None else lesson.weight
    targets = [y == code for code in range(classes)] or [y]
    sums = np.stack([tally(codes, size, target * weight) for target in targets], axis=1)
    means = (sums + sums.sum(axis=0) / weight.sum()) / (tally(codes, size, weight) + 1)[:, None]
    means = means if classes else means[:, 0]
    return (lambda matrix: means[bins(matrix)]), f"uses {lesson.encoder.sources[best]}"


def linear(lesson: Lesson) -> Learnt:
    from sklearn.linear_model import LogisticRegression, Ridge

    model = LogisticRegression(max_iter=1000) if lesson.classes else Ridge()
    return _fitted(model, lesson, Scaler.fit(lesson.encoder, lesson.matrix).dense)


def knn(lesson: Lesson) -> Learnt:
    from sklearn.neighbors import NearestNeighbors

    rows = np.argsort(uniform(np.arange(len(lesson.y)), lesson.seed))[: limits.NEIGHBOUR_SAMPLE]
    scaler, y = Scaler.fit(lesson.encoder, lesson.matrix), lesson.y[rows]
    count = int(np.clip(np.sqrt(len(rows)) / 2, 1, 50))
    search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(
        scaler.dense(lesson.matrix[rows])
    )
    weight = np.ones(len(rows)) if lesson.weight is None else lesson.weight[rows]

    def predict(matrix: Array) -> Array:
        near = search.kneighbors(scaler.dense(matrix), return_distance=False)
        if not lesson.classes:
            return np.average(y[near], axis=1, weights=weight[near])
        cells = (np.arange(len(near))[:, None] * lesson.classes + y[near]).ravel()
        votes = tally(cells, len(near) * lesson.classes, weight[near].ravel()).reshape(
            len(near), -1
        )
        votes += tally(lesson.y, lesson.classes) / len(lesson.y)  # one vote for the prior
        return votes / votes.sum(axis=1, keepdims=True)

    sampled = f", among {len(rows):,} sampled rows" if len(rows) < len(lesson.y) else ""
    return predict, f"{count} neighbours{sampled}"


def lightgbm_objective(classes: int, alpha: float | None) -> dict[str, Any]:
    """The options that say what to learn; none for a mean."""
    if classes > 2:
        return {"objective": "multiclass", "num_class": classes}
    if classes:
        return {"objective": "binary"}
    return {} if alpha is None else {"objective": "quantile", "alpha": alpha}


@_rescaled
def lgb(lesson: Lesson) -> Learnt:
    import lightgbm

    options: dict[str, Any] = {"verbose": -1, "seed": lesson.seed, "num_threads": THREADS}
    options |= {"deterministic": True, "force_col_wise": True}
    options |= lightgbm_objective(lesson.classes, lesson.alpha)
    data = lightgbm.Dataset(
        lesson.matrix,
        lesson.y,
        weight=lesson.weight,
        categorical_feature=lesson.encoder.categorical,
    )
    booster = lightgbm.train(options, data)

    def predict(matrix: Array) -> Array:
        found = np.asarray(booster.predict(matrix))
        return np.stack([1 - found, found], axis=1) if lesson.classes == 2 else found

    return predict, None


@_rescaled
def xgb(lesson: Lesson) -> Learnt:
    xgboost = booster_library("xgb")
    types = [
        "c" if at in lesson.encoder.categorical else "q" for at in range(lesson.matrix.shape[1])
    ]
    options = {"random_state": lesson.seed, "feature_types": types, "enable_categorical": True}
    if lesson.alpha is not None:
        options |= {"objective": "reg:quantileerror", "quantile_alpha": lesson.alpha}
    model = (xgboost.XGBClassifier if lesson.classes else xgboost.XGBRegressor)(**options)
    return _fitted(model, lesson, np.asarray)


@_rescaled
def cb(lesson: Lesson) -> Learnt:
    catboost = booster_library("cb")
    options: dict[str, Any] = {"random_seed": lesson.seed, "iterations": 200, "verbose": False}
    if lesson.alpha is not None:
        options |= {"loss_function": f"Quantile:alpha={lesson.alpha}"}
    kind = catboost.CatBoostClassifier if lesson.classes else catboost.CatBoostRegressor
    scaler = Scaler.fit(lesson.encoder, lesson.matrix)
    return _fitted(kind(allow_writing_files=False, **options), lesson, scaler.dense)


LEARNERS = {
    learner.__name__: learner for learner in (best_single_feature, linear, knn, lgb, xgb, cb)
}
LEARN_QUANTILES = ("lgb", "xgb", "cb")
