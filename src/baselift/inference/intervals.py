"""Intervals from a small table of residuals.

A unit's *residual* is its part in the deviation of an estimate: residuals sum to zero, and for
independent units the variance of the estimate is about the sum of their squares.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from baselift.arrays import Array

# Part of a drift is slower than the slowest wave that a split holds, and so cannot be measured.
_DRIFT_TERMS, _DRIFT_ALLOWANCE = 4, 1.5
STRETCHES = 24
SHORT = 16  # stamps


@dataclass(frozen=True)
class Spread:
    variance: float
    df: float
    skew: float = 0.0  # of the estimate itself
    persistent: bool = False  # residuals wander for much of the split
    # The least and the most by which the estimate on one stretch of time differs from it.
    extremes: tuple[float, float] | None = None
    across: Spread | None = None  # of a panel, between its series alone

    def interval(self, estimate: float, alpha: float) -> tuple[float, float]:
        """The t interval, widened to hold Hall's skew-corrected one."""
        from scipy.special import stdtrit

        quantile = float(stdtrit(self.df, 1 - alpha / 2))
        below = max(quantile, _from_hall(quantile, self.skew))
        above = max(quantile, -_from_hall(-quantile, self.skew))
        return estimate - below * self.variance**0.5, estimate + above * self.variance**0.5

    def exceeds(self, other: Spread, level: float = 0.1) -> bool:
        """Whether its variance is the larger by more than chance, in an F test."""
        from scipy.special import fdtri

        return bool(self.variance > other.variance * fdtri(self.df, other.df, 1 - level))

    def scaled(self, factor: float) -> Spread:
        extremes = self.extremes and (self.extremes[0] * factor, self.extremes[1] * factor)
        across = self.across and self.across.scaled(factor)
        return replace(self, variance=self.variance * factor**2, extremes=extremes, across=across)


def to_hall(t: Array, skew: Array) -> Array:
    """Hall's transformation, which takes the skew out of a t statistic."""
    return t + skew * t**2 / 3 + skew**2 * t**3 / 27 + skew / 6


def _from_hall(value: float, skew: float) -> float:
    if abs(skew) < 1e-8:
        return value
    return 3 * (float(np.cbrt(1 + skew * (value - skew / 6))) - 1) / skew


def _skew(squares: float, cubes: float) -> float:
    return cubes / squares**1.5 if squares**1.5 > 0 else 0.0


def of_rows(count: float, squares: float, cubes: float) -> Spread:
    return Spread(squares * count / max(count - 1, 1), count - 1, _skew(squares, cubes))


def of_clusters(residuals: Array, mass: Array) -> Spread:
    """The leave-one-cluster-out jackknife. A few heavy clusters give few degrees of freedom."""
    residuals, share = residuals[mass > 0], mass[mass > 0] / mass.sum()
    if len(share) < 2 or share.max() >= 1:
        return Spread(np.inf, 0)
    shifts = residuals / (1 - share)
    variance = float(np.square(shifts).sum()) * (len(share) - 1) / len(share)
    skew = _skew(float(np.square(residuals).sum()), float((residuals**3).sum()))
    return Spread(variance, 1 / float(np.square(share).sum()) - 1, skew)


def of_series(residuals: Array, stamps: int, cross_sections: bool, rows: Spread) -> Spread:
    """The variance from the slowest cosine waves; the fewer, the more the residuals persist.

    `rows` is the spread that the same residuals would have, were they independent.
    """
    count = len(residuals)
    usual = min(0.4 * stamps ** (2 / 3), count / 3)
    allowed = _effective_points(residuals) / 4
    # A few months of many customers say more than a few points of one series do.
    terms = min(max(int(min(usual, allowed)), 2 if cross_sections else 1), count - 1)
    # A cosine transform, as the Fourier transform of the sequence and its mirror image.
    waves = np.abs(np.fft.rfft(np.concatenate([residuals, residuals[::-1]]))[1 : terms + 1])
    power = np.square(waves) / 2
    variance = float(power.mean())
    # Noise hides a drift from the autocorrelation, but not from the slow waves.
    slowest = Spread(float(power[:2].mean()), len(power[:2]))
    if Spread(variance, terms).exceeds(rows) or slowest.exceeds(rows, 0.05):
        terms = min(terms, _DRIFT_TERMS)
        variance = _DRIFT_ALLOWANCE * float(power[:terms].mean())
    return Spread(variance, terms, persistent=allowed < usual)


def with_extremes(waves: Spread, residuals: Array, mass: Array, rows: Spread) -> Spread:
    """Add the range of the estimate over equal stretches of time, where that tells anything."""
    if len(residuals) < 2 * STRETCHES:
        return waves
    starts = np.arange(STRETCHES) * len(residuals) // STRETCHES
    shares = np.add.reduceat(mass, starts) / mass.sum()
    if not shares.all():
        return waves
    shifts = np.add.reduceat(residuals, starts) / shares
    # A random walk, in which the rows of a stretch hardly differ, often keeps to one side.
    walks = (
        np.square(shifts).mean() > 0.6 * rows.variance * (rows.df + 1) if rows.df else waves.df < 2
    )
    return waves if walks else replace(waves, extremes=(float(shifts.min()), float(shifts.max())))


def _effective_points(residuals: Array) -> float:
    """How many independent points they are worth, judged at three scales of time."""
    points = np.inf
    for blocks in {min(len(residuals), size) for size in (len(residuals), 64, 16)}:
        sums = np.add.reduceat(residuals, np.arange(blocks) * len(residuals) // blocks)
        sums = sums - sums.mean()
        if blocks < 4 or not (squares := float(np.square(sums).sum())):
            continue
        correlation = float((sums[1:] * sums[:-1]).sum()) / squares
        if correlation > 1.4 / blocks**0.5:  # less may well be chance
            # Among 16 blocks, chance alone gives a moderate one too often to forbid an interval.
            least = 8 if blocks == 16 < len(residuals) and correlation < 0.6 else 0
            correlation = min(correlation + (1 + 3 * correlation) / blocks, 1)  # its known bias
            points = min(points, max(blocks * (1 - correlation) / (1 + correlation), least))
    return points


def two_way(cluster: Spread, time: Spread, rows: float) -> Spread:
    """Dependence within clusters and within time together, with Satterthwaite's freedom."""
    variance = max(cluster.variance + time.variance - rows, cluster.variance, time.variance)
    if not cluster.df or not variance:
        return replace(cluster, variance=variance)
    noise = (cluster.variance / variance) ** 2 / cluster.df + (
        time.variance / variance
    ) ** 2 / time.df
    return Spread(
        variance,
        min(1 / noise, cluster.df + time.df),
        cluster.skew * (cluster.variance / variance) ** 1.5,
        time.persistent,
        time.extremes,
        cluster,
    )
