"""The decisions that a metric likes best, for rows whose class rates are known.

A metric of labels sees only a confusion matrix, so it is tried on rows made up to have one.
"""

from __future__ import annotations

import numpy as np

from baselift.arrays import Array, tally
from baselift.forecast import hard_labels
from baselift.metrics.metric import Metric
from baselift.metrics.scoring import merit
from baselift.problem import Problem

_ROWS, _ROWS_OF_THE_RAREST = (2_000, 20_000), 100
_MOST_TRIALS, _MOST_ROUNDS = 1_024, 5


def _made_up_rows(masses: list[Array], decisions: list[Array]) -> tuple[list[Array], list[Array]]:
    """For each output, the class and the decision of rows in these proportions."""
    shares = [mass.sum(axis=1) / mass.sum() for mass in masses]
    rarest = min(share[share > 0].min() for share in shares)
    size = int(np.clip(_ROWS_OF_THE_RAREST / rarest, *_ROWS))
    cells = []
    for mass, decided in zip(masses, decisions):
        confusion = np.concatenate([tally(decided, len(mass), row) for row in mass])
        edges = np.cumsum(confusion) / confusion.sum()
        cell = np.searchsorted(edges, (np.arange(size) + 0.5) / size)
        cells.append(np.divmod(cell, len(mass)))
    return [actual for actual, _ in cells], [decided for _, decided in cells]


def _merit(problem: Problem, metric: Metric, actual: list[Array], decided: list[Array]) -> float:
    task = problem.task
    prediction = tuple(hard_labels(labels, task.n_classes, task.two_class) for labels in decided)
    weight = np.ones(len(actual[0])) if problem.roles.weight else None
    return merit(problem, metric, actual, prediction, weight)


def best_label(problem: Problem, metric: Metric) -> int:
    """Of every class of a single target, the one that is best to give all rows."""
    prior = problem.facts.prior(0)
    actual, (nothing,) = _made_up_rows([prior[:, None]], [np.zeros(1, dtype=int)])
    commonest_first = np.argsort(-prior, kind="stable").tolist()
    return max(commonest_first, key=lambda code: _merit(problem, metric, actual, [nothing + code]))


def best_labels(
    problem: Problem, metric: Metric, rates: list[Array], sizes: list[Array], start: list[Array]
) -> list[Array] | None:
    """For each output, a class for each group; None if there are too many classes to try.

    `rates` is shaped (classes, groups). Each round measures what changing one decision gains, and
    gives each group the class with the most expected gain. For F1, that finds the best cut-off.
    """
    classes = problem.task.n_classes
    rounds = min(_MOST_ROUNDS, _MOST_TRIALS // (len(rates) * classes * (classes - 1)))
    if not rounds:
        return None
    masses = [rate * size for rate, size in zip(rates, sizes)]

    def gains(output: int, actual: list[Array], decided: list[Array], now: float) -> Array:
        found = np.zeros((classes, classes))
        for true in np.unique(actual[output]):
            row = int(np.median(np.flatnonzero(actual[output] == true)))
            usual = decided[output][row]
            for other in set(range(classes)) - {usual}:
                decided[output][row] = other
                found[true, other] = _merit(problem, metric, actual, decided) - now
            decided[output][row] = usual
        return np.nan_to_num(found, neginf=-1e30, posinf=1e30)

    tried, merits = [start], []
    while True:
        actual, decided = _made_up_rows(masses, tried[-1])
        merits.append(_merit(problem, metric, actual, decided))
        if len(tried) > rounds:
            break
        following = [
            (gains(output, actual, decided, merits[-1]).T @ rate).argmax(axis=0)
            for output, rate in enumerate(rates)
        ]
        if any(all(map(np.array_equal, following, earlier)) for earlier in tried):
            break
        tried.append(following)
    return tried[int(np.argmax(merits))]
