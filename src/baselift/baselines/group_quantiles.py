"""Quantiles of many groups at once."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from baselift import limits
from baselift.arrays import Array, order_within, tally
from baselift.data.rows import Rows, on_rows
from baselift.data.sampling import thinned
from baselift.data.splits import TRAIN
from baselift.engines.plan import Plan, scan
from baselift.problem import Problem

Grouped = tuple[Array, Array, Array | None]  # each row's group, target and weight in rows


def by_group(problem: Problem, output: int, groups: Array, rows: Rows) -> Grouped:
    weight = None if rows.weight is None else rows.weight / problem.facts.train.row_weight
    return groups, rows.y(output), weight


def sampled_by_group(
    problem: Problem, output: int, groups_of: Callable[[Rows], Array]
) -> Plan[Grouped]:
    """The training rows of all partitions, or a seeded sample of them if they are many."""
    share = limits.GROUP_QUANTILE_SAMPLE / problem.facts.train.n

    def piece(rows: Rows) -> list[Grouped]:
        rows = thinned(rows, share, problem.settings.random_state)
        return [by_group(problem, output, groups_of(rows), rows)]

    groups, y, weights = zip(*(yield from scan(on_rows(TRAIN, piece))))
    weight = None if weights[0] is None else np.concatenate([w for w in weights if w is not None])
    return np.concatenate(groups), np.concatenate(y), weight


def sample_notes(problem: Problem) -> tuple[str, ...]:
    """What a baseline that is fitted on `sampled_by_group` must say."""
    size = limits.GROUP_QUANTILE_SAMPLE
    return (f"fitted on a sample of about {size:,} training rows",) * (problem.facts.train.n > size)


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
