"""How the splits lie in time, and what was known when each row was forecast."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from baselift.arrays import Array, pick, run_starts, selector, tally, weighted
from baselift.data.chunks import Chunk
from baselift.data.keys import Key, Keyed
from baselift.data.roles import Roles
from baselift.data.rows import Part, Rows
from baselift.data.splits import HELD_OUT, SPLITS, TEST, TRAIN, VAL
from baselift.engines.plan import Plan, scan
from baselift.errors import InputError
from baselift.temporal.calendar import Calendar
from baselift.temporal.history import History
from baselift.temporal.stamps import time_key

Reading = int | str  # a horizon in steps, "split" or "cutoff"

MOST_CLASSES = 32
_SAME_CLOCK = 1.2
_NEVER = np.iinfo(np.int64).min + 1  # the largest of nothing, and minus the smallest


@dataclass(frozen=True)
class Origins:
    """Row i is forecast from observations start[j] to end[j] - 1, where j is index[i], or i."""

    start: Array
    end: Array
    index: Array | None

    def by_row(self, values: Array) -> Array:
        return values if self.index is None or len(values) == 1 else pick(values, self.index)


@dataclass(frozen=True, eq=False)
class Timeline:
    calendar: Calendar
    roles: Roles
    reading: Reading
    # For each split and series: the last stamp, and minus the first (with `cutoff`, origin).
    spans: dict[str, Keyed]
    disorder: str | None = None  # why the splits do not follow each other
    overlaps: bool = False  # some training rows are later than a forecast origin
    fit_before: int | None = None  # the earliest origin of all, if the series share one clock
    shared: History | None = None  # of a single series whose rows are in several partitions

    @property
    def in_order(self) -> bool:
        return self.disorder is None

    def span(self, split: str, key: Key) -> tuple[Array, Array]:
        """The first and last stamp of each level; past the end and -1 if it has no row."""
        table = self.spans[split]
        last, first = np.append(table.values, [[_NEVER], [_NEVER]], axis=1)[
            :, table.find(key.levels)
        ]
        return np.minimum(-first, len(self.calendar.stamps)), np.maximum(last, -1)

    def first_origin(self, split: str, key: Key) -> Array:
        """For each level, how many stamps are known at the earliest origin of the split."""
        first = self.span(split, key)[0]
        if isinstance(self.reading, int):
            first = np.where(
                first < len(self.calendar.stamps),
                self.calendar.known_before(self.reading, first),
                first,
            )
        return np.minimum(first, self.first_origin(TEST, key)) if split == VAL else first

    def fitting_limit(self, key: Key) -> Array:
        """For each level, how many stamps anything may be fitted on."""
        return self.first_origin(VAL, key).clip(0, self.fit_before)

    def too_late(self, chunk: Chunk) -> Array:
        key = chunk.key(*self.roles.series)
        return self.calendar.stamp_numbers(chunk) >= pick(self.fitting_limit(key), key.codes)

    def history(self, part: Part) -> History:
        return self.shared or part.once("history", lambda: self._history(part))

    def _history(self, part: Part) -> History:
        rows = _usable(part)
        key, stamps = rows.key(*self.roles.series), self.calendar.stamps_of(rows)
        return History.of(
            self.calendar, key.codes, stamps, _channels(rows), rows.weight, self._limits(key)
        )

    def _limits(self, key: Key) -> dict[str, Array]:
        limits = {split: self.first_origin(split, key) for split in HELD_OUT}
        training = self.span(TRAIN, key)[1] + 1
        return {TRAIN: training, "fit": np.minimum(training, self.fitting_limit(key)), **limits}

    def origins(self, rows: Rows, reading: Reading) -> Origins:
        def find() -> Origins:
            history, key = self.history(rows.part), rows.key(*self.roles.series)
            if reading == "split":
                ends = history.end_before(np.arange(key.size), self.span(rows.split, key)[0])
                return Origins(history.starts[:-1], ends, key.codes)
            if isinstance(reading, int):
                known = self.calendar.known_before(reading, self.calendar.stamps_of(rows))
            else:
                known = _known_at_cutoff(self.calendar, rows)
            return Origins(
                pick(history.starts, key.codes), history.end_before(key.codes, known), None
            )

        return rows.once(("origins", reading), find)

    def steps_ahead(self, rows: Rows, reading: Reading) -> Array:
        """How far each row is from the last value known; 1 for a series with none."""
        origins, ticks = self.origins(rows, reading), self.calendar.ticks
        last = origins.by_row(ticks[pick(self.history(rows.part).stamp, origins.end - 1)])
        ahead = pick(ticks, self.calendar.stamps_of(rows)) - last
        return np.where(origins.by_row(origins.end > origins.start), ahead, 1).clip(1)

    def with_shared_history(self) -> Plan[Timeline]:
        size = len(self.calendar.stamps)

        def by_stamp(part: Part) -> Array:
            rows = _usable(part)
            columns = [rows.weight, *(weighted(values, rows.weight) for values in _channels(rows))]
            return np.stack([tally(self.calendar.stamps_of(rows), size, c) for c in columns])

        mass, *sums = yield from scan(by_stamp)
        seen = np.flatnonzero(mass)
        key = Key(np.zeros(len(seen), dtype=np.uint8), self.spans[TRAIN].levels)
        means = [total[seen] / mass[seen] for total in sums]
        return replace(
            self, shared=History.of(self.calendar, key.codes, seen, means, None, self._limits(key))
        )


def _usable(part: Part) -> Rows:
    usable = part.usable()
    return Rows(part, "all", slice(0, part.chunk.height) if usable is None else selector(usable))


def _channels(rows: Rows) -> list[Array]:
    task = rows.task
    if task.classifies and not task.two_class:
        return [
            (rows.y() == code).astype(float) for code in range(min(task.n_classes, MOST_CLASSES))
        ]
    return [rows.y(k).astype(float, copy=False) for k in range(len(task.outputs))]


def _known_at_cutoff(calendar: Calendar, rows: Rows) -> Array:
    name = rows.roles.cutoff
    assert name is not None
    key = time_key(rows.chunk, calendar.clock.of(name)).take(rows.select)
    own_type = time_key(rows.chunk, calendar.clock).levels.dtype
    instants = calendar.notation.read(key.levels)
    if (missing := instants.is_null().to_numpy()[key.codes]).any():
        where = rows.where(int(missing.argmax()))
        raise InputError(f"The cutoff {name!r} is missing in {where}. Give every held-out row one.")
    zone = getattr(key.levels.dtype, "time_zone", None)
    if key.levels.dtype.is_integer() != own_type.is_integer() or (
        zone and not calendar.notation.zone
    ):
        raise InputError(
            f"The cutoff {name!r} is {key.levels.dtype}, but the time is {own_type}. "
            "Give both one type."
        )
    known = pick(
        np.searchsorted(calendar.stamps, instants.fill_null(0).to_numpy(), "right"), key.codes
    )
    if (late := known > calendar.stamps_of(rows)).any():
        raise InputError(
            f"The cutoff {name!r} is not before the time in {rows.where(int(late.argmax()))}. "
            "It must be the last moment that was known when the row was forecast."
        )
    return known


def _spans(calendar: Calendar, part: Part) -> dict[str, Keyed]:
    chunk, roles, assignment = part.chunk, part.layout.roles, part.assignment()
    key, usable = chunk.key(*roles.series), part.usable()
    stamps = calendar.stamp_numbers(chunk)
    # Neighbouring rows of one series and split, which is most of them, are taken together.
    runs = run_starts(key.codes, assignment.codes, *([] if usable is None else [usable]))
    last, first = np.maximum.reduceat(stamps, runs), np.minimum.reduceat(stamps, runs)
    spans = {}
    for split in SPLITS:
        own = np.flatnonzero(
            replace(assignment, codes=assignment.codes[runs]).mask(split)
            & (usable is None or usable[runs])
        )
        series, table = key.codes[runs[own]].astype(np.intp), np.full((2, key.size), _NEVER)
        np.maximum.at(table[0], series, last[own].astype(np.int64))
        starts = first[own].astype(np.int64)
        if roles.cutoff and split != TRAIN and (rows := part.labelled(split)).n:
            series, starts = rows.key(*roles.series).codes, _known_at_cutoff(calendar, rows)
        np.maximum.at(table[1], series, -starts)
        spans[split] = Keyed(key.levels, table, np.maximum)
    return spans


def find_timeline(calendar: Calendar, roles: Roles, horizon: Reading | None) -> Plan[Timeline]:
    spans = yield from scan(partial(_spans, calendar))
    timeline = Timeline(calendar, roles, "cutoff" if roles.cutoff else horizon or "split", spans)
    pairs = () if roles.cutoff else ((TRAIN, VAL), (TRAIN, TEST), (VAL, TEST))
    for earlier, later in pairs:
        key = Key(np.empty(0), spans[later].levels)
        last, first = timeline.span(earlier, key)[1], timeline.span(later, key)[0]
        # A split may begin on the stamp at which another ends, as when rows are cut at 80%.
        if (wrong := (last > first) | ((last == first) & (first == 0))).any():
            at = key.names().to_list().index(key.names().filter(wrong).min())  # on any engine
            start, end = calendar.notation.labels(calendar.stamps[[first[at], last[at]]])
            series = f" in series {key.names()[at]!r}" if roles.series else ""
            hint = (
                "" if roles.series else " If the table holds several series, name them in `series`."
            )
            return replace(
                timeline,
                disorder=f"{later} rows begin at {start}{series}, which is not after the last "
                f"{earlier} row, at {end}. Split by time, so that {later} follows {earlier}.{hint}",
            )
    key = Key(np.empty(0), spans[TRAIN].levels)
    training = timeline.span(TRAIN, key)[1] + 1
    earliest = min(
        int(timeline.first_origin(split, Key(key.codes, spans[split].levels)).min())
        for split in HELD_OUT
    )
    # Series that are split at quite different times are taken to be on clocks of their own.
    if np.minimum(training, timeline.first_origin(VAL, key)).max() <= _SAME_CLOCK * earliest:
        timeline = replace(timeline, fit_before=earliest)
    return replace(timeline, overlaps=bool((training > timeline.fitting_limit(key)).any()))
