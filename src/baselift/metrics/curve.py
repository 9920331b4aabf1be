"""Scores of the order of predictions: the areas under the ROC and precision-recall curves."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from baselift import limits
from baselift.arrays import Array, divide, order_within, pick, run_starts, tally, weighted
from baselift.forecast import Forecast
from baselift.metrics.metric import Metric, Statistic, Units
from baselift.metrics.sample import Sample
from baselift.settings import CLASSIFICATION

_WORKING_CELLS = 1 << 18
_BANDS = 1024


@dataclass(frozen=True)
class Bands:
    """Runs of neighbouring scores, which as ties are plenty to see how an area varies by unit."""

    distinct: int  # scores in the whole split
    floors: Array  # rising

    def applied(self, scores: Forecast, units: Units | None) -> Forecast:
        if units is None or self.distinct <= _BANDS * units.count:
            return scores
        band = np.searchsorted(self.floors[1:], scores.values, "right")
        return Forecast(self.floors, scores.by_row(band))


@dataclass(frozen=True)
class ScoreTable:
    """The positive and negative weight at each score and unit, by falling score."""

    scores: Array
    units: Array
    positive: Array
    negative: Array
    dropped_bits: int = 0

    @classmethod
    def of(
        cls, forecast: Forecast, positive: Array, weight: Array | None, units: Units | None
    ) -> ScoreTable:
        scores, count = forecast.values, units.count if units else 1
        unit = units.codes if units else np.zeros(len(positive), dtype=np.uint8)
        masses = [weighted(mask.astype(float), weight) for mask in (positive, ~positive)]
        if len(scores) * count < len(positive):
            cell = (
                unit if forecast.index is None else forecast.index.astype(np.int64) * count + unit
            )
            masses = [tally(cell, len(scores) * count, mass) for mass in masses]
            used = np.flatnonzero(masses[0] + masses[1])
            scores, unit, masses = scores[used // count], used % count, [m[used] for m in masses]
        else:
            scores = np.broadcast_to(forecast.by_row(scores), positive.shape)
        order = np.argsort(-scores)
        return cls(
            pick(scores, order), pick(unit, order), pick(masses[0], order), pick(masses[1], order)
        )

    def merge(self, other: ScoreTable) -> ScoreTable:
        """Past a size limit, scores that differ only in their last bits become ties."""
        scores, units, positive, negative = (
            np.concatenate([getattr(self, name), getattr(other, name)])
            for name in ("scores", "units", "positive", "negative")
        )
        order = np.argsort(-scores, kind="stable")
        bits = max(self.dropped_bits, other.dropped_bits)
        while True:
            coarse = ((scores[order] + 0.0).view(np.int64) >> bits << bits).view(float)
            if len(scores) <= limits.CURVE_POINTS or len(run_starts(coarse)) <= limits.CURVE_POINTS:
                break
            bits = max(bits + 2, 24)
        if units.any():
            tie = np.cumsum(np.diff(coarse, prepend=coarse[0]) != 0)
            order = order[order_within(tie, units[order])]
        starts = run_starts(coarse, units[order])
        sums = (np.add.reduceat(mass[order], starts) for mass in (positive, negative))
        return ScoreTable(coarse[starts], units[order[starts]], next(sums), next(sums), bits)

    @cached_property
    def starts(self) -> Array:
        return run_starts(self.scores)

    def bands(self) -> Bands:
        distinct = len(self.starts)
        lowest = (np.arange(_BANDS, 0, -1) * distinct - 1) // _BANDS
        return Bands(distinct, self.scores[self.starts[lowest]])

    def areas(self, times: Array) -> Array:
        """AUC, average precision, and the most by which dropped bits can have moved the AUC."""
        step = max(1, _WORKING_CELLS // len(self.scores))
        return np.concatenate(
            [self._areas(times[at : at + step], self.starts) for at in range(0, len(times), step)]
        )

    def _areas(self, times: Array, starts: Array) -> Array:
        counts = times if times.shape[1] == 1 else times.take(self.units, axis=1)
        positive, negative = counts * self.positive, counts * self.negative
        if len(starts) < len(self.scores):
            positive, negative = (np.add.reduceat(m, starts, axis=1) for m in (positive, negative))
        found, false = np.cumsum(positive, axis=1), np.cumsum(negative, axis=1)
        pairs = found[:, -1] * false[:, -1]
        tied = np.einsum("re,re->r", negative, positive) / 2
        auc = divide(np.einsum("re,re->r", negative, found) - tied, pairs)
        precision = found / np.maximum(found + false, np.finfo(float).tiny)
        average = divide(np.einsum("re,re->r", positive, precision), found[:, -1])
        return np.stack([auc, average, divide(tied, pairs) * bool(self.dropped_bits)], axis=1)


@dataclass(frozen=True, eq=False)
class Curve(Statistic):
    """One table for two classes; else one for each class against the rest."""

    bands: tuple[tuple[Bands, ...], ...] = ()  # for each output and table

    def summarise(self, sample: Sample, units: Units | None) -> tuple[ScoreTable, ...]:
        forecast, two_class = sample.forecast, sample.problem.task.two_class
        tables = []
        for at, values in enumerate([forecast.values] if two_class else forecast.values):
            scores = Forecast(values, forecast.index)
            if self.bands:
                scores = self.bands[sample.output][at].applied(scores, units)
            positive = sample.y == (1 if two_class else at)
            tables.append(ScoreTable.of(scores, positive, sample.weight, units))
        return tuple(tables)

    def by_unit(self, whole: tuple[tuple[ScoreTable, ...], ...]) -> Curve:
        return replace(self, bands=tuple(tuple(t.bands() for t in tables) for tables in whole))

    def total(self, summary: tuple[ScoreTable, ...], times: Array) -> Array:
        areas = np.stack([table.areas(times) for table in summary])
        if len(summary) == 1:
            return areas[0]
        return divide(np.nansum(areas, axis=0), (~np.isnan(areas)).sum(axis=0))


CURVE = Curve(cheap=False)

METRICS = (
    Metric(
        "AUC",
        "The chance that a positive row is scored above a negative one; 0.5 for any constant.",
        CLASSIFICATION,
        CURVE,
        greater_is_better=True,
        perfect=1.0,
        functional="order",
        only_ranks=True,
        worst=0.0,
    ),
    Metric(
        "average_precision",
        "The precision at each positive row, from the highest score down, averaged.",
        CLASSIFICATION,
        CURVE,
        lambda totals, _: totals[..., 1],
        greater_is_better=True,
        perfect=1.0,
        functional="order",
        only_ranks=True,
        worst=0.0,
    ),
)
