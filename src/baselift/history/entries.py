"""A report as rows of the history's tables."""

from __future__ import annotations

import re
from datetime import UTC, date, datetime
from typing import Any

from baselift.errors import InputError
from baselift.report.record import Comparison
from baselift.report.report import Report, plain


def iso_period(period: str | date) -> str:
    """Text that sorts in time order: a year, a month, a day or a moment in UTC."""
    text = str(period).strip()
    if re.fullmatch(r"[0-9]{4}(-(0[1-9]|1[0-2]))?", text):
        return text
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(
            f"The period {text!r} is not a date. Write it like 2026-03, 2026-03-31 or "
            "2026-03-31T08:00, and give any other name as the label."
        ) from None
    if moment.tzinfo:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return moment.isoformat().removesuffix("T00:00:00")


def run_entry(report: Report, period: str | date | None, label: str | None) -> dict[str, Any]:
    if not isinstance(report, Report):
        raise InputError(f"A history records reports, not a {type(report).__name__}. Give one.")
    if report.verdict is None or report.gate is None:
        raise InputError("This report has no model to follow over time. Give `predictions`.")
    if report.fingerprint is None:
        raise InputError(
            "This report has no fingerprint, by which a history tells runs apart. Large tables "
            "get one only on request: evaluate with fingerprint=True."
        )
    now, split, extras = datetime.now(UTC), report.verdict.split, report.extras
    return {
        "fingerprint": report.fingerprint,
        "period": iso_period(now if period is None else period),
        # A command line may hold bytes that are not text, which SQLite refuses.
        "label": None if label is None else str(label).encode(errors="backslashreplace").decode(),
        "recorded_at": now.isoformat(timespec="seconds"),
        "benchmark": extras["fingerprints"]["benchmark"],
        "data": extras["fingerprints"]["data"],
        "target": report.target_name,
        "task": report.target_type,
        "positive": str(extras["positive"]) if "positive" in extras else None,
        "metric": report.verdict.metric,
        "rows": getattr(report, f"n_{split}_finite"),
        "perfect_score": extras["perfect"].get(split),
        "gate": report.gate.result,
        "judged": report.verdict.model,
    }


def score_entries(report: Report) -> list[dict[str, Any]]:
    """Every model is kept, so that each has a trend whichever of them was judged."""
    return [plain(_score_entry(report, c)) for c in report.comparisons if c.tier == "trivial"]


def _score_entry(report: Report, comparison: Comparison) -> dict[str, Any]:
    column = f"{comparison.split}_{comparison.metric}"
    rival = report.data[comparison.baseline][column] if comparison.baseline else None
    perfect = report.extras["perfect"].get(comparison.split)
    room = abs(perfect - rival) if comparison.skill is not None else None
    low, high = (
        (limit / room for limit in comparison.interval)
        if comparison.interval and room
        else (None, None)
    )
    return {
        "model": comparison.model,
        "baseline": comparison.baseline,
        "outcome": comparison.outcome,
        "model_score": report.data[comparison.model][column],
        "baseline_score": rival,
        "difference": comparison.difference,
        "standard_error": comparison.standard_error,
        "degrees_of_freedom": comparison.degrees_of_freedom,
        "skill": comparison.skill,
        "skill_low": low,
        "skill_high": high,
    }
