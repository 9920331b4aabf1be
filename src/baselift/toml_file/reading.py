"""Reading a benchmark file."""

from __future__ import annotations

import os
import tomllib
from pathlib import Path
from typing import Any

from baselift.errors import InputError, unknown
from baselift.output import Withheld
from baselift.settings import Settings
from baselift.toml_file.decoding import Decoder

VERSION_KEY, FORMAT_VERSION = "format_version", 1
PATHS = ("cache", "plot_dir")


def read(path: Path, allow_code: bool) -> dict[str, Any]:
    """The settings that the file states, as keywords of `Benchmark`."""
    try:
        return _settings(_parsed(path.expanduser()), path.expanduser().resolve().parent, allow_code)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _parsed(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{error.strerror}. Check the path of the benchmark file.") from error
    except UnicodeDecodeError as error:
        raise InputError("This is not UTF-8 text. Save the benchmark file as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"This is not valid TOML: {error}. Text needs quotes.") from error


def _settings(stated: dict[str, Any], folder: Path, allow_code: bool) -> dict[str, Any]:
    _check_version(stated.pop(VERSION_KEY, FORMAT_VERSION))
    for name in stated:
        if name not in Settings.model_fields:
            raise unknown("setting", name, (*Settings.model_fields, VERSION_KEY))
    decoder = Decoder(folder, allow_code)
    settings = {name: decoder.setting(name, value) for name, value in stated.items()}
    for name in PATHS:
        if isinstance(settings.get(name), str):
            settings[name] = _place(name, settings[name], folder, allow_code)
    return settings


def _place(name: str, text: str, folder: Path, allow_code: bool) -> Path:
    if "\0" in text:
        raise InputError(f"`{name}` cannot be {text!r}. Name a folder.")
    # Path's own methods raise on an unknown user's home and on a loop of links.
    path = os.path.normpath(folder / os.path.expanduser(text))  # noqa: PTH111
    inside = Path(os.path.realpath(path)).is_relative_to(folder)
    return Path(path) if inside or allow_code else Withheld(path)


def _check_version(version: Any) -> None:
    if type(version) is not int or version < 1:
        raise InputError(f"`{VERSION_KEY}` cannot be {version!r}. Write {FORMAT_VERSION}.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"This file has format {version}, which is newer than this baselift reads "
            f"({FORMAT_VERSION}). Upgrade baselift."
        )
