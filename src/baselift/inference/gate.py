"""Whether the chosen model may be released."""

from __future__ import annotations

from dataclasses import dataclass

from baselift.inference.comparison import more_rows
from baselift.notices import Notice
from baselift.report.record import BARELY, Comparison, Gate
from baselift.settings import Settings
from baselift.text import number

# With no margin, as shares of the rival's error: how far behind the model may seem, and may be.
_MAY_SEEM_BEHIND, _MAY_BE_BEHIND = 0.02, 0.10


@dataclass(frozen=True)
class Standing:
    """The judged model against one tier."""

    comparison: Comparison
    scale: float  # the rival's distance from a perfect score, or its score if that is smaller
    rows: int


def check_gate(settings: Settings, standings: dict[str, Standing], notices: list[Notice]) -> Gate:
    doubts = {n.tier: n.message for n in notices if n.effect == "doubts_gate"}
    checks = []
    for tier in dict.fromkeys([*settings.must_beat, *settings.must_not_trail]):
        strict, margin = tier in settings.must_beat, settings.margins.get(tier)
        if tier in standings and strict:
            result, reason = must_beat(standings[tier].comparison, margin or 0.0)
        elif tier in standings:
            result, reason = must_not_trail(standings[tier], margin)
        elif tier in doubts or (strict and tier != "rule"):  # having no rule is no fault
            result = "inconclusive"
            reason = f"The {tier} tier has no member with a score to compare."
        else:
            continue
        if tier in doubts and result != "failed":
            result, reason = "inconclusive", doubts[tier]
        elif result == "passed":
            model = standings[tier].comparison.model
            for notice in notices:  # what would withhold a win also withholds a draw
                if (notice.effect, notice.tier, notice.model) == ("withholds_win", tier, model):
                    result, reason = "inconclusive", f"{reason} {notice.message}"
        checks.append({"tier": tier, "result": result, "reason": reason})
    results = {check["result"] for check in checks}
    if "failed" in results:
        return Gate("failed", checks)
    return Gate("passed" if results == {"passed"} else "inconclusive", checks)


def must_beat(comparison: Comparison, margin: float) -> tuple[str, str]:
    if comparison.outcome == "worse" or comparison.status == BARELY:
        return "failed", comparison.reason
    if comparison.interval is None:
        return "inconclusive", comparison.reason
    low, high = comparison.interval
    if comparison.outcome == "better" and low > margin:
        return "passed", comparison.reason
    asked = f" The gate asks for a lead of {number(margin)}; it is {number(low)} to {number(high)}."
    return "failed" if high < margin else "inconclusive", comparison.reason + asked * bool(margin)


def must_not_trail(standing: Standing, margin: float | None) -> tuple[str, str]:
    """It passes on evidence that the model is not behind, not for want of any that it is."""
    comparison = standing.comparison
    lead, least = comparison.difference, comparison.least_difference
    both = f"{comparison.model} and {comparison.baseline}"
    if lead == 0 == least:
        return "passed", f"{both} predict alike."
    if comparison.interval is None or lead is None or least is None:
        return "inconclusive", comparison.reason
    high = comparison.interval[1]
    if comparison.outcome == "worse" and high < -(margin or 0):
        return "failed", comparison.reason
    if comparison.outcome == "better":
        return "passed", comparison.reason

    allowed = _MAY_BE_BEHIND * standing.scale if margin is None else margin
    close = lead > (-_MAY_SEEM_BEHIND * standing.scale if margin is None else -margin)
    where = f"{'ahead of' if lead > 0 else 'behind'} {comparison.baseline}"
    start = f"{comparison.model} is {number(abs(lead))} {where} in {comparison.metric}"
    if close and least > -allowed:
        return "passed", f"{start}, and is shown not to trail it by {number(allowed)} or more."
    if close:
        doubt = f"could trail it by {number(-least)}, where the gate allows {number(allowed)}"
        more = more_rows(standing.rows, lead - least, lead + allowed)
    elif room := -lead - (margin or 0):
        doubt, more = "chance could explain that", more_rows(standing.rows, high - lead, room)
    else:
        return "inconclusive", f"{start}, which is exactly the margin."
    return "inconclusive", f"{start}, but {doubt}. About {more} more held-out rows would decide it."
