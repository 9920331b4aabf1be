"""Whether the chosen model may be released."""

from __future__ import annotations

import math
from typing import Any

from baselift.inference.scoreboard import Scoreboard
from baselift.problem import Journal, Problem
from baselift.report.record import BARELY, Comparison, Gate
from baselift.settings import Settings
from baselift.text import number


def find_doubts(
    problem: Problem,
    board: Scoreboard,
    candidates: dict[str, dict[str, Any]],
    split: str,
    journal: Journal,
) -> dict[str, str]:
    """For each tier that may lack a rival, why. A gate never passes for want of one."""
    doubts: dict[str, str] = {}
    if problem.timeline and problem.timeline.disorder and not problem.roles.query:
        doubts["trivial"] = f"The time baselines did not run: {problem.timeline.disorder}"
    key = journal.extras.get("per_group", {}).get("cat_col")
    if key and not all(candidate.eligible for candidate in board.tier("trivial")):
        # Held-out groups may only look new, because the file spells them another way.
        for warning in journal.warnings:
            if warning["token"] == "FILE_NOTICE" and repr(key) in warning["message"]:
                doubts["trivial"] = warning["message"]
    for candidate in board.candidates:
        if candidate.doubt:
            journal.warn("RULE_NEVER_VARIES", candidate.doubt)
            doubts[candidate.tier] = candidate.doubt
        if candidate.tier != "trivial" and not math.isfinite(board.value(candidate, split)):
            doubts[candidate.tier] = f"{candidate.name} has no {board.headline.name} on {split}."
    for name, about in candidates.items():
        if about["failure"] and not about["eligible"]:
            doubts[about["tier"]] = f"{name} failed to run: {about['failure']}"
    return doubts


def check_gate(
    settings: Settings,
    verdict: Comparison | None,
    comparisons: list[Comparison],
    doubts: dict[str, str],
) -> Gate | None:
    """`doubts` says, for a tier, why a rival may be missing from it."""
    if verdict is None:
        return None
    against = {c.tier: c for c in comparisons if c.model == verdict.model}
    checks = []
    for tier in dict.fromkeys([*settings.must_beat, *settings.must_not_trail]):
        strict = tier in settings.must_beat
        if tier in against:
            margin = settings.margins.get(tier, 0.0)
            result, reason = (_must_beat if strict else _must_not_trail)(against[tier], margin)
        elif tier in doubts or (strict and tier != "rule"):  # having no rule is no fault
            result, reason = (
                "inconclusive",
                f"The {tier} tier has no member with a score to compare.",
            )
        else:
            continue
        if tier in doubts and result != "failed":
            result, reason = "inconclusive", doubts[tier]
        checks.append({"tier": tier, "result": result, "reason": reason})
    results = {check["result"] for check in checks}
    if "failed" in results:
        return Gate("failed", checks)
    return Gate("passed" if results == {"passed"} else "inconclusive", checks)


def _must_beat(comparison: Comparison, margin: float) -> tuple[str, str]:
    if comparison.outcome == "worse" or comparison.status == BARELY:
        return "failed", comparison.reason
    if comparison.interval is None:
        return "inconclusive", comparison.reason
    low, high = comparison.interval
    if comparison.outcome == "better" and low > margin:
        return "passed", comparison.reason
    asked = f" The gate asks for a lead of {number(margin)}; it is {number(low)} to {number(high)}."
    return "failed" if high < margin else "inconclusive", comparison.reason + asked * bool(margin)


def _must_not_trail(comparison: Comparison, margin: float) -> tuple[str, str]:
    if comparison.interval is None:
        behind = comparison.difference is None or comparison.difference < -margin
        return "inconclusive" if behind else "passed", comparison.reason
    if comparison.outcome == "worse" and comparison.interval[1] < -margin:
        return "failed", comparison.reason
    if comparison.outcome == "better":
        return "passed", comparison.reason
    beyond = f" by more than {number(margin)}" if margin else ""
    return (
        "passed",
        f"{comparison.model} is not shown to be worse than {comparison.baseline}{beyond}.",
    )
