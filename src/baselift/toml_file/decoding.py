"""The tables of a TOML file as payoffs, metrics, functions and estimators."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from baselift.errors import InputError, unknown
from baselift.failures import Failure, attempt
from baselift.toml_file.imports import imported

_METRIC_OPTIONS = {
    "name": str,
    "greater_is_better": bool,
    "takes": str,
    "perfect": int | float,
    "own_labels": bool,
}
_FORMS = {
    "payoff": "{ payoff = { tp = 1000, fp = -250 } }",
    "function": '{ function = "module:name" }',
    "estimator": '{ estimator = "module:Class", arguments = { ... } }',
}


def _check_keys(table: dict[str, Any], valid: Collection[str], where: str) -> None:
    for key in table:
        if key not in valid:
            raise unknown(f"key in `{where}`:", key, valid)


def _malformed(where: str, kind: str) -> InputError:
    return InputError(f"`{where}` cannot be read. Write it like {_FORMS[kind]}.")


@dataclass(frozen=True)
class Decoder:
    folder: Path
    allow_code: bool

    def setting(self, name: str, value: Any) -> Any:
        if name == "metric":
            return self._metric(value, name)
        if name == "metrics":
            entries = value if isinstance(value, list) else [value]
            return [self._metric(entry, name) for entry in entries]
        if name in ("rules", "baselines", "margins") and not isinstance(value, dict):
            raise InputError(f"`{name}` must be a table. Write [{name}], then name = ... lines.")
        if name == "rules":
            return {key: self._rule(rule, f"rules.{key}") for key, rule in value.items()}
        if name == "baselines":
            return {key: self._code(entry, f"baselines.{key}") for key, entry in value.items()}
        return value

    def _rule(self, value: Any, where: str) -> Any:
        return self._code(value, where) if isinstance(value, dict) else value

    def _metric(self, value: Any, where: str) -> Any:
        if isinstance(value, str) and value.casefold().startswith("payoff"):
            raise _malformed(where, "payoff")
        if not isinstance(value, dict):
            return value
        if "payoff" in value or value.keys() & {"tp", "fp", "fn", "tn"}:
            return _payoff(value, where)
        _check_keys(value, ("payoff", "function", "arguments", *_METRIC_OPTIONS), where)
        options = {key: value[key] for key in _METRIC_OPTIONS if key in value}
        for key, option in options.items():
            if not isinstance(option, _METRIC_OPTIONS[key]):
                raise InputError(f"`{where}.{key}` cannot be {option!r}. Check its type.")
        function = self._code({k: v for k, v in value.items() if k not in options}, where)
        if not options:
            return function
        from baselift.metrics.custom import metric

        return metric(function, **options)

    def _code(self, table: Any, where: str) -> Any:
        """The one place where a file can make code run."""
        if not isinstance(table, dict):
            raise _malformed(where, "estimator")
        _check_keys(table, ("function", "estimator", "arguments"), where)
        kind = "estimator" if "estimator" in table else "function"
        path, given = table.get(kind), table.get("arguments", {})
        if table.keys() - {kind, "arguments"} or not (
            isinstance(path, str) and isinstance(given, dict)
        ):
            raise _malformed(where, kind)
        if not self.allow_code:
            raise InputError(
                f"`{where}` names Python code, {path!r}, which loading would run. If you trust "
                "the file, pass allow_code=True or --allow-code."
            )
        found = imported(path, self.folder)
        if not callable(found):
            raise InputError(f"`{where}` names {path!r}, which is no function or class. Name one.")
        arguments = {name: self._argument(v, f"{where}.{name}") for name, v in given.items()}
        if kind == "function":
            return partial(found, **arguments) if "arguments" in table else found
        built = attempt(lambda: found(**arguments))
        if isinstance(built, Failure):
            raise InputError(f"`{where}` cannot be built: {built.reason}. Check its `arguments`.")
        return built

    def _argument(self, value: Any, where: str) -> Any:
        match value:
            case list():
                return [self._argument(entry, where) for entry in value]
            case {"function": _} | {"estimator": _}:
                return self._code(value, where)
            case {"none": True} if len(value) == 1:
                return None
            case {"tuple": list(entries)} if len(value) == 1:
                return tuple(self._argument(entries, where))
            case {"pairs": list(pairs)} if len(value) == 1:
                try:
                    return dict(self._argument(pairs, where))
                except (TypeError, ValueError) as error:
                    raise InputError(f"`{where}` must list [key, value] pairs: {error}") from error
            case dict():
                return {key: self._argument(entry, where) for key, entry in value.items()}
        return value


def _payoff(table: dict[str, Any], where: str) -> Any:
    from baselift.metrics.payoff import OUTCOMES, payoff

    if len(table) > 1 or not isinstance(table.get("payoff"), dict):
        raise _malformed(where, "payoff")
    _check_keys(table["payoff"], (*OUTCOMES, "budget"), f"{where}.payoff")
    return payoff(**table["payoff"])
