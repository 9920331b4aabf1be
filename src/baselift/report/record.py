"""What a report holds. Views read these records and compute nothing."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

Tier = Literal["trivial", "rule", "simple", "previous", "model"]
Outcome = Literal["better", "inconclusive", "worse"]

TIERS: tuple[Tier, ...] = ("trivial", "rule", "simple", "previous", "model")

HEALTHY = "TASK_NON_TRIVIAL_AND_MODELS_HEALTHY"
BARELY = "MODELS_BARELY_BEAT_TRIVIAL"
NOT_SHOWN = "MODELS_NOT_SHOWN_TO_BEAT_TRIVIAL"
WORSE = "MODELS_WORSE_THAN_TRIVIAL"


@dataclass(frozen=True)
class Comparison:
    """One model against the best member of one tier, on one split."""

    model: str
    baseline: str | None
    tier: Tier
    split: str
    metric: str
    outcome: Outcome
    status: str | None  # set against the trivial tier only
    difference: float | None  # in the metric's units; positive favours the model
    interval: list[float] | None
    lift: float | None
    skill: float | None
    reason: str
    method: str | None = None  # how the interval was made, in words
    standard_error: float | None = None
    degrees_of_freedom: float | None = None
    least_difference: float | None = None  # its one-sided 95% bound; 0 for identical predictions


@dataclass(frozen=True)
class Gate:
    """Whether the chosen model may be released, and why."""

    result: Literal["passed", "failed", "inconclusive"]
    checks: list[dict[str, str]] = field(default_factory=list)  # tier, result, reason

    @property
    def exit_code(self) -> int:
        return {"passed": 0, "failed": 1, "inconclusive": 3}[self.result]
