"""On small splits: the strongest baseline's interval, and whether it really beats the runner-up."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np

from baselift.arrays import Array, tally
from baselift.engines.plan import Plan
from baselift.failures import Failure
from baselift.inference.paired import Entrant, resampled, unit_summaries
from baselift.inference.units import Structure
from baselift.metrics.custom import Calls
from baselift.metrics.metric import Metric
from baselift.problem import Problem

_BLOCKS = 128
_RESAMPLES_OF_A_FUNCTION = 200


@lru_cache(maxsize=8)
def _draws(units: int, resamples: int, seed: int) -> Array:
    """How often each unit is drawn in each resample."""
    # NumPy promises the same raw bits in every version, but not the same integers from them.
    bits = np.random.PCG64(seed).random_raw(resamples * units // 2 + 1).view(np.uint32)
    drawn = (bits[: resamples * units].astype(np.int64) * units >> 32).reshape(resamples, units)
    drawn += np.arange(resamples)[:, None] * units
    return tally(drawn.ravel(), resamples * units).reshape(resamples, units)


def _limits(values: Array) -> tuple[float, float]:
    values = np.sort(values[~np.isnan(values)])
    if not len(values):
        return np.nan, np.nan
    low, high = np.interp(
        np.array([0.025, 0.975]) * (len(values) - 1), np.arange(len(values)), values
    )
    return float(low), float(high)


def bootstrap(
    problem: Problem, metric: Metric, split: str, structure: Structure, leaders: list[Entrant]
) -> Plan[dict[str, Any]]:
    """`leaders` holds the strongest baseline and, on the split that chose it, the runner-up."""
    settings, axis = problem.settings, structure.axes[0]
    axis = axis.in_blocks(
        max(4, round(0.4 * axis.stamps ** (2 / 3))) if axis.kind == "time" else _BLOCKS
    )
    mass, *summaries = yield from unit_summaries(problem, metric, split, leaders, axis)
    counts = settings.bootstrap_ci_n_resamples, settings.paired_bootstrap_n_resamples
    most = _RESAMPLES_OF_A_FUNCTION if isinstance(metric.statistic, Calls) else max(counts)
    if np.count_nonzero(mass) < 2:
        return {}
    times = _draws(int(np.count_nonzero(mass)), most, settings.random_state)
    if not mass.all():
        times, drawn = np.zeros((most, len(mass))), times
        times[:, mass > 0] = drawn
    scores = []
    for summary, rows in zip(summaries, (most, counts[1])):
        found = resampled(problem, metric, summary, times[:rows])
        if isinstance(found, Failure):
            return {}
        scores.append(found)
    values = [leader.scores.values[metric.name] for leader in leaders]
    # A random baseline is resampled in one of its draws, so that draw is moved onto their mean.
    for at, leader in enumerate(leaders):
        if leader.candidate.redraws:
            whole = resampled(problem, metric, summaries[at], np.ones((1, len(mass))))
            scores[at] = scores[at] + (0 if isinstance(whole, Failure) else values[at] - whole[0])
    low, high = _limits(scores[0][: counts[0]])
    result: dict[str, Any] = {"interval": [low, values[0], high]}
    if len(leaders) > 1:
        deltas = metric.sign * (scores[0][: counts[1]] - scores[1])
        rounding = leaders[0].scores.rounding[metric.name]
        deltas = np.where(np.abs(deltas) <= rounding, 0, deltas)[~np.isnan(deltas)]
        if len(deltas):
            result["paired"] = {
                "runner_up": leaders[1].name,
                "delta": metric.sign * (values[0] - values[1]) + 0.0,
                "delta_ci": list(_limits(deltas)),
                "p_strongest_beats": float(np.sign(deltas).mean() + 1) / 2,  # a draw counts half
                "split_used": split,
            }
    return result
