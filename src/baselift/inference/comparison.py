"""From a difference and its spread to an outcome, in numbers and in words."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from statistics import NormalDist

from baselift.data.facts import MIN_ROWS
from baselift.engines.plan import Plan
from baselift.failures import Failure
from baselift.inference.intervals import SHORT, STRETCHES, Spread
from baselift.inference.paired import Pair, spread_of
from baselift.inference.units import Axis, Structure
from baselift.metrics.metric import Mean
from baselift.metrics.point import SQUARED
from baselift.report.record import BARELY, HEALTHY, NOT_SHOWN, WORSE, Comparison, Outcome
from baselift.settings import REGRESSION
from baselift.text import against, number

ALPHA = 0.05
_LEAST_EVENTS = 10
_LEAST_UNITS = 5
# One random walk's errors are this many times another's in about one run in twenty-five. A panel's
# own interval leaves less room for false wins. Less will do against the best of many baselines,
# since the last value must then be beaten as a single rival too.
CHANCE_LIFT, _CHANCE_LIFT_OF_A_PANEL, CHANCE_LIFT_OF_THE_BEST = 3.7, 4.7, 2.3


@dataclass(frozen=True)
class _Evidence:
    interval: tuple[float, float] | None
    method: str | None = None
    obstacle: str | None = None  # why there is no interval
    spread: Spread | None = None
    independent_rows: bool = False


def compare(pair: Pair, structure: Structure, perfect: float, choices: int = 1) -> Plan[Comparison]:
    """`choices` is how many models this one was picked from on the same split."""
    model, rival = pair.values
    lift, skill = _ratio(perfect - rival, perfect - model), _ratio(model - rival, perfect - rival)
    lift = lift if lift is None or lift >= 0 else None
    obstacle = _obstacle(pair, perfect)
    measured = Failure(obstacle) if obstacle else (yield from spread_of(pair, structure))
    evidence, one_sided = (
        _evidence(pair, structure, measured, perfect, alpha / choices)
        for alpha in (ALPHA, 2 * ALPHA)
    )
    least = float(one_sided.interval[0]) if one_sided.interval else None
    if pair.difference == 0 and least != 0 and (yield from pair.identical()):
        least = 0.0
    evidence = _no_rescue_by_outliers(pair, evidence, perfect)
    outcome: Outcome = "inconclusive"
    if evidence.interval:
        (low, high), rounding = evidence.interval, pair.rounding
        outcome = "better" if low > rounding else "worse" if high < -rounding else outcome
    tier, spread = pair.rival.candidate.tier, evidence.spread
    method = evidence.method
    if method and choices > 1:
        method += f", widened for the choice among {choices} models"
    # Far from a perfect score, even a large gain closes little of the gap to it.
    gain = _ratio(model, rival) if pair.metric.worst == 0 else 0
    enough = None if lift is None or gain is None else max(lift, gain)
    status = status_of(outcome, enough, pair.problem.settings.best_model_min_lift)
    return Comparison(
        model=pair.model.name,
        baseline=pair.rival.name,
        tier=tier,
        split=pair.split,
        metric=pair.metric.name,
        outcome=outcome,
        status=status if tier == "trivial" else None,
        difference=pair.difference + 0.0,
        interval=[float(limit) for limit in evidence.interval] if evidence.interval else None,
        lift=lift,
        skill=skill,
        reason=_reason(
            pair, outcome, evidence, enough, barely=status == BARELY and tier == "trivial"
        ),
        method=method,
        standard_error=float(spread.variance) ** 0.5 if spread else None,
        degrees_of_freedom=float(spread.df) if spread else None,
        least_difference=least,
    )


def _no_rescue_by_outliers(pair: Pair, evidence: _Evidence, perfect: float) -> _Evidence:
    """Wild errors inflate the variance, which must not save the model that made them.

    By Markov's inequality, a mean loss is 40 times its expectation in at most 2.5% of runs.
    """
    metric = pair.metric
    if (
        evidence.interval is None
        or evidence.interval[1] < 0
        or not isinstance(metric.statistic, Mean)
    ):
        return evidence
    root = 0.5 if metric.statistic is SQUARED else 1
    model, rival = (metric.sign * (perfect - value) for value in pair.values)
    ceiling = rival * 2**root - model * (ALPHA / 2) ** root  # with room for the rival's own luck
    return (
        replace(evidence, interval=(evidence.interval[0], ceiling))
        if ceiling < 0 < model
        else evidence
    )


def status_of(outcome: Outcome, lift: float | None, least_lift: float) -> str:
    if outcome == "better":
        return HEALTHY if lift is None or lift >= least_lift else BARELY
    return WORSE if outcome == "worse" else NOT_SHOWN


def _ratio(top: float, bottom: float) -> float | None:
    return top / bottom + 0.0 if bottom and math.isfinite(top / bottom) else None


def _obstacle(pair: Pair, perfect: float) -> str | None:
    problem = pair.problem
    facts = problem.facts.splits[pair.split]
    # Missing a constant that a baseline hits is plainly worse, though it could not show skill.
    plain = problem.task.kind == REGRESSION and facts.n >= MIN_ROWS and pair.values[1] == perfect
    if (reason := problem.facts.cannot_decide(pair.split, problem.task)) and not plain:
        return reason
    if facts.minority is not None and facts.minority < _LEAST_EVENTS:
        return (
            f"{pair.split} has only {facts.minority} rows outside its commonest class, "
            f"and an interval needs {_LEAST_EVENTS}"
        )
    return None


def _evidence(
    pair: Pair, structure: Structure, spread: Spread | Failure, perfect: float, alpha: float
) -> _Evidence:
    if isinstance(spread, Failure):
        return _Evidence(None, obstacle=spread.reason)
    units = " and ".join(axis.description for axis in structure.axes)
    by_row = isinstance(pair.metric.statistic, Mean)
    first = structure.axes[0]
    method = f"{'paired t' if by_row else 'paired jackknife'} over {units}"
    if first.kind == "time":
        return _over_time(pair, spread, perfect, alpha, method, first)
    too_few = spread.df < (_LEAST_UNITS - 1 if first.kind == "rows" else 1) or first.count < 3
    if too_few or not math.isfinite(spread.variance):
        return _Evidence(None, obstacle=f"its {units} are too few or too uneven for an interval")
    plain = first.kind == "rows" and not pair.problem.roles.query
    usual = _Evidence(spread.interval(pair.difference, alpha), method, None, spread, plain)
    if not (spread.across and structure.time and structure.time.kind == "time"):
        return usual
    # A panel may win as its total would, if its series agree too.
    total = _over_time(pair, spread, perfect, alpha, method, replace(structure.time, crowded=True))
    if total.interval is None or total.method == method:
        return usual
    limits = (*total.interval, *spread.across.interval(pair.difference, alpha))
    agreed = min(limits) > 0 or max(limits) < 0
    return replace(total, interval=(min(limits), max(limits)), spread=spread) if agreed else usual


def _over_time(
    pair: Pair, spread: Spread, perfect: float, alpha: float, method: str, time: Axis
) -> _Evidence:
    least_df = 1 if time.crowded else 2
    usual = spread.interval(pair.difference, alpha) if spread.df >= least_df else None
    if usual and (usual[0] > 0 or usual[1] < 0):
        return _Evidence(usual, method, spread=spread)
    # A lead whose size follows the seasons has a wide interval, though its sign never changes.
    if spread.extremes and alpha >= ALPHA:  # it cannot be widened for a choice of models
        low, high = (pair.difference + shift for shift in spread.extremes)
        if low > 0 or high < 0:
            method = f"the range of the lead over {STRETCHES} stretches of time"
            return _Evidence((low, high), method, spread=spread if usual else None)
    # On a short series, a second way to win would add too many false wins to those of the first.
    if usual and (not spread.persistent or time.stamps < SHORT):
        return _Evidence(usual, method, spread=spread)
    if pair.difference == 0 == spread.variance:
        return _Evidence((0.0, 0.0), method)
    # Errors that wander say little about their mean, but chance parts their sizes only so far.
    normal = NormalDist().inv_cdf
    power = (1 if pair.metric.in_target_units else 2) * normal(alpha / 2) / normal(ALPHA / 2)
    chance = CHANCE_LIFT_OF_THE_BEST if pair.hindsight else CHANCE_LIFT
    factor = (_CHANCE_LIFT_OF_A_PANEL if spread.across else chance) ** power
    model, rival = (pair.metric.sign * (perfect - value) for value in pair.values)
    if min(model, rival) >= 0 and (rival > factor * model or model > factor * rival):
        method = "the widest gap that two equally good random walks show by chance"
        if rival > model:
            return _Evidence((rival - model * factor, rival - model / factor), method)
        return _Evidence((rival / factor - model, rival * factor - model), method)
    if usual:
        return _Evidence(usual, method, spread=spread)
    return _Evidence(
        None,
        obstacle=f"{pair.split} is too short, or its errors too persistent, to count as more than "
        "one observation; a rolling backtest (`horizon` or `cutoff`) "
        "over a longer period would help",
    )


def more_rows(rows: int, error: float, room: float) -> str:
    """How many more would bring the margin of `error` within `room`, four times in five."""
    # The margin shrinks with the root of the rows, and that power takes twice the bare need.
    more = max(rows * (2 * (error / room) ** 2 - 1), 1)
    return number(round(more, 1 - math.floor(math.log10(more))))


def _reason(
    pair: Pair, outcome: Outcome, evidence: _Evidence, lift: float | None, barely: bool
) -> str:
    model, rival = pair.model.name, pair.rival.name
    scores = f"on {pair.split}: {pair.metric.name} {against(*pair.values)}"
    if barely:
        least = pair.problem.settings.best_model_min_lift
        shown = math.floor((lift or 0) * 1000) / 1000  # never rounded up to the limit
        return f"{model} beats {rival} {scores}, but its lift of {shown:.3f} is under {least:g}."
    if outcome != "inconclusive":
        return f"{model} {'beats' if outcome == 'better' else 'is worse than'} {rival} {scores}."
    start = f"{model} is not shown to beat {rival} {scores}."
    if evidence.interval is None:
        return f"{start} No interval or row count can be given, because {evidence.obstacle}."
    if pair.difference <= pair.rounding:
        return f"{start} It is not ahead, so more rows are not expected to show it better."
    rows = pair.problem.facts.splits[pair.split].n
    more = more_rows(rows, pair.difference - evidence.interval[0], pair.difference)
    where = "" if evidence.independent_rows else ", from new clusters, queries or dates,"
    need = f"about {more} more held-out rows{where}"
    return f"{start} If the gap is real, {need} would decide it."
