"""What the suite takes besides the settings of an evaluation, checked before any work."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from baselift.baselines.learners import booster_library
from baselift.errors import InputError, unknown
from baselift.settings import TASKS

MODEL_NAMES = ("cb", "lgb", "xgb", "linear")


@dataclass(frozen=True)
class Options:
    models: dict[str, Any]  # by name: one of MODEL_NAMES, or an estimator
    judged_types: tuple[str, ...]  # the tasks that get baselines
    diagnosis: bool
    most_levels: int
    max_rounds: int


def whole_number(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"`{name}` cannot be {value!r}. Give a whole number of {least} or more.")
    return int(value)


def switch(name: str, value: Any) -> bool:
    if value not in (True, False):
        raise InputError(f"`{name}` cannot be {value!r}. Give True or False.")
    return bool(value)


def task_names(names: Any) -> tuple[str, ...]:
    if names is None:
        return TASKS
    names = tuple(names) if isinstance(names, list | tuple | set | frozenset) else (names,)
    for name in names:
        if name not in TASKS:
            raise unknown("target type", name, TASKS)
    return names


def named_models(models: Any) -> dict[str, Any]:
    """From one model, a list of them, or a mapping of names to them."""
    if isinstance(models, Mapping):
        entries = [(str(name), spec) for name, spec in models.items()]
    else:
        specs = models if isinstance(models, list | tuple) else [models]
        entries = [(spec if isinstance(spec, str) else type(spec).__name__, spec) for spec in specs]
    named: dict[str, Any] = {}
    for name, spec in entries:
        _check_model(spec)
        if name in named or name in ("row", "split", "val", "test"):
            raise InputError(
                f"The model name {name!r} is taken. Name each model: models={{'name': model}}."
            )
        named[name] = spec
    if not named:
        raise InputError("`models` is empty. Name one, or use `evaluate` for the baselines alone.")
    return named


def _check_model(spec: Any) -> None:
    if isinstance(spec, str):
        if spec not in MODEL_NAMES:
            aliases = {"catboost": "cb", "lightgbm": "lgb", "xgboost": "xgb"}
            if short := aliases.get(spec.casefold()):
                raise InputError(f"Unknown model {spec!r}. Did you mean {short!r}?")
            raise unknown("model", spec, MODEL_NAMES)
        if spec in ("cb", "xgb"):
            booster_library(spec)
    elif isinstance(spec, type):
        raise InputError(f"{spec.__name__} is a class. Give an instance: {spec.__name__}().")
    elif not (hasattr(spec, "fit") and hasattr(spec, "predict")):
        raise InputError(
            f"A {type(spec).__name__} is not a model. Give cb, lgb, xgb, linear, "
            "or an estimator with `fit` and `predict`."
        )
