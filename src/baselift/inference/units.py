"""What is resampled: rows or queries, clusters, stretches of time, or both of the last two."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from baselift import limits
from baselift.arrays import Array, pick, scramble, tally
from baselift.data.keys import Key, Keyed, level_hashes
from baselift.data.queries import queries_of
from baselift.data.rows import Rows, on_rows
from baselift.engines.plan import Plan, ready, scan, together
from baselift.metrics.metric import Units
from baselift.problem import Problem
from baselift.settings import RANKING

LEAST_SERIES = 10  # fewer are the series of interest, not a sample of series
TIME_BINS = 1024
_CROWD = 20
_FEW_STAMPS = 10
_BLOCKS = 3840  # a multiple of every block count in use


@dataclass(frozen=True, eq=False)
class Axis:
    """One way to divide a split into units."""

    # Periods are the few stamps of events, which count only if they differ beyond chance.
    kind: Literal["rows", "cluster", "time", "period"]
    count: int
    codes: Callable[[Rows], Array]
    description: str
    stamps: int = 0  # how many distinct stamps the bins of time hold
    crowded: bool = False  # each stamp is a cross-section of many rows

    def units(self, rows: Rows) -> Units:
        return rows.once(self, lambda: Units(self.codes(rows), self.count))

    def in_blocks(self, most: int) -> Axis:
        """At most this many blocks of whole units, which in time are adjacent."""
        if self.count <= most:
            return self
        number = np.arange(self.count)
        block = number * most // self.count if self.kind == "time" else number % most
        codes = lambda rows: pick(block, self.units(rows).codes)  # noqa: E731
        return Axis(self.kind, most, codes, self.description, self.stamps, self.crowded)


@dataclass(frozen=True)
class Structure:
    """The dependence among the rows of one held-out split."""

    rows: Axis  # random blocks of rows, or of queries
    cluster: Axis | None
    time: Axis | None

    @property
    def axes(self) -> list[Axis]:
        return [axis for axis in (self.cluster, self.time) if axis] or [self.rows]


def scored_key(rows: Rows, columns: tuple[str, ...]) -> Key:
    """A key with one code for each thing that is scored: a row or, in ranking, a query."""
    key = rows.key(*columns)
    return key.take(queries_of(rows).first_rows) if rows.task.kind == RANKING else key


def scored_weight(rows: Rows) -> Array | None:
    return queries_of(rows).weight if rows.task.kind == RANKING else rows.weight


def find_structure(
    problem: Problem, split: str, stand_ins: Sequence[tuple[str, ...]]
) -> Plan[Structure]:
    """`stand_ins` are keys of which the first that fits takes the place of an unnamed `cluster`."""
    roles = problem.roles
    timed = problem.timeline is not None
    implied = problem.settings.cluster is None and not roles.series
    keys = stand_ins if implied else filter(None, [roles.cluster or roles.series])
    time, *clusters = yield from together(
        [
            _time(problem, split) if timed else ready(None),
            *(_clusters(problem, split, key, implied, timed) for key in keys),
        ]
    )
    seed = problem.settings.random_state + 103

    def hashes(rows: Rows) -> Array:
        if roles.query:
            key = scored_key(rows, (roles.query,))
            return level_hashes(key.levels.gather(key.codes), seed)
        return scramble(rows.positions(), seed)

    rows = random_blocks("rows", hashes, "queries" if roles.query else "rows")
    return Structure(rows, next(filter(None, clusters), None), time)


def random_blocks(
    kind: Literal["rows", "cluster"], hashes: Callable[[Rows], Array], description: str
) -> Axis:
    """Many blocks, each of which holds all the rows of some hashes."""

    def codes(rows: Rows) -> Array:
        return ((hashes(rows) >> np.uint64(32)) * np.uint64(_BLOCKS) >> np.uint64(32)).view(
            np.int64
        )

    return Axis(kind, _BLOCKS, codes, description)


def _clusters(
    problem: Problem, split: str, columns: tuple[str, ...], implied: bool, timed: bool
) -> Plan[Axis | None]:
    roles = problem.roles

    def weigh(rows: Rows) -> Keyed:
        return Keyed.sums(scored_key(rows, columns), scored_weight(rows))

    table = yield from scan(on_rows(split, weigh))
    mass = table.values[0]
    count = int(np.count_nonzero(mass))
    if implied and (count < limits.LEAST_CLUSTERS or np.square(mass / mass.sum()).sum() > 1 / 3):
        return None
    if (
        timed
        and not roles.cluster
        and count < LEAST_SERIES
        and problem.facts.splits[split].n > count
    ):
        return None
    # Numbered in the order of a hash, so that blocks of them depend on nothing but their names.
    present = np.flatnonzero(mass)
    number = np.zeros(len(mass) + 1, dtype=np.int64)
    number[present[np.argsort(level_hashes(table.levels, 0)[present])]] = np.arange(count)
    what = "series" if columns == roles.series else f"clusters of {', '.join(columns)}"

    def codes(rows: Rows) -> Array:
        return pick(number, table.locate(scored_key(rows, columns)))

    return Axis("cluster", max(count, 1), codes, f"{count:,} {what}")


def _time(problem: Problem, split: str) -> Plan[Axis | None]:
    assert problem.timeline is not None
    calendar = problem.timeline.calendar
    size = len(calendar.stamps)

    def stamps(rows: Rows) -> Array:
        """A query is as late as its latest row."""
        if rows.task.kind != RANKING:
            return calendar.stamps_of(rows)
        queries = queries_of(rows)
        return np.maximum.reduceat(calendar.stamps_of(rows)[queries.order], queries.starts)

    present = yield from scan(on_rows(split, lambda rows: tally(stamps(rows), size)))
    seen = np.flatnonzero(present)
    events = problem.roles.events
    if len(seen) < (3 if events else 2):  # a cross-section
        return None
    count, crowded = min(len(seen), TIME_BINS), bool(events or present.sum() >= _CROWD * len(seen))
    bins = np.zeros(size, dtype=np.int64)
    bins[seen] = np.arange(len(seen)) * count // len(seen)

    def codes(rows: Rows) -> Array:
        return pick(bins, stamps(rows))

    if events and count < _FEW_STAMPS:
        return Axis("period", count, codes, f"the rows of {count} time steps", count, crowded)
    return Axis("time", count, codes, f"{len(seen):,} time steps", len(seen), crowded)
