"""Scores that differ only by rounding are made equal, so that the order of a sum breaks no tie."""

from __future__ import annotations

import math
from collections.abc import Iterable

from baselift.forecast import Candidate
from baselift.metrics.metric import Metric
from baselift.metrics.scoring import Scores

_ROUNDING = 1e-12


def levelled(value: float, others: Iterable[float], rounding: float) -> float:
    """The first of `others` that `value` equals but for rounding; or itself."""
    alike = (o for o in others if math.isclose(o, value, rel_tol=_ROUNDING, abs_tol=rounding))
    return next(alike, value)


def level_scores(metric: Metric, scored: list[tuple[Candidate, Scores]]) -> None:
    """In place, for the candidates of one split."""
    name = metric.name
    scored = [(c, scores) for c, scores in scored if math.isfinite(scores.values[name])]
    # An error of 1e-16 is nothing, or much, only beside the error of a constant.
    sizes = [abs(scores.values[name]) for c, scores in scored if c.blind] or [0.0]
    unit = metric.perfect or (max(sizes) if metric.statistic.decides else min(sizes))
    rounding = _ROUNDING * abs(unit)
    seen = dict.fromkeys([metric.perfect or 0.0, 0.0])
    for _, scores in scored:
        value = scores.values[name] = levelled(scores.values[name], seen, rounding)
        scores.rounding[name] = max(rounding, _ROUNDING * abs(value))
        seen[value] = None
