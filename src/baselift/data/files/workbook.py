"""Excel workbooks."""

from __future__ import annotations

import re
import zipfile
import zlib
from pathlib import Path

import fastexcel
import polars as pl

from baselift.data.files.cells import SAMPLE_ROWS, LoadedTable, as_text
from baselift.data.files.header import column_names, find_header
from baselift.data.files.options import FileOptions
from baselift.errors import InputError, listed, unknown

MAX_UNPACKED_BYTES = 2 * 2**30
MAX_CELLS = 100_000_000
_TABLE_ROWS = 10  # a sheet with fewer rows is taken for a cover or for notes
_ERRORS = {"NA": "#N/A", "Div0": "#DIV/0!", "Name": "#NAME?", "Null": "#NULL!"}
_DIMENSION = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')


def read_workbook(path: Path, options: FileOptions) -> LoadedTable:
    try:
        _check_size(path)
        book = fastexcel.read_excel(path)
        name, text = _choose_sheet(path, book, options.sheet)
        # As text, numbers are rounded. Only cells that hold a number convert to a boolean.
        numbers, is_number = _load(book, name, "float"), _load(book, name, "boolean")
    except (zipfile.BadZipFile, zlib.error, EOFError, fastexcel.FastExcelError) as error:
        raise InputError(
            f"{path.name} is damaged, protected by a password or not an xlsx workbook "
            f"({str(error).splitlines()[0]}). Save it again as xlsx or CSV."
        ) from None

    where = f"Sheet {name!r} of {path.name}"
    head = text.head(SAMPLE_ROWS + (options.header_row or 0))
    records = [as_text(record) for record in head.iter_rows()]
    header = find_header(where, records, options.header_row)
    filled = _filled(text).to_series().arg_true()
    body = filled.filter(filled > header)
    body = body.head(max(len(body) - options.footer_rows, 0))
    if body.is_empty():
        raise InputError(f"{where} has no rows below its header.")
    columns = {
        column: _exact(*(frame.to_series(at).gather(body) for frame in (text, numbers, is_number)))
        for column, at in column_names(
            where, records[header], header + 1, records[header + 1 :]
        ).items()
    }
    table = LoadedTable(pl.DataFrame(columns), body + 1)
    if options.sheet is None and len(book.sheet_names) > 1:
        table.notices.append(f"Read sheet {name!r} of {path.name}. Set `sheet` to read another.")
    return table


def _check_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{path.name} unpacks to more than {MAX_UNPACKED_BYTES / 2**30:g} GiB, the limit "
                "for a workbook. Save the table as CSV or Parquet."
            )
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                with archive.open(name) as part:
                    corner = _DIMENSION.search(part.read(4096))
                # A sheet is held as a full grid, so one stray far cell can exhaust the memory.
                if corner and _column_number(corner[1]) * int(corner[2]) > MAX_CELLS:
                    raise InputError(
                        f"A sheet of {path.name} reaches cell {(corner[1] + corner[2]).decode()}, "
                        f"past the limit of {MAX_CELLS:,} cells. Delete stray cells, or save the "
                        "table as CSV."
                    )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _choose_sheet(
    path: Path, book: fastexcel.ExcelReader, wanted: str | None
) -> tuple[str, pl.DataFrame]:
    if wanted is not None:
        for name in book.sheet_names:
            if name.strip().casefold() == wanted.strip().casefold():
                return name, _text(book, name)
        raise unknown("sheet", wanted, book.sheet_names)
    sheets = {name: _text(book, name) for name in book.sheet_names}
    filled = [name for name, text in sheets.items() if not text.is_empty()]
    wide = [name for name in filled if sheets[name].width > 1]
    tables = [name for name in wide if sheets[name].height > _TABLE_ROWS] or wide or filled
    if not tables:
        raise InputError(f"{path.name} is empty.")
    if len(tables) > 1:
        raise InputError(
            f"{path.name} has a table on several sheets: {listed(tables)}. Set `sheet` to one."
        )
    return tables[0], sheets[tables[0]]


def _load(book: fastexcel.ExcelReader, name: str, dtype: fastexcel.DType) -> pl.DataFrame:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()


def _text(book: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    """Every cell as text. A formula's error is spelled out, so that it cannot pass for a blank."""
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    text = sheet.to_polars()
    if not any(column.has_nulls() for column in text):
        return text
    _, failed = sheet.to_arrow_with_errors()
    by_column: dict[int, dict[int, str]] = {}
    for error in failed.errors if failed else ():
        if kind := re.search(r"Error\((\w+)\)", error.detail):
            row, at = error.offset_position
            by_column.setdefault(at, {})[row] = _ERRORS.get(kind[1], f"#{kind[1].upper()}!")
    return text.with_columns(
        text.to_series(at).clone().scatter(list(cells), list(cells.values()))
        for at, cells in by_column.items()
    )


def _filled(text: pl.DataFrame) -> pl.DataFrame:
    return text.select(pl.any_horizontal(pl.all().str.strip_chars() != "").fill_null(False))


def _exact(text: pl.Series, numbers: pl.Series, is_number: pl.Series) -> pl.Series:
    """A column of numbers as such; any other as text, with its numbers written in full."""
    stored = is_number.is_not_null() & text.cast(pl.Float64, strict=False).is_not_null()
    if not stored.any():
        return text
    whole = (numbers == numbers.floor()) & (numbers.abs() < 2**53)
    if stored.sum() == text.count():
        return numbers.cast(pl.Int64) if whole.all() else numbers
    # A stored 1.234 is written 1.2340, so that it cannot pass for thousands.
    in_full = numbers.cast(pl.String).str.replace(r"(\.\d{3})$", "${1}0")
    return in_full.zip_with(stored & ~whole, text)
