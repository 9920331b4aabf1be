"""What the commands write: the flags, the check that nothing is lost, and the writing."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from baselift.cli.flags import not_empty
from baselift.errors import InputError
from baselift.output import write_text
from baselift.views.files import checked_ending

if TYPE_CHECKING:
    from baselift.history.record import Trend
    from baselift.report.report import Report
    from baselift.suite.record import SuiteReport
    from baselift.views.document import Document

_READ = {
    "file": "the data",
    "train": "the train data",
    "val": "the val data",
    "test": "the test data",
    "benchmark": "the benchmark",
    "database": "the history",
}
_WRITTEN = ("html", "save", "markdown", "junit", "record", "output", "out")
# These two exist to change a file of that kind, and have checks of their own.
_MAY_CHANGE = {"--record": "a database", "--output": "a benchmark"}


def add_arguments(parser: argparse.ArgumentParser, what: str) -> None:
    """`what` is "report", "suite" or "trend"."""
    add = parser.add_argument
    add("--json", action="store_true", help=f"Print the {what} as JSON, and nothing else.")
    add("--html", metavar="F", type=not_empty, help="Also write a page that a client can read.")
    add(
        "--save",
        metavar="F",
        type=not_empty,
        action="append",
        default=[],
        help="Also write .json, .md, .html or .png.",
    )
    parser.set_defaults(saved_as=what)


def check(arguments: argparse.Namespace) -> None:
    """Refuse an output that would replace an input, another output or other data."""
    given = vars(arguments)
    taken = [(role, _real(given[name])) for name, role in _READ.items() if given.get(name)]
    written = list(_written(arguments))
    for at, (flag, name) in enumerate(written):
        path = _real(name)
        others = [(f"the output of {f}", _real(n)) for f, n in written[:at] + written[at + 1 :]]
        for role, other in taken + others:
            if other.is_relative_to(path):
                raise InputError(f"{flag} would replace {role} at {name!r}. Choose another path.")
        if (kind := _worth_keeping(path)) and kind != _MAY_CHANGE.get(flag):
            raise InputError(f"{flag} would replace {kind} at {name!r}. Choose another path.")
    for name in given.get("save", ()):
        checked_ending(name, arguments.saved_as)


def show(
    found: Report | SuiteReport | Trend,
    arguments: argparse.Namespace,
    document: Callable[[], Document],
    text: Callable[[], str],
) -> None:
    """Write the files that were asked for, then print."""
    if arguments.html:
        from baselift.views.html import to_page

        write_text(arguments.html, to_page(document()))
    for path in arguments.save:
        found.save(path)
    print(found.to_json() if arguments.json else text())


def _written(arguments: argparse.Namespace) -> Iterator[tuple[str, str]]:
    for flag in _WRITTEN:
        value = getattr(arguments, flag, None)
        if value and flag == "out":
            from baselift.suite.folder import ENTRIES

            value = [str(Path(value, entry)) for entry in ENTRIES]
        for name in [value] if isinstance(value, str) else value or ():
            yield f"--{flag}", name


def _real(name: str) -> Path:
    return Path(os.path.realpath(Path(name).expanduser()))  # resolve() raises on a loop of links


def _worth_keeping(path: Path) -> str | None:
    """What an existing file is, if it is something that no report should replace."""
    try:
        if not (path.is_file() and path.stat().st_size):
            return None
        with path.open("rb") as file:
            start = file.read(16)
    except OSError as error:
        raise InputError(
            f"Cannot write {str(path)!r}: {error.strerror}. Choose another path."
        ) from error
    from baselift.data.files.reader import SUFFIXES

    name = path.name.lower()
    if start == b"SQLite format 3\0" or name.endswith((".db", ".sqlite", ".sqlite3")):
        return "a database"
    if name.endswith((*SUFFIXES, ".parquet", ".pq", ".xls")):
        return "a data file"
    return {".toml": "a benchmark", ".model": "a model"}.get(path.suffix.lower())
