"""JSON Lines: one object to a line."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import polars as pl

from baselift.data.files.cells import LoadedTable
from baselift.data.files.header import column_names
from baselift.data.files.options import FileOptions
from baselift.data.files.text import decoded, utf8_content
from baselift.errors import InputError


def read_json_lines(path: Path, options: FileOptions) -> LoadedTable:
    content, guessed_encoding = utf8_content(path, options.encoding)
    text = decoded(path, content)
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    filled = {row: line for row, line in enumerate(lines, start=1) if line.strip()}
    if not filled:
        raise InputError(f"{path.name} is empty.")
    try:
        frame = pl.read_ndjson("\n".join(filled.values()).encode(), infer_schema_length=None)
    except pl.exceptions.PolarsError:
        # Python writes NaN, which is not JSON. Its own parser reads that, and names a bad line.
        tidy = (json.dumps(_object(path, row, line)) for row, line in filled.items())
        try:
            frame = pl.read_ndjson("\n".join(tidy).encode(), infer_schema_length=None)
        except pl.exceptions.PolarsError as error:
            raise InputError(f"The lines of {path.name} do not form a table: {error}") from None
    positions = column_names(path.name, frame.columns, next(iter(filled)))
    if not positions:
        raise InputError(f"{path.name} has no named fields.")
    frame = pl.DataFrame({name: frame.to_series(at) for name, at in positions.items()})
    frame = frame.cast({pl.Null: pl.String})
    table = LoadedTable(frame, pl.Series(list(filled)), usual_decimal=".")
    table.guessed_encoding = guessed_encoding
    return table


def _object(path: Path, row: int, line: str) -> dict[str, Any]:
    try:
        value = json.loads(line, parse_constant=str)
    except json.JSONDecodeError as error:
        cause = f"{error.msg}, at character {error.colno}"
    else:
        if isinstance(value, dict):
            return value
        cause = f"found {line.strip()[:30]!r}"
    raise InputError(f"Row {row} of {path.name} is not one whole JSON object ({cause}).")
