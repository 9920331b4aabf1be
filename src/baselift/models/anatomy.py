"""What a fitted model says about itself: its parts, its columns and its methods."""

from __future__ import annotations

import json
import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from baselift.data.chunks import is_pandas

BOOSTER_LIBRARIES = ("lightgbm", "xgboost", "catboost")
_MOST_PARTS = 500
# As scikit-learn, CatBoost, LightGBM's booster and XGBoost's booster call them.
_FEATURE_NAMES = ("feature_names_in_", "feature_names_", "feature_name", "feature_names")


def model_and_columns(spec: Any) -> tuple[Any, Any]:
    """A model, or `(model, columns)`, as both; None for what is absent."""
    paired = isinstance(spec, tuple | list) and len(spec) == 2 and not hasattr(spec[1], "predict")
    model, columns = spec if paired else (spec, None)
    return (model, columns) if hasattr(model, "predict") and not is_pandas(model) else (None, None)


def is_estimator(spec: Any) -> bool:
    return model_and_columns(spec)[0] is not None


def library_of(model: Any) -> str:
    """The booster library that it comes from, or else the package of its class."""
    packages = [kind.__module__.partition(".")[0] for kind in type(model).__mro__]
    return next((name for name in packages if name in BOOSTER_LIBRARIES), packages[0])


@dataclass(frozen=True)
class Part:
    model: Any
    direct: bool  # it is handed the table itself, not what some step has made of it


def parts_of(model: Any) -> list[Part]:
    """The model and the estimators within it, outermost first."""
    found: list[Part] = []
    seen, waiting = set(), deque([(model, True)])
    while waiting and len(found) < _MOST_PARTS:
        value, direct = waiting.popleft()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, list | tuple | dict):
            entries = value.values() if isinstance(value, dict) else value
            waiting += [(entry, direct) for entry, _ in zip(entries, range(_MOST_PARTS))]
        elif _is_part(value):
            found.append(Part(value, direct))
            waiting += _within(value, direct)
    return found


def _is_part(value: Any) -> bool:
    # A frozen estimator's class has only the last: it looks the others up in what it wraps.
    methods = ("predict", "predict_proba", "transform", "__sklearn_is_fitted__")
    own = not isinstance(value, type) and not is_pandas(value)
    return own and any(hasattr(type(value), method) for method in methods)


def _within(model: Any, direct: bool) -> list[tuple[Any, bool]]:
    library, held = library_of(model), getattr(model, "__dict__", {})
    if library in BOOSTER_LIBRARIES:
        return [(held.get("_Booster"), direct)]
    if isinstance(held.get("steps"), list):
        return [(step, direct and not at) for at, step in enumerate(held["steps"])]
    # scikit-learn's wrappers pass the table on; anyone else's may do anything to it.
    passes_on = direct and library == "sklearn"
    return [(value, passes_on and name != "final_estimator_") for name, value in held.items()]


def own_names(model: Any) -> list[str]:
    """What it calls its features; for a bare array, boosters make names up."""
    for attribute in _FEATURE_NAMES:
        names = getattr(model, attribute, None)
        names = names() if callable(names) else names
        if names is not None and len(names):
            return [str(name) for name in names]
    return []


def made_up(names: list[str]) -> bool:
    return all(name in (str(at), f"Column_{at}") for at, name in enumerate(names))


def width_of(model: Any) -> int | None:
    """How many columns it was fitted on."""
    if hasattr(model, "num_features") and library_of(model) == "xgboost":
        return int(model.num_features())
    return len(own_names(model)) or getattr(model, "n_features_in_", None)


Method = Callable[[Any], Any]


@dataclass(frozen=True)
class Methods:
    """The same for every library."""

    predict: Method
    chances: Method | None = None
    margins: Method | None = None
    classes: Any = None  # its own labels; for several targets, perhaps a list for each
    decides: bool = True  # `predict` gives labels, if it has classes


def methods_of(model: Any) -> Methods:
    library, kind = library_of(model), type(model).__name__
    if (library, kind) == ("lightgbm", "Booster"):  # it stops at its best iteration by itself
        count = model.num_model_per_iteration()
        if count > 1:
            return Methods(model.predict, model.predict, None, list(range(count)), decides=False)
        return Methods(model.predict)
    if (library, kind) == ("xgboost", "Booster"):
        return _of_xgboost(model)
    classes = getattr(model, "classes_", None)
    classes = classes if classes is not None and len(classes) else None
    if (library, kind) == ("catboost", "CatBoost") and classes is not None:
        decide = partial(model.predict, prediction_type="Class")
        return Methods(decide, partial(model.predict, prediction_type="Probability"), None, classes)
    chances, margins = (getattr(model, n, None) for n in ("predict_proba", "decision_function"))
    if classes is None:
        return Methods(model.predict, chances, decides=False)
    # Scores of pairs of classes cannot be laid beside the classes.
    by_pair = len(classes) > 2 and any(
        getattr(part.model, "decision_function_shape", None) == "ovo" for part in parts_of(model)
    )
    return Methods(model.predict, chances, None if by_pair else margins, classes)


def quantile_levels(model: Any) -> list[float] | None:
    """Those of a booster that was fitted for several, in the order of its columns."""
    library, stated = library_of(model), ""
    if library == "xgboost":
        booster = model.get_booster() if hasattr(model, "get_booster") else model
        objective = json.loads(booster.save_config())["learner"]["objective"]
        stated = objective.get("quantile_loss_param", {}).get("quantile_alpha", "")
    elif library == "catboost":
        stated = model.get_all_params()["loss_function"].partition("MultiQuantile:alpha=")[2]
    levels = [float(number) for number in re.findall(r"[\d.]+(?:[eE]-\d+)?", stated.split(";")[0])]
    return levels if len(levels) > 1 else None


def is_outlier_detector(model: Any) -> bool:
    tags = model.__sklearn_tags__() if library_of(model) == "sklearn" else None
    return getattr(tags, "estimator_type", None) == "outlier_detector"


def _of_xgboost(booster: Any) -> Methods:
    import xgboost

    learner = json.loads(booster.save_config())["learner"]
    best = booster.attr("best_iteration")
    trees = best is not None and learner["gradient_booster"]["name"] != "gblinear"
    rounds = (0, int(best) + 1 if trees else 0)

    def predict(features: Any) -> Any:
        matrix = xgboost.DMatrix(features, enable_categorical=True)
        return booster.predict(matrix, iteration_range=rounds)

    count = int(learner["learner_model_param"]["num_class"])
    if count < 2:
        return Methods(predict)
    if learner["objective"]["name"] == "multi:softmax":
        return Methods(predict, classes=np.arange(count))
    return Methods(predict, predict, None, np.arange(count), decides=False)
