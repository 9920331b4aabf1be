"""Writing a benchmark file."""

from __future__ import annotations

import os
import re
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from baselift.data.files.options import FileOptions
from baselift.errors import InputError
from baselift.output import write_text
from baselift.settings import Settings
from baselift.text import printable
from baselift.toml_file.reading import FORMAT_VERSION, PATHS, VERSION_KEY

_HEADER = (
    "A baselift benchmark: what a model must beat, and by which measure. A setting that is "
    "absent, or behind a #, has its default."
)
# A reader needs these to know what passing means, whether or not they were stated.
_ALWAYS_SHOWN = ("must_beat", "must_not_trail", "best_model_min_lift")
_TABLES = ("predictions", "rules", "baselines", "margins")
_WIDTH = 100


def save(
    benchmark: Settings,
    path: Path,
    suggestions: Mapping[str, Any] | None = None,
    notes: Sequence[str] = (),
) -> Path:
    """Write the stated settings. `suggestions` and `notes` become comments."""
    from baselift.toml_file.encoding import encoded

    folder, fields = path.expanduser().resolve().parent, Settings.model_fields
    stated: dict[str, Any] = {
        name: _relative(value, folder) if name in PATHS else encoded(name, value)
        for name, value in benchmark.stated().items()
        if value is not None
    }
    suggested = {name: fields[name].default for name in _ALWAYS_SHOWN} | dict(suggestions or {})
    # In TOML, whatever follows a table's heading belongs to it, so tables go last.
    names = sorted(
        fields, key=lambda n: (n in _TABLES and n in stated, n in FileOptions.model_fields)
    )
    blocks = [*map(_comment, (_HEADER, *notes)), _lines({VERSION_KEY: FORMAT_VERSION})]
    for name in names:
        about = _comment(fields[name].description or name)
        if name in stated and name in _TABLES:
            blocks.append(f"{about}[{name}]\n{_lines(stated[name])}")
        elif name in stated:
            blocks.append(about + _lines({name: stated[name]}))
        elif name in suggested:
            blocks.append(f"{about}# {_lines({name: suggested[name]})}")
    try:
        write_text(path, "\n".join(blocks))
    except UnicodeEncodeError as error:
        raise InputError("Cannot save a name that is not valid Unicode. Rename it.") from error
    return path


def _relative(path: Path, folder: Path) -> str:
    """A path that moves with the file, unless it was given in full and lies elsewhere."""
    place = path.expanduser().resolve()
    if path.expanduser().is_absolute() and not place.is_relative_to(folder):
        return path.as_posix()
    return Path(os.path.relpath(place, folder)).as_posix()


def _comment(text: str) -> str:
    return "".join(f"# {line}\n" for line in textwrap.wrap(printable(text), _WIDTH - 2))


def _lines(entries: Mapping[str, Any]) -> str:
    import tomlkit

    text = tomlkit.dumps({key: _inline(value) for key, value in entries.items()})
    # tomlkit writes the escape character as TOML 1.1 does, which tomllib cannot read.
    return re.sub(r"\\.", lambda escape: r"\u001b" if escape[0] == r"\e" else escape[0], text)


def _inline(value: Any) -> Any:
    """Values on one line each, which keeps them in their order."""
    import tomlkit

    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _inline(entry) for key, entry in value.items()})
        return table
    if isinstance(value, list | tuple):
        array = tomlkit.array()
        array.extend(map(_inline, value))
        return array
    return value
