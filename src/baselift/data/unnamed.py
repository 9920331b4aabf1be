"""Which unnamed columns may have a role, as far as their names and first values tell."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import polars as pl

from baselift import limits
from baselift.data.chunks import Kind, kind_of
from baselift.data.files.parts import TIME_OF_DAY, small_numbers
from baselift.data.names import literal
from baselift.data.roles import Roles, is_row_number, named_like_id, named_like_things
from baselift.data.sources import Source
from baselift.notices import MixedColumn, MixedTimeColumn, Notice
from baselift.settings import Settings
from baselift.temporal.stamps import (
    LAYOUTS,
    Notation,
    part_of_a_date,
    subject_and_part,
)

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_TIME_WORDS = {"year", "quarter", "month", "week", "day", "hour", "period", "t", "yr", "yearmonth"}
_TIME_WORDS |= {"date", "time", "timestamp", "step", "timestep", "ds", "ts", "dt"}
_TIME_WORDS |= {"yearmon", "yearweek", "yearwk", "yyyymm", "yyyyww", "yyyyddd", "yyyymmdd"}
_DATE_LIKE = re.compile(
    r"(?i)\d[-/. ]\w|[a-z][-/. ]\d|^\d{4}[qmw]\d|^\d\d?[a-z]{3}\d\d|^(19|20)\d{6}$"
)
_MOST_VARIED, _MOST_WITNESSES = 8, 32


def _named_like_a_time(name: str) -> bool:
    words = {word.casefold() for word in _WORD.findall(name)}
    return bool(words & _TIME_WORDS) or part_of_a_date(name) != "date"


@dataclass(frozen=True)
class _Glance:
    name: str
    kind: Kind
    head: pl.Series

    @cached_property
    def distinct(self) -> int:
        return self.head.n_unique()

    @cached_property
    def whole(self) -> bool:
        """One missing value makes floats of whole numbers in pandas."""
        if self.kind != "number":
            return self.kind == "integer" or self.head.dtype.is_integer()
        numbers = self.head.cast(pl.Float64, strict=False).fill_nan(None)
        return bool(numbers.count() and (numbers % 1 == 0).all())

    @property
    def coded(self) -> bool:
        """As a pandas category of numbers is."""
        return self.kind == "text" and kind_of(self.head.dtype) != "text"

    @property
    def time_of_day(self) -> bool:
        if self.head.dtype != pl.String:
            return self.head.dtype == pl.Time
        return bool(re.match(TIME_OF_DAY, str(self.head.first(ignore_nulls=True))))

    @cached_property
    def dated(self) -> bool:
        if self.kind != "text" or self.coded:
            return self.kind == "time" or kind_of(self.head.dtype) == "time"
        first = self.head.first(ignore_nulls=True)
        if not (isinstance(first, str) and len(first) < 50 and _DATE_LIKE.search(first)):
            return False
        from baselift.data.files.periods import may_be_times

        return may_be_times(self.head.cast(pl.String))

    @property
    def counts_time(self) -> bool:
        if _named_like_a_time(self.name):
            if self.kind == "text" and not self.coded:
                return small_numbers(self.head.cast(pl.String)) is not None
            return self.whole or self.head.dtype == pl.Duration
        # An epoch, or 20240131, under any name but an id's.
        first = self.head.first(ignore_nulls=True) if self.kind in ("integer", "number") else None
        if not isinstance(first, int | float) or not 1.9e7 < first < 2**62:
            return False
        if named_like_things(self.name) or not self.whole:
            return False
        levels = self.head.cast(pl.Int64, strict=False).drop_nulls().unique().sort()
        return Notation.of(levels).dated and self._runs_one_way

    @property
    def oddly_written(self) -> bool:
        """Named like a time, and with a year's digits in it, as FY21-P03 or 2021.03 have."""
        if not _named_like_a_time(self.name) or self.dated or self.counts_time or self.time_of_day:
            return False
        first = self.head.first(ignore_nulls=True)
        if self.kind == "text":
            return bool(re.search(r"\d\d", str(first)))
        return self.kind == "number" and bool(re.match(r"(19|20)\d\d\.|\d\d?\.(19|20)", str(first)))

    @property
    def _runs_one_way(self) -> bool:
        """Mostly, as times do from row to row, and amounts do not."""
        steps = self.head.cast(pl.Float64).diff().drop_nulls()
        return max((steps >= 0).sum(), (steps <= 0).sum()) >= 0.8 * len(steps)

    @property
    def key(self) -> bool:
        """Whether it has few values is settled later, on all rows."""
        if self.kind == "text" or (named_like_id(self.name) and self.kind in ("integer", "number")):
            return True
        if named_like_things(self.name) and self.whole:
            return True
        return self.distinct <= limits.FEW_VALUES + 1  # and missing


@dataclass(frozen=True)
class Leads:
    """What inference may try."""

    times: list[tuple[str, ...]]
    dated: set[str]  # those of their columns that hold dates, not numbers
    series: list[str]  # names and ids first
    text: list[str]  # the columns that are, or may be, the time or the cutoff, and hold text
    mixed: list[str]  # those that could not be tried, since they hold values of several types

    @property
    def columns(self) -> list[str]:
        return [*(name for columns in self.times for name in columns), *self.series]


def look_over(
    source: Source, roles: Roles, settings: Settings, judging: bool
) -> tuple[Roles, Leads]:
    """Add the default keys and, if a model is to be judged, the witnesses."""
    parts = [name for name in roles.time if len(roles.time) > 1 and part_of_a_date(name) != "date"]
    taken = (roles.structural - {*roles.cluster, *parts}) | set(roles.excluded)
    names = [name for name in source.shared_names if name not in taken]
    heads = source.head(names) if names else {}
    glances = [
        _Glance(name, source.kind(name), literal(head))
        for name, head in heads.items()
        if not (head.dtype.is_nested() or head.dtype in (pl.Object, pl.Binary))
    ]
    free = [glance for glance in glances if glance.name not in roles.cluster]
    if not roles.named_groups:
        groups = tuple(glance.name for glance in free if glance.key)
        roles = replace(roles, groups=groups, categories=tuple(g.name for g in free if g.coded))
    if judging:
        telling = [g for g in free if not (is_row_number(g.name) or g.name in source.index_names)]
        telling.sort(key=lambda glance: -glance.distinct)
        few = [g for g in telling[_MOST_VARIED:] if g.key][: _MOST_WITNESSES - _MOST_VARIED]
        roles = replace(roles, witnesses=tuple(g.name for g in (*telling[:_MOST_VARIED], *few)))

    times = _times(glances) if settings.time is None else []
    series = []
    if settings.series is None and (roles.clock or times) and not roles.query:
        keys = [g for g in glances if g.kind in ("text", "flag", "time") or g.whole]
        keys.sort(key=lambda g: (g.dated, not (g.kind == "text" or named_like_id(g.name))))
        series = [
            glance.name
            for glance in keys
            if not is_row_number(glance.name)
            or (glance.name in source.index_names and not glance.dated)
        ]
    dated = {glance.name for glance in glances if times and (glance.dated or glance.oddly_written)}
    timed = dict.fromkeys([*roles.time, *filter(None, [roles.cutoff]), *sorted(dated)])
    text = [name for name in timed if source.kind(name) == "text"]
    return roles, Leads(times, dated, series, text, [name for name in names if name not in heads])


def untried(leads: Leads, roles: Roles, settings: Settings) -> Iterator[Notice]:
    for name in leads.mixed:
        if settings.time is None and roles.clock is None and _named_like_a_time(name):
            yield MixedTimeColumn(name, tier="trivial")
        elif not roles.named_groups:
            yield MixedColumn(name)


def _times(glances: list[_Glance]) -> list[tuple[str, ...]]:
    dates = [glance.name for glance in glances if glance.dated]
    counts = [glance.name for glance in glances if glance.counts_time]
    found: list[tuple[str, ...]] = [(name,) for name in (*dates, *counts)]
    found += [(glance.name,) for glance in glances if glance.oddly_written]
    found += [(date, g.name) for g in glances if dates and g.time_of_day for date in dates]
    by_subject: dict[str, dict[str, str]] = {}
    for name in counts:
        subject, part = subject_and_part(name)
        if part != "date":
            by_subject.setdefault(subject, {}).setdefault(part, name)
    for (subject, parts), layout in product(by_subject.items(), LAYOUTS):
        if layout == ("year", "day") and "month" in parts:  # then it is the day of the month
            continue
        own_dates = [name for name in dates if name.casefold().startswith(subject)]
        for known in (
            ({"date": name, **parts} for name in own_dates) if "date" in layout else [parts]
        ):
            if known.keys() >= set(layout):
                found.append(tuple(known[part] for part in layout))
    return found
