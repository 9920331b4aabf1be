"""What a history gives back. Views read these records and compute nothing."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from baselift.report.report import plain
from baselift.views.files import as_json, save_trend

State = Literal["first", "steady", "harder", "easier", "fell", "decayed", "unjudged"]

STATES: dict[State, str] = {
    "first": "there is nothing earlier to compare with",
    "steady": "skill is not shown to be lower than usual",
    "harder": "the baseline did worse too, and the model kept its skill or its lead",
    "easier": "skill is lower because the baseline did better; the model did as well as usual",
    "fell": "skill is lower than usual; one period cannot tell decay from bad luck or noise",
    "decayed": "skill is lower than usual for the second period running, or longer",
    "unjudged": "the run has no skill or no standard error to judge by",
}


@dataclass(frozen=True)
class Run:
    """One recorded report, as seen from one model against the best trivial baseline."""

    id: int  # rises in the order of recording
    period: str  # ISO 8601; the time of recording unless it was stated
    label: str | None
    recorded_at: str
    fingerprint: str
    benchmark: str  # the fingerprint of the settings
    data: str  # the fingerprint of the table, without its predictions
    target: str
    task: str
    positive: str | None
    metric: str
    rows: int  # in the judged split
    gate: str
    model: str
    baseline: str | None
    outcome: str
    model_score: float | None
    baseline_score: float | None
    perfect_score: float | None
    difference: float | None
    standard_error: float | None
    degrees_of_freedom: float | None
    skill: float | None
    skill_low: float | None  # the 95% interval of the difference, in units of skill
    skill_high: float | None


@dataclass(frozen=True)
class Point(Run):
    """A run in its place in a trend."""

    state: State
    usual_skill: float | None  # what it was compared with


@dataclass(frozen=True, kw_only=True, repr=False)
class Trend:
    """One model's skill over time, under one benchmark definition."""

    schema_version: str = "1.0"
    target: str
    model: str
    metric: str
    benchmark: str
    answer: str  # in a sentence or two
    decayed: bool  # whether MODEL_DECAY stands at the last period that could be judged
    points: list[Point]  # one for each period, oldest first; never empty
    warnings: list[dict[str, str]] = field(default_factory=list)  # token, message
    notes: list[str] = field(default_factory=list)  # what was left out, and why

    def to_dict(self) -> dict[str, Any]:
        return plain(self)

    def to_json(self) -> str:
        return as_json(self.to_dict())

    def save(self, path: str | Path) -> Path:
        """Write the trend in the format that the ending names."""
        return save_trend(self, Path(path))

    def __repr__(self) -> str:
        from baselift.views.history_text import render_trend

        return render_trend(self)

    def _repr_html_(self) -> str:
        from baselift.views.notebook import trend_html

        return trend_html(self)
