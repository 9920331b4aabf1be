"""Settings as values that TOML can hold. `decoding` is the way back."""

from __future__ import annotations

import inspect
from functools import partial
from typing import Any

import numpy as np

from baselift.errors import InputError
from baselift.failures import Failure, attempt
from baselift.metrics.custom import CustomMetric
from baselift.metrics.payoff import Payoff
from baselift.metrics.scorers import without_scorer
from baselift.toml_file.imports import import_path


def encoded(setting: str, value: Any) -> Any:
    if setting in ("predictions", "rules", "baselines"):
        encode = {"predictions": _columns, "rules": _rule, "baselines": _baseline}[setting]
        return {name: encode(entry, f"{setting}.{name}") for name, entry in value.items()}
    if setting == "metrics":
        return [_metric(entry, setting) for entry in value]
    if setting in ("metric", "previous"):
        return (_metric if setting == "metric" else _columns)(value, setting)
    if setting == "target" and len(value) == 1:
        return value[0]
    return list(value) if isinstance(value, tuple) else value


def _unsavable(where: str, problem: str) -> InputError:
    return InputError(f"Cannot save `{where}`: {problem}.")


def _is_text(value: Any) -> bool:
    several = isinstance(value, list | tuple)
    return all(isinstance(entry, str) for entry in (value if several else [value]))


def _columns(value: Any, where: str) -> Any:
    if not _is_text(value):
        raise _unsavable(
            where,
            f"a file holds column names, not a {type(value).__name__}. "
            "Leave it out of the benchmark, and pass it to evaluate()",
        )
    return value


def _rule(value: Any, where: str) -> Any:
    return value if _is_text(value) else _function(value, where)


def _baseline(value: Any, where: str) -> Any:
    return _estimator(value, where) if hasattr(value, "fit") else _function(value, where)


def _metric(value: Any, where: str) -> Any:
    value = without_scorer(value)
    if isinstance(value, Payoff):
        amounts = {name: _whole(amount) for name, amount in vars(value).items() if amount}
        return {"payoff": amounts}
    if isinstance(value, CustomMetric):
        options = {name: option for name, option in vars(value).items() if option is not None}
        if not value.own_labels:
            del options["own_labels"]
        function = _function(options.pop("function"), where)
        return function | {name: _argument(option, where) for name, option in options.items()}
    return value if isinstance(value, str) else _function(value, where)


def _whole(amount: Any) -> Any:
    exact = isinstance(amount, float) and amount.is_integer() and abs(amount) < 2**53
    return int(amount) if exact else amount


def _path(value: Any, where: str) -> str:
    if path := import_path(value):
        return path
    name = getattr(value, "__qualname__", None) or f"a {type(value).__name__}"
    raise _unsavable(
        where,
        f"{name} has no import path. Define it as a function or class at the top level of a "
        "module other than the running script, or leave it out and pass it to evaluate()",
    )


def _function(value: Any, where: str) -> dict[str, Any]:
    if not isinstance(value, partial):
        return {"function": _path(value, where)}
    if value.args:
        raise _unsavable(where, "its partial has positional arguments. Give them by keyword")
    return {"function": _path(value.func, where), "arguments": _arguments(value.keywords, where)}


def _estimator(value: Any, where: str) -> dict[str, Any]:
    kind: Any = type(value)
    if isinstance(value, type) or not hasattr(value, "get_params"):
        raise _unsavable(where, "it is no estimator with get_params(). Pass it to evaluate()")
    defaults = {
        name: parameter.default
        for parent in reversed(kind.__mro__)
        for name, parameter in inspect.signature(parent.__init__).parameters.items()
    }
    arguments = {
        name: argument
        for name, argument in value.get_params(deep=False).items()
        if name not in defaults or repr(argument) != repr(defaults[name])
    }
    fresh = attempt(lambda: kind(**arguments))
    if isinstance(fresh, Failure) or vars(value).keys() - vars(fresh).keys():
        raise _unsavable(
            where,
            f"this {kind.__name__} is fitted, or holds more than its parameters. "
            "Give an unfitted one, or leave it out and pass it to evaluate()",
        )
    entry = {"estimator": _path(kind, where)}
    return entry | {"arguments": _arguments(arguments, where)} if arguments else entry


def _arguments(arguments: dict[str, Any], where: str) -> dict[str, Any]:
    return {name: _argument(value, f"{where}.{name}") for name, value in arguments.items()}


def _argument(value: Any, where: str) -> Any:
    """What TOML has no form for is a table with one key, which says what it stands for."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None:
        return {"none": True}
    if isinstance(value, str | bool | int | float):
        return value
    if isinstance(value, list | tuple):
        entries = [_argument(entry, where) for entry in value]
        return entries if isinstance(value, list) else {"tuple": entries}
    if isinstance(value, dict):
        return {"pairs": [_argument(list(pair), where) for pair in value.items()]}
    if hasattr(value, "get_params") and not isinstance(value, type):
        return _estimator(value, where)
    if callable(value):
        return _function(value, where)
    raise _unsavable(where, f"a file cannot hold a {type(value).__name__}. Give plain values")
