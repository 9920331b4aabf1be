"""Which runs belong in one trend, and what to say about it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

import polars as pl

from baselift.data.files.spellings import folded
from baselift.errors import listed
from baselift.history.decay import judge
from baselift.history.record import Point, Run, Trend
from baselift.text import counted, number


def trend_of(runs: list[Run], latest: Run, tolerance: float) -> Trend:
    """The trend that `latest` is part of. `runs` are in the order of recording."""
    alike = [run for run in runs if _definition(run) == _definition(latest)]
    own = [run for run in alike if run.model == latest.model]
    points = judge(_one_for_each_period(own), tolerance)
    judged = [point for point in points if point.state != "unjudged"]
    decayed = bool(judged) and judged[-1].state == "decayed"
    answer = _answer(judged, latest.model)
    if judged and points[-1].state == "unjudged":
        answer = f"The last period, {_when(points[-1])}, cannot be judged. Before it: {answer}"
    return Trend(
        target=latest.target,
        model=latest.model,
        metric=latest.metric,
        benchmark=latest.benchmark,
        answer=answer,
        decayed=decayed,
        points=points,
        warnings=[{"token": "MODEL_DECAY", "message": answer}] if decayed else [],
        notes=list(_notes(runs, alike, own, points)),
    )


def _definition(run: Run) -> tuple[str | None, ...]:
    """What is left to be inferred can differ between runs with the same settings."""
    return run.benchmark, run.task, run.metric, run.positive and _label(run.positive)


@cache
def _label(spelling: str) -> str:
    """One month's file may say Yes, and the next one's yes."""
    return str(folded(pl.Series([spelling])).item())


def _one_for_each_period(runs: list[Run]) -> list[Run]:
    """The last run on a table stands for it, in the period in which the table was first seen."""
    periods: dict[str, str] = {}
    standing: dict[str, Run] = {}
    for run in runs:
        period = periods.setdefault(run.data, run.period)
        standing[period] = run if period == run.period else replace(run, period=period)
    return [standing[period] for period in sorted(standing)]


def _when(run: Run) -> str:
    return run.label or run.period[:16].replace("T", " ")


def _answer(judged: list[Point], model: str) -> str:
    if len(judged) < 2:
        return (
            f"Too early to tell: {model} has {counted(len(judged), 'period')} with an interval, "
            "and a trend needs two."
        )
    last = judged[-1]
    skill = f"{last.skill:.3f} in {_when(last)}, against a usual {last.usual_skill:.3f}"
    scores = (
        f"Its {last.metric} is {number(last.model_score)} and that of {last.baseline} is "
        f"{number(last.baseline_score)}."
    )
    if last.state == "decayed":
        since = next(point for point in reversed(judged) if point.state == "fell")
        return (
            f"{model} has decayed: its skill has been low since {_when(since)}, and is {skill}. "
            f"{scores} Look at its inputs, and at the labels: noisier ones can look the same."
        )
    return {
        "fell": f"Watch {model}: its skill fell to {skill}. One period does not show decay.",
        "harder": f"A harder period, for the baseline too: {model} has skill {skill}. {scores}",
        "easier": f"The baseline gained, while {model} did as well as usual: skill is {skill}.",
    }.get(last.state, f"No decay is shown: {model} has skill {skill}.")


def _notes(runs: list[Run], alike: list[Run], own: list[Run], points: list[Point]) -> Iterable[str]:
    kept = {run.id for run in alike}
    left_out, benchmark = [run for run in runs if run.id not in kept], own[0].benchmark
    if changed := {run.id: run for run in left_out if run.benchmark == benchmark}:
        kinds = dict.fromkeys(
            ", ".join(filter(None, (run.task, run.metric, run.positive)))
            for run in changed.values()
        )
        yield (
            f"Left out: {counted(len(changed), 'run')} with the same settings, for which another "
            f"task, metric or positive class was inferred: {listed(kinds)}. State all three in "
            "the benchmark to keep later runs in one trend."
        )
    if others := {run.id: run for run in left_out if run.benchmark != benchmark}:
        names = dict.fromkeys(f"{run.benchmark[:8]} ({run.metric})" for run in others.values())
        yield (
            f"Left out: {counted(len(others), 'run')} under another benchmark definition, "
            f"{listed(names)}. Choose one by its fingerprint to see its trend."
        )
    if models := dict.fromkeys(run.model for run in alike if run.model != own[0].model):
        yield f"Other models have trends of their own: {listed(models)}."
    if repeats := len(own) - len(points):
        yield (
            f"Not counted: {counted(repeats, 'run')} that a later one on the same data or "
            "period replaced."
        )
    judged = [point for point in points if point.state != "unjudged"]
    alarms = [point for point in judged if point.state == "decayed"]
    if alarms and alarms[-1] is not judged[-1]:
        yield f"MODEL_DECAY last stood in {_when(alarms[-1])}."
    if not alarms and len(judged) > 2 and judged[1].state == "fell":
        yield (
            "Skill fell right after the first period. That may have been an easy one, or the "
            "model may have decayed at once: one period cannot say what is usual."
        )
