"""Numbers as they are written: decimal commas, thousands separators, currency and percent."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence

import polars as pl

from baselift.data.files.cells import Rows, cell
from baselift.errors import InputError

FileMark = Callable[[bool], str | None]
"""The decimal mark of a whole file, given whether the column in doubt has commas."""

_GAP = " \u00a0\u202f\u2009'’"
_CURRENCY = "[$€£¥₹]"


def _pattern(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands}{_GAP}][0-9]{{2,3}})*[{thousands}{_GAP}][0-9]{{3}}"
    digits = rf"(?:{grouped}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return rf"^[-+]?(?:(?:{digits})(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))$"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_SHOWS_MARK = {
    mark: re.compile(rf"[-+]?(\d+[{mark}](\d\d?|\d{{4,}})|(0|\d{{4,}}|\d+[{other}]\d+)[{mark}]\d+)")
    for mark, other in (".,", ",.")
}


def shown_marks(columns: Iterable[Sequence[str]]) -> set[str]:
    """The decimal marks that some cells show beyond doubt, as 1,5 does and 1,500 does not."""
    values = {value.strip() for column in columns for value in column}
    return {mark for mark, shows in _SHOWS_MARK.items() if any(map(shows.fullmatch, values))}


class Numbers:
    """A text column, read with each decimal mark that is in question."""

    def __init__(self, text: pl.Series, decimal: str | None) -> None:
        self.text = text
        self.percent = text.str.ends_with("%")
        bare = (
            text.str.replace_all("−", "-", literal=True)
            .str.replace(r"^\((.*)\)$", "-${1}")
            .str.replace(rf"\s*(?:{_CURRENCY}\s*|%$)", "")
            .str.replace(r"^([^-+].*)-$", "-${1}")
        )
        self.bare = bare
        self.fits = {
            mark: bare.str.contains(pattern)
            for mark, pattern in _PATTERNS.items()
            if decimal in (None, mark)
        }
        self.is_number = bare.str.contains("|".join(_PATTERNS.values()))

    def parse(self, file_mark: FileMark, rows: Rows) -> pl.Series:
        """The values. `file_mark` decides only where the column itself fits both marks."""
        marks = [mark for mark, fits in self.fits.items() if fits.all()]
        if not marks:
            raise self._mixed_marks(rows)
        self._check_one_currency(rows)
        if len(marks) > 1 and (unclear := self.bare.str.contains("[.,]")).any():
            mark = file_mark(bool(self.bare.str.contains(",").any()))
            if mark is None:
                raise InputError(
                    f"Column {self.text.name!r} has {cell(self.text, unclear, rows)}, and nothing "
                    "shows whether that mark starts decimals or thousands. Set `decimal` to the "
                    "decimal mark, '.' or ','."
                )
            marks = [mark]
        thousands = "," if marks[0] == "." else "."
        plain = self.bare.str.replace_all(f"[{thousands}{_GAP}]", "").str.replace(",", ".")
        if self.percent.any():
            # Shifting the exponent keeps 12.3% equal to 0.123, which dividing does not.
            plain = (plain + "e-2").zip_with(self.percent, plain)
        values = plain_numbers(plain)
        return plain.cast(pl.Float64, strict=False) if values is None else values

    def _mixed_marks(self, rows: Rows) -> InputError:
        examples = " and ".join(cell(self.text, ~fits, rows) for fits in self.fits.values())
        if len(self.fits) == 1:
            return InputError(
                f"Column {self.text.name!r} has {examples}, which does not fit "
                f"`decimal` = {next(iter(self.fits))!r}."
            )
        return InputError(
            f"Column {self.text.name!r} mixes decimal marks: {examples}. Write them one way."
        )

    def _check_one_currency(self, rows: Rows) -> None:
        signs = self.text.str.extract(_CURRENCY, 0)
        found = signs.drop_nulls().unique(maintain_order=True)
        if len(found) > 1:
            examples = " and ".join(cell(self.text, signs == sign, rows) for sign in found[:2])
            raise InputError(f"Column {self.text.name!r} mixes currencies: {examples}.")


def plain_numbers(text: pl.Series) -> pl.Series | None:
    """The column as integers or floats, if all of it is written as a program would write it."""
    for dtype in (pl.Int64, pl.Float64):
        values = text.cast(dtype, strict=False)
        if values.null_count() == text.null_count():
            return values
    return None
