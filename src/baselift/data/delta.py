"""Delta tables, whose folders also hold the files of every earlier version."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from baselift.errors import InputError

_ROWS_OUTSIDE_FILES = {"deletionVectors", "columnMapping"}  # the files alone do not give the rows


def is_delta(folder: Path) -> bool:
    return (folder / "_delta_log").is_dir()


@contextmanager
def _opened(root: Path) -> Iterator[Any]:
    try:
        import deltalake
    except ImportError as error:
        raise InputError(
            f"{str(root)!r} is a Delta table, and only its log tells which files are current. "
            "Install the `delta` extra, or: pip install deltalake"
        ) from error
    try:
        yield deltalake.DeltaTable(root)
    except (deltalake.exceptions.DeltaError, OSError) as error:
        raise InputError(
            f"Cannot read the Delta table {str(root)!r}: {str(error).splitlines()[0]}. "
            "Check that its _delta_log is whole."
        ) from error


def current_version(root: Path) -> pl.LazyFrame:
    with _opened(root) as table:
        return pl.scan_delta(table)


def current_files(files: list[Path]) -> list[Path]:
    """Without those that a Delta table above them has deleted, or has not yet committed."""
    places = {file: file.parent.resolve() / file.name for file in files}
    folders = {folder for place in places.values() for folder in place.parents}
    for root in filter(is_delta, sorted(folders)):
        with _opened(root) as table:
            protocol = table.protocol()
            mapped = table.metadata().configuration.get("delta.columnMapping.mode", "none")
            if mapped != "none" or _ROWS_OUTSIDE_FILES & set(protocol.reader_features or ()):
                raise InputError(
                    f"The Delta table {str(root)!r} can only be read as a whole. Give that "
                    "folder, or a filtered pl.scan_delta of it."
                )
            paths = pl.DataFrame(table.get_add_actions())["path"]
        current = {root / unquote(path) for path in paths}
        places = {f: at for f, at in places.items() if at in current or root not in at.parents}
    if not places:
        raise InputError(
            f"{str(files[0].parent)!r} holds only files that its Delta table has deleted. "
            "Give the table's own folder."
        )
    return list(places)
