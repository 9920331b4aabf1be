"""Scoring a candidate on a split."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np

from baselift.arrays import Array, divide
from baselift.data.rows import Rows, on_rows
from baselift.engines.plan import Plan, scan, together
from baselift.failures import Failure, attempt
from baselift.forecast import Candidate, Predict, Prediction
from baselift.metrics.metric import Metric, Statistic, Units
from baselift.metrics.sample import Sample
from baselift.problem import Problem

Summaries = tuple[Any, ...]  # one for each output
_ONCE = np.ones((1, 1))


@dataclass
class Scores:
    """One candidate on one split, by metric name. What is undefined or failed is NaN."""

    values: dict[str, float] = field(default_factory=dict)
    deviations: dict[str, float] = field(default_factory=dict)  # over a random baseline's repeats
    totals: dict[str, Array] = field(default_factory=dict)  # (outputs, statistics)
    failures: dict[str, str] = field(default_factory=dict)
    undefined: list[str] = field(default_factory=list)  # raised, through no fault
    predicted: bool = True  # if so, any failure is the metric's
    fallbacks: int = 0
    rounding: dict[str, float] = field(default_factory=dict)  # a smaller difference is none
    by_unit: dict[Statistic, Statistic] = field(default_factory=dict)


def summarise(
    problem: Problem,
    rows: Rows,
    prediction: Prediction,
    statistics: Sequence[Statistic],
    units: Units | None = None,
) -> tuple[Summaries | Failure, ...]:
    samples = [Sample.of(problem, rows, prediction, k) for k in range(len(prediction))]

    def one(statistic: Statistic) -> Summaries:
        return tuple(
            statistic.summarise(s, units) for s in samples[: 1 if statistic.joint else None]
        )

    return tuple(attempt(one, statistic) for statistic in statistics)


def totalled(statistic: Statistic, summaries: Summaries, times: Array) -> Array:
    """Totals shaped (resamples, outputs, statistics)."""
    return np.array([statistic.total(summary, times) for summary in summaries]).swapaxes(0, 1)


def totals_of_arrays(
    problem: Problem,
    metric: Metric,
    targets: Sequence[Array],
    prediction: Prediction,
    weight: Array | None,
) -> Array:
    """Totals shaped (1, outputs, statistics), of rows that are given as bare arrays."""
    statistic = metric.statistic
    first = Sample(problem, 0, targets[0], weight, prediction[0], None, prediction, targets)
    samples = [first] if statistic.joint else first.all_outputs()
    return totalled(statistic, tuple(statistic.summarise(s, None) for s in samples), _ONCE)


def merit(
    problem: Problem,
    metric: Metric,
    targets: Sequence[Array],
    prediction: Prediction,
    weight: Array | None,
) -> float:
    """A score of bare arrays for which more is better, and least where the metric is undefined."""
    totals = attempt(totals_of_arrays, problem, metric, targets, prediction, weight)
    if isinstance(totals, Failure):
        return -np.inf
    value = metric.sign * float(metric.score(totals, problem)[0])
    # Rounded, so that a name and its function break ties alike.
    return float(f"{value:.11e}") if np.isfinite(value) else -np.inf


def score(
    problem: Problem, candidate: Candidate, split: str, metrics: Sequence[Metric]
) -> Plan[Scores]:
    scores = Scores(dict.fromkeys((metric.name for metric in metrics), np.nan))
    metrics = [metric for metric in metrics if metric.can_judge(candidate)]
    statistics = list(dict.fromkeys(metric.statistic for metric in metrics))
    by_row = [s for s in statistics if not _counts_suffice(problem, candidate, s)]
    totals: dict[Statistic, Array | Failure] = {}
    stand_ins = cache(partial(_stand_ins, problem, candidate, split))
    for statistic in statistics:
        if statistic not in by_row:
            totals[statistic] = attempt(_from_counts, candidate, statistic, stand_ins)
    if by_row:
        repeats = yield from together(
            scan(on_rows(split, _job(problem, predict, by_row)))
            for predict in (candidate.predict, *candidate.redraws)
        )
        scores.predicted = not isinstance(repeats[0], Failure)
        scores.fallbacks = repeats[0][0] if scores.predicted else 0
        for slot, statistic in enumerate(by_row, start=1):
            summaries = [
                repeat if isinstance(repeat, Failure) else repeat[slot] for repeat in repeats
            ]
            failure = next((summary for summary in summaries if isinstance(summary, Failure)), None)
            totals[statistic] = failure or attempt(_each_repeat, statistic, summaries)
            if not failure:
                scores.by_unit[statistic] = statistic.by_unit(summaries[0])
    for metric in metrics:
        found = totals[metric.statistic]
        if isinstance(found, Failure):
            scores.values[metric.name], scores.failures[metric.name] = np.nan, found.reason
            continue
        values = metric.score(found, problem)
        scores.values[metric.name], scores.totals[metric.name] = float(values[0]), found[0]
        if len(values) > 1 and (values != values[0]).any():
            scores.values[metric.name] = float(values.mean())
            scores.deviations[metric.name] = float(values.std())
    return scores


def _job(problem: Problem, predict: Predict, statistics: list[Statistic]) -> Callable[[Rows], Any]:
    def job(rows: Rows) -> Any:
        prediction = attempt(predict, rows)
        if isinstance(prediction, Failure):
            return prediction
        fallbacks = max(forecast.fallbacks for forecast in prediction)
        return fallbacks, *summarise(problem, rows, prediction, statistics)

    return job


def _each_repeat(statistic: Statistic, repeats: list[Summaries]) -> Array:
    return np.concatenate([totalled(statistic, summaries, _ONCE) for summaries in repeats])


def _counts_suffice(problem: Problem, candidate: Candidate, statistic: Statistic) -> bool:
    """Whether the score depends on nothing but how much of each class there is."""
    if candidate.blind is None or not problem.task.classifies or statistic.needs_rows:
        return False
    return not (statistic.decides and problem.payoff and problem.payoff.columns)


StandIns = tuple[list[Sample], Units | None]


def _from_counts(
    candidate: Candidate, statistic: Statistic, stand_ins: Callable[[bool], StandIns]
) -> Array:
    assert candidate.blind is not None
    # A draw that changes only the labels means nothing to a metric of probabilities.
    drawn = candidate.chances is not None and (statistic.decides or candidate.blind[0].hard)
    samples, units = stand_ins(drawn)
    summaries = tuple(statistic.summarise(sample, units) for sample in samples)
    return totalled(statistic, summaries, np.eye(units.count) if units else _ONCE)


def _stand_ins(problem: Problem, candidate: Candidate, split: str, drawn: bool) -> StandIns:
    """One weighted row for each class or, if `drawn`, for each class, entry and repeat."""
    facts, samples, units = problem.facts.splits[split], [], None
    for output, forecast in enumerate(candidate.blind or ()):
        mass = facts.class_mass[output]
        y, entry = np.arange(len(mass)), np.zeros(len(mass), dtype=int)
        if drawn:
            draws = facts.class_rows[output]
            repeat, y, entry, rows = _drawn(problem, candidate, split, draws.astype(np.int64))
            mass, units = (
                rows * divide(mass, draws, 0)[y],
                Units(repeat, 1 + len(candidate.redraws)),
            )
        samples.append(Sample(problem, output, y, mass, replace(forecast, index=entry)))
    return samples, units


def _drawn(problem: Problem, candidate: Candidate, split: str, sizes: Array) -> tuple[Array, ...]:
    """How many rows of each class draw each entry. Row order cannot matter to this."""
    assert candidate.chances is not None
    # RandomState's draws are the same in every version of NumPy; Generator's need not be.
    random = np.random.RandomState(np.random.PCG64([problem.settings.random_state, len(split)]))
    cells = []
    for repeat in range(1 + len(candidate.redraws)):
        counts = np.array([random.multinomial(size, candidate.chances) for size in sizes.tolist()])
        y, entry = np.nonzero(counts)
        cells.append((np.full(len(y), repeat), y, entry, counts[y, entry]))
    return tuple(np.concatenate(column) for column in zip(*cells))
