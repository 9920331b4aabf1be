"""The one recommendation with which a diagnosis ends."""

from __future__ import annotations

from baselift.report.record import BARELY, Comparison
from baselift.suite.record import Diagnosis
from baselift.text import number


def recommend(found: Diagnosis, verdict: Comparison, least_lift: float) -> tuple[str, str]:
    """A stable name for the finding, and the advice in words."""
    tokens = {warning["token"] for warning in found.warnings}
    if "POSSIBLE_LEAK" in tokens:
        return "POSSIBLE_LEAK", (
            "The features give the target away. Check that the columns in the warning are known "
            "before the outcome is; if not, leave them out with `exclude` and diagnose again."
        )
    if "SPLIT_OVERLAP" in tokens:
        return "SPLIT_OVERLAP", (
            "Held-out rows repeat training rows, so these scores flatter the fit. "
            "Remove the copies, or keep them on one side of the split, and diagnose again."
        )
    if verdict.outcome == "worse":
        return "BASELINE_WINS", (
            f"The quick fit is worse than {found.baseline}. Give a model what that baseline "
            "knows (a group's average, the recent past), or use the baseline, before tuning anything."
            if not _is_constant(found.baseline)
            else f"The quick fit is worse than {found.baseline}, which ignores the features. Look "
            "for better features, and for drift between the splits, before tuning anything."
        )
    if verdict.outcome != "better" and verdict.interval is None:
        return "CANNOT_TELL", f"These rows cannot tell whether the features help: {verdict.reason}"
    if verdict.outcome != "better":
        return "NO_SIGNAL_SHOWN", (
            f"The features are not shown to predict the target better than {found.baseline} does. "
            "Look for better features or more rows before tuning a model."
        )
    if verdict.status == BARELY:
        return "WEAK_SIGNAL", (
            f"The features predict the target, but barely better than {found.baseline}. "
            "Better features are likelier to help than a better model."
        )
    start = found.init_score
    if start and found.dominant_feature and _gains(found, least_lift):
        return "START_FROM_FEATURE", (
            f"Most of the signal is in {found.dominant_feature!r}, and boosting from it does better "
            f"({found.metric} {number(start['score'])} against {number(found.score)}). "
            "Train on what it leaves unexplained, with init_score."
        )
    if found.dominant_feature:
        return "DOMINANT_FEATURE", (
            f"The features predict the target, mostly through {found.dominant_feature!r}. "
            "Check that it is known at the time of prediction, then train."
        )
    return "FEATURES_PREDICT", "The features predict the target. Go on and train."


def _is_constant(baseline: str | None) -> bool:
    knowing = ("per_group", "per_item", "popularity", "naive", "seasonal", "rolling", "drift")
    return not (baseline or "").startswith((*knowing, "linear_extrap", "most_recent"))


def _gains(found: Diagnosis, least_lift: float) -> bool:
    change = (found.init_score or {}).get("change") or 0
    return change > 0 and change >= (least_lift - 1) * abs(found.score or 0)
