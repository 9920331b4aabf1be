"""The numbers, or probabilities, that a metric likes best, where no formula gives them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from baselift.arrays import Array
from baselift.data.rows import Rows
from baselift.data.sampling import spread_sample
from baselift.data.splits import TRAIN
from baselift.engines.plan import Plan
from baselift.forecast import Forecast, Prediction
from baselift.metrics.metric import Metric
from baselift.metrics.scoring import merit
from baselift.problem import Problem

_ROWS = 20_000
_OWN_SEARCH_GROUPS, _OWN_SEARCH_ROWS = 32, 50  # the largest groups, if they have so many rows
_MOST_SEARCHED = 32  # outputs or classes, each of which costs some twenty calls
_REFINEMENTS = 12
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Search:
    """Training rows on which predictions are tried."""

    problem: Problem
    metric: Metric
    targets: Array  # (outputs, rows)
    weight: Array | None
    entries: Array  # for each output and row, its group

    @classmethod
    def of(
        cls, problem: Problem, metric: Metric, entries: Callable[[Rows], Array] | None = None
    ) -> Plan[Search]:
        def take(rows: Rows) -> tuple[Array, Array | None, Array]:
            targets = rows.ys()
            return targets, rows.weight, entries(rows) if entries else np.zeros(targets.shape, int)

        return cls(problem, metric, *(yield from spread_sample(problem.facts, TRAIN, _ROWS, take)))

    @property
    def notes(self) -> tuple[str, ...]:
        rows = self.targets.shape[1]
        sampled = rows < self.problem.facts.train.n
        return (f"chosen on a sample of {rows:,} training rows",) if sampled else ()

    def merit(self, tables: Iterable[Array]) -> float:
        """Of one table of entries for each output."""
        prediction: Prediction = tuple(map(Forecast, tables, self.entries))
        return merit(self.problem, self.metric, list(self.targets), prediction, self.weight)

    def within(self, rows: Array) -> Search:
        weight = None if self.weight is None else self.weight[rows]
        targets = self.targets[:, rows]
        return Search(self.problem, self.metric, targets, weight, np.zeros(targets.shape, int))


def _best_of(merit_of: Callable[[float], float], start: float, grid: Array) -> float:
    """The best of a grid, refined between its neighbours. `start` stays unless one is better."""
    tried, merit_of = [start, *np.unique(grid).tolist()], cache(merit_of)
    best = max(tried, key=merit_of)
    low = max((value for value in tried if value < best), default=best)
    high = min((value for value in tried if value > best), default=best)
    left, right = high - _GOLDEN * (high - low), low + _GOLDEN * (high - low)
    for _ in range(_REFINEMENTS):
        tried += [left, right]
        if merit_of(left) >= merit_of(right):
            high, right, left = right, left, right - _GOLDEN * (right - low)
        else:
            low, left, right = left, right, left + _GOLDEN * (high - left)
    return max(tried, key=merit_of)


def best_numbers(search: Search) -> Array:
    """For each output, the best single number."""
    best = np.average(search.targets, axis=1, weights=search.weight)
    for output, y in enumerate(search.targets[:_MOST_SEARCHED]):

        def merit_of(value: float, output: int = output) -> float:
            return search.merit(np.where(np.arange(len(best)) == output, value, best)[:, None])

        grid = np.quantile(y, np.linspace(0, 1, 11), method="nearest")
        best[output] = _best_of(merit_of, best[output], grid)
    return best


def best_numbers_by_group(search: Search, options: list[list[Array]]) -> list[Array]:
    """The best of these tables for all groups, then each large group's own best number."""
    tables = max(options, key=search.merit)
    if len(tables) > 1:  # each output has groups of its own
        return tables
    own, groups = tables[0].copy(), search.entries[0]
    sizes = np.bincount(groups)
    for group in np.argsort(-sizes, kind="stable")[:_OWN_SEARCH_GROUPS]:
        if sizes[group] >= _OWN_SEARCH_ROWS:
            (own[group],) = best_numbers(search.within(groups == group))
    return max(tables, [own], key=search.merit)


def best_probabilities(search: Search, rates: list[Forecast]) -> list[Forecast]:
    """Training rates, with the odds of each class scaled as the metric likes best."""
    two_class = search.problem.task.two_class
    shifts = np.zeros(len(rates) if two_class else len(rates[0].values))

    def tilted(shifts: Array) -> list[Array]:
        if two_class:
            raised = [f.values * np.exp(shift) for f, shift in zip(rates, shifts)]
            return [up / (up + 1 - f.values) for f, up in zip(rates, raised)]
        odds = rates[0].values * np.exp(shifts)[:, None]
        return [odds / odds.sum(axis=0)]

    searched = list(range(min(len(shifts), _MOST_SEARCHED)))
    for at in searched * (1 if two_class else 2):

        def merit_of(shift: float, at: int = at) -> float:
            return search.merit(tilted(np.where(np.arange(len(shifts)) == at, shift, shifts)))

        shifts[at] = _best_of(merit_of, shifts[at], np.linspace(-6, 6, 9))
    return [replace(f, values=values) for f, values in zip(rates, tilted(shifts))]
