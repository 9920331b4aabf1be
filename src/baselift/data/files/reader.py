"""Opening a file, and reading the columns that a run uses."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

import polars as pl

from baselift.data.files import totals
from baselift.data.files.cells import Cells, Source
from baselift.data.files.columns import Cleaner, Use, missing_words
from baselift.data.files.delimited import DelimitedFile
from baselift.data.files.numbers import shown_marks
from baselift.data.files.options import FileOptions
from baselift.errors import InputError, listed, unknown

__all__ = ["SUFFIXES", "TableFile", "Use", "open_file"]

_DELIMITED = (".csv", ".tsv", ".tab", ".txt")
_JSON_LINES = (".jsonl", ".ndjson")
_WORKBOOK = (".xlsx", ".xlsm")
_TEXT = _DELIMITED + _JSON_LINES
SUFFIXES = (*_TEXT, *(f"{suffix}.gz" for suffix in _TEXT), *_WORKBOOK)
"""The supported endings of a file's name, in lower case."""

# These match a whole sample, one cell to a line.
_INTEGERS = re.compile(r"(?:-?(?:0|[1-9][0-9]{0,17})\n)+")
_FLOATS = re.compile(r"(?:-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?\n)+")
_NOT_THOUSANDS = re.compile(r"\.(?![0-9]{3}\n)|^-?0\.|[eE]", re.MULTILINE)
_DIGIT = re.compile("[0-9]")


def open_file(path: Path, options: FileOptions) -> TableFile:
    """Find the table in a text file or a workbook."""
    name = path.name.lower()
    try:
        if not path.is_file():
            raise InputError(f"There is no file {str(path)!r}.")
        if not name.endswith(SUFFIXES):
            raise InputError(
                f"Cannot tell the format of {path.name} from its name. The endings that can be "
                f"read are {listed((*_TEXT, *_WORKBOOK, '.parquet'), 9)}; text may be gzipped."
            )
        if not path.stat().st_size:
            raise InputError(f"{path.name} is empty.")
        return TableFile(_source(path, name.removesuffix(".gz"), options), options)
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror or error}.") from None


def _source(path: Path, name: str, options: FileOptions) -> Source:
    if name.endswith(_WORKBOOK):
        from baselift.data.files.workbook import read_workbook

        return read_workbook(path, options)
    if name.endswith(_JSON_LINES):
        from baselift.data.files.json_lines import read_json_lines

        return read_json_lines(path, options)
    return DelimitedFile(path, options)


class TableFile:
    """A table whose header is known, and whose columns are read on request."""

    def __init__(self, source: Source, options: FileOptions) -> None:
        self._source = source
        self._options = options
        self._missing = missing_words(options)
        self._text_columns = {name.strip().casefold() for name in options.text_columns}
        for name in self._text_columns - {name.casefold() for name in source.sample}:
            raise unknown("column in `text_columns`", name, source.sample)

    @cached_property
    def schema(self) -> dict[str, pl.DataType]:
        """Each column's type as its first rows suggest. Later rows can change it in `read`."""
        return {name: self._sample_type(name) for name in self._source.sample}

    def read(self, uses: Mapping[str, Use]) -> tuple[pl.DataFrame, list[str]]:
        """The given columns, cleaned and typed, and notices on how they were read."""
        for name in uses:
            if name not in self._source.sample:
                raise unknown("column", name, self._source.sample)
        cells = self._source.load(list(uses), [name for name in uses if self._is_float(name)])
        choice = self._options.totals_row
        sign = None if choice == "keep" else totals.named_total(cells.last_row, self._source.sample)
        if sign is None:
            frame, notices = self._clean(cells, uses)
            sign = None if choice == "keep" else totals.summed_total(frame)
            if sign is None:
                return frame, notices
        row = cells.rows[-1]
        if choice is None:
            raise totals.undecided(row, sign)
        frame, notices = self._clean(Cells(cells.frame.head(-1), cells.rows[:-1], ()), uses)
        return frame, [*notices, f"Row {row} is left out as a totals row: {sign}."]

    def _clean(self, cells: Cells, uses: Mapping[str, Use]) -> tuple[pl.DataFrame, list[str]]:
        cleaner = Cleaner(self._options, cells.rows, self._file_mark)
        frame = cleaner.clean(cells.frame, uses)
        return frame, self._source.notices + cleaner.notices

    def _file_mark(self, has_commas: bool) -> str | None:
        """The decimal mark of the file as a whole, for a column that fits either."""
        marks = set(self._shown_marks)
        # A cell such as "1,2" may be a list, so it alone does not overrule the format's point.
        if self._source.usual_decimal and not has_commas:
            marks.add(self._source.usual_decimal)
        return marks.pop() if len(marks) == 1 else None

    @cached_property
    def _shown_marks(self) -> set[str]:
        sample, types = self._source.sample, self._source.types
        return shown_marks(cells for name, cells in sample.items() if name not in types)

    def _present(self, name: str) -> Sequence[str]:
        cells = dict.fromkeys(self._source.sample[name])
        return [value for value in cells if value.strip().lower() not in self._missing]

    def _is_float(self, name: str) -> bool:
        """Whether the first rows are plain decimals that cannot be thousands."""
        if self._options.decimal == "," or name.casefold() in self._text_columns:
            return False
        lines = "\n".join(self._present(name)) + "\n"
        return bool(_NOT_THOUSANDS.search(lines) and _FLOATS.fullmatch(lines))

    def _sample_type(self, name: str) -> pl.DataType:
        if name.casefold() in self._text_columns:
            return pl.String()
        if name in self._source.types:
            return self._source.types[name]
        present = self._present(name)
        lines = "\n".join(present) + "\n"
        if _INTEGERS.fullmatch(lines):
            return pl.Int64()
        if self._is_float(name):
            return pl.Float64()
        if not _DIGIT.search(lines):
            is_boolean = present and {value.strip().lower() for value in present} <= {
                "true",
                "false",
            }
            return pl.Boolean() if is_boolean else pl.String()
        sample = pl.Series(name, self._source.sample[name], pl.String)
        # The type is the same in any date order, and the first rows often fit both.
        for order in ("dmy", "mdy"):
            options = self._options.model_copy(update={"date_order": order})
            cleaner = Cleaner(
                options, range(len(sample)), lambda commas: self._file_mark(commas) or "."
            )
            dtype = cleaner.typed(sample, "feature").dtype
            if not cleaner.notices or dtype != pl.String:
                break
        return dtype
