"""From a column of cells to typed values, according to what the column is used for."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import polars as pl

from baselift.data.files import subtotals, totals
from baselift.data.files.cells import Rows, cell
from baselift.data.files.dates import UnreadableTimeError, iso_times, may_start_a_date, parse_times
from baselift.data.files.numbers import FileMark, Numbers, plain_numbers
from baselift.data.files.options import FileOptions
from baselift.data.files.parts import TIME_OF_DAY, small_numbers
from baselift.data.files.periods import parse_stamps
from baselift.data.files.spellings import is_yes_no, one_spelling, one_yes_no
from baselift.errors import InputError
from baselift.notices import FileRemark

Use = Literal["number", "label", "time", "key", "feature"]

_THREADED_ROWS = 100_000
_MISSING = {"", "na", "n/a", "#n/a", "null", "nan", "<na>", "nat", "\\n"}
_CODE = r"^(?:0[0-9]+|[0-9]{19,})$"  # as a number, it would lose its leading zeros or last digits


def missing_words(options: FileOptions) -> set[str]:
    """The cell values that mean missing, in lower case."""
    added = {value.strip().lower() for value in options.na_values}
    return (_MISSING | added) - {value.strip().lower() for value in options.keep_values}


def _only_names(names: pl.Series) -> bool:
    """Whether all are words, or ids such as shop-12, which cannot be numbers or dates."""
    ids = names.filter(names.str.contains(r"\d"))
    if not len(ids) or not ids.str.contains(r"^[\p{L}_]+[-_]?\d\w*$").all():
        return not len(ids)
    return not may_start_a_date(ids.str.head(3).unique())


class Cleaner:
    """Types the columns of one table, and collects what the user should know about them."""

    def __init__(self, options: FileOptions, rows: Rows, file_mark: FileMark) -> None:
        self.options = options
        self.rows = rows
        self.file_mark = file_mark
        self.missing = missing_words(options)
        self.text_columns = {name.strip().casefold() for name in options.text_columns}
        self.notices: list[FileRemark] = []
        self.suspects: list[str] = []  # the columns in which a name suggests a subtotal
        self._names: dict[str, pl.Series] = {}  # the distinct values of each text column

    def clean(self, cells: Mapping[str, pl.Series], uses: Mapping[str, Use]) -> pl.DataFrame:
        columns = dict(zip(cells, self._all_typed(cells, uses)))
        self._match_codes(columns, [name for name in columns if uses[name] == "label"])
        text = [name for name, column in columns.items() if column.dtype == pl.String]
        # A target and its predictions must agree on how each label is spelled.
        labels = [name for name in text if uses[name] == "label"]
        for group in [labels, *([name] for name in text if name not in labels)]:
            if group:
                settled = self._spelled([columns[name] for name in group], uses[group[0]])
                columns.update(zip(group, settled))
        for name in text:
            if subtotals.may_label(self._names[name]):
                self.suspects.append(name)
            if name in self.suspects and uses[name] != "label":
                for found in totals.inner_totals(columns[name], self._names[name], self.rows):
                    self._remark(name, found)
        self.notices.sort(key=lambda remark: remark.text)  # threads add them in any order
        return pl.DataFrame(columns)

    def _remark(self, column: str, text: str) -> None:
        self.notices.append(FileRemark(text, column.rstrip()))

    def _match_codes(self, columns: dict[str, pl.Series], labels: list[str]) -> None:
        """Beside labels such as "007" and "7", a column that holds only 7 is text too."""
        text = [self._names[name] for name in labels if columns[name].dtype == pl.String]
        if not text or is_yes_no(known := pl.concat(text).unique()):
            return
        for name in labels:
            if columns[name].dtype.is_integer():
                names = columns[name].unique().drop_nulls().cast(pl.String)
                if set(names) <= set(known):
                    columns[name], self._names[name] = columns[name].cast(pl.String), names

    def _all_typed(
        self, cells: Mapping[str, pl.Series], uses: Mapping[str, Use]
    ) -> list[pl.Series]:
        arguments = cells.values(), [uses[name] for name in cells]
        if all(len(column) < _THREADED_ROWS for column in cells.values()):
            return list(map(self.typed, *arguments))
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            return list(pool.map(self.typed, *arguments))

    def typed(self, column: pl.Series, use: Use) -> pl.Series:
        """The column as numbers or times where it is that, else as text. Missing cells are null."""
        as_text = (
            use not in ("number", "time") and column.name.rstrip().casefold() in self.text_columns
        )
        if column.dtype != pl.String and not as_text:
            return self._stored(column, use)
        column = column.cast(pl.String)
        if not as_text and (quick := self._quick(column, use)) is not None:
            return quick
        nulls = column.null_count()
        column = self._without_missing(column)
        retry = not as_text and nulls < column.null_count()
        if retry and (quick := self._quick(column, use)) is not None:
            return quick
        names = self._names[column.name.rstrip()]
        if as_text or (use not in ("number", "time") and is_yes_no(names)):
            return column
        if use not in ("number", "time") and len(names) and _only_names(names):
            return column
        try:
            parsed = self._parsed(column.str.strip_chars(), use)
        except InputError as error:
            if use != "feature":
                raise
            self._remark(column.name, f"{error} Until then it is read as text.")
            return column
        return column if parsed is None else parsed

    def _stored(self, column: pl.Series, use: Use) -> pl.Series:
        """A column that has its type already."""
        if column.dtype.is_float():
            column = column.fill_nan(None) if column.is_nan().any() else column
        if column.dtype.is_numeric() and self.options.na_values:
            codes = pl.Series(self.options.na_values).cast(pl.Float64, strict=False).drop_nulls()
            column = column.set(column.cast(pl.Float64).is_in(codes.to_list()), None)
        if use == "number" and column.dtype == pl.Boolean:
            return column.cast(pl.Int64)
        if use == "time" and column.dtype.is_numeric():
            return self._steps_or_days(column)
        if column.dtype.is_nested() and use not in ("feature", "label"):
            raise InputError(f"Column {column.name!r} holds lists or objects, not single values.")
        return column

    def _quick(self, column: pl.Series, use: Use) -> pl.Series | None:
        """Clean integers and ISO times, which need none of the work below."""
        first = str(column.first(ignore_nulls=True) or "")
        if first.removeprefix("-").isdigit():
            values = column.cast(pl.Int64, strict=False)
            if values.null_count() == column.null_count() and (
                use in ("number", "time")
                or column.str.len_bytes().max() == 1
                or not (column.str.starts_with("0") & (column != "0")).any()
            ):
                return self._stored(values, use)
        elif use != "number" and not self.options.na_values:
            return iso_times(column)
        return None

    def _without_missing(self, column: pl.Series) -> pl.Series:
        names = column.unique().drop_nulls()
        is_missing = names.str.strip_chars().str.to_lowercase().is_in(self.missing)
        if is_missing.any():
            markers, names = names.filter(is_missing).to_list(), names.filter(~is_missing)
            if "NA" in markers and len(names) and names.str.contains("^[A-Z]{2,4}$").all():
                self._remark(
                    column.name,
                    f"Column {column.name!r} has {cell(column, column == 'NA', self.rows)}, read "
                    "as missing. If it is a code like the others, add it to `keep_values`.",
                )
            column = column.set(column.is_in(markers), None)
        self._names[column.name.rstrip()] = names
        return column

    def _parsed(self, text: pl.Series, use: Use) -> pl.Series | None:
        """Numbers or times, or None for a column of names."""
        if use not in ("number", "time") and text.str.contains(_CODE).any():
            return None
        if not text.count():
            return text.cast(pl.Date if use == "time" else pl.Float64)
        if use == "time":
            steps = plain_numbers(text)
            if steps is not None and not text.str.contains(r"^\d\d?\.\d{4}$").all():
                return self._stored(steps, use)
            if small_numbers(text) is not None or text.head(9).str.contains(TIME_OF_DAY).all():
                return None
            stamps = parse_stamps(text, self.options.date_order, self.rows)
            return stamps if stamps.dtype.is_temporal() else None  # weeks stay as they are written

        numbers = Numbers(text, self.options.decimal)
        words = text.filter(~numbers.is_number)
        share = 1 - len(words) / text.count()
        if share > 0.5 and words.str.to_lowercase().is_in({"none"} - self._kept()).all():
            if len(words):  # among numbers, Python's None is no label
                numbers = Numbers(text.set(~numbers.is_number, None), self.options.decimal)
            if numbers.percent.any():
                self._remark(text.name, f"Column {text.name!r} is in percent; 50% is read as 0.5.")
            return self._stored(numbers.parse(self.file_mark, self.rows), use)
        # Keys and features may be ids such as 1041 and 1041B, so only a few rare words stand out.
        stray = share > 0.5 if use == "label" else share >= 0.8 and words.n_unique() <= 3
        if use == "number" or stray:
            raise InputError(
                f"Column {text.name!r} has {cell(text, ~numbers.is_number, self.rows)}, which is "
                "not a number. Correct it, or add it to `na_values` if it means missing"
                + ("." if use == "number" else ", or add the column to `text_columns`.")
            )
        try:
            return None if use == "label" else parse_times(text, self.options.date_order, self.rows)
        except UnreadableTimeError:
            return None

    def _kept(self) -> set[str]:
        return {value.strip().lower() for value in self.options.keep_values}

    def _steps_or_days(self, steps: pl.Series) -> pl.Series:
        """Integers such as 20240131 are days: as steps, they would jump at each month's end."""
        if steps.dtype.is_float() and (steps % 1 == 0).all():
            steps = steps.cast(pl.Int64, strict=False)
        if steps.is_between(30_000, 60_000).all():
            self._remark(
                steps.name,
                f"Column {steps.name!r} is read as plain steps. If it holds a spreadsheet's day "
                "numbers, format them as dates to get weekly and yearly seasons.",
            )
        if steps.dtype.is_float() or not steps.is_between(1900_01_01, 2100_12_31).all():
            return steps
        days = steps.cast(pl.String).str.to_date("%Y%m%d", strict=False)
        return days if days.null_count() == steps.null_count() else steps

    def _spelled(self, columns: list[pl.Series], use: Use) -> list[pl.Series]:
        names = self._names[columns[0].name.rstrip()]
        if len(columns) > 1:
            names = pl.concat([self._names[column.name.rstrip()] for column in columns]).unique()
        verbatim = self.options.spellings == "keep" and use != "label"
        if (
            is_yes_no(names)
            and not verbatim
            and columns[0].name.rstrip().casefold() not in self.text_columns
        ):
            return one_yes_no(columns, names)
        try:
            return one_spelling(columns, names, self.options.spellings, self.rows)
        except InputError as error:
            if use != "feature":
                raise
            self._remark(columns[0].name, f"{error} Until then they are kept apart.")
            return columns
