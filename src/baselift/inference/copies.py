"""Whether the judged rows repeat each other, or the training rows, more than chance would."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from baselift.arrays import Array, scramble
from baselift.data.keys import CODED
from baselift.data.rows import Rows, on_rows
from baselift.data.sampling import spread_sample
from baselift.data.splits import TRAIN
from baselift.engines.plan import Plan, scan, together
from baselift.inference.overlap import (
    Sample,
    find_overlap,
    identifying,
    occurrences,
    read_sample,
    row_hashes,
)
from baselift.inference.units import Structure, random_blocks
from baselift.notices import CopiesAreOneUnit, Notice
from baselift.problem import Problem

_PROBES = 8_000
_QUICK_ROWS, _QUICK_STRIDE = 10_000, 32  # a first look takes in all of so many, or one in so many
_REPEATING, _BEYOND_CHANCE = 0.05, 2
_LEAST_DISTINCT = 20


@dataclass(frozen=True)
class Copies:
    structure: Structure  # in which copies are one unit
    notices: tuple[Notice, ...] = ()
    seen: float = 0.0  # the share of the rows that repeat training rows


@dataclass(frozen=True)
class _Probes:
    """Rows of one split, to look for in both."""

    sample: Sample
    positions: Array
    hashes: Array

    @classmethod
    def of(cls, columns: list[str], frame: pl.DataFrame, y: Array, positions: Array) -> _Probes:
        sample = Sample(pl.DataFrame([frame[name] for name in columns]), y)
        return cls(sample, positions, row_hashes(sample)[1])


@dataclass(frozen=True)
class _Twins:
    """For each probe, how many other rows equal it: in training and in the judged split."""

    of_train: Array  # in training
    in_train: Array  # of the judged probes
    in_split: Array
    train_rows: int
    split_rows: int

    @property
    def within_over_across(self) -> float:
        across = self.in_train.sum() / self.train_rows
        within = self.in_split.sum() / max(self.split_rows - 1, 1)
        return float(within / across) if across else np.inf if within else 0.0


def find_copies(problem: Problem, split: str, structure: Structure) -> Plan[Copies]:
    roles, facts, timeline = problem.roles, problem.facts, problem.timeline
    later = timeline is not None and timeline.in_order and (structure.time or not roles.events)
    # Copies share their cluster and their time, and a query is never cut.
    alone = not (structure.cluster or structure.time or roles.query)
    if later and not alone:
        return Copies(structure)
    known = (*roles.witnesses, *roles.cluster, *roles.series, *roles.time, roles.query, roles.item)
    names = [name for name in dict.fromkeys(known) if name is not None]
    samples = yield from together(
        spread_sample(
            facts, s, _PROBES, lambda rows: (rows.frame(names), rows.ys(), rows.positions())
        )
        for s in (TRAIN, split)
    )
    columns = [name for name in names if not _separates(*(sample[0][name] for sample in samples))]
    train, judged = (_Probes.of(columns, *sample) for sample in samples)
    if alone and (measured := _measured(train, judged, problem.task.classifies)) is not None:
        columns = measured
        train, judged = (_Probes.of(columns, *sample) for sample in samples)
    twins = yield from _count(problem, split, train, judged, quick=True)
    whole = twins.train_rows == facts.train.n and twins.split_rows == facts.splits[split].n
    distinct = np.unique(judged.hashes, return_index=True)[1]
    copied = alone and twins.within_over_across > 0.75 * _BEYOND_CHANCE
    equal_size = facts.train.n == facts.splits[split].n and twins.in_train.any()
    if not whole and (copied or equal_size):
        twins = yield from _count(problem, split, train, judged, quick=False)

    seen = 0.0
    if timeline is None or not timeline.in_order:
        if _same_rows(twins, distinct):
            seen = 1.0
        elif _may_overlap(problem, train, twins, distinct):
            seen = yield from find_overlap(problem, train.sample, judged.sample)
    share = float(np.mean(twins.in_split > 0))
    # A few kinds of row whose rates have drifted are no copies.
    told_apart = len(distinct) >= _LEAST_DISTINCT or (columns and not twins.in_train.any())
    if not (
        alone and told_apart and share >= _REPEATING and twins.within_over_across > _BEYOND_CHANCE
    ):
        return Copies(structure, seen=seen)

    def hashes(rows: Rows) -> Array:
        own = row_hashes(read_sample(columns, rows), lasting=True)[1]
        return scramble(own, problem.settings.random_state)

    units = random_blocks("cluster", hashes, "distinct rows")
    return Copies(replace(structure, cluster=units), (CopiesAreOneUnit(split, share),), seen)


def _measured(train: _Probes, judged: _Probes, classes: bool) -> list[str] | None:
    """The columns of fractions, if with the target they tell rows apart on their own.

    The rows that a one-to-many join makes of one differ in some other column.
    """
    frame = judged.sample.frame
    names = [
        c.name for c in frame.iter_columns() if c.dtype.is_float() and (c.to_numpy() % 1 > 0).any()
    ]
    if len(names) == frame.width:
        return None
    earlier, (features, whole) = (
        row_hashes(Sample(pl.DataFrame([p.sample.frame[name] for name in names]), p.sample.y))
        for p in (train, judged)
    )
    if occurrences(whole, earlier[1]).any():
        return None
    # Rows that share only their day's weather and their class are no copies.
    kinds = pl.Series(whole).n_unique()
    return None if classes and pl.Series(features).n_unique() < 0.98 * kinds else names


def _separates(train: pl.Series, judged: pl.Series) -> bool:
    """As a date, a row's own id or a flag for the split does, which would hide copies."""
    if train.dtype.is_float() and not (train.head(100) % 1 == 0).all():
        first, second = (column.drop_nulls().drop_nans().to_numpy() for column in (train, judged))
        if not (len(first) and len(second)):
            return True
        return bool(max(first.min(), second.min()) > min(first.max(), second.max()))
    if isinstance(train.dtype, CODED):
        train, judged = train.cast(pl.String), judged.cast(pl.String)
    return not judged.is_in(train.implode(), nulls_equal=True).any()


def _count(
    problem: Problem, split: str, train: _Probes, judged: _Probes, quick: bool
) -> Plan[_Twins]:
    columns = train.sample.frame.columns

    def among(split: str, *probes: _Probes) -> Plan[tuple[Array, ...]]:
        stride = (
            min(-(-problem.facts.splits[split].n // _QUICK_ROWS), _QUICK_STRIDE) if quick else 1
        )

        def job(rows: Rows) -> tuple[Array, ...] | None:
            if not (rows := rows.spread(stride)).n:
                return None
            hashes = row_hashes(read_sample(columns, rows))[1]
            return np.array(rows.n), *(
                occurrences(p.hashes, hashes) - occurrences(p.positions, rows.positions())
                for p in probes
            )

        return scan(on_rows(split, job))

    (train_rows, of_train, in_train), (split_rows, in_split) = yield from together(
        [among(TRAIN, train, judged), among(split, judged)]
    )
    return _Twins(of_train, in_train, in_split, int(train_rows), int(split_rows))


def _same_rows(twins: _Twins, distinct: Array) -> bool:
    """Each row is as often in training as in the split, which no likeness of rates would give."""
    counts = twins.in_train[distinct]
    telling = len(distinct) >= _LEAST_DISTINCT and counts.min() < counts.max()
    return bool(telling and np.array_equal(twins.in_train, twins.in_split + 1))


def _may_overlap(problem: Problem, train: _Probes, twins: _Twins, distinct: Array) -> bool:
    """Whether a search of all the training rows could find more repeats than chance gives."""
    if not twins.in_train.any():
        return False
    own = np.unique(train.hashes, return_index=True)[1]
    found, by_chance = np.mean(twins.in_train[distinct] > 0), np.mean(twins.of_train[own] > 0)
    nearly_all = np.mean(twins.in_train == 0) < np.mean(twins.of_train == 0) / 5
    return bool(found > 1.5 * by_chance or nearly_all or identifying(problem, train.sample, own))
