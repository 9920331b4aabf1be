"""CSV and its kin.

Polars reads a regular file. It pads short rows and cuts long ones without a word, so its result
stands only if the file holds exactly the separators that a full table would. Any other file is
read record by record, which also finds the row at fault.
"""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice, zip_longest
from pathlib import Path

import polars as pl

from baselift.data.files.cells import SAMPLE_ROWS, Cells
from baselift.data.files.grid import is_grid
from baselift.data.files.header import column_names, find_header, has_row_names
from baselift.data.files.options import FileOptions
from baselift.data.files.text import Content, decoded, utf8_content
from baselift.errors import InputError

_SEPARATORS = "\t;,|"
_QUOTED = re.compile(r'"[^"]*"')
_LINE_END = re.compile(rb"\r\n?|\n")
_LONGEST_CELL = 2**30
_SMALL_BYTES = 4 * 2**20
_QUOTED_NAMES = re.compile(r'"[^"]*"(?: "[^"]*")+\r?\n')  # as R parts them by default


class DelimitedFile:
    """A table whose cells are parted by one character."""

    def __init__(self, path: Path, options: FileOptions) -> None:
        self.path = path
        self.options = options
        self.content, self.guessed_encoding = utf8_content(path, options.encoding)
        self.small = len(self.content) <= _SMALL_BYTES
        self.types: dict[str, pl.DataType] = {}
        self.notices: list[str] = []

        wanted = SAMPLE_ROWS + (options.header_row or 0)
        head = _first_lines(self.content, wanted).decode("utf-8-sig", "replace")
        self.separator = _given(options.separator) if options.separator else _sniff(head)
        self.usual_decimal = "." if self.separator == "," else None
        records = list(self._records(head, strict=False))
        position = find_header(path.name, records, options.header_row)
        self.header_row = position + 1
        above = _first_lines(self.content, self.header_row)
        self.body_start = len(above)
        header = records[position]
        # Where commas part the cells, one too many in each row may also be a decimal comma.
        sure = self.separator != "," or self.content[len(above) : len(above) + 1] == b'"'
        if has_row_names(header, records[self.header_row :], sure):
            header = ["", *header]
        self.width = len(header)
        self.positions = column_names(
            path.name, header, self.header_row, records[self.header_row :]
        )
        # Polars knows no lone CR, no space before a quote and, here, no line break in a name.
        self.suits_polars = (
            above.count(b"\n") == self.header_row
            and f'{self.separator} "' not in head
            and not any("\n" in value for record in records[: self.header_row] for value in record)
        )
        columns = list(zip_longest([""] * self.width, *records[self.header_row :], fillvalue=""))
        self.sample: dict[str, Sequence[str]] = {
            name: columns[at][1:] for name, at in self.positions.items()
        }

    def load(self, names: Sequence[str], floats: Collection[str]) -> Cells:
        frame = None
        if names and self.suits_polars and not self.options.footer_rows:
            frame = self._scan(names, floats)
            if frame is None and floats:
                frame = self._scan(names, ())
        cells = None if frame is None else self._if_regular(frame)
        return cells or self._by_record(names)

    def _scan(self, names: Sequence[str], floats: Collection[str]) -> pl.DataFrame | None:
        parsed = {self.positions[name] for name in floats}
        # In the sample of such a column, whatever is not a number is its word for missing.
        missing = {
            f"c{self.positions[name]}": value
            for name in floats
            for value in self.sample[name]
            if value and not value[-1].isdigit()
        }
        try:
            frame = pl.read_csv(
                self.content if isinstance(self.content, bytes) else self.path,
                separator=self.separator,
                has_header=False,
                skip_lines=self.header_row,
                schema={
                    f"c{at}": pl.Float64 if at in parsed else pl.String for at in range(self.width)
                },
                columns=[self.positions[name] for name in names],
                null_values=missing or None,
                glob=False,
            )
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):  # a lone quote panics
            return None
        frame.columns = list(names)
        return frame

    def _if_regular(self, frame: pl.DataFrame) -> Cells | None:
        """The frame without blank lines, if every other line is as wide as the header."""
        first = self.header_row + 1
        rows: range | pl.Series = range(first, first + frame.height)
        blank = 0
        if all(map(_may_have_blanks, frame)):
            present = pl.all().cast(pl.String).str.strip_chars() != ""
            filled = frame.select(pl.any_horizontal(present).fill_null(False)).to_series()
            blank = frame.height - int(filled.sum())
            frame, rows = frame.filter(filled), filled.arg_true() + first
        if frame.is_empty():
            return None
        if not is_grid(self.content, self.body_start, self.separator, self.width, frame.height):
            return None
        tail = self.content[-4096 - 64 * self.width - 2 * blank :].rstrip(b"\r\n")
        last_line = tail.rpartition(b"\n")[2].decode(errors="replace")
        last_row = list(self._records(last_line, strict=False))
        if len(last_row) != 1 or len(last_row[0]) != self.width or not "".join(last_row[0]).strip():
            return None
        return Cells(frame, rows, last_row[0])

    def _by_record(self, names: Sequence[str]) -> Cells:
        positions = [self.positions[name] for name in names]
        records = enumerate(self._records(decoded(self.path, self.content), strict=True), start=1)
        filled = (
            (row, record)
            for row, record in islice(records, self.header_row, None)
            if "".join(record).strip()
        )
        columns: list[list[str | None]] = [[] for _ in names]
        rows: list[int] = []
        record: list[str] = []
        for row, record in _without_last(filled, self.options.footer_rows):
            if len(record) != self.width:
                self._fit(record, row)
            rows.append(row)
            for column, position in zip(columns, positions):
                column.append(record[position] or None)
        if not rows:
            raise InputError(f"{self.path.name} has no rows below its header.")
        frame = pl.DataFrame(dict(zip(names, columns)), schema=dict.fromkeys(names, pl.String))
        return Cells(frame, pl.Series(rows), record)

    def _fit(self, record: list[str], row: int) -> None:
        """Pad a short record where that is allowed, or refuse a ragged one."""
        found = (
            f"Row {row} of {self.path.name} has {len(record)} cell{'s' * (len(record) > 1)}, "
            f"but the header in row {self.header_row} has {self.width}."
        )
        if "".join(record[self.width :]).strip():
            raise InputError(
                f"{found} Put quotes around cells that contain {self.separator!r}, or set "
                "`separator` or `header_row` if the header was misread."
            )
        if len(record) <= max(self.positions.values()) and not self.options.pad_short_rows:
            raise InputError(
                f"{found} The file may be cut short. Set `footer_rows` if it ends in notes, or "
                "`pad_short_rows` if empty cells at the end of a row are left out."
            )
        record.extend([""] * (self.width - len(record)))

    def _records(self, text: str, strict: bool) -> Iterator[list[str]]:
        csv.field_size_limit(_LONGEST_CELL)
        lines = io.StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=strict)
        row = 0
        try:
            for record in reader:
                row += 1
                yield record
        except csv.Error as error:
            raise InputError(
                f"Row {row + 1} of {self.path.name} has a quote that does not close its cell "
                f"({error}). The file is cut short, or a quote inside a cell is not doubled."
            ) from None


def _may_have_blanks(column: pl.Series) -> bool:
    return column.has_nulls() or (column.dtype == pl.String and bool((column < "!").any()))


def _given(separator: str) -> str:
    separator = {"tab": "\t", "\\t": "\t"}.get(separator.lower(), separator)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise InputError(f"`separator` must be one ASCII character or 'tab', not {separator!r}.")
    return separator


def _sniff(head: str) -> str:
    if _QUOTED_NAMES.match(head):
        return " "
    lines = [line for line in _QUOTED.sub("_", head).splitlines() if line.strip()]
    sniffer = csv.Sniffer()
    # In "1,5;2,5" both marks recur evenly, but only the separator is in the header too.
    sniffer.preferred = sorted(_SEPARATORS, key=lambda mark: -sum(mark in line for line in lines))
    # Titles and notes would mislead it, so it sees the middle.
    middle = lines[len(lines) // 2 : len(lines) - len(lines) // 5][:10]
    try:
        return sniffer.sniff("\n".join(middle).replace("'", "_"), _SEPARATORS).delimiter
    except csv.Error:
        return sniffer.preferred[0]  # one column, or ragged rows that are reported later


def _first_lines(content: Content, count: int) -> bytes:
    ends = [match.end() for match in islice(_LINE_END.finditer(content), count)]
    return content[: ends[-1]] if len(ends) == count else content[:]


def _without_last(
    records: Iterator[tuple[int, list[str]]], count: int
) -> Iterator[tuple[int, list[str]]]:
    waiting = list(islice(records, count))
    for record in records:
        waiting.append(record)
        yield waiting.pop(0)
