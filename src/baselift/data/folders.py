"""Which files a folder or a glob means, and the columns that their paths give."""

from __future__ import annotations

import glob
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from baselift.errors import InputError, listed
from baselift.temporal.stamps import part_of_a_date

PARQUET_SUFFIXES = (".parquet", ".pq")

_HIDDEN = ("_", ".")  # writers keep logs and unfinished work under such names
_OTHER_PART = re.compile(r"(?i)^[^.]+$|\.(parq|parquet\.(gzip|gz|snappy|zstd|zst|lz4|br))$")
_WILDCARD = re.compile(r"[*?[]")
_NO_VALUE = ("", "__HIVE_DEFAULT_PARTITION__")
_PARQUET_ONLY = "Globs and folders are for Parquet only. Name one file instead."


def parquet_files(path: Path) -> tuple[Path, list[Path]]:
    """The folder below which a folder or glob looks, and the files that it finds, in order."""
    if path.is_dir():
        base, files = path, set(_below(path))
    else:
        base = Path(*takewhile(lambda part: not _WILDCARD.search(part), path.parts))
        files = set(_matching(path, base))
    if not files:
        raise InputError(
            f"{str(path)!r} holds no .parquet file, leaving aside names that begin with _ or a "
            f"dot. {_PARQUET_ONLY}"
        )
    return base, sorted(files)


def _below(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    above = (*above, folder.resolve())
    for entry in folder.iterdir():
        if entry.name.startswith(_HIDDEN):
            continue
        if entry.is_dir():
            if not (entry.is_symlink() and _leads_back(entry.resolve(), above)):
                yield from _below(entry, above)
        elif entry.suffix.lower() in PARQUET_SUFFIXES or _named_as_a_part(entry):
            yield entry


def _leads_back(target: Path, above: tuple[Path, ...]) -> bool:
    """A link such as `latest`, into the table or around it, would count its rows twice."""
    return target in above or target.is_relative_to(above[0]) or above[-1].is_relative_to(target)


def _named_as_a_part(path: Path) -> bool:
    """As other writers name theirs. A copy such as 1.parquet.bak is none."""
    if not (_OTHER_PART.search(path.name) and path.is_file()):
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _matching(pattern: Path, base: Path) -> Iterator[Path]:
    from baselift.data.files.reader import SUFFIXES

    spelt_out = [part for part in pattern.relative_to(base).parts if part.startswith(_HIDDEN)]

    def hidden(part: str) -> bool:
        return part.startswith(_HIDDEN) and not any(fnmatch(part, own) for own in spelt_out)

    found = [Path(name) for name in glob.glob(str(pattern), recursive=True)]  # noqa: PTH207
    if not found:
        raise InputError(f"There is no file at {str(pattern)!r}. Check the path.")
    found = [path for path in sorted(found) if not any(map(hidden, path.relative_to(base).parts))]
    # Not by Parquet's own endings, since some writers give their parts none.
    if others := [path.name for path in found if path.name.lower().endswith(SUFFIXES)]:
        raise InputError(f"{str(pattern)!r} matches {listed(others, 2)}. {_PARQUET_ONLY}")
    for path in found:
        yield from _below(path) if path.is_dir() else [path]


def folder_keys(base: Path, files: Sequence[Path]) -> dict[str, pl.Series]:
    """For each folder name such as store=7 below `base`, a column with a value for each file."""
    by_file = [
        {
            unquote(name): None if value in _NO_VALUE else unquote(value)
            for name, equals, value in (p.partition("=") for p in file.relative_to(base).parts[:-1])
            if name and equals
        }
        for file in files
    ]
    names = dict.fromkeys(name for keys in by_file for name in keys)
    return {
        name: _typed(name, pl.Series([keys.get(name) for keys in by_file], dtype=pl.String))
        for name in names
    }


def _typed(name: str, text: pl.Series) -> pl.Series:
    """Numbers, flags or times only where that loses nothing: store=01 is not store=1."""
    given = text.drop_nulls()

    def all_match(pattern: str) -> bool:
        return given.str.contains(f"^(?:{pattern})$").all()

    digits = r"[0-9]+" if part_of_a_date(name) != "date" else r"(0|[1-9][0-9]*)"  # month=01
    typed = text
    with suppress(pl.exceptions.PolarsError):
        if all_match(f"-?{digits}"):
            typed = text.cast(pl.Int64)
        elif all_match(rf"-?{digits}(\.[0-9]+)?([eE]-[0-9]+)?"):
            typed = text.cast(pl.Float64)
        elif all_match("(?i)true|false"):
            typed = text.str.to_lowercase() == "true"
        elif all_match(r"\d{4}-\d\d-\d\d"):
            typed = text.str.to_date("%Y-%m-%d")
        elif all_match(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d+)?"):
            typed = text.str.replace("T", " ").str.to_datetime("%Y-%m-%d %H:%M:%S%.f")
    merges = typed.n_unique() < text.n_unique() and part_of_a_date(name) == "date"
    return text if merges and typed.dtype.is_numeric() else typed
