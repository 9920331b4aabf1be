"""The past of every series in a partition, as flat sorted arrays."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from baselift.arrays import (
    Array,
    blocks,
    divide,
    pick,
    run_starts,
    search,
    selector,
    stable_order,
    weighted,
)
from baselift.memo import Memo, memoised
from baselift.temporal.calendar import Calendar


@dataclass(frozen=True, eq=False)
class History(Memo):
    """One *observation* for each series and stamp, sorted by both."""

    calendar: Calendar
    keys: Array  # series * number of stamps + stamp
    stamp: Array
    values: tuple[Array, ...]  # for each output, or for each class
    starts: Array  # of each series, and the end of the last
    training_end: Array  # for each series, one past its last training observation
    fitting_end: Array  # the same, for those that precede every origin
    # For each held-out split and series, the end of what is known at its earliest origin.
    surely_known: dict[str, Array]

    @classmethod
    def of(
        cls,
        calendar: Calendar,
        series: Array,
        stamp: Array,
        values: list[Array],
        weight: Array | None,
        limits: dict[str, Array],
    ) -> History:
        """`limits` holds, for train, fit, val and test, a number of stamps for each series."""
        count, span = len(limits["train"]), len(calendar.stamps)
        keys = stamp
        if count > 1:
            keys = np.multiply(series, span, dtype=np.int64)
            keys += stamp
        if not (keys[1:] > keys[:-1]).all():
            order = stable_order(keys)
            runs = run_starts(pick(keys, order))
            first = order[runs]
            keys, stamp = pick(keys, first), pick(stamp, first)
            if len(runs) == len(order):
                values = [pick(column, order) for column in values]
            else:
                mass = np.add.reduceat(
                    np.ones(len(order)) if weight is None else weight[order], runs
                )
                values = [
                    np.add.reduceat(pick(weighted(v, weight), order), runs) / mass for v in values
                ]
        keys = keys.astype(np.int64, copy=False)
        base = np.arange(count + 1) * span
        starts = np.searchsorted(keys, base)
        # Counting on from a series' first stamp is right unless it has a gap.
        offset = starts[:-1] - (pick(stamp, starts[:-1]) if len(keys) else 0)
        ends = {name: search(keys, base[:-1] + n, offset + n) for name, n in limits.items()}
        return cls(
            calendar,
            keys,
            stamp,
            tuple(values),
            starts,
            ends.pop("train"),
            ends.pop("fit"),
            ends,
        )

    @property
    def count(self) -> int:
        """The number of series."""
        return len(self.starts) - 1

    @memoised
    def series(self) -> Array:
        return np.repeat(np.arange(self.count), np.diff(self.starts))

    def end_before(self, series: Array, stamps: Array) -> Array:
        """One past the last observation of each series with a stamp number under `stamps`."""
        wanted = np.multiply(series, len(self.calendar.stamps), dtype=np.int64) + stamps
        last = self.starts[1:] - 1  # counting back from it is right unless there is a gap
        offset = last - pick(self.stamp, last) if len(self.keys) else last
        return search(self.keys, wanted, guess=pick(offset, series) + stamps)

    def window_sums(
        self, terms: Callable[[slice], list[Array]], low: Array, high: Array
    ) -> list[Array]:
        """Sums over observations low to high - 1 of what `terms` gives for a span of them."""
        filled, sums = selector(high > low), [np.zeros(len(low)) for _ in terms(slice(0, 0))]
        low, high = pick(low, filled), pick(high, filled)
        if not len(low):
            return sums
        restarts = self.starts[self.starts < high.max()].clip(low.min())
        # Windows are made of the stretches between their edges, so each value is added only once.
        ends = np.concatenate([low, high, restarts])
        order = stable_order(ends)
        distinct = run_starts(ordered := pick(ends, order))
        edges = ordered[distinct]
        ordered[:], ordered[distinct[1:]] = 0, 1
        ends[order] = np.cumsum(ordered, out=ordered)
        low, high, runs = np.split(ends, [len(low), 2 * len(low)])
        runs, stretches = runs[run_starts(runs)], np.empty((len(sums), len(edges) - 1))
        cuts = np.searchsorted(edges, [edges[0] + b.start for b in blocks(edges[-1] - edges[0])])
        for a, b in itertools.pairwise(sorted({*cuts.tolist(), len(edges) - 1})):
            for row, term in zip(stretches, terms(slice(edges[a], edges[b]))):
                np.add.reduceat(term, edges[a:b] - edges[a], out=row[a:b])
        for whole, row in zip(sums, stretches):
            whole[filled] = differences(row, runs, low, high)
        return sums

    @memoised
    def pairs(self, lag: int) -> tuple[Array, Array]:
        """The training observations that have one `lag` steps before them, and those."""
        series, calendar = self.series(), self.calendar
        later = np.flatnonzero(np.arange(len(series)) < pick(self.training_end, series))
        if lag == 1:
            later = later[later > self.starts[series[later]]]
            later = later[calendar.adjacent(self.stamp[later - 1], self.stamp[later])]
            return later, later - 1
        ticks = np.maximum.accumulate(calendar.ticks)[self.stamp]
        keys = series.astype(np.int64) * (int(ticks.max(initial=0)) + lag + 1) + ticks + lag
        earlier = search(keys, keys[later] - lag, guess=later - lag)
        found = keys[earlier] == keys[later] - lag
        return later[found], earlier[found]

    def fitted_changes(self, output: int, lag: int) -> tuple[Array, Array]:
        """The series and size of each change over `lag` steps that precedes every origin."""
        later, earlier = self.pairs(lag)
        series = self.series()[later]
        changes = self.values[output][later] - self.values[output][earlier]
        known = later < self.fitting_end[series]
        return series[known], changes[known]

    def mean_change(self, output: int, lag: int, power: int, start: Array, end: Array) -> Array:
        """The mean size, or square, of the training changes in each window; 0 if it has none."""

        def by_observation() -> tuple[Array, Array]:
            (later, earlier), values = self.pairs(lag), self.values[output]
            changes, paired = np.zeros(len(values)), np.zeros(len(values), dtype=bool)
            changes[later], paired[later] = pick(values, later) - pick(values, earlier), True
            return changes, paired

        changes, paired = self.once(("changes", output, lag), by_observation)

        def terms(span: slice) -> list[Array]:
            sizes = np.abs(changes[span])
            return [sizes**power, paired[span].astype(float), np.sign(sizes)]

        total, count, moved = self.window_sums(terms, start, end)
        # Counted, because a difference of running sums may leave a trace where nothing moved.
        return np.where(moved > 0, divide(total, count, 0), 0)


def differences(term: Array, starts: Array, low: Array, high: Array) -> Array:
    """Sums of term[low:high], for windows that each lie within one run from `starts`."""
    running = term.astype(float)
    # Restarting at each run keeps a huge series from swamping the digits of a small one.
    running[starts[1:]] -= np.add.reduceat(running, starts)[:-1]
    np.cumsum(running, out=running)
    return pick(running, high - 1) - pick(running, low) + pick(term, low)
