"""Baselines that ignore the row: constants, and random draws of a class."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from baselift.arrays import Array, uniform, weighted
from baselift.baselines.best_labels import best_label, best_labels
from baselift.baselines.best_values import Search, best_numbers, best_probabilities
from baselift.data.rows import Part, Rows
from baselift.data.splits import TRAIN
from baselift.engines.order import quantiles, values_at
from baselift.engines.plan import Plan, scan, together
from baselift.forecast import Candidate, Forecast, Prediction, constant, hard_labels
from baselift.metrics.metric import Metric
from baselift.problem import Problem
from baselift.settings import BINARY, MULTICLASS, MULTILABEL, Settings

_ALPHA_RANGE = (0.001, 0.999)
_MOST_DRAWN_CELLS = 2_000_000  # each repeat draws a whole confusion matrix


def clamped_levels(problem: Problem) -> Array:
    return np.clip(problem.task.alphas, *_ALPHA_RANGE)


def _training_quantiles(problem: Problem, output: int, levels: Sequence[float]) -> Plan[Array]:
    def values(part: Part) -> tuple[Array, Array | None]:
        rows = part.rows(TRAIN)
        return rows.y(output), None if rows.weight is None else rows.weight / train.row_weight

    train = problem.facts.train
    return quantiles(values, levels, train.n, train.mass / train.row_weight, problem.resident)


def _numbers(name: str, by_output: Sequence[float] | Array) -> Candidate:
    return constant(name, tuple(Forecast(np.array([value])) for value in by_output))


def regression_constants(problem: Problem, headline: Metric) -> Plan[list[Candidate]]:
    outputs = range(len(problem.task.outputs))
    found = yield from together(_training_quantiles(problem, k, (0.5, 0.25, 0.75)) for k in outputs)
    candidates = [_numbers("mean", [moments.mean for moments in problem.facts.train.moments])]
    candidates += map(_numbers, ("median", "quantile_p25", "quantile_p75"), np.transpose(found))
    if headline.functional == "relative_median":
        medians = yield from together(_percentage_median(problem, k) for k in outputs)
        candidates.append(_numbers("weighted_median", medians))
    if headline.functional == "unknown":
        search = yield from Search.of(problem, headline)
        best = _numbers("best_constant", best_numbers(search))
        candidates.append(replace(best, notes=search.notes))
    return candidates


def _percentage_median(problem: Problem, output: int) -> Plan[float]:
    """The constant with the least MAPE: the median, with each row weighted by 1 / |y|."""

    def values(part: Part) -> tuple[Array, Array]:
        rows = part.rows(TRAIN)
        y = rows.y(output)
        return y[y != 0], weighted(1 / np.abs(y), rows.weight)[y != 0]

    mass = yield from scan(lambda part: values(part)[1].sum())
    if not mass:
        return 0.0
    n = problem.facts.train.n
    return (yield from values_at(values, np.array([mass / 2 * (1 + 1e-12)]), n, problem.resident))[
        0
    ]


def quantile_constants(problem: Problem) -> Plan[list[Candidate]]:
    alphas = problem.task.alphas
    *found, median = yield from _training_quantiles(problem, 0, [*clamped_levels(problem), 0.5])

    def levels(name: str, values: Sequence[float]) -> Candidate:
        return constant(name, (Forecast(np.array(values)[:, None]),))

    return [
        levels("multi_quantile_empirical", found),
        *(levels(f"quantile_alpha_{a:.3f}", [v] * len(alphas)) for a, v in zip(alphas, found)),
        levels("median_for_all", [median] * len(alphas)),
    ]


def class_constants(problem: Problem, headline: Metric) -> Plan[list[Candidate]]:
    task = problem.task
    priors = [problem.facts.prior(k) for k in range(len(task.outputs))]
    table = hard_labels(None, task.n_classes, task.two_class)
    rates = [Forecast(prior[1:] if task.two_class else prior[:, None]) for prior in priors]
    commonest = [int(prior.argmax()) for prior in priors]

    def always(name: str, codes: Sequence[int]) -> Candidate:
        return constant(
            name,
            tuple(Forecast(table.values[..., [c]], labels=np.array([c]), hard=True) for c in codes),
        )

    searched = []
    if headline.functional == "unknown" and not headline.statistic.decides:
        search = yield from Search.of(problem, headline)
        best = tuple(best_probabilities(search, rates))
        searched = [constant("best_constant", best, *search.notes)]
    elif headline.functional == "unknown" and task.kind == MULTICLASS:
        searched = [always("best_constant", [best_label(problem, headline)])]
    elif headline.functional in ("unknown", "decision") and task.kind == MULTILABEL:
        ones = [np.ones(1, dtype=int)] * len(priors)
        if labels := best_labels(problem, headline, [p[:, None] for p in priors], ones, ones):
            searched = [always("best_constant", [int(label[0]) for label in labels])]

    if task.kind == MULTILABEL:
        return [
            constant("per_label_prior", tuple(rates)),
            always("per_label_most_frequent", commonest),
            always("all_zero", [0] * len(priors)),
            always("all_one", [1] * len(priors)),
            *searched,
        ]
    candidates = [constant("prior", tuple(rates)), always("most_frequent", commonest)]
    if task.kind == BINARY:
        candidates += [always("all_zeros", [0]), always("all_ones", [1])]
    even = np.full(task.n_classes, 1 / task.n_classes)
    flat = replace(table, values=np.broadcast_to(even[0], table.values.shape), hard=False)
    return [
        *candidates,
        *searched,
        _random("uniform", flat, even, problem),
        _random("stratified", table, priors[0], problem),
    ]


def _random(name: str, table: Forecast, chances: Array, problem: Problem) -> Candidate:
    """A baseline that gives each row an entry of `table`, drawn with these chances."""
    edges = np.cumsum(chances)[:-1]

    def draw(seed: int, rows: Rows) -> Prediction:
        entries = np.searchsorted(edges, uniform(rows.positions(), seed), "right")
        return (replace(table, index=entries),)

    settings = problem.settings
    repeats = settings.stratified_n_repeats
    if repeats == Settings.model_fields["stratified_n_repeats"].default:
        repeats = min(repeats, max(2, _MOST_DRAWN_CELLS // len(chances) ** 2))
    seeds = range(settings.random_state, settings.random_state + repeats)
    first, *others = (partial(draw, seed) for seed in seeds)
    return Candidate(name, first, redraws=tuple(others), blind=(table,), chances=chances)
