"""Command flags made from the settings, and settings made from the flags."""

from __future__ import annotations

import argparse
import logging
import os
import re
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any, get_args, get_origin

from baselift.benchmark import Benchmark
from baselift.data.files.options import FileOptions
from baselift.errors import InputError, unknown

_NAMED = {
    "predictions": (("--pred", "--predictions"), "NAME=COLUMN[,COLUMN...]"),
    "rules": (("--rule", "--rules"), "NAME=EXPR"),
    "margins": (("--margins",), "TIER=NUMBER"),
}
_MAY_BE_EMPTY = ("groups", "cluster", "time", "series", "na_values")
_PYTHON_ONLY = ("baselines",)  # a benchmark file can name them
_COMMON = (
    "target",
    "task",
    "split",
    "predictions",
    "previous",
    "rules",
    "simple",
    "metric",
    "metrics",
)
_COMMA = re.compile(r"(?<!\\),(?![^()]*\))")  # but not one that is escaped or in brackets


def _is_list(annotation: Any) -> bool:
    return get_origin(annotation) in (tuple, list) or any(map(_is_list, get_args(annotation)))


def not_empty(text: str) -> str:
    """An unset shell variable gives empty text, which must not count as a flag left out."""
    if not text.strip():
        raise argparse.ArgumentTypeError("the value is empty. Give one, or leave it out")
    return text


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", nargs="?", metavar="FILE", type=not_empty, help="CSV, xlsx, JSON Lines or Parquet."
    )
    for split in ("train", "val", "test"):
        parser.add_argument(
            f"--{split}",
            metavar="FILE",
            type=not_empty,
            help=f"The {split} rows, in place of FILE.",
        )
    parser.add_argument("-v", "--verbose", action="count", default=0, help="Log; twice for more.")


def add_setting_arguments(parser: argparse.ArgumentParser, without: Collection[str] = ()) -> None:
    parser.usage = "%(prog)s FILE --target COLUMN [options]"
    parser.add_argument(
        "--benchmark", metavar="F.toml", type=not_empty, help="Start from this file's settings."
    )
    parser.add_argument(
        "--allow-code", action="store_true", help="Let that file import the functions it names."
    )
    common, more, files = (
        parser.add_argument_group(title)
        for title in ("main settings (give a list as a,b)", "more settings", "reading a file")
    )
    for name, field in Benchmark.model_fields.items():
        if name in (*_PYTHON_ONLY, *without):
            continue
        flags, metavar = _NAMED.get(
            name, ((f"--{name.replace('_', '-')}",), name.rpartition("_")[2].upper())
        )
        options: dict[str, Any] = (
            {"action": "append"} if name in _NAMED or _is_list(field.annotation) else {}
        )
        if name == "simple" or field.annotation in (bool, bool | None):
            options |= {"nargs": "?", "const": "true"}
        if Path in get_args(field.annotation):
            options["type"] = not_empty
        default = f" Default: {field.default}." if type(field.default) in (int, float) else ""
        group = common if name in _COMMON else files if name in FileOptions.model_fields else more
        help_text = f"{field.description}{default}".replace("%", "%%")
        group.add_argument(*flags, dest=name, metavar=metavar, help=help_text, **options)


def split_list(texts: list[str]) -> list[str]:
    return [part.replace("\\,", ",") for text in texts for part in _COMMA.split(text) if part]


def _metric(text: str) -> Any:
    """A name, or payoff(tp=1000,fp=-250)."""
    if not (match := re.fullmatch(r"(?i)\s*payoff\s*\((.*)\)\s*", text)):
        return text
    from baselift.metrics.payoff import OUTCOMES, payoff

    amounts: dict[str, Any] = {}
    for part in filter(str.strip, match[1].split(",")):
        name, _, value = (piece.strip() for piece in part.partition("="))
        if name not in (*OUTCOMES, "budget"):
            raise unknown("payoff amount", name, (*OUTCOMES, "budget"))
        numeric = re.fullmatch(r"[-+]?(\d[\d_]*\.?\d*|\.\d+)(e[-+]?\d+)?", value)
        amounts[name] = value if not numeric else int(value) if value.isdigit() else float(value)
    return payoff(**amounts)


def _columns(text: str) -> str | list[str]:
    columns = split_list([text])
    return columns[0] if len(columns) == 1 else columns


def _named(setting: str, texts: list[str]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if setting == "predictions" and not equals:
            name, value = text if "," not in text else "model", text
        # Without this, "age >= 50" would be read as a rule called "age >".
        elif not (equals and value and name) or (
            setting == "rules" and re.search(r"[<>!(]|\s$", name)
        ):
            flags, form = _NAMED[setting]
            raise InputError(f"{flags[0]} takes {form}, not {text!r}. Put a name and = in front.")
        if name in entries:
            raise InputError(
                f"{_NAMED[setting][0][0]} names {name!r} twice. Give each its own name."
            )
        entries[name] = _columns(value) if setting == "predictions" else value
    return entries


def settings_from(arguments: argparse.Namespace) -> dict[str, Any]:
    """The benchmark file's settings, if there is one, with the flags laid over them."""
    settings: dict[str, Any] = {}
    if arguments.benchmark:
        from baselift.toml_file import read

        settings = read(Path(arguments.benchmark), arguments.allow_code)
    for name in Benchmark.model_fields:
        value = getattr(arguments, name, None)
        if value is None:
            continue
        if "" in (value if isinstance(value, list) else [value]) and name not in _MAY_BE_EMPTY:
            flag = f"--{name.replace('_', '-')}"
            raise InputError(
                f"{flag} is empty, as an unset variable would leave it. Give it a value."
            )
        if name in _NAMED:
            # Rules and margins add to the file's, so that a flag cannot drop an agreed rival.
            value = {
                **(settings.get(name, {}) if name != "predictions" else {}),
                **_named(name, value),
            }
        elif name == "simple" and value[-1] in ("true", "false"):
            value = value[-1] == "true"
        elif isinstance(value, list):
            value = [_metric(text) if name == "metrics" else text for text in split_list(value)]
        elif name in ("metric", "previous"):
            value = _metric(value) if name == "metric" else _columns(value)
        settings[name] = value
    return settings


def given(arguments: argparse.Namespace, name: str) -> dict[str, Any]:
    """The flag as a keyword, or nothing, so that the function's own default holds."""
    value = getattr(arguments, name)
    return {} if value is None else {name: value}


def tables_from(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords `data`, `train`, `val` and `test`."""
    if not (arguments.file or arguments.train):
        raise InputError("Give a FILE, or --train with --val or --test.")
    return {
        "data": arguments.file,
        "train": arguments.train,
        "val": arguments.val,
        "test": arguments.test,
    }


def start_logging(arguments: argparse.Namespace) -> None:
    if arguments.verbose:
        logger = logging.getLogger("baselift")
        logger.addHandler(logging.StreamHandler())
        logger.setLevel(logging.INFO if arguments.verbose == 1 else logging.DEBUG)


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")
