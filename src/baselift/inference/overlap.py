"""Whether held-out rows are copies of training rows.

A row's hash is the sum of its cells' hashes, so a cell can be taken out again.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
import polars as pl

from baselift.arrays import Array, pick, scramble
from baselift.data.chunks import as_floats, kind_of
from baselift.data.hashes import value_bits
from baselift.data.rows import Rows, on_rows
from baselift.data.splits import TRAIN
from baselift.engines.plan import Plan, scan
from baselift.problem import Problem

SAMPLE_CELLS = 200_000
_LEAST_COPIES, _LEAST_COPIED_SHARE = 5, 0.01
_MOST_COMPARED_COLUMNS = 40


@dataclass(frozen=True)
class Sample:
    frame: pl.DataFrame
    y: Array  # (outputs, rows)


def read_sample(columns: Sequence[str], rows: Rows) -> Sample:
    return Sample(rows.frame(columns), rows.ys())


def collisions(values: Array) -> float:
    """The chance that two rows hold the same value."""
    return float(np.sum((np.unique(values, return_counts=True)[1] / len(values)) ** 2))


def find_overlap(problem: Problem, train: Sample, held_out: Sample) -> Plan[float]:
    """The share of held-out rows that repeat a training row, or 0 if chance explains it."""
    columns = train.frame.columns
    own, new = (row_hashes(sample) for sample in (train, held_out))
    probes = np.concatenate([own, new], axis=1)
    counts = yield from scan(on_rows(TRAIN, partial(_count_twins, columns, probes)))
    own_twins, (alike, twins) = counts[1, : own.shape[1]] > 1, counts[:, own.shape[1] :]
    # A row that is common, such as one of zeros, is one piece of evidence and not many.
    first, own_first = (np.unique(hashes[1], return_index=True)[1] for hashes in (new, own))
    copies = first[twins[first] > 0]
    if len(copies) < max(_LEAST_COPIES, _LEAST_COPIED_SHARE * len(first)):
        return 0.0
    # Chance repeats training rows among themselves as often as it repeats them in held-out rows.
    share, by_chance = np.mean(twins > 0), (own_twins.sum() + 3) / len(own_twins)
    expected = by_chance * len(first)
    beyond_chance = len(copies) > 3 * expected + 3 * math.sqrt(expected)
    # Where chance repeats many, it still leaves some out.
    alone = (1 - by_chance) * len(twins)
    beyond_chance |= alone >= 3 * _LEAST_COPIES and np.sum(twins == 0) < alone / 10
    # But rows that were copied before the split repeat within train too, and need other signs.
    if (
        not beyond_chance
        and _same_targets(own, new[:, first], alike[first], twins[first])
        and identifying(problem, train, own_first)
    ):
        repeated = Sample(held_out.frame[copies], held_out.y[:, copies])
        near = yield from scan(on_rows(TRAIN, partial(_count_near, repeated)))
        beyond_chance = np.mean(near > 0) < 0.5
    return float(share) if beyond_chance else 0.0


def _cell_hashes(column: pl.Series, place: int, lasting: bool = False) -> Array:
    """The same in every partition, whichever type the column has there."""
    kind, column = kind_of(column.dtype), column.alias("")
    if kind in ("integer", "number", "flag"):
        numbers = as_floats(column)
        return scramble(np.where(np.isnan(numbers), np.nan, numbers + 0.0).view(np.int64), place)
    if kind == "text":
        column = column.cast(pl.String)
    elif kind == "other":
        return np.zeros(len(column), dtype=np.uint64)
    return scramble(value_bits(column) if lasting else column.hash(0).to_numpy(), place)


def row_hashes(sample: Sample, lasting: bool = False) -> Array:
    """For each row, a hash of its features, and one of its features and targets.

    Polars' hashes are quicker, but change with its version, so no draw may rest on them.
    """

    def summed(columns: Iterable[pl.Series], first_place: int) -> Array:
        cells = (_cell_hashes(c, place, lasting) for place, c in enumerate(columns, first_place))
        return reduce(np.add, cells, np.zeros(sample.y.shape[1], dtype=np.uint64))

    features = summed(sample.frame.iter_columns(), 0)
    return np.stack([features, features + summed(map(pl.Series, sample.y), sample.frame.width)])


def occurrences(probes: Array, among: Array) -> Array:
    counts, among = np.zeros(len(probes), dtype=np.int64), np.sort(among)
    if len(among):
        order = np.argsort(probes)  # searches in order stay in the cache
        first = np.searchsorted(among, probes[order])
        found = pick(among, first) == probes[order]
        counts[order[found]] = np.searchsorted(among, probes[order[found]], "right") - first[found]
    return counts


def _blocks(columns: Sequence[str], rows: Rows) -> Iterator[Sample]:
    """A few rows at a time, so that the table is never copied."""
    size = 10 * SAMPLE_CELLS // max(len(columns), 1) + 1000
    for start in range(0, rows.n, size):
        yield read_sample(columns, rows.subset(np.arange(start, min(start + size, rows.n))))


def _count_twins(columns: Sequence[str], probes: Array, rows: Rows) -> Any:
    return sum(
        np.stack(list(map(occurrences, probes, row_hashes(block))))
        for block in _blocks(columns, rows)
    )


def _count_near(probes: Sample, rows: Rows) -> Array:
    """Training rows that differ in just one feature. Chance makes more of those than of twins."""
    wanted, near = row_hashes(probes)[0], np.zeros(probes.frame.height)
    for block in _blocks(probes.frame.columns, rows):
        hashes = row_hashes(block)[0]
        same = occurrences(wanted, hashes)
        for place, name in enumerate(block.frame.columns[:_MOST_COMPARED_COLUMNS]):
            own, theirs = (_cell_hashes(s.frame[name], place) for s in (probes, block))
            near += occurrences(wanted - own, hashes - theirs) - same
    return near


def identifying(problem: Problem, train: Sample, distinct: Array) -> bool:
    """Whether the features have so many values that two rows would hardly ever agree in all."""
    if not train.frame.width:
        return False
    chance = math.prod(
        collisions(_cell_hashes(column, 0)) for column in train.frame[distinct].iter_columns()
    )
    return chance * problem.facts.train.n < 0.01


def _same_targets(own: Array, new: Array, alike: Array, twins: Array) -> bool:
    """Whether rows with the same features share their target far more often than any two do."""
    usual = occurrences(new[1] - new[0], own[1] - own[0]) / own.shape[1]
    met = alike > 0
    expected, differing = np.sum(1 - usual[met]), np.sum(1 - twins[met] / alike[met])
    return bool(expected >= _LEAST_COPIES and differing <= 0.05 * expected)
