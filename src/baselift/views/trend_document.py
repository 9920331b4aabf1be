"""A history as a document: whether the model has decayed, and its skill period by period."""

from __future__ import annotations

from typing import TYPE_CHECKING

from baselift.history.record import STATES
from baselift.text import counted, number
from baselift.views.charts import Axis, Plot, Series, label_axis, limits, number_axis
from baselift.views.document import (
    Cell,
    Document,
    Paragraph,
    Section,
    Table,
    Term,
    Tone,
    bullets,
    finished,
    left_out,
    section,
    shortened,
    terms,
)
from baselift.views.opening import TONES
from baselift.views.report_document import caution, warning_section

if TYPE_CHECKING:
    from baselift.history.record import Point, Trend

_MOST_DRAWN, _MOST_LISTED = 240, 60
_STATE_TONES: dict[str, Tone] = {"decayed": "bad", "fell": "doubt", "unjudged": "doubt"}
_SKILL = (
    "The share of the gap between the best trivial baseline and a perfect score that the model "
    "closes: 0 is no better than the baseline, and 1 is perfect."
)


def trend_document(trend: Trend) -> Document:
    points = trend.points
    state = "decayed" if trend.decayed else points[-1].state
    # The alarm holds the answer, which is at the top already.
    warnings = [w for w in trend.warnings if w["message"] != trend.answer]
    states = [Term(s, f"{STATES[s].capitalize()}.") for s in STATES if _seen(s, points)]
    document = Document(
        subject=f"{trend.target}: {trend.metric} over {counted(len(points), 'period')}",
        badge="Decayed" if trend.decayed else f"Latest period: {state}",
        tone=_STATE_TONES.get(state, "plain"),
        headline=f"The skill of {trend.model} over time",
        lead=[trend.answer],
        caution=caution(warnings),
        sections=[
            section("Skill by period", _skill_plot(points)),
            section("The model and the baseline", _score_plot(trend)),
            _periods(points),
            warning_section(warnings),
            section("Notes", bullets(trend.notes), detail=True),
            section("What the names mean", terms([Term("skill", _SKILL), *states]), detail=True),
        ],
        footer=f"Benchmark {trend.benchmark[:16]}",
    )
    return finished(document, [trend.target, trend.model, trend.metric])


def _seen(state: str, points: list[Point]) -> bool:
    return any(point.state == state for point in points)


def _dates(points: list[Point]) -> list[str]:
    """With the time of day only where a day has several periods."""
    days = [point.period[:10] for point in points]
    return (
        days if len(set(days)) == len(days) else [p.period[:16].replace("T", " ") for p in points]
    )


def _time_axis(points: list[Point]) -> Axis:
    return label_axis(_dates(points), "period, in order")


def _skill_plot(every: list[Point]) -> Plot:
    points = every[-_MOST_DRAWN:]
    places, skills = range(len(points)), [point.skill for point in points]
    intervals = [limits((point.skill_low, point.skill_high)) for point in points]
    series = [Series("skill", places, skills, "model", intervals=intervals)]
    for state, tone in _STATE_TONES.items():
        marked = [point.skill if point.state == state else None for point in points]
        if any(skill is not None for skill in marked):
            series.append(Series(state, places, marked, tone, "dots"))
    key = "Upright lines are 95% intervals. At a skill of 0 the model equals the baseline."
    if len(every) > len(points):
        key += f" The last {len(points)} periods are drawn."
    y = number_axis([0, *skills, *(end for ends in intervals for end in ends or ())], "skill")
    return Plot(x=_time_axis(points), y=y, series=series, key=key)


def _score_plot(trend: Trend) -> Plot:
    points = trend.points[-_MOST_DRAWN:]
    places = range(len(points))
    ours, theirs = [p.model_score for p in points], [p.baseline_score for p in points]
    return Plot(
        x=_time_axis(points),
        y=number_axis([*ours, *theirs], trend.metric),
        series=[
            Series("best trivial baseline", places, theirs, "rival", "dashes"),
            Series(trend.model, places, ours, "model"),
        ],
        key="Where both lines move together, suspect the period before the model.",
    )


def _periods(every: list[Point]) -> Section:
    def row(point: Point, date: str) -> list[Cell]:
        ends = limits((point.skill_low, point.skill_high))
        interval = f"{ends[0]:.3f} to {ends[1]:.3f}" if ends else number(None)
        return [
            Cell(date, note=shortened(point.label or "")),
            Cell(point.state, _STATE_TONES.get(point.state, "plain")),
            Cell(point.gate, TONES.get(point.gate, "plain")),
            Cell(number(None) if point.skill is None else f"{point.skill:.3f}"),
            Cell(interval),
            Cell(number(point.model_score)),
            Cell(number(point.baseline_score)),
            Cell(f"{point.rows:,}"),
        ]

    points = every[-_MOST_LISTED:]
    header = ["Period", "State", "Gate", "Skill", "95% interval", "Model", "Baseline", "Rows"]
    table = Table(header, list(map(row, points, _dates(points))), range(3, len(header)))
    hidden = len(every) - len(points)
    remark = Paragraph(left_out(hidden, "earlier periods")) if hidden else None
    return section("Period by period", table, remark)
