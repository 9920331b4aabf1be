"""Of hundreds of keys, the few that are worth a closer look, found for all of them at once."""

from __future__ import annotations

import numpy as np

from baselift import limits
from baselift.arrays import Array, scramble
from baselift.baselines.key_screen import selection_target
from baselift.data.rows import Rows
from baselift.data.sampling import spread_sample
from baselift.data.splits import TRAIN
from baselift.engines.plan import Plan
from baselift.problem import Problem

_MOST_KEYS = 48  # that are all looked at closely
_ROWS, _MOST_TARGETS = 4_000, 8
_SINGLES, _ANCHORS, _PARTNERS = 16, 3, 4
_BUCKETS = 256  # that levels are hashed to; a rare clash costs a key little


def shortlist(problem: Problem, names: list[str]) -> Plan[list[str]]:
    """The best alone, the best partners of the very best, and all that have many levels."""
    if len(names) <= _MOST_KEYS:
        return names
    outputs = range(min(len(problem.task.outputs), _MOST_TARGETS))

    def take(rows: Rows) -> tuple[Array, Array]:
        bits = rows.chunk.bits(names, rows.select)
        return bits, np.stack([selection_target(rows, k) for k in outputs])

    bits, targets = yield from spread_sample(problem.facts, TRAIN, _ROWS, take)
    if problem.task.n_classes > 2:
        commonest = np.argsort(-problem.facts.prior(0), kind="stable")[:_MOST_TARGETS]
        targets = targets[0] == commonest[:, None]
    targets = targets - targets.mean(axis=1, keepdims=True)
    varying = np.flatnonzero((bits != bits[:, :1]).any(axis=1))
    codes = (scramble(bits[varying].ravel(), 0) >> np.uint64(56)).astype(np.uint8)
    codes = codes.reshape(len(varying), bits.shape[1])

    shares, levels = _explained(codes, targets)
    many = levels > limits.FEW_VALUES
    ranked = np.argsort(-shares, axis=1, kind="stable")
    kept = {*np.flatnonzero(many), *ranked[:, : max(_SINGLES // len(targets), _ANCHORS)].ravel()}
    for anchor in np.argsort(-shares.max(axis=0) * ~many, kind="stable")[:_ANCHORS]:
        paired = _explained(codes + codes[anchor] * np.uint8(37), targets)[0].max(axis=0)
        kept.update(np.argsort(-paired * ~many, kind="stable")[:_PARTNERS])
    return [names[varying[at]] for at in sorted(kept)]


def _explained(codes: Array, targets: Array) -> tuple[Array, Array]:
    """By target and key, the share of the variance explained beyond chance; and keys' levels."""
    sizes = np.array([np.bincount(row, None, _BUCKETS) for row in codes]).reshape(-1, _BUCKETS)
    levels, shares = np.count_nonzero(sizes, axis=1), []
    for y in targets:
        sums = np.array([np.bincount(row, y, _BUCKETS) for row in codes]).reshape(-1, _BUCKETS)
        share = (np.square(sums) / sizes.clip(1)).sum(axis=1) / (np.square(y).sum() or 1)
        shares.append(share - (1 - share) * (levels - 1) / len(y))
    return np.round(shares, 12), levels
