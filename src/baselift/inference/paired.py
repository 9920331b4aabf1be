"""How uncertain the difference between a model and its rival is."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from baselift.arrays import Array, dot, tally, weighted
from baselift.data.rows import Rows, on_rows
from baselift.engines.plan import Plan, scan, together
from baselift.failures import Failure, attempt
from baselift.forecast import Candidate
from baselift.inference import intervals
from baselift.inference.intervals import Spread
from baselift.inference.units import Axis, Structure, scored_weight
from baselift.metrics.metric import Mean, Metric
from baselift.metrics.sample import Sample
from baselift.metrics.scoring import Scores, summarise, totalled
from baselift.problem import Problem

_BLOCKS = {True: 240, False: 30}  # by whether totalling again is cheap


@dataclass(frozen=True)
class Entrant:
    """A candidate with its scores on the split in question."""

    candidate: Candidate
    scores: Scores

    @property
    def name(self) -> str:
        return self.candidate.name


@dataclass(frozen=True)
class Pair:
    problem: Problem
    metric: Metric
    split: str
    model: Entrant
    rival: Entrant
    hindsight: bool  # the rival is the best on this split of many, the last value among them

    @property
    def values(self) -> tuple[float, float]:
        return self.model.scores.values[self.metric.name], self.rival.scores.values[
            self.metric.name
        ]

    @property
    def difference(self) -> float:
        """Positive favours the model."""
        return self.metric.sign * (self.values[0] - self.values[1])

    @property
    def rounding(self) -> float:
        return max(e.scores.rounding.get(self.metric.name, 0.0) for e in (self.model, self.rival))

    def identical(self) -> Plan[bool]:
        """Whether the two predict the same for every row, as far as the metric looks."""

        def differing(rows: Rows) -> int:
            def seen(entrant: Entrant) -> list[Array]:
                samples = Sample.of(
                    self.problem, rows, entrant.candidate.predict(rows), 0
                ).all_outputs()
                return [s.labels() if self.metric.statistic.decides else s.values for s in samples]

            return int(not np.allclose(seen(self.model), seen(self.rival), rtol=1e-12, atol=0))

        return not (yield from scan(on_rows(self.split, differing)))

    def slopes(self) -> Array:
        """By output and term, how much the difference moves with the term's mean.

        Each is a secant from the rival's value to the model's, so for RMSE the per-row gains are
        differences of squares, and they still add up to exactly the difference in RMSE.
        """
        metric = self.metric
        ours, theirs = (entrant.scores.totals[metric.name] for entrant in (self.model, self.rival))
        gap = (ours - theirs)[:, :-1]
        least = 1e-7 * np.abs(theirs[:, :-1])
        gap = np.where(np.abs(gap) > least, gap, np.where(least > 0, least, 1e-9))
        moved = np.repeat(theirs[None], gap.shape[1], axis=0)
        for term, steps in enumerate(gap.T):
            moved[term, :, term] += steps
        before = metric.finish(theirs[None], self.problem)
        slopes = (metric.finish(moved, self.problem) - before).T / gap
        return metric.sign * np.nan_to_num(slopes) / max(np.count_nonzero(~np.isnan(before)), 1)

    def gains(self, rows: Rows, centred: bool) -> Array:
        """Each row's part of the difference or, if centred, its residual."""
        statistic = self.metric.statistic
        assert isinstance(statistic, Mean)
        ours, theirs = (
            entrant.scores.totals[self.metric.name] for entrant in (self.model, self.rival)
        )
        predictions = [entrant.candidate.predict(rows) for entrant in (self.model, self.rival)]
        total: Any = 0.0
        for output, slopes in enumerate(self.slopes()):
            (own, weight), (other, _) = (
                statistic.terms(Sample.of(self.problem, rows, p, output)) for p in predictions
            )
            gain = np.zeros(len(own[0]))
            for term in np.flatnonzero(slopes):
                change = own[term] - other[term]
                change -= (ours - theirs)[output, term] * centred
                change *= slopes[term] / ours[output, -1]
                gain += change
            total = total + weighted(gain, weight)
        return total


def spread_of(pair: Pair, structure: Structure) -> Plan[Spread | Failure]:
    if isinstance(pair.metric.statistic, Mean):
        return _from_rows(pair, structure)
    return _by_jackknife(pair, structure)


def _from_rows(pair: Pair, structure: Structure) -> Plan[Spread | Failure]:
    axes = [axis for axis in structure.axes if axis.kind != "rows"]
    scale = max(map(abs, pair.values)) or 1.0  # keeps cubes within the range of a float

    def job(rows: Rows) -> tuple[Any, ...]:
        residuals, weight = pair.gains(rows, centred=True) / scale, scored_weight(rows)
        squares = np.square(residuals)
        count = len(residuals) if weight is None else np.count_nonzero(weight)
        by_unit = (
            np.stack([tally(axis.units(rows).codes, axis.count, v) for v in (residuals, weight)])
            for axis in axes
        )
        return np.array([count, squares.sum(), dot(squares, residuals)]), *by_unit

    moments, *sums = yield from scan(on_rows(pair.split, job))
    if moments[1] ** 0.5 * scale <= pair.rounding:  # or its noise would be taken for a pattern
        for residuals in (moments[1:], *(table[0] for table in sums)):
            residuals[:] = 0
    return _combined(intervals.of_rows(*moments), axes, sums).scaled(scale)


def _combined(rows: Spread, axes: list[Axis], sums: list[Array]) -> Spread:
    spreads = [_along(axis, table, rows, len(axes) > 1) for axis, table in zip(axes, sums)]
    if not spreads:
        return rows
    spread = (
        intervals.two_way(spreads[0], spreads[1], rows.variance) if len(spreads) > 1 else spreads[0]
    )
    if axes[0].kind == "time" and spread.variance:
        spread = replace(spread, skew=rows.skew)
    # Dependence is never allowed to narrow the interval.
    return replace(spread, variance=max(spread.variance, rows.variance))


def _along(axis: Axis, table: Array, rows: Spread, panel: bool) -> Spread:
    units = intervals.of_clusters(*table)
    if axis.kind == "period" and not units.exceeds(rows):
        return rows
    if axis.kind not in ("time", "period"):
        return units
    independent = rows if rows.df else units  # a jackknife sees nothing finer than its blocks
    waves = intervals.of_series(table[0], axis.stamps, axis.crowded or panel, independent)
    # Two waves of a short series are both flat by chance too often.
    least = units.variance if axis.stamps < intervals.SHORT and units.df else 0
    waves = replace(waves, variance=max(waves.variance, least))
    return intervals.with_extremes(waves, table[0], table[1], rows)


def unit_summaries(
    problem: Problem, metric: Metric, split: str, entrants: list[Entrant], axis: Axis
) -> Plan[tuple[Any, ...]]:
    """The weight of each unit, then each candidate's summaries by unit."""

    statistics = [e.scores.by_unit.get(metric.statistic, metric.statistic) for e in entrants]

    def job(rows: Rows) -> tuple[Any, ...]:
        units = axis.units(rows)
        found = (
            summarise(problem, rows, entrant.candidate.predict(rows), [statistic], units)[0]
            for entrant, statistic in zip(entrants, statistics)
        )
        return tally(units.codes, units.count, scored_weight(rows)), *found

    return scan(on_rows(split, job))


def resampled(problem: Problem, metric: Metric, summaries: Any, times: Array) -> Array | Failure:
    """The score for each row of `times`, which says how often each unit counts."""
    if isinstance(summaries, Failure):
        return summaries
    return attempt(lambda: metric.score(totalled(metric.statistic, summaries, times), problem))


def _by_jackknife(pair: Pair, structure: Structure) -> Plan[Spread | Failure]:
    metric, problem = pair.metric, pair.problem
    with_rows = structure.axes[-1].kind == "period"  # which is held against the rows
    axes = [*structure.axes, structure.rows] if with_rows else structure.axes
    axes = [axis.in_blocks(_BLOCKS[metric.statistic.cheap]) for axis in axes]
    entrants = [pair.model, pair.rival]
    sums = []
    for mass, *summaries in (
        yield from together(unit_summaries(problem, metric, pair.split, entrants, a) for a in axes)
    ):
        without = 1 - np.eye(len(mass))[mass > 0]
        if len(without) < 2:
            return Spread(np.inf, 0)
        ours, theirs = (resampled(problem, metric, summary, without) for summary in summaries)
        if isinstance(ours, Failure) or isinstance(theirs, Failure):
            return ours if isinstance(ours, Failure) else theirs  # type: ignore[return-value]
        differences, mass = metric.sign * (ours - theirs), mass[mass > 0]
        if np.isnan(differences).any():
            return Failure(f"{metric.name} is undefined once a part of the split is left out")
        shifts = (differences.mean() - differences) * (np.ptp(differences) > pair.rounding)
        sums.append(np.stack([shifts * (1 - mass / mass.sum()), mass]))
    rows = intervals.of_clusters(*sums.pop()) if with_rows else Spread(0, 0)
    return _combined(rows, axes[: len(sums)], sums)
