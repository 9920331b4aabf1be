"""What one pass tells about each split: sizes, moments and class weights."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from baselift.arrays import Array, blocks, dot, tally, weighted
from baselift.data.queries import queries_of
from baselift.data.rows import Part, Rows, count_of, on_rows
from baselift.data.splits import HELD_OUT, SPLITS, TRAIN
from baselift.data.task import Task
from baselift.engines.plan import Extent, Job, Plan, each, scan, together
from baselift.errors import InputError, TargetError, listed
from baselift.settings import RANKING

MIN_ROWS = 10


@dataclass(frozen=True)
class Moments:
    mass: float
    mean: float
    squares: float  # about the mean

    @classmethod
    def of(cls, values: Array, weights: Array | None) -> Moments:
        mass = len(values) if weights is None else float(weights.sum())
        mean = float(weighted(values, weights).sum()) / mass
        squares = 0.0
        for block in blocks(len(values)):
            centred = values[block] - mean
            squares += dot(centred if weights is None else centred * weights[block], centred)
        return cls(mass, mean, squares)

    def merge(self, other: Moments) -> Moments:
        mass, gap = self.mass + other.mass, other.mean - self.mean
        between = gap * gap * self.mass * other.mass / mass
        return Moments(
            mass, self.mean + gap * other.mass / mass, self.squares + other.squares + between
        )

    @property
    def deviation(self) -> float:
        return (self.squares / self.mass) ** 0.5

    @property
    def constant(self) -> bool:
        return self.deviation <= 1e-13 * abs(self.mean)


@dataclass(frozen=True)
class SplitFacts:
    n: int  # rows that are fitted on, or scored
    mass: float  # their total weight
    lightest: float  # the least weight
    moments: tuple[Moments, ...]  # for each numeric output
    class_rows: tuple[Array, ...]  # for each class output
    class_mass: tuple[Array, ...]
    queries_with_choice: int

    @property
    def mean_weight(self) -> float:
        return self.mass / self.n

    @property
    def row_weight(self) -> float:
        """The weight that counts as one row of a quantile: the least, unless that is minute."""
        return max(self.lightest, 1e-6 * self.mean_weight)

    @property
    def minority(self) -> int | None:
        """Rows outside the commonest class, for the output that has most."""
        return max((int(rows.sum() - rows.max()) for rows in self.class_rows), default=None)


@dataclass(frozen=True)
class Facts:
    given: dict[str, int]  # rows in each split
    labelled: dict[str, int]  # of those, the ones that can be used
    splits: dict[str, SplitFacts]  # only splits with such rows

    @property
    def train(self) -> SplitFacts:
        return self.splits[TRAIN]

    @property
    def held_out(self) -> list[str]:
        return [split for split in HELD_OUT if split in self.splits]

    def prior(self, output: int) -> Array:
        """Training class rates. If a held-out class was never seen, each gets half a row more."""
        mass = self.train.class_mass[output]
        if len(self.unseen(output)):
            mass = mass + self.train.mean_weight / 2
        # Classes of equal weight stay level with each other, and with a cut-off, however summed.
        mass = np.where(mass > mass.max() * (1 - 1e-10), mass.max(), mass)
        return np.array([float(f"{rate:.13g}") for rate in (mass / mass.sum()).tolist()])

    def unseen(self, output: int) -> Array:
        held_out = sum(self.splits[split].class_rows[output] for split in self.held_out)
        return np.flatnonzero((self.train.class_rows[output] == 0) & (held_out > 0))

    def cannot_decide(self, split: str, task: Task) -> str | None:
        """Why a split cannot tell candidates apart, if so."""
        facts = self.splits[split]
        if facts.n < MIN_ROWS:
            return f"{split} has fewer than {MIN_ROWS} rows with a target"
        if task.classifies:
            return None if facts.minority else f"{split} holds only one class"
        if task.kind == RANKING:
            enough = facts.queries_with_choice >= 2
            return None if enough else f"{split} has fewer than two queries with a choice in them"
        constant = all(moments.constant for moments in facts.moments)
        return f"the target is constant in {split}" if constant else None


def _sizes(split: str, part: Part) -> tuple[int, int]:
    return count_of(part.assignment().rows(split)), part.labelled(split).n


def _weights(rows: Rows) -> tuple[int, float, Extent, int]:
    weight = rows.weight
    choice = 0
    if rows.task.kind == RANKING and rows.split != TRAIN:
        choice = int(queries_of(rows).has_choice.sum())
    if weight is None:
        return rows.n, float(rows.n), Extent(1.0, 1.0), choice
    return rows.n, float(weight.sum()), Extent(float(weight.min()), float(weight.max())), choice


def _output(output: int, rows: Rows) -> Moments | tuple[Array, Array]:
    y, weight = rows.y(output), rows.weight
    if not rows.task.classifies:
        return Moments.of(y, weight)
    counts = tally(y, rows.task.n_classes)
    return counts, counts if weight is None else tally(y, rows.task.n_classes, weight)


def _split_facts(split: str, task: Task) -> Plan[SplitFacts | None]:
    jobs: list[Job] = [_weights, *(partial(_output, k) for k in range(len(task.outputs)))]
    weights, *outputs = yield from together(scan(on_rows(split, job)) for job in jobs)
    if weights is None:
        return None
    n, mass, extent, choice = weights
    if task.classifies:
        rows, masses = zip(*outputs)
        return SplitFacts(n, mass, extent.low, (), rows, masses, choice)
    if not all(np.isfinite(moments.squares) for moments in outputs):
        raise TargetError(f"The target {listed(task.outputs)} is too large to square. Rescale it.")
    return SplitFacts(n, mass, extent.low, tuple(outputs), (), (), choice)


def gather_facts(task: Task) -> Plan[Facts]:
    found, sizes = yield from together(
        [
            each({split: _split_facts(split, task) for split in SPLITS}),
            each({split: scan(partial(_sizes, split)) for split in SPLITS}),
        ]
    )
    facts = Facts(
        given={split: size[0] for split, size in sizes.items()},
        labelled={split: size[1] for split, size in sizes.items()},
        splits={split: facts for split, facts in found.items() if facts},
    )
    target = listed(task.outputs)
    if not facts.given[TRAIN]:
        raise InputError("The train split is empty. Mark some rows as train, to fit baselines on.")
    if not facts.labelled[TRAIN]:
        raise TargetError(
            f"No train row has a usable {target}. Check the target, split and weights."
        )
    if TRAIN not in facts.splits:
        raise InputError(
            "Every train row is later than the first forecast origin. "
            "Give more history, a shorter `horizon` or a later `cutoff`."
        )
    if not any(facts.given[split] for split in HELD_OUT):
        raise InputError("The val and test splits are both empty. Mark some rows as val or test.")
    if not facts.held_out:
        raise TargetError(f"No val or test row has a usable {target}. Add held-out rows that do.")
    return facts
