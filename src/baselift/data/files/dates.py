"""Dates and timestamps as they are written."""

from __future__ import annotations

import re

import polars as pl

from baselift.data.files.cells import Rows, cell
from baselift.data.files.options import DateOrder
from baselift.data.files.zones import in_matching_zone
from baselift.errors import InputError

# English, German, French, Spanish, Italian, Portuguese and Dutch, where they do not conflict.
_MONTH_NAMES = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
_MONTHS = {
    name[:length]: number
    for number, names in enumerate(_MONTH_NAMES, start=1)
    for name in names.split()
    for length in (3, 4, 5, len(name))
    if name[:length] != "jui"
}
_ISO_FORMATS = {
    r"\d{4}-\d\d-\d\d": "%Y-%m-%d",
    r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d": "%Y-%m-%d %H:%M:%S",
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d": "%Y-%m-%dT%H:%M:%S",
    r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{1,6}": "%Y-%m-%d %H:%M:%S%.f",
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{1,6}": "%Y-%m-%dT%H:%M:%S%.f",
}
_REWRITES = (
    (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+", ""),
    (r"([0-9])(?:st|nd|rd|th)\b", "${1}"),
    (r"^([0-9]{4})([0-9]{2})([0-9]{2})($|[t ])", "${1}-${2}-${3}${4}"),
    (r"^([0-9]{1,2})(\p{L}{3})([0-9]{2,4})", "${1} ${2} ${3}"),
    # A month or a quarter stands for its first day.
    (r"^(\p{L}{3,})([0-9]{4})$", "${1} ${2}"),
    (r"^([1-4])q ?([0-9]{4})$", "q${1} ${2}"),
    (r"^([0-9]{4})(?:_|-m)([0-9]{2})$", "${1}-${2}"),
    (r"^([0-9]{4})[-/ ]?(q[1-4])$", "${1} ${2} 1"),
    (r"^([0-9]{4})[-/ m]([0-9]{1,2}|\p{L}+)$", "${1} ${2} 1"),
    (r"^([0-9]{1,2}|\p{L}+|q[1-4])[-/. ]+([0-9]{4})$", "${2} ${1} 1"),
)
_QUARTERS = {"q1": 1, "q2": 4, "q3": 7, "q4": 10}
MONTH_NUMBERS = _MONTHS | _QUARTERS
_PARTS = (
    r"^(?<a>[0-9]{1,4}|\p{L}+)[-/., ]+(?<b>[0-9]{1,2}|\p{L}+|q[1-4])[-/., ]+(?<c>[0-9]{1,4})\.?"
    r"(?:(?:t|,?\s+)(?<hour>[0-9]{1,2}):(?<minute>[0-5][0-9])"
    r"(?::(?<second>[0-5][0-9])(?:[.,](?<fraction>[0-9]+))?)?\s*(?<half>[ap]m)?"
    r"\s*(?<utc>z|utc|gmt)?(?:(?<sign>[-+])(?<hours>[01][0-9]):?(?<minutes>[0-5][0-9])?)?)?$"
)
_ORDER_WORDS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


class UnreadableTimeError(InputError):
    """A cell is no date in any order."""


def may_start_a_date(starts: pl.Series) -> bool:
    """Whether any of these first three letters are a month's or a quarter's."""
    folded = {start.lower() for start in starts}
    return any(start in _MONTHS or start == "jui" or start[:2] in _QUARTERS for start in folded)


def parse_times(
    values: pl.Series, date_order: DateOrder | None = None, rows: Rows | None = None
) -> pl.Series:
    """Text as dates, or as timestamps if any has a time of day.

    Messages count rows from 0, unless `rows` gives their numbers. Blank cells are missing.
    """
    times = iso_times(values)
    if times is not None:
        return times
    rows = range(len(values)) if rows is None else rows
    return _days_if_midnight(_written(values, date_order, rows))


def iso_times(values: pl.Series) -> pl.Series | None:
    """The column parsed, if all of it is in one common ISO 8601 form without an offset."""
    present = values.drop_nulls()
    for shape, layout in _ISO_FORMATS.items():
        if len(present) and re.fullmatch(shape, present[0]):
            dtype = pl.Datetime("us") if "%H" in layout else pl.Date()
            times = values.str.strptime(dtype, layout, strict=False)
            # The parser takes 01-02-03 for a day in the year 1.
            if times.count() == len(present) and times.min().year >= 1000:  # type: ignore[union-attr]
                return _days_if_midnight(times)
    return None


def _days_if_midnight(times: pl.Series) -> pl.Series:
    """A spreadsheet stores a date as its midnight."""
    if times.dtype != pl.Datetime("us"):
        return times
    midnight = all((part.to_physical() % 86_400_000_000 == 0).all() for part in (times[:9], times))
    return times.cast(pl.Date) if midnight else times


def _written(values: pl.Series, date_order: DateOrder | None, rows: Rows) -> pl.Series:
    """Each distinct text is parsed once, and the results are spread back over the rows."""
    texts = values.drop_nulls().unique(maintain_order=True)
    texts = texts.filter(texts.str.strip_chars() != "")
    if texts.is_empty():
        return pl.Series(values.name, [None] * len(values), pl.Date)

    def first(where: pl.Series) -> str:
        return cell(values, values == texts.filter(where)[0], rows)

    tidy = pl.first().str.strip_chars().str.to_lowercase()
    for pattern, replacement in _REWRITES:
        tidy = tidy.str.replace(pattern, replacement)
    parts = texts.to_frame().select(tidy.str.extract_groups(_PARTS)).to_series().struct.unnest()
    readings = {order: parts.select(_date(order)).to_series() for order in _ORDER_WORDS}
    clock = parts.select(_clock()).to_series()

    column = f"Column {values.name!r}"
    dmy, mdy, ymd = (dates.is_null() for dates in readings.values())
    if (unreadable := (dmy & mdy & ymd) | clock.is_null()).any():
        raise UnreadableTimeError(
            f"{column} has {first(unreadable)}, which is not a date. Write it like 2024-01-31 or "
            "2024-01-31 14:30, or add it to `na_values` if it means missing."
        )
    if date_order is not None:
        dates = readings[date_order]
        if dates.has_nulls():
            raise InputError(
                f"{column} has {first(dates.is_null())}, which does not fit "
                f"`date_order` = {date_order!r}."
            )
    else:
        fitting = _fitting(readings)
        if not fitting:
            raise InputError(
                f"{column} mixes date orders: {first(dmy)} cannot be day first, and {first(mdy)} "
                "cannot be month first. Write them one way."
            )
        dates, *others = fitting.values()
        for other in others:
            if (dates != other).any():
                choices = " or ".join(f"{order!r} ({_ORDER_WORDS[order]})" for order in fitting)
                raise InputError(
                    f"{column} has {first(dates != other)}, and every date in it fits more than "
                    f"one order. Set `date_order` to {choices}."
                )

    times = dates.cast(pl.Datetime("us")) + clock
    zoned = parts["utc"].is_not_null() | parts["sign"].is_not_null()
    if zoned.any():
        if not zoned.all():
            raise InputError(
                f"{column} has {first(zoned)} with a UTC offset and {first(~zoned)} without one. "
                "Give all of them an offset, or none."
            )
        times = in_matching_zone(times, parts.select(_offset()).to_series())
    positions = values.replace_strict(texts, pl.int_range(len(texts), eager=True), default=None)
    return times.gather(positions).alias(values.name)


def _fitting(readings: dict[str, pl.Series]) -> dict[str, pl.Series]:
    fitting = {order: dates for order, dates in readings.items() if not dates.has_nulls()}
    spans = {order: (dates - dates.min()).max() for order, dates in fitting.items()}
    # 31/01/24 also reads as 2031-01-24. That rare order counts only if it keeps the dates closer.
    if "ymd" in fitting and len(fitting) > 1:
        year_first = spans.pop("ymd")
        if year_first >= min(spans.values()):  # type: ignore[operator,type-var]
            del fitting["ymd"]
    return fitting


def _date(order: str) -> pl.Expr:
    """The date in the given order, except where a long year or a month's name fixes another."""
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    month_first, month_second = a.str.contains(r"^\p{L}"), b.str.contains(r"^\p{L}")
    short_year = (c.str.len_bytes() <= 2) & ~month_first
    year_first = ((a.str.len_bytes() == 4) & ~month_first) | (short_year & (order == "ymd"))
    month_first |= ~year_first & ~month_second & (order == "mdy")
    year = pl.when(year_first).then(a).otherwise(c)
    month = pl.when(month_first).then(a).otherwise(b)
    day = pl.when(year_first).then(c).when(month_first).then(b).otherwise(a)
    century = pl.when(year < "69").then(pl.lit("20")).otherwise(pl.lit("19"))
    length = year.str.len_bytes()
    year = pl.when(length == 4).then(year).when(length == 2).then(century + year)
    month = month.replace({name: str(number) for name, number in MONTH_NUMBERS.items()})
    date = pl.concat_str(year, month, day, separator="-").str.to_date("%Y-%m-%d", strict=False)
    if order == "ymd":  # 01/02/2024 has no year-first reading
        return pl.when(year_first | month_first | month_second).then(date)
    return date


def _number(part: str) -> pl.Expr:
    return pl.col(part).cast(pl.Int64).fill_null(0)


def _clock() -> pl.Expr:
    hour, half = _number("hour"), pl.col("half")
    hour = (
        pl.when(half.is_null() & (hour < 24))
        .then(hour)
        .when(half.is_not_null() & (hour <= 12))
        .then(hour % 12 + 12 * (half == "pm").cast(pl.Int64))
        .when((hour == 24) & (_number("minute") + _number("second") == 0))
        .then(hour)
    )
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    seconds = (hour * 60 + _number("minute")) * 60 + _number("second")
    return (seconds * 1_000_000 + fraction).cast(pl.Duration("us"))


def _offset() -> pl.Expr:
    sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    return pl.duration(minutes=sign * (_number("hours") * 60 + _number("minutes")), time_unit="us")
