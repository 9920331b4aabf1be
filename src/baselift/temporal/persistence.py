"""Whether a target follows its own past, and within which key."""

from __future__ import annotations

import numpy as np
import polars as pl

from baselift.arrays import Array, run_starts, tally
from baselift.data.chunks import as_floats
from baselift.data.keys import Key, encode_integers

_LEAST_STEPS = 30
_CLOSER = 0.8  # the last value's squared error over the mean's; it is 2 for independent rows
_MOST_KEYS, _MOST_PAIRED = 24, 4


def followed_key(keys: pl.DataFrame, stamps: Array, target: pl.Series) -> tuple[str, ...] | None:
    """The columns within which the last value clearly beats the mean; () if it needs none."""
    y = as_floats(target) if target.dtype.is_numeric() else _in_commonest_class(target)
    known = np.isfinite(y)
    order = np.flatnonzero(known)[np.argsort(stamps[known], kind="stable")]
    stamps, y = stamps[order], y[order] / (np.abs(y[order]).max(initial=0) or 1)
    coded = {name: Key.of(keys[name]).take(order) for name in keys.columns[:_MOST_KEYS]}
    names = list(coded)
    options: list[tuple[str, ...]] = [(), *zip(names)]
    options += [(a, b) for at, b in enumerate(names[:_MOST_PAIRED]) for a in names[:at]]
    if len(dummies := tuple(n for n in names if coded[n].size <= 2)) > 2:
        options.append(dummies)

    best, least = None, np.inf
    for columns in options:
        codes, named = np.zeros(len(y), dtype=np.int64), np.ones(len(y), dtype=bool)
        for key in (coded[name] for name in columns):
            codes = encode_integers(codes * key.size + key.codes)[0].astype(np.int64)
            named &= key.levels.is_not_null().to_numpy()[key.codes]
        loss = _last_value_loss(codes[named], stamps[named], y[named])
        if loss < _CLOSER * least:  # more columns must earn their place
            best, least = columns, loss
    return best


def _in_commonest_class(target: pl.Series) -> Array:
    key = Key.of(target)
    commonest = key.codes == tally(key.codes, key.size).argmax()
    return np.where(target.is_null().to_numpy(), np.nan, commonest)


def _last_value_loss(codes: Array, stamps: Array, y: Array) -> float:
    """Infinite, unless it is clearly under the variance within the groups."""
    order = np.argsort(codes, kind="stable")
    codes, stamps, y = codes[order], stamps[order], y[order]
    steps = (codes[1:] == codes[:-1]) & (stamps[1:] > stamps[:-1])
    if steps.sum() < _LEAST_STEPS:
        return np.inf
    starts = run_starts(codes)
    sizes = np.diff(starts, append=len(y))
    deviations = y - np.repeat(np.add.reduceat(y, starts) / sizes, sizes)
    # Only the rows at a step count on both sides, so a rare event elsewhere cannot tip it.
    at_steps = (np.square(deviations[1:][steps]) + np.square(deviations[:-1][steps])).mean() / 2
    loss = float(np.square(np.diff(y)[steps]).mean())
    rarer_side = min(np.count_nonzero(side * deviations[1:][steps] > 0) for side in (-1, 1))
    return loss if rarer_side >= _LEAST_STEPS / 3 and loss < _CLOSER * at_steps else np.inf
