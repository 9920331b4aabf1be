"""Training means by group, shrunk toward the overall mean.

A class target is treated as one indicator for each class, so means are class rates.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from baselift.arrays import Array, divide, dot, tally, tied, weighted
from baselift.data.keys import Key, Keyed
from baselift.data.rows import Rows
from baselift.forecast import Forecast
from baselift.problem import Problem

_LEAST_SHRINKAGE = 0.5  # in rows; keeps a class rate away from 0 and 1
_MOST_SHRINKAGE = 1e30  # leaves nothing of a group's own mean
_LEAST_REPEATS = 100


def group_sums(key: Key, y: Array, weight: Array | None, classes: int, centre: float) -> Keyed:
    """By group: the weight of each class or, for numbers, the weight and the sum."""
    if classes:
        cells = y.astype(np.int64) * key.size
        cells += key.codes
        return Keyed(key.levels, tally(cells, classes * key.size, weight).reshape(classes, -1))
    table = Keyed.sums(key, weight, weighted(y, weight))
    table.values[1] -= centre * table.values[0]
    return table


def training_sums(problem: Problem, output: int, key: Key, rows: Rows) -> Keyed:
    """With weights, these average 1, and a last row holds the sums of their squares."""
    train = problem.facts.train
    centre = 0.0 if problem.task.classifies else train.moments[output].mean
    weight = None if rows.weight is None else rows.weight / train.mean_weight
    sums = group_sums(key, rows.y(output), weight, problem.task.n_classes, centre)
    if weight is None:
        return sums
    return Keyed(key.levels, np.vstack([sums.values, tally(key.codes, key.size, weight**2)]))


@dataclass(frozen=True)
class GroupTable:
    """Statistics of the groups, with one more entry at the end for a group never seen."""

    keyed: Keyed
    mass: Array
    size: Array  # effective rows: as many of equal weight would say as much
    excess: Array  # (indicators, groups): sums about the overall mean, over that many rows
    overall: Array  # (indicators, 1)
    shrinkage: float  # how many rows of the overall mean each group is given

    @classmethod
    def of(cls, problem: Problem, output: int, keyed: Keyed) -> GroupTable:
        train = problem.facts.train
        values = np.concatenate([keyed.values, np.zeros((len(keyed.values), 1))], axis=1)
        sums = values[:-1] if problem.roles.weight else values
        if problem.task.classifies:
            mass, overall = sums.sum(axis=0), problem.facts.prior(output)[:, None]
            excess, least = sums - overall * mass, _LEAST_SHRINKAGE
            squares = mass.sum() * float(1 - np.square(overall).sum())
        else:
            moments = train.moments[output]
            mass, excess, overall = sums[0], sums[1:], np.array([[moments.mean]])
            squares, least = moments.squares / train.mean_weight, 0.0
        if not problem.roles.weight:
            return cls(
                keyed, mass, mass, excess, overall, max(shrinkage(mass, excess, squares), least)
            )
        row_weight = divide(values[-1], mass, 0)
        size, own = (divide(part, row_weight, 0) for part in (mass, excess))
        strength = shrinkage(mass, excess, squares, row_weight)
        return cls(keyed, mass, size, own, overall, max(strength, least))

    def means(self, shrunk: bool = True) -> Array:
        size = self.size + self.shrinkage * shrunk
        return self.overall + self.excess / np.where(size > 0, size, 1)

    def relevance(self, shrunk: bool = True) -> Array:
        """Means to rank by, of which those that are equal stay so, at zero too."""
        overall = tied(self.overall[0])
        return tied(self.means(shrunk)[0] + overall) - overall

    def forecast(self, problem: Problem, shrunk: bool = True) -> Forecast:
        """A table of entries; `keyed.locate` gives each row's index into it."""
        if not problem.task.classifies:
            return Forecast(
                self.relevance(shrunk) if problem.roles.query else self.means(shrunk)[0]
            )
        means = np.clip(self.means(shrunk), 0, 1)
        means = means if self.shrinkage == _MOST_SHRINKAGE else tied(means)
        return Forecast(means[1] if problem.task.two_class else means)


def shrinkage(mass: Array, excess: Array, squares: float, row_weight: Array | None = None) -> float:
    """The variance within groups over the variance between them, by analysis of variance.

    `row_weight` is each group's sum of squared weights over its sum of weights.
    """
    whole, groups = mass.sum(), np.count_nonzero(mass)
    # What fitting the groups' means, and the overall mean, uses up of the whole weight.
    used, used_overall = (
        (groups, 1) if row_weight is None else (row_weight.sum(), dot(row_weight, mass) / whole)
    )
    if groups < 2 or whole <= used * (1 + 1e-9):
        return _MOST_SHRINKAGE
    between = divide(np.einsum("kg,kg->g", excess, excess), mass, 0).sum()
    within = max(squares - between, 0) / (whole - used)
    spread = (between - (used - used_overall) * within) / (whole - np.square(mass).sum() / whole)
    return min(within / spread, _MOST_SHRINKAGE) if spread > 0 else _MOST_SHRINKAGE


def selection_sums(key: Key, y: Array, classes: int, centre: float) -> Keyed:
    """What `leave_one_out_loss` needs. It is unweighted: a heavy row is still one observation."""
    if classes:
        return group_sums(key, y, None, classes, centre)
    return Keyed.sums(key, None, y - centre, np.square(y - centre))


def _about_the_mean(sums: Array, classes: int) -> tuple[Array, Array, Array]:
    """By group: its rows, and its sums and its squares about the overall mean."""
    if classes:
        size, totals, squares = sums.sum(axis=0), sums, sums
    else:
        size, totals, squares = sums[0], sums[1:2], sums[2:]
    overall = totals.sum(axis=1, keepdims=True) / size.sum()
    squares = (squares - 2 * overall * totals + np.square(overall) * size).sum(axis=0)
    return size, totals - overall * size, squares


def unexplained(sums: Array, classes: int) -> float:
    """The variance within groups, over the whole variance; 1 if too few rows share a group."""
    size, excess, squares = _about_the_mean(sums, classes)
    shared = size > 1
    repeats = (size[shared] - 1).sum()
    if repeats < _LEAST_REPEATS or squares.sum() <= 0:
        return 1.0
    within = (squares[shared] - np.square(excess[:, shared]).sum(axis=0) / size[shared]).sum()
    return float(within / repeats / (squares.sum() / size.sum()))


def leave_one_out_loss(sums: Array, classes: int) -> float:
    """The squared error of shrunk group means on rows left out one at a time, over the mean's."""
    size, excess, squares = _about_the_mean(sums, classes)
    if squares.sum() <= 0:
        return 1.0
    pooled = size + max(shrinkage(size, excess, squares.sum()), 1e-6)
    # A row's residual is (pooled * its value - its group's sum) / (pooled - 1).
    errors = np.square(pooled) * squares - (2 * pooled - size) * np.square(excess).sum(axis=0)
    return float(divide(errors, np.square(pooled - 1), 0)[size > 0].sum() / squares.sum())
