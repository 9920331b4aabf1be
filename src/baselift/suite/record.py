"""What the suite and the diagnosis return. Views read these records and compute nothing."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from baselift.report.record import HEALTHY
from baselift.report.report import Report, plain
from baselift.views.files import as_json, save_suite

if TYPE_CHECKING:
    import polars as pl

# Statuses of a target that has no verdict.
NOT_JUDGED = "NOT_JUDGED"  # models were trained, but the baselines were off or failed
NO_MODEL = "NO_MODEL_TRAINED"


@dataclass(frozen=True, kw_only=True, repr=False)
class Diagnosis:
    """Whether the features predict a target, and which of them do."""

    target_type: str
    target_name: str
    metric: str
    greater_is_better: bool
    split: str  # the rows that the scores come from
    n_fitted: int
    n_scored: int
    score: float | None  # of the quick fit
    baseline: str | None  # the strongest trivial baseline on the same rows
    baseline_score: float | None
    outcome: str  # of the quick fit against it: better, inconclusive or worse
    lift: float | None
    # The top features, the most missed first: feature, score (without it), change (positive
    # when the fit is worse without it) and share (of the gain of the trees' splits).
    ablation: list[dict[str, Any]]
    dominant_feature: str | None
    # The fit that starts from the top feature: feature, alone, score, change (positive: better).
    init_score: dict[str, Any] | None
    finding: str  # a stable name for the recommendation
    recommendation: str
    notes: list[str] = field(default_factory=list)
    warnings: list[dict[str, str]] = field(default_factory=list)  # token, message
    elapsed_s: float = 0.0

    def to_dict(self) -> dict[str, Any]:
        return plain(self)

    def to_json(self) -> str:
        return as_json(self.to_dict())

    def __repr__(self) -> str:
        from baselift.views.suite_text import render_diagnosis

        return render_diagnosis(self)


@dataclass(frozen=True, kw_only=True)
class TargetRow:
    """One line of the cross-target verdict. Both scores are `metric` on `split`."""

    target: str
    target_type: str
    status: str  # a verdict's status, NOT_JUDGED or NO_MODEL
    reason: str
    metric: str | None = None
    split: str | None = None
    baseline: str | None = None
    baseline_score: float | None = None
    model: str | None = None
    model_score: float | None = None
    lift: float | None = None


class SuiteReport(dict[str, Any]):
    """The suite's metadata: plain JSON values by key, and the same as records by attribute.

    Each of the three keys leads to `[target_type][target_name]`.
    """

    def __init__(self) -> None:
        super().__init__(dummy_baselines={}, dummy_baselines_failures={}, baseline_diagnostics={})
        self.rows: list[TargetRow] = []  # one for each target
        self.reports: dict[str, Report] = {}  # by target name; not every target has one
        self.diagnoses: dict[str, Diagnosis] = {}  # likewise
        self.warnings: list[dict[str, str]] = []  # target, token, message
        self.skipped: list[dict[str, str]] = []  # target, what, reason
        self.notes: dict[str, list[str]] = {}  # by target name: how it was trained
        self.predictions: dict[str, pl.DataFrame] = {}  # of the held-out rows, by target name
        self.elapsed_s: dict[str, float] = {}  # by stage

    @property
    def health(self) -> tuple[int, int]:
        """The healthy targets, and all targets."""
        return sum(row.status == HEALTHY for row in self.rows), len(self.rows)

    def to_dict(self) -> dict[str, Any]:
        """The three keys, and the cross-target verdict beside them."""
        healthy, targets = self.health
        return plain(
            {
                **self,
                "cross_target_verdict": self.rows,
                "health": {"healthy": healthy, "targets": targets},
                "warnings": self.warnings,
                "skipped": self.skipped,
                "notes": self.notes,
                "elapsed_s": self.elapsed_s,
            }
        )

    def to_json(self) -> str:
        return as_json(self.to_dict())

    def save(self, path: str | Path) -> Path:
        """Write .json, .md, .html or .png, as the ending says."""
        return save_suite(self, Path(path))

    def __repr__(self) -> str:
        from baselift.views.suite_text import render_suite

        return render_suite(self)

    def _repr_html_(self) -> str:
        from baselift.views.notebook import suite_html

        return suite_html(self)
