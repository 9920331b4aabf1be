"""Opening a file, and reading the columns that a run uses."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import polars as pl

from baselift.data.files import subtotals, totals
from baselift.data.files.cells import Cells, Source
from baselift.data.files.columns import Cleaner, Use, missing_words
from baselift.data.files.delimited import DelimitedFile
from baselift.data.files.encodings import check_letters
from baselift.data.files.joining import joined, without_point
from baselift.data.files.numbering import Numbering, Origin
from baselift.data.files.numbers import plain_numbers, shown_marks
from baselift.data.files.options import FileOptions
from baselift.data.files.totals import Found
from baselift.data.names import literal
from baselift.errors import InputError, listed, unknown
from baselift.notices import FileRemark

__all__ = ["SUFFIXES", "Share", "TableFile", "Use", "open_file", "read_together"]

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

    def first_cells(self, name: str) -> pl.Series:
        cells = pl.Series(self._source.sample[name], dtype=pl.String)
        return cells.set(cells.str.strip_chars().str.to_lowercase().is_in(self._missing), None)

    def read(self, uses: Mapping[str, Use]) -> tuple[pl.DataFrame, list[str]]:
        """The given columns, cleaned and typed, and notices on how they were read."""
        ((frame, _),), notices = read_together([Share(self, {name: name for name in uses})], uses)
        return frame, [notice.message for notice in notices]

    @cached_property
    def _shown_marks(self) -> set[str]:
        sample, types = self._source.sample, self._source.types
        return shown_marks(cells for name, cells in sample.items() if name not in types)

    @cached_property
    def _searched(self) -> list[str]:
        """The columns that are searched for the labels of subtotals, whether used or not."""
        choice, schema = self._options.totals_row, self.schema
        if choice == "keep" or not (self._source.small or choice == "drop"):
            return []
        return [name for name, dtype in schema.items() if dtype == pl.String or dtype.is_temporal()]

    def _present(self, name: str) -> Sequence[str]:
        cells = dict.fromkeys(self._source.sample[name])
        return [value for value in cells if value.strip().lower() not in self._missing]

    def _sample_type(self, name: str) -> pl.DataType:
        if name.casefold() in self._text_columns:
            return pl.String()
        if name in self._source.types:
            return self._source.types[name]
        present = self._present(name)
        lines = "\n".join(present) + "\n"
        if _INTEGERS.fullmatch(lines):
            return pl.Int64()
        if _is_float([(self, name)]):
            return pl.Float64()
        if not _DIGIT.search(lines):
            is_boolean = present and {value.strip().lower() for value in present} <= {
                "true",
                "false",
            }
            return pl.Boolean() if is_boolean else pl.String()
        sample = literal(pl.Series(name, self._source.sample[name], pl.String))
        # The type is the same in any date order, and the first rows often fit both.
        for order in ("dmy", "mdy"):
            options = self._options.model_copy(update={"date_order": order})
            cleaner = Cleaner(
                options, range(len(sample)), lambda commas: _file_mark([self], commas) or "."
            )
            dtype = cleaner.typed(sample, "feature").dtype
            if not cleaner.notices or dtype != pl.String:
                break
        return dtype


@dataclass(frozen=True)
class Share:
    """One file's part in a table."""

    file: TableFile
    names: Mapping[str, str]  # the table's columns that the file has, and what it calls them
    title: str | None = None  # what messages call the file, if there are several


def read_together(
    shares: Sequence[Share], uses: Mapping[str, Use]
) -> tuple[list[tuple[pl.DataFrame, Origin]], list[FileRemark]]:
    """Each file's columns, cleaned as if all rows were in one file, and notices on that."""
    choice = shares[0].file._options.totals_row
    cells = _load(shares, uses)
    left_out: list[FileRemark] = []

    def drop_totals(find: Callable[[int], Iterable[Found]]) -> bool:
        before = len(left_out)
        for at, share in enumerate(shares if choice != "keep" else ()):
            if found := list(find(at)):
                origin, first = _origin(share, cells[at]), found[0]
                row = origin[int(first.positions[0])]
                if choice is None:
                    raise totals.undecided(row, first.sign)
                positions = np.unique(np.concatenate([each.positions for each in found]))
                more = f" So are {len(positions) - 1:,} more." if len(positions) > 1 else ""
                cells[at] = cells[at].without(positions)
                left_out.append(
                    FileRemark(f"Row {row} is left out as a totals row: {first.sign}.{more}")
                )
        return len(left_out) > before

    def last_row(at: int, sign: str | None) -> list[Found]:
        return [Found(np.array([len(cells[at].rows) - 1]), sign)] if sign else []

    def labels(at: int, suspects: Collection[str] = ()) -> list[pl.Series]:
        """In a large file, only the columns whose distinct names give a reason are searched."""
        share = shares[at]
        own = [share.names[name] for name in suspects if name in share.names]
        searched = [*share.file._searched, *own]
        return [
            c for name in dict.fromkeys(searched) if (c := cells[at].frame[name]).dtype == pl.String
        ]

    def by_words(at: int) -> list[Found]:
        sign = totals.named_total(cells[at].last_row, shares[at].file._source.sample)
        return [*subtotals.by_label(labels(at)), *last_row(at, sign)]

    def by_values(at: int) -> list[Found]:
        frame, names = tables[at][0], shares[at].names
        scored = [frame[own] for name, own in names.items() if uses[name] in ("number", "label")]
        return [
            *subtotals.by_label(labels(at, suspects) if suspects else ()),
            *subtotals.by_sum(labels(at, suspects), [c for c in scored if c.dtype.is_numeric()]),
            *last_row(at, totals.summed_total(frame)),
        ]

    drop_totals(by_words)
    tables, notices, suspects = _clean(shares, cells, uses)
    while drop_totals(by_values):  # a grand total shows once the subtotals are gone
        tables, notices, _ = _clean(shares, cells, uses)
    _check_encodings(shares, [frame for frame, _ in tables], uses)
    return tables, [*notices, *left_out]


def _check_encodings(
    shares: Sequence[Share], frames: Sequence[pl.DataFrame], names: Iterable[str]
) -> None:
    for name in names:
        pieces: dict[bool, list[tuple[str, pl.Series]]] = {True: [], False: []}
        for share, frame in zip(shares, frames):
            if name in share.names and (column := frame[share.names[name]]).dtype == pl.String:
                pieces[share.file._source.guessed_encoding].append((str(share.title), column))
        if pieces[True] and pieces[False]:
            check_letters(name, pieces[True], pieces[False])


def _load(shares: Sequence[Share], uses: Mapping[str, Use]) -> list[Cells]:
    """Each file's cells, under its own column names."""
    files = [share.file for share in shares]
    for share in shares:
        for own in share.names.values():
            if own not in share.file._source.sample:
                raise unknown("column", own, share.file._source.sample)

    def load(floats: set[str]) -> list[Cells]:
        return [
            s.file._source.load(
                list(dict.fromkeys([*s.names.values(), *s.file._searched])),
                [s.names[name] for name in floats & {*s.names}],
            )
            for s in shares
        ]

    # A file of another kind may have another decimal mark, so its points prove nothing here.
    commas = len(files) > 1 and any(
        "," in file._shown_marks and not file._source.usual_decimal for file in files
    )
    floats = {
        name
        for name in uses
        if not commas and _is_float([(s.file, s.names[name]) for s in shares if name in s.names])
    }
    cells = load(floats)
    # Where one file's column turns out to be text, the others' must be judged with it.
    uneven = {
        name
        for name in floats
        if len({c.frame[s.names[name]].dtype for s, c in zip(shares, cells) if name in s.names}) > 1
    }
    if uneven:
        cells = load(floats - uneven)
    return [_keep_points(*pair) for pair in zip(files, cells)] if commas else cells


def _keep_points(file: TableFile, cells: Cells) -> Cells:
    """Beside a spreadsheet's decimal commas, a script's 1.234 must not become a thousand."""
    if not file._source.usual_decimal or "," in file._shown_marks:
        return cells
    numbers = [
        without_point(column)
        for column in cells.frame
        if column.dtype == pl.String and column.name.casefold() not in file._text_columns
        if plain_numbers(column.filter(~column.str.to_lowercase().is_in(file._missing))) is not None
    ]
    return replace(cells, frame=cells.frame.with_columns(numbers))


def _origin(share: Share, cells: Cells) -> Origin:
    return Origin(len(cells.rows), cells.rows, share.title)


def _clean(
    shares: Sequence[Share], cells: Sequence[Cells], uses: Mapping[str, Use]
) -> tuple[list[tuple[pl.DataFrame, Origin]], list[FileRemark], list[str]]:
    """And the columns in which a name suggests a subtotal."""
    files, origins = [share.file for share in shares], list(map(_origin, shares, cells))
    columns = {}
    for name, use in uses.items():
        if any(name in share.names for share in shares):
            pieces = [
                own.frame[share.names[name]]
                if name in share.names
                else pl.repeat(None, len(own.rows), eager=True)
                for share, own in zip(shares, cells)
            ]
            columns[name] = joined(
                [literal(piece.alias(name)) for piece in pieces], use == "number"
            )
    cleaner = Cleaner(files[0]._options, Numbering(origins), partial(_file_mark, files))
    frame, start, tables = cleaner.clean(columns, uses), 0, []
    for share, origin in zip(shares, origins):
        rows = frame.slice(start, origin.height)
        tables.append(
            (pl.DataFrame({own: rows[name] for name, own in share.names.items()}), origin)
        )
        start += origin.height
    about_files = [FileRemark(text) for file in files for text in file._source.notices]
    return tables, about_files + cleaner.notices, cleaner.suspects


def _file_mark(files: Sequence[TableFile], has_commas: bool) -> str | None:
    """The decimal mark of the files as a whole, for a column that fits either."""
    marks = {mark for file in files for mark in file._shown_marks}
    usual = {file._source.usual_decimal for file in files}
    # A cell such as "1,2" may be a list, so it alone does not overrule the format's point.
    if len(usual) == 1 and not has_commas:
        marks.update(filter(None, usual))
    return marks.pop() if len(marks) == 1 else None


def _is_float(columns: Sequence[tuple[TableFile, str]]) -> bool:
    """Whether a column's first rows in these files are plain decimals that cannot be thousands."""
    lines = ""
    for file, name in columns:
        if file._options.decimal == "," or name.casefold() in file._text_columns:
            return False
        if name not in file._source.types:
            lines += "".join(f"{value}\n" for value in file._present(name))
    return bool(_NOT_THOUSANDS.search(lines) and _FLOATS.fullmatch(lines))
