"""Quantiles of many groups at once."""

from __future__ import annotations

import numpy as np

from baselift.arrays import Array, order_within, tally


def group_quantiles(
    codes: Array, size: int, values: Array, weights: Array | None, levels: Array
) -> tuple[Array, Array]:
    """Quantiles shaped (levels, groups), NaN for an empty group, and each group's weight.

    They follow `np.quantile`, with a weight of 3 counting as three rows.
    """
    mass = tally(codes, size, weights)
    if not len(values):
        return np.full((len(levels), size), np.nan), mass
    order = order_within(codes, values)
    counts = tally(codes, size).astype(np.int64)
    last = np.cumsum(counts) - 1
    place = levels[:, None] * np.maximum(mass - 1, 0)
    below = np.floor(place)
    ranks = np.stack([below, below + 1]) + (np.cumsum(mass) - mass) + 1e-7
    if weights is not None:
        ranks = np.searchsorted(np.cumsum(weights[order]), ranks, "right")
    rows = np.clip(ranks.astype(np.int64), last - counts + 1, last)
    low, high = values[order[rows]]
    return np.where(mass > 0, low + (high - low) * (place - below), np.nan), mass
