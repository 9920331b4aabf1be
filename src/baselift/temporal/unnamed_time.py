"""Finding the time, and with it the series, where the table shows them. Nothing here raises."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from baselift.arrays import Array, tally
from baselift.data.chunks import Chunk, PolarsChunk, kind_of
from baselift.data.keys import Key
from baselift.data.roles import Roles
from baselift.data.sampling import in_table_order
from baselift.data.splits import SPLITS, Splitter, stated_splitter
from baselift.data.unnamed import Leads
from baselift.engines.base import Engine
from baselift.engines.plan import scan
from baselift.errors import InputError
from baselift.notices import (
    Notice,
    SeriesInferred,
    SeriesWithoutTime,
    TimeInferred,
    TimePassedOver,
)
from baselift.settings import Settings
from baselift.temporal.calendar import Calendar, find_calendar
from baselift.temporal.persistence import followed_key
from baselift.temporal.stamps import (
    DAY,
    SECOND,
    Clock,
    Notation,
    part_of_a_date,
    subject_and_part,
    time_key,
)
from baselift.temporal.steps import HOUR, MINUTE
from baselift.temporal.unnamed_series import all_train, find_panel, keeps_a_step, timeline_of
from baselift.temporal.written import with_examples

_SAMPLE_ROWS = 10_000
_MOST_EXAMINED = 4
_MOST_EVENT_STAMPS = 100_000
_ROWS_A_STAMP, _FILL = 1.1, 0.25  # at most, and at least, in a single series
_LEAST_STAMPS = 10  # for a series that no split vouches for


@dataclass(frozen=True)
class Inference:
    roles: Roles
    notices: list[Notice]
    calendar: Calendar | None = None  # if it is the one that these roles would get


@dataclass(frozen=True, eq=False)
class _Glimpse:
    """One way to read the time, tried on a sample of the rows."""

    clock: Clock
    key: Key
    splits: Array

    @property
    def stamps(self) -> int:
        return int(np.count_nonzero(tally(self.key.codes, self.key.size)))

    @property
    def known(self) -> Array:
        return self.key.levels.is_not_null().to_numpy()[self.key.codes]

    @property
    def in_order(self) -> bool:
        """The splits follow each other, though one may begin on the stamp where another ends."""
        by_split = (self.key.codes[self.known & (self.splits == at)] for at in range(len(SPLITS)))
        ends = [end for codes in by_split if len(codes) for end in (codes.min(), codes.max())]
        return len(ends) > 2 and ends == sorted(ends) and ends[0] < ends[2] and ends[1] < ends[-1]

    @property
    def mostly_later(self) -> bool:
        """Nearly all rows of some held-out split come after nearly all training rows."""
        codes, splits = self.key.codes[self.known], self.splits[self.known]
        if not (splits == 0).any():
            return False
        later = codes > np.quantile(codes[splits == 0], 0.9, method="lower")
        return any(later[splits == at].mean() >= 0.9 for at in np.unique(splits[splits > 0]))

    @property
    def starts_in_train(self) -> bool:
        """As it must, if the splits follow each other within each series."""
        held_out, codes = self.splits > 0, self.key.codes
        earliest = codes <= np.quantile(codes, 0.02, method="lower")
        return bool(held_out[earliest].mean() < held_out.mean() / 2)


def infer_time(engine: Engine, roles: Roles, settings: Settings, leads: Leads) -> Inference:
    splitter = stated_splitter(roles)
    if roles.clock:
        roles = replace(roles, clock=(clock := _settled(engine, roles, roles.clock, leads)))
        if not leads.series:
            return Inference(roles, [])
        calendar = engine.run(find_calendar(clock))
        return _with_series(engine, roles, calendar, splitter or all_train, leads)[0]
    if not leads.times or (
        splitter is None and (roles.cluster or roles.query) and not settings.needing_time
    ):
        return Inference(roles, [])

    sample, splits = _sample(
        engine, [n for time in leads.times for n in time], splitter or all_train
    )
    passed_over: list[TimePassedOver] = []
    glimpses, doubtful = [], []
    for columns in leads.times:
        if found := _readings(sample, Clock(columns, settings.date_order), splits):
            glimpses += found
        else:
            passed_over.append(notice := TimePassedOver(columns, "unreadable"))
            doubtful += [(glimpse, notice) for glimpse in _put_in_order(sample, columns, splits)]
    glimpses.sort(key=lambda glimpse: -glimpse.stamps)  # the finest first
    any_order = splitter is None or roles.cutoff is not None
    hopeful = [g for g in glimpses if any_order or g.in_order or g.starts_in_train]

    as_events = None
    for glimpse in hopeful[:_MOST_EXAMINED]:
        found_here = _examine(engine, roles, settings, leads, glimpse, splitter)
        if isinstance(found_here, TimePassedOver):
            passed_over.append(found_here)
            doubtful.append((glimpse, found_here))
        elif not found_here.roles.events:
            return found_here
        else:
            as_events = as_events or found_here
    if as_events:
        return as_events
    for glimpse in (g for g in glimpses if g not in hopeful):
        passed_over.append(notice := TimePassedOver(glimpse.clock.columns, "out_of_order"))
        doubtful.append((glimpse, notice))
    missed = _missed_series(engine, roles, leads, doubtful)
    return Inference(roles, [*_worth_saying(passed_over, leads), *missed])


def _settled(engine: Engine, roles: Roles, clock: Clock, leads: Leads) -> Clock:
    text = [name for name in leads.text if name in (*clock.columns, roles.cutoff)]
    return clock if engine.resident else engine.run(with_examples(clock, text))


def _sample(engine: Engine, names: list[str], splitter: Splitter) -> tuple[Chunk, Array]:
    """The same rows, whichever columns are asked for."""
    names = list(dict.fromkeys(names))
    stride = -(-engine.height // _SAMPLE_ROWS)

    def piece(chunk: Chunk) -> list[tuple[Array, pl.DataFrame, Array]]:
        rows, assignment = chunk.spread(stride), splitter(chunk)
        splits = np.array(assignment.split_of_code)[assignment.codes[rows].astype(np.intp)]
        return [(chunk.positions(rows), chunk.frame(names, rows), splits)]

    frame, splits = in_table_order(engine.run(scan(piece)))
    return PolarsChunk(frame), splits


def _readings(sample: Chunk, clock: Clock, splits: Array) -> list[_Glimpse]:
    """Where dates fit two orders, both; that with the more even steps first."""

    def read(clock: Clock) -> list[_Glimpse]:
        try:
            return [_Glimpse(clock, time_key(sample, clock), splits)]
        except InputError:
            return []

    if (found := read(clock)) or clock.date_order:
        return found
    found = [*read(replace(clock, date_order="dmy")), *read(replace(clock, date_order="mdy"))]

    def unevenness(glimpse: _Glimpse) -> float:
        gaps = np.diff(glimpse.key.levels.drop_nulls().to_physical().to_numpy())
        return float(gaps.max() / gaps.min()) if len(gaps) else 0.0

    return sorted(found, key=unevenness)


def _examine(
    engine: Engine,
    roles: Roles,
    settings: Settings,
    leads: Leads,
    glimpse: _Glimpse,
    splitter: Splitter | None,
) -> Inference | TimePassedOver:
    forecasting, clock = bool(settings.needing_time), glimpse.clock
    if not glimpse.known.all():
        return TimePassedOver(clock.columns, "missing")
    if not forecasting:
        clock = replace(clock, resolution=_resolution(glimpse, engine.height))
    try:
        clock = _settled(engine, roles, clock, leads)
        calendar = engine.run(find_calendar(clock, roles.series))
    except InputError:
        return TimePassedOver(clock.columns, "unreadable")
    # The month or the hour of a date comes round again, so it stays a key.
    once = [n for n in clock.columns if len(clock.columns) == 1 or part_of_a_date(n) == "date"]
    groups = tuple(name for name in roles.groups if roles.named_groups or name not in once)
    roles = replace(roles, clock=clock, groups=groups, inferred=clock.columns)
    if clock.resolution > 1:
        leads = replace(leads, series=[])
    found, in_order = _with_series(engine, roles, calendar, splitter or all_train, leads)
    if splitter and not roles.cutoff:
        if in_order is None:
            in_order = (
                bool(roles.series or glimpse.in_order)
                and timeline_of(engine, roles, calendar, splitter, roles.series).in_order
            )
        if not in_order:
            return TimePassedOver(clock.columns, "out_of_order")
    events = bool(roles.query) or not (
        forecasting or found.roles.series or keeps_a_step(calendar, _ROWS_A_STAMP)
    )
    too_short = len(calendar.stamps) < (3 if found.roles.series else _LEAST_STAMPS)
    if splitter is None and (events or too_short) and not forecasting:
        return TimePassedOver(clock.columns, "no_series")
    notices = [TimeInferred(clock.columns, events), *found.notices]
    return Inference(replace(found.roles, events=events), notices, found.calendar)


def _with_series(
    engine: Engine, roles: Roles, calendar: Calendar, splitter: Splitter, leads: Leads
) -> tuple[Inference, bool | None]:
    """And, if there are series, whether the splits follow each other within them."""
    columns = [name for name in leads.series if name not in roles.time]
    panel = find_panel(engine, roles, calendar, splitter, columns)
    if panel is None:
        return Inference(roles, [], calendar), None
    groups = tuple(name for name in roles.groups if roles.named_groups or name not in panel.columns)
    inferred = (*roles.inferred, *panel.columns)
    roles = replace(roles, series=panel.columns, groups=groups, inferred=inferred)
    return Inference(roles, [SeriesInferred(panel.columns, panel.count)]), panel.timeline.in_order


def _resolution(glimpse: _Glimpse, rows: int) -> int:
    """Events that each have a moment of their own are taken by the minute, hour or day."""
    if rows <= 2 * _MOST_EVENT_STAMPS or glimpse.stamps < 0.95 * len(glimpse.splits):
        return 1
    levels = glimpse.key.levels.gather(np.unique(glimpse.key.codes))
    notation, values = Notation.of(levels), levels.to_physical().to_numpy()
    span = int(values[-1] - values[0])
    if notation.digits or rows >= _FILL * span / np.gcd.reduce(np.diff(values)):
        return 1
    unit = notation.scale if notation.dated else SECOND
    sizes = [round(size / unit) for size in (SECOND, MINUTE, HOUR, DAY)]
    return next((size for size in sizes if span <= size * _MOST_EVENT_STAMPS), sizes[-1])


def _put_in_order(sample: Chunk, columns: tuple[str, ...], splits: Array) -> list[_Glimpse]:
    """Times that cannot be read may still be put in order, and show a series."""
    if len(columns) > 1:
        return []
    column, clock = sample.column(columns[0]), Clock(columns)
    if kind_of(column.dtype) == "text":
        text = column.cast(pl.String)
        tidy = PolarsChunk(text.set(~text.str.contains(r"\d"), None).to_frame())
        if found := _readings(tidy, clock, splits):
            return found[:1]
    key = Key.of(column)
    first_rows = np.full(key.size, sample.height)
    np.minimum.at(first_rows, key.codes, np.arange(sample.height))
    order = np.argsort(first_rows)  # as they first appear
    return [_Glimpse(clock, Key(np.argsort(order)[key.codes], key.levels.gather(order)), splits)]


def _missed_series(
    engine: Engine, roles: Roles, leads: Leads, doubtful: list[tuple[_Glimpse, TimePassedOver]]
) -> list[Notice]:
    """A few bad stamps or stray rows must not hide that the last value would be a strong rival."""
    for glimpse, why in doubtful:
        if glimpse.known.mean() < 0.9 or not glimpse.mostly_later:
            continue
        keys = [name for name in (*roles.series, *leads.series) if name not in why.columns]
        sample, rows = _sample(engine, [*keys, roles.targets[0]], all_train)[0], glimpse.known
        frame = sample.frame([*keys, roles.targets[0]], np.flatnonzero(rows))
        stamps, target = glimpse.key.codes[rows], frame.drop_in_place(roles.targets[0])
        if followed_key(frame, stamps, target) is not None:
            return [SeriesWithoutTime(why.columns, why.cause == "out_of_order", tier="trivial")]
    return []


def _worth_saying(notices: list[TimePassedOver], leads: Leads) -> list[TimePassedOver]:
    """Each column once; and of numbers, only those that are called nothing but a unit of time."""
    said: dict[str, TimePassedOver] = {}
    for notice in notices:
        (name, *more) = notice.columns
        subject, part = subject_and_part(name)
        plain = name in leads.dated or name == "t" or (part != "date" and not subject)
        if plain and not more:
            said.setdefault(name, notice)
    return list(said.values())
