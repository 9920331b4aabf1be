"""The one recommendation with which a diagnosis ends."""

from __future__ import annotations

from typing import Any

from baselift.report.record import BARELY, Comparison
from baselift.suite.record import Diagnosis
from baselift.text import number

DOMINANT_SHARE = 0.5  # of the gain of the trees' splits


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
    check = _feature_to_check(found)
    if start := _better_start(found, least_lift):
        return "START_FROM_FEATURE", (
            f"Boosting from a straight line in {start['feature']!r} does better than trees alone "
            f"({found.metric} {number(start['score'])} against {number(found.score)}). "
            "Train with it as init_score, or on what it leaves unexplained." + check
        )
    if verdict.outcome == "worse":
        return "BASELINE_WINS", (
            f"The quick fit is worse than {found.baseline}. Before tuning anything, look for drift "
            "between the splits, and for what that baseline uses and the features lack."
        )
    promising = (verdict.lift or 0) >= least_lift
    if verdict.outcome != "better" and (verdict.interval is None or promising):
        return "CANNOT_TELL", f"These rows cannot tell whether the features help: {verdict.reason}"
    if verdict.outcome != "better":
        return "NO_SIGNAL_SHOWN", (
            f"A quick fit of the features is not shown to beat {found.baseline}. "
            "Look for better features or more rows before tuning a model."
        )
    if verdict.status == BARELY:
        return "WEAK_SIGNAL", (
            f"The features predict the target, but barely better than {found.baseline}. "
            "Better features are likelier to help than a better model." + check
        )
    if found.dominant_feature:
        return "DOMINANT_FEATURE", (
            f"The features predict the target, mostly through {found.dominant_feature!r}. "
            "Check that it is known at the time of prediction, then train."
        )
    return "FEATURES_PREDICT", "The features predict the target." + (check or " Go on and train.")


def _feature_to_check(found: Diagnosis) -> str:
    """A leak need not be missed when it is dropped: a second one may cover for it."""
    return "".join(
        f" Before training, check that {entry['feature']!r}, with {entry['share']:.0%} of the "
        "fit's gain, is known at the time of prediction, as is any that can stand in for it."
        for entry in found.ablation
        if entry["share"] >= DOMINANT_SHARE
    )


def _better_start(found: Diagnosis, least_lift: float) -> dict[str, Any] | None:
    """The head start, if it is clearly ahead of both the quick fit and the baseline."""
    start, rivals = found.init_score, (found.score, found.baseline_score)
    if not start or start["score"] is None:
        return None
    # It has no interval, so it needs the margin that noise could hardly give on so many rows.
    margin = max(least_lift - 1, 3 / found.n_scored**0.5)
    sign = 1 if found.greater_is_better else -1
    ahead = all(r is not None and sign * (start["score"] - r) > margin * abs(r) for r in rivals)
    return start if ahead else None
