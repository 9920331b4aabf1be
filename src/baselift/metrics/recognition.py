"""What a user's function rewards, found from how it scores and never from what it is called."""

from __future__ import annotations

import numpy as np

from baselift.arrays import Array
from baselift.data.sampling import spread_sample
from baselift.data.splits import TRAIN
from baselift.engines.plan import Plan
from baselift.failures import Failure, attempt
from baselift.forecast import Forecast, Prediction, hard_labels
from baselift.metrics.custom import Calls
from baselift.metrics.metric import Functional, Metric
from baselift.metrics.registry import METRICS, function_in, resolve
from baselift.metrics.scoring import totals_of_arrays
from baselift.problem import Problem
from baselift.settings import QUANTILE

_ROWS, _PROBES = 2_000, 6


def rewarded_by_headline(problem: Problem) -> Plan[Functional | None]:
    """The functional of the built-in metric that the function equals, up to its unit."""
    spec = problem.settings.metric
    if function_in(spec, problem.task.kind) is None:
        return None
    metric = resolve(spec, problem)
    if not isinstance(metric.statistic, Calls):
        return None
    if problem.task.kind == QUANTILE:
        return "quantiles"
    sample = yield from spread_sample(
        problem.facts, TRAIN, _ROWS, lambda rows: (rows.ys(), rows.weight)
    )
    targets, weight = list(sample[0]), sample[1]
    random = np.random.default_rng(0)
    probes = [_probe(problem, metric, targets, random, at / _PROBES) for at in range(_PROBES)]

    def readings(scorer: Metric) -> Array:
        """For each probe: the score and, as MSE is to RMSE, the first of its totals."""
        totals = np.concatenate(
            [totals_of_arrays(problem, scorer, targets, probe, weight) for probe in probes]
        )
        return scorer.sign * np.stack([scorer.score(totals, problem), totals[..., 0].mean(axis=1)])

    own = attempt(readings, metric)
    if isinstance(own, Failure):
        return None
    for known in METRICS:
        if problem.task.kind in known.tasks and known.statistic.decides == metric.statistic.decides:
            theirs = attempt(readings, known)  # some need more than bare arrays
            if not isinstance(theirs, Failure) and any(_in_line(own[0], row) for row in theirs):
                return known.functional
    return None


def _probe(
    problem: Problem, metric: Metric, targets: list[Array], random: np.random.Generator, step: float
) -> Prediction:
    """A prediction within the target's range, whose errors and bias grow with `step`."""
    task, forecasts = problem.task, []
    for y in targets:
        wrong = random.random(len(y)) < 0.15 + 0.7 * step
        if not task.classifies:
            other = np.quantile(y, random.random(len(y)) ** random.uniform(0.3, 3))
            forecasts.append(Forecast(np.where(wrong, other, 0.9 * y + 0.1 * other)))
            continue
        leaning = random.dirichlet(np.full(task.n_classes, 2))
        labels = np.where(wrong, random.choice(task.n_classes, len(y), p=leaning), y)
        if metric.statistic.decides:
            forecasts.append(hard_labels(labels, task.n_classes, task.two_class))
        else:
            chances = random.random((task.n_classes, len(y))) + 0.05
            chances[labels, np.arange(len(y))] += 1
            chances /= chances.sum(axis=0)
            forecasts.append(Forecast(chances[1] if task.two_class else chances))
    return tuple(forecasts)


def _in_line(first: Array, second: Array) -> bool:
    """Whether one rises with the other along a straight line."""
    first, second = (values - values.mean() for values in (first, second))
    sizes = np.abs(first).max(), np.abs(second).max()
    return bool(min(sizes) > 0 and np.abs(first / sizes[0] - second / sizes[1]).max() < 1e-6)
