"""Small NumPy kernels that several layers share."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Selector = slice | Array

_BLOCK = 1 << 16
_FEW = 4  # up to this many codes, comparing is faster than widening them for bincount


def tally(codes: Array, size: int, weights: Array | None = None) -> Array:
    """The sum of `weights` (or the number of rows) for each code in range(size)."""
    if size == 1:
        return np.array([len(codes) if weights is None else weights.sum()], dtype=float)
    if weights is None and size <= _FEW:
        return np.array([np.count_nonzero(codes == code) for code in range(size)], dtype=float)
    sums = np.zeros(size)
    for block in blocks(len(codes)):  # narrow codes are widened a block at a time
        amounts = 1.0 if weights is None else weights[block].astype(float, copy=False)
        np.add.at(sums, codes[block].astype(np.intp, copy=False), amounts)
    return sums


def blocks(length: int) -> Iterator[slice]:
    """Slices short enough for their temporaries to stay in the processor's cache."""
    return (slice(at, min(at + _BLOCK, length)) for at in range(0, length, _BLOCK))


def ranges(starts: Array, stops: Array) -> Array:
    """All of range(start, stop) for each pair, end to end."""
    sizes = stops - starts
    return np.arange(sizes.sum()) + np.repeat(stops - np.cumsum(sizes), sizes)


def weighted(values: Array, weights: Array | None) -> Array:
    return values if weights is None else values * weights


def dot(left: Array, right: Array) -> float:
    # Not BLAS: its spinning threads starve the other passes.
    return float(np.einsum("i,i", left, right))


def divide(top: Any, bottom: Any, otherwise: Any = np.nan) -> Array:
    """top / bottom, or `otherwise` where bottom is zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(bottom != 0, np.true_divide(top, bottom), otherwise)


def tied(values: Array) -> Array:
    """To 11 digits, so that sums which are equal stay so in whatever order they were taken."""
    fraction, exponent = np.frexp(values)
    return np.ldexp(np.rint(fraction * 2**36), exponent - 36)


def selector(mask: Array) -> Selector:
    """The true rows of a mask: a slice, which copies nothing, when they are adjacent."""
    count, first = int(np.count_nonzero(mask)), int(mask.argmax()) if len(mask) else 0
    if mask[first : first + count].all():
        return slice(first, first + count)
    rows, at = np.empty(count, dtype=index_type(len(mask))), 0
    for block in blocks(len(mask)):
        found = np.flatnonzero(mask[block])
        np.add(found, block.start, out=rows[at : (at := at + len(found))], casting="unsafe")
    return rows


def pick(values: Array, rows: Selector) -> Array:
    """Entries of the last axis. The indices are known to be valid, so none is checked."""
    if isinstance(rows, slice):
        return values[..., rows]
    if rows.dtype == np.intp or values.ndim > 1 or len(rows) <= _BLOCK:
        return values.take(rows, -1, mode="clip")
    picked = np.empty(len(rows), dtype=values.dtype)
    for block in blocks(len(rows)):
        values.take(rows[block], mode="clip", out=picked[block])
    return picked


def index_type(size: int) -> type[np.signedinteger]:
    return np.int32 if size < 2**31 else np.int64


def stable_order(keys: Array) -> Array:
    """A stable argsort of non-negative integers."""
    bits = len(keys).bit_length()
    descents = np.count_nonzero(keys[1:] < keys[:-1])
    if not descents:
        return np.arange(len(keys))
    if descents < _FEW or int(keys.max()).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")  # merges sorted runs in one pass
    # A plain sort of key and row packed in one word is several times faster than argsort.
    packed = keys.astype(np.int64) << bits
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def order_within(groups: Array, values: Array) -> Array:
    """The order that sorts by group, then by value."""
    by_value = np.argsort(values)
    return pick(by_value, stable_order(pick(groups, by_value))) if groups.any() else by_value


def search(keys: Array, wanted: Array, guess: Array) -> Array:
    """`np.searchsorted` on distinct keys. A right guess costs one look, not a search."""
    if not len(keys):
        return np.zeros(len(wanted), dtype=np.int64)
    found = guess.clip(0, len(keys) - 1)
    missed = np.flatnonzero(pick(keys, found) != wanted)
    if len(missed):
        missed = missed[stable_order(wanted[missed])]  # searching is far faster in order
        found[missed] = np.searchsorted(keys, wanted[missed])
    return found


def run_starts(*columns: Array) -> Array:
    """Where each run of equal rows begins."""
    changed = np.zeros(len(columns[0]), dtype=bool)
    changed[:1] = True
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(changed)


def run_lengths(starts: Array, total: int) -> Array:
    return np.diff(starts, append=total)


def scramble(numbers: Array, seed: int) -> Array:
    """A seeded 64-bit hash (SplitMix64). Draws made from it do not depend on partitioning."""
    mixed = numbers.astype(np.uint64)
    mixed += np.uint64((seed + 1) * 0xD1B54A32D192ED03 % 2**64)
    mixed *= np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return mixed


def uniform(numbers: Array, seed: int) -> Array:
    """A draw from [0, 1) for each number."""
    return (scramble(numbers, seed) >> np.uint64(11)).view(np.int64) * 2.0**-53
