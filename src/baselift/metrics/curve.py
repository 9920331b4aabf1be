"""Scores of the order of predictions: the areas under the ROC and precision-recall curves."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from baselift import limits
from baselift.arrays import (
    Array,
    divide,
    order_within,
    pick,
    run_lengths,
    run_starts,
    tally,
    weighted,
)
from baselift.metrics.metric import Metric, Statistic, Units
from baselift.metrics.sample import Sample
from baselift.settings import CLASSIFICATION

_WORKING_CELLS = 1 << 18
_RESAMPLED_SCORES = 1024


@dataclass(frozen=True)
class ScoreTable:
    """The positive and negative weight at each score and unit, by falling score."""

    scores: Array
    units: Array
    positive: Array
    negative: Array
    dropped_bits: int = 0

    @classmethod
    def of(cls, scores: Array, positive: Array, sample: Sample, units: Units | None) -> ScoreTable:
        """`scores` has one value for each entry of the sample's forecast."""
        forecast, count = sample.forecast, units.count if units else 1
        unit = units.codes if units else np.zeros(len(positive), dtype=np.uint8)
        masses = [weighted(mask.astype(float), sample.weight) for mask in (positive, ~positive)]
        if len(scores) * count < len(positive):
            cell = (
                unit if forecast.index is None else forecast.index.astype(np.int64) * count + unit
            )
            masses = [tally(cell, len(scores) * count, mass) for mass in masses]
            scores, unit = np.repeat(scores, count), np.tile(np.arange(count), len(scores))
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
        room = limits.CURVE_POINTS // (
            1 if len(scores) <= limits.CURVE_POINTS else int(units.max()) + 1
        )
        while True:
            coarse = ((scores[order] + 0.0).view(np.int64) >> bits << bits).view(float)
            if len(scores) <= limits.CURVE_POINTS or len(run_starts(coarse)) <= room:
                break
            bits = max(bits + 2, 24)
        if units.any():
            tie = np.cumsum(np.diff(coarse, prepend=coarse[0]) != 0)
            order = order[order_within(tie, units[order])]
        starts = run_starts(coarse, units[order])
        sums = (np.add.reduceat(mass[order], starts) for mass in (positive, negative))
        return ScoreTable(coarse[starts], units[order[starts]], next(sums), next(sums), bits)

    def areas(self, times: Array) -> Array:
        """AUC, average precision, and the most by which dropped bits can have moved the AUC."""
        starts = run_starts(self.scores)
        if len(times) > 1 and len(starts) > _RESAMPLED_SCORES * times.shape[1]:
            return self._coarse(starts, times.shape[1]).areas(times)
        step = max(1, _WORKING_CELLS // len(self.scores))
        return np.concatenate(
            [self._areas(times[at : at + step], starts) for at in range(0, len(times), step)]
        )

    def _coarse(self, starts: Array, units: int) -> ScoreTable:
        """Neighbouring scores as ties, which is plenty to see how an area varies by unit."""
        band = np.arange(len(starts)) * _RESAMPLED_SCORES // len(starts)
        cells = np.repeat(band * units, run_lengths(starts, len(self.scores))) + self.units
        size = _RESAMPLED_SCORES * units
        band, unit = np.divmod(np.arange(size), units)
        return ScoreTable(
            -band, unit, tally(cells, size, self.positive), tally(cells, size, self.negative)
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

    def summarise(self, sample: Sample, units: Units | None) -> tuple[ScoreTable, ...]:
        values = sample.forecast.values
        if sample.problem.task.two_class:
            return (ScoreTable.of(values, sample.y == 1, sample, units),)
        return tuple(ScoreTable.of(v, sample.y == k, sample, units) for k, v in enumerate(values))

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
