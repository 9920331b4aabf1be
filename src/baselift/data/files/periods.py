"""Forms such as Jan-92, 2021-W01 and 2021-045. They may be names, so only `time` is read so."""

from __future__ import annotations

import math
import re

import polars as pl

from baselift.data.files.cells import Rows, cell
from baselift.data.files.dates import MONTH_NUMBERS, UnreadableTimeError, parse_times
from baselift.data.files.options import DateOrder
from baselift.errors import InputError

_SHORT_MONTH = r"^(?<month>\p{L}{3,}|q[1-4])\.?[-/ ']+(?<year>[0-9]{2})$"
_WEEK = r"^([0-9]{4})[-/ ]?(?:w|wk|cw|kw|week)?[- ]?([0-4]?[0-9]|5[0-3])$"
_WEEK_FIRST = r"^((?:w|wk|cw|kw|week) ?[0-9]{1,2})[-/ ,]+([0-9]{4})$"
_DAYS = {
    r"^([0-9]{4}-[0-9]{3})$": "%Y-%j",
    r"^([0-9]{4}-w[0-9]{2}-[1-7])$": "%G-w%V-%u",
    r"^([0-9]{4}-[0-9]{2}-[0-9]{2})/[0-9-]{10}$": "%Y-%m-%d",  # a week, as pandas writes it
}
_OTHER_WORDS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun", "week", "utc", "gmt", "jui")
_ANY = "|".join([_SHORT_MONTH, _WEEK, _WEEK_FIRST, *_DAYS])


def parse_stamps(
    values: pl.Series, date_order: DateOrder | None = None, rows: Rows | None = None
) -> pl.Series:
    """As `parse_times`, but weeks become numbers such as 202101: their days depend on all years."""
    if _folded(values.drop_nulls().head(1)).str.contains(_ANY).any():
        texts = values.drop_nulls().unique()
        if (weeks := _weeks(folded := _folded(texts))) is not None:
            return values.replace_strict(texts, weeks, default=None)
        months = _months(folded)
        if months.count() and _look_like_days(months):
            first = cell(values, values.is_not_null(), range(len(values)) if rows is None else rows)
            raise InputError(
                f"Column {values.name!r} has {first}, which may be a month of a year or a day of "
                "a month. Write the year in full, like 2024-01 or 2024-01-31."
            )
        days = (
            folded.str.extract(shape).str.to_date(layout, strict=False)
            for shape, layout in _DAYS.items()
        )
        dates = pl.select(pl.coalesce(months, *days)).to_series()
        values = values.replace(texts, dates.cast(pl.String).fill_null(texts))
    return parse_times(values, date_order, rows)


def may_be_times(values: pl.Series) -> bool:
    """Whether nearly all are times, in one order or another."""
    values = values.drop_nulls().unique(maintain_order=True)
    for some in (values[:3], values[-3:]):  # one stray word spoils at most one of them
        if not all(map(_worded_as_a_time, some)):
            continue
        try:
            parse_stamps(some)
        except UnreadableTimeError:
            continue
        except InputError:
            pass
        return True
    return all(map(_worded_as_a_time, values[:3])) and _weeks(_folded(values)) is not None


def _worded_as_a_time(text: str) -> bool:
    """A look that is far quicker than parsing, and that rules out ids such as user-0042."""
    words = [word.lower() for word in re.findall(r"[^\W\d_]{3,}", text)]
    return all(word[:3] in MONTH_NUMBERS or word.startswith(_OTHER_WORDS) for word in words)


def _folded(texts: pl.Series) -> pl.Series:
    return texts.str.strip_chars().str.to_lowercase()


def _weeks(texts: pl.Series) -> pl.Series | None:
    year_first = texts.str.replace(_WEEK_FIRST, "${2} ${1}")
    year, week = year_first.str.extract_groups(_WEEK).struct.unnest().cast(pl.Int64)
    # Without a letter, 2021-01 is a month, unless the numbers go on well past 12.
    named = texts.str.contains("w").all() or week.filter(week > 12).n_unique() > 3
    fitting = named and not year.has_nulls() and year.is_between(1900, 2199).all()
    return year * 100 + week if fitting else None


def _months(texts: pl.Series) -> pl.Series:
    name, digits = texts.str.extract_groups(_SHORT_MONTH).struct.unnest()
    month, year = name.replace_strict(MONTH_NUMBERS, default=None), digits.cast(pl.Int64)
    years, pivot = set(year.drop_nulls()), 69
    while {pivot - 1, pivot} <= years and pivot > 30:  # a run of years is not cut in two
        pivot -= 1
    year += 1900 + 100 * (year < pivot).cast(pl.Int64)
    return pl.select(pl.date(pl.lit(year), pl.lit(month), 1)).to_series()


def _look_like_days(months: pl.Series) -> bool:
    """Jan-01 to Feb-20 would leave most months out, and Jan-31 lies years ahead."""
    months = months.drop_nulls().unique().sort()
    years = set(months.dt.year())
    gaps = (months.dt.year() * 12 + months.dt.month()).diff().drop_nulls().to_list()
    sparse = sum(gaps) > 2 * len(gaps) * math.gcd(*gaps)
    return years <= set(range(2001, 2032)) and (sparse or 2031 in years)
