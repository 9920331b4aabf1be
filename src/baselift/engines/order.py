"""Exact weighted quantiles, which do not merge as sums.

Values that fit in memory are selected directly. Otherwise each pass counts the next bits of the
values around a wanted rank, until those that remain do fit.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from baselift.arrays import Array, tally
from baselift.engines.plan import Plan, scan, together

Values = Callable[[Any], tuple[Array, Array | None]]  # a partition's values and their weights

GATHER_ROWS = 4_000_000
_BITS = 16
_SIGN = np.uint64(1 << 63)


@dataclass(frozen=True)
class Extent:
    low: float
    high: float

    @classmethod
    def of(cls, values: Array) -> Extent | None:
        return cls(float(values.min()), float(values.max())) if len(values) else None

    def merge(self, other: Extent) -> Extent:
        return Extent(min(self.low, other.low), max(self.high, other.high))


def quantiles(
    values: Values, levels: Sequence[float], count: int, mass: float, resident: bool
) -> Plan[Array]:
    """As `np.quantile`, with a weight of 3 counting as three rows. `mass` is the total weight."""
    unit = min(1.0, mass / count)  # weights that average under 1 are shares, not repeats
    place = np.asarray(levels) * (mass / unit - 1)
    below = np.floor(place)
    ranks = np.concatenate([below, below + 1]) * unit + unit * 1e-9
    found = yield from values_at(values, ranks, count, resident)
    low, high = found.reshape(2, -1)
    return low + (high - low) * (place - below)


def values_at(values: Values, ranks: Array, count: int, resident: bool) -> Plan[Array]:
    """For each rank, the smallest value at which the running weight exceeds it."""
    if resident:
        return (yield from scan(lambda part: _select(*values(part), ranks)))
    extent = None
    if count > GATHER_ROWS:
        extent = yield from scan(lambda part: Extent.of(values(part)[0]))
    return (yield from _narrow(values, ranks, count, extent))


def _narrow(values: Values, ranks: Array, count: float, extent: Extent | None) -> Plan[Array]:
    if extent is None or count <= GATHER_ROWS:
        pieces = yield from scan(lambda part: [values(part)])
        weights = None if pieces[0][1] is None else np.concatenate([w for _, w in pieces])
        return _select(np.concatenate([v for v, _ in pieces]), weights, ranks)
    if extent.low == extent.high:
        return np.full(len(ranks), extent.low)

    first, last = _to_bits(np.array([extent.low, extent.high]))
    shift = np.uint64(max(0, int(last - first).bit_length() - _BITS))

    def histogram(part: Any) -> Array:
        numbers, weights = values(part)
        bins = ((_to_bits(numbers) - first) >> shift).view(np.int64)
        rows = tally(bins, 1 << _BITS)
        return np.stack([rows, rows if weights is None else tally(bins, 1 << _BITS, weights)])

    rows, mass = yield from scan(histogram)
    running = np.cumsum(mass)
    home = np.minimum(np.searchsorted(running, ranks, "right"), np.flatnonzero(rows)[-1])

    def within(bin: int) -> Plan[Array]:
        start = int(first) + (bin << int(shift))
        stop = min(start + (1 << int(shift)) - 1, int(last))
        low, high = _from_bits(np.array([start, stop], dtype=np.uint64))

        def inside(part: Any) -> tuple[Array, Array | None]:
            numbers, weights = values(part)
            kept = np.flatnonzero((numbers >= low) & (numbers <= high))
            return numbers[kept], None if weights is None else weights[kept]

        remaining = ranks[home == bin] - (running[bin] - mass[bin])
        return values_at(inside, remaining, int(rows[bin]), resident=False)

    bins = np.unique(home)
    found = np.empty(len(ranks))
    for bin, answer in zip(bins, (yield from together(within(int(bin)) for bin in bins))):
        found[home == bin] = answer
    return found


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
        values[[middle, extreme]] = values[[extreme, middle]]
    else:
        values.partition(middle)
    _place(values[:middle], places[:half])
    _place(values[middle + 1 :], [place - middle - 1 for place in places[half + 1 :]])


def _to_bits(values: Array) -> Array:
    """Unsigned integers in the order of the floats."""
    bits = (values + 0.0).view(np.int64)
    bits ^= (bits >> 63) | np.int64(-(1 << 63))
    return bits.view(np.uint64)


def _from_bits(bits: Array) -> Array:
    bits = np.where(bits == _SIGN - np.uint64(1), bits - np.uint64(1), bits)  # skip minus zero
    return np.where(bits & _SIGN, bits ^ _SIGN, ~bits).view(np.float64)
