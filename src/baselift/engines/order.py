"""Exact weighted quantiles, which do not merge as sums.

Values that fit in memory are selected directly. Otherwise each pass counts the next bits of the
values around a wanted rank, until those that remain do fit.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from baselift.arrays import Array
from baselift.data.keys import Key, Keyed
from baselift.engines.plan import Extent, Plan, scan, together

Values = Callable[[Any], tuple[Array, Array | None]]  # a partition's values and their weights

GATHER_ROWS = 4_000_000
_BITS = 20


def quantiles(
    values: Values, levels: Sequence[float], count: int, mass: float, resident: bool
) -> Plan[Array]:
    """As `np.quantile`, with a weight of 3 counting as three rows. `mass` is the total weight."""
    place = np.asarray(levels) * (mass - 1)
    below = np.floor(place)
    ranks = np.concatenate([below, below + 1]) + 1e-7
    found = yield from values_at(values, ranks, count, resident)
    low, high = found.reshape(2, -1)
    return low + (high - low) * (place - below)


def values_at(values: Values, ranks: Array, count: int, resident: bool) -> Plan[Array]:
    """For each rank, the smallest value at which the running weight exceeds it."""
    if resident:
        return scan(lambda part: _select(*values(part), ranks))
    return _narrow(values, ranks, count, 64)


def _narrow(values: Values, ranks: Array, count: float, free_bits: int) -> Plan[Array]:
    """The `count` values agree in all but their last `free_bits` bits."""
    if count <= GATHER_ROWS:
        pieces = yield from scan(lambda part: [values(part)])
        weights = None if pieces[0][1] is None else np.concatenate([w for _, w in pieces])
        return _select(np.concatenate([v for v, _ in pieces]), weights, ranks)
    shift = max(free_bits - _BITS, 0)

    def histogram(part: Any) -> tuple[Keyed, Extent] | None:
        numbers, weights = values(part)
        if not len(numbers):
            return None
        key = Key.of(pl.Series(_ordered_bits(numbers) >> shift))
        table = Keyed.sums(key, None, *([] if weights is None else [weights]))
        return table.keep(table.values[0] > 0), Extent(numbers.min(), numbers.max())

    found = yield from scan(histogram)
    if found is None or found[1].low == found[1].high:
        return np.full(len(ranks), found[1].low if found else np.nan)
    table, running = found[0], np.cumsum(found[0].values[-1])
    home = np.minimum(np.searchsorted(running, ranks, "right"), len(running) - 1)

    def within(at: int) -> Plan[Array]:
        first = table.levels[at] << shift
        low, high = _float_at(first), _float_at(first + (1 << shift) - 1)

        def inside(part: Any) -> tuple[Array, Array | None]:
            numbers, weights = values(part)
            kept = np.flatnonzero((numbers >= low) & (numbers <= high))
            return numbers[kept], None if weights is None else weights[kept]

        remaining = ranks[home == at] - (running[at] - table.values[-1, at])
        return _narrow(inside, remaining, table.values[0, at], shift)

    bins, answers = np.unique(home).tolist(), np.empty(len(ranks))
    for at, answer in zip(bins, (yield from together(map(within, bins)))):
        answers[home == at] = answer
    return answers


def _select(values: Array, weights: Array | None, ranks: Array) -> Array:
    if weights is not None:
        order = np.argsort(values)
        places = np.searchsorted(np.cumsum(weights[order]), ranks, "right")
        return values[order[np.minimum(places, len(values) - 1)]]
    places = np.minimum(ranks.astype(np.int64), len(values) - 1)
    arranged = np.array(values, dtype=float)
    _place(arranged, sorted(set(places.tolist())))
    return arranged[places]


def _place(values: Array, places: list[int]) -> None:
    """Partition in place around each of `places`. NumPy is fast only for one at a time."""
    if not places:
        return
    half = (len(places) - 1) // 2
    middle = places[half]
    if middle in (0, len(values) - 1):
        extreme = values.argmin() if middle == 0 else values.argmax()
        values[middle], values[extreme] = values[extreme], values[middle]
    else:
        values.partition(middle)
    _place(values[:middle], places[:half])
    _place(values[middle + 1 :], [place - middle - 1 for place in places[half + 1 :]])


def _ordered_bits(values: Array) -> Array:
    """Integers in the order of the floats, with both zeros at 0."""
    bits = values.view(np.int64)
    return bits if bits.min() >= 0 else ((bits & (2**63 - 1)) ^ (sign := bits >> 63)) - sign


def _float_at(bits: int) -> float:
    return math.copysign(float(np.int64(abs(bits)).view(float)), bits)
