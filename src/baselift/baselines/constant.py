"""Baselines that ignore the row: constants, and random draws of a class."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from baselift.arrays import Array, uniform, weighted
from baselift.data.rows import Part, Rows, on_rows
from baselift.data.sampling import training_sample
from baselift.data.splits import TRAIN
from baselift.engines.order import quantiles, values_at
from baselift.engines.plan import Plan, scan, together
from baselift.failures import Failure, attempt
from baselift.forecast import Candidate, Forecast, Prediction, constant, hard_labels
from baselift.metrics.custom import Calls
from baselift.metrics.metric import Metric
from baselift.problem import Problem
from baselift.settings import BINARY, MULTILABEL, Settings

_FUNCTION_SAMPLE = 20_000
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
    if headline.name == "MAPE":
        medians = yield from together(_percentage_median(problem, k) for k in outputs)
        candidates.append(_numbers("weighted_median", medians))
    if headline.name == "sMAPE":
        best = yield from together(_best_on_grid(problem, k) for k in outputs)
        candidates.append(_numbers("best_constant", best))
    if isinstance(headline.statistic, Calls):
        own = yield from _best_for_function(problem, headline.statistic, headline.sign)
        candidates += [] if isinstance(own, Failure) else [own]
    return candidates


def _best_for_function(problem: Problem, calls: Calls, sign: int) -> Plan[Candidate | Failure]:
    """The training quantile that the user's own metric likes best, found on a sample."""
    seed, total = problem.settings.random_state, problem.facts.train.n
    sample = yield from training_sample([], _FUNCTION_SAMPLE, total, seed)
    y = sample.y.T if len(sample.y) > 1 else sample.y[0]
    options = {} if sample.weight is None else {"sample_weight": sample.weight}

    def merit(percent: int) -> float:
        value = np.broadcast_to(np.percentile(y, percent, axis=0), y.shape).copy()
        return np.nan_to_num(sign * calls.custom.function(y.copy(), value, **options), nan=-np.inf)

    def search() -> Candidate:
        rough = max(range(0, 101, 10), key=merit)
        best = max(range(max(rough - 9, 0), min(rough + 9, 100) + 1), key=merit)
        found = _numbers("best_constant", np.percentile(sample.y, best, axis=1))
        return replace(found, notes=(sample.note,) if sample.note else ())

    return attempt(search)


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
    return (yield from values_at(values, np.array([mass / 2]), n, problem.resident))[0]


def _best_on_grid(problem: Problem, output: int) -> Plan[float]:
    """Of zero and the training quantiles at each 5%, the constant with the least sMAPE."""
    grid = np.append(
        (yield from _training_quantiles(problem, output, [step / 20 for step in range(1, 20)])), 0
    )

    def losses(rows: Rows) -> Array:
        y = rows.y(output)
        ratios = (np.nan_to_num(np.abs(y - c) / (np.abs(y) + abs(c))) for c in grid)
        return np.array([weighted(ratio, rows.weight).sum() for ratio in ratios])

    return grid[np.argmin((yield from scan(on_rows(TRAIN, losses))))]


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


def class_constants(problem: Problem) -> list[Candidate]:
    task, facts = problem.task, problem.facts
    priors = [facts.prior(k) for k in range(len(task.outputs))]
    table = hard_labels(None, task.n_classes, task.two_class)

    def rates(chances: Array) -> Forecast:
        return Forecast(chances[1:] if task.two_class else chances[:, None])

    def always(name: str, choose: Callable[[Array], int]) -> Candidate:
        codes = [choose(prior) for prior in priors]
        return constant(
            name,
            tuple(Forecast(table.values[..., [c]], labels=np.array([c]), hard=True) for c in codes),
        )

    def commonest(prior: Array) -> int:
        return int(prior.argmax())

    if task.kind == MULTILABEL:
        return [
            constant("per_label_prior", tuple(map(rates, priors))),
            always("per_label_most_frequent", commonest),
            always("all_zero", lambda prior: 0),
            always("all_one", lambda prior: 1),
        ]
    (prior,) = priors
    candidates = [constant("prior", (rates(prior),)), always("most_frequent", commonest)]
    if task.kind == BINARY:
        candidates += [always("all_zeros", lambda prior: 0), always("all_ones", lambda prior: 1)]
    even = np.full(task.n_classes, 1 / task.n_classes)
    flat = replace(table, values=np.broadcast_to(even[0], table.values.shape), hard=False)
    return [
        *candidates,
        _random("uniform", flat, even, problem),
        _random("stratified", table, prior, problem),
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
