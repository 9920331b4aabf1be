"""Finding the columns that tell the series of a panel apart."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import polars as pl

from baselift.arrays import Array, pick, run_starts, scramble
from baselift.data.chunks import Chunk
from baselift.data.keys import Key
from baselift.data.roles import Roles
from baselift.data.rows import Layout
from baselift.data.sampling import in_table_order
from baselift.data.splits import HELD_OUT, TRAIN, Assignment, Splitter
from baselift.data.task import Task
from baselift.engines.base import Engine
from baselift.engines.plan import scan
from baselift.settings import REGRESSION
from baselift.temporal.calendar import Calendar
from baselift.temporal.persistence import followed_key
from baselift.temporal.timeline import Timeline, find_timeline

_DUPLICATES = 0.01
_SAMPLE_ROWS = 5_000
_MOST_COMBINED = (1000, 40, 12)  # columns tried alone, in pairs and in threes
_MOST_CHECKED = 3
_FILL = 0.25  # of series times stamps, or of one series' steps
_OWN_FILL, _OWN_ROWS = 0.5, 8  # or, for series that begin and end apart, of their own spans


@dataclass(frozen=True)
class Panel:
    columns: tuple[str, ...]
    count: int
    timeline: Timeline


def timeline_of(
    engine: Engine, roles: Roles, calendar: Calendar, splitter: Splitter, series: tuple[str, ...]
) -> Timeline:
    """How the splits would lie in time. Targets and weights are not read."""
    roles = replace(roles, series=series, cutoff=None, weight=None)
    layout = Layout(roles, Task(REGRESSION, ()), splitter)
    return engine.run(find_timeline(calendar, roles, None), layout.part)


def all_train(chunk: Chunk) -> Assignment:
    return Assignment(np.zeros(chunk.height, dtype=np.int8))


def find_panel(
    engine: Engine, roles: Roles, calendar: Calendar, splitter: Splitter, columns: Sequence[str]
) -> Panel | None:
    """The keys with the fewest levels that give a row for each series and most of its stamps.

    In an untidy table none may; then it is the key within which the target follows its own past.
    """
    if not columns or keeps_a_step(calendar, 1 + _DUPLICATES):
        return None
    target = roles.targets[0]
    wanted = _sampled_stamps(calendar.rows_per_stamp)

    def piece(chunk: Chunk) -> list[tuple[Array, pl.DataFrame, Array]]:
        stamps = calendar.stamp_numbers(chunk)
        chosen = pick(wanted, stamps)
        if roles.cutoff:  # a backtest repeats its rows, once for each origin
            chosen &= splitter(chunk).mask(TRAIN)
        rows = np.flatnonzero(chosen)
        frame = chunk.frame([*columns, target], rows)
        return [(chunk.positions(rows), frame, stamps[rows].astype(np.int64))]

    frame, stamps = in_table_order(engine.run(scan(piece)))
    keys = frame.select(frame[name] for name in columns)
    options = sorted(_distinguishing(keys, stamps), key=lambda option: option[0])
    for _, series in options[:_MOST_CHECKED]:
        timeline = timeline_of(engine, roles, calendar, splitter, series)
        if count := _count_if_filled(timeline, engine.height):
            return Panel(series, count, timeline)
    if not (followed := followed_key(keys, stamps, frame[target])):
        return None
    timeline = timeline_of(engine, roles, calendar, splitter, followed)
    return Panel(followed, len(_whole_spans(timeline)[0]), timeline)


def keeps_a_step(calendar: Calendar, rows_a_stamp: float) -> bool:
    """Whether the rows are one series."""
    stamps, ticks = len(calendar.stamps), calendar.ticks
    single = calendar.rows_per_stamp.sum() <= rows_a_stamp * stamps
    apart = len(run_starts(ticks)) >= 0.98 * stamps  # a clock change repeats a few
    return bool(single and apart and stamps >= _FILL * (ticks.max() + 1))


def _sampled_stamps(rows_per_stamp: Array) -> Array:
    """A mask of up to three runs of neighbouring stamps, from where the rows are."""
    running = np.cumsum(rows_per_stamp)
    if running[-1] <= _SAMPLE_ROWS:
        return np.ones(len(running), dtype=bool)
    wanted = np.zeros(len(running), dtype=bool)
    for place in (0.4, 0.15, 0.6):
        first = min(int(np.searchsorted(running, place * running[-1])), len(running) - 2)
        last = int(np.searchsorted(running, running[first] + _SAMPLE_ROWS / 3))
        wanted[first : max(last, first + 2)] = True
        if rows_per_stamp[wanted].sum() > 10 * _SAMPLE_ROWS:
            break
    return wanted


def _distinguishing(frame: pl.DataFrame, stamps: Array) -> Iterator[tuple[int, tuple[str, ...]]]:
    """The smallest sets of columns that part the rows of a stamp, and recur; with their levels."""
    if not len(stamps):
        return
    hashes, sizes = {}, {}
    for place, column in enumerate(frame.iter_columns()):
        key = Key.of(column)
        hashes[column.name] = scramble(key.codes, place)
        sizes[column.name] = _distinct(hashes[column.name])
    when, least = scramble(stamps, frame.width), (1 - _DUPLICATES) * len(stamps)
    stamp_count, settled = _distinct(when), set[tuple[str, ...]]()
    for size, most in enumerate(_MOST_COMBINED, start=1):
        open_columns = [name for name in hashes if sizes[name] > 1 and (name,) not in settled]
        for columns in combinations(open_columns[:most], size):
            enough = stamp_count * np.prod([float(sizes[name]) for name in columns]) >= least
            if not enough or settled.intersection(combinations(columns, size - 1)):
                continue
            series = np.sum([hashes[name] for name in columns], axis=0)
            recurs = (levels := _distinct(series)) <= 0.9 * len(stamps)
            if not recurs or _distinct(series + when) >= least:
                settled.add(columns)  # more columns would only add levels
                if recurs:
                    yield levels, columns


def _distinct(hashes: Array) -> int:
    return pl.Series(hashes).n_unique()


def _whole_spans(timeline: Timeline) -> Array:
    whole = (
        timeline.spans[TRAIN].merge(timeline.spans[HELD_OUT[0]]).merge(timeline.spans[HELD_OUT[1]])
    )
    return whole.values[:, whole.values[0] >= 0]


def _count_if_filled(timeline: Timeline, rows: int) -> int | None:
    train, (last, first) = timeline.spans[TRAIN], _whole_spans(timeline)
    count, own_stamps = len(last), float((last + first + 1).sum())
    filled = rows >= _FILL * count * len(timeline.calendar.stamps)
    filled_apart = rows >= _OWN_FILL * own_stamps and rows >= _OWN_ROWS * count
    trained = np.count_nonzero(train.values[0] >= 0)
    return (
        count if (filled or filled_apart) and rows >= 1.5 * count and 2 * trained >= count else None
    )
