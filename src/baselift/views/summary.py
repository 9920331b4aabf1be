"""What every view says about a report, as plain text and rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from baselift.report.record import BARELY, HEALTHY, TIERS, WORSE, Comparison
from baselift.text import counted, number

if TYPE_CHECKING:
    from baselift.report.report import Report

TIER_NAMES = {
    "trivial": "trivial baselines",
    "rule": "rules",
    "simple": "simple models",
    "previous": "previous model",
    "model": "models",
}


def answer(report: Report) -> str:
    """The answer, in one sentence or two."""
    verdict, headline = report.verdict, report.extras["headline"]
    if verdict:
        opening = {HEALTHY: "Yes", BARELY: "Barely", WORSE: "No"}.get(
            verdict.status or "", "Not shown"
        )
        others = [c for c in of_best_model(report) if c.tier != "trivial" and c.outcome != "better"]
        if verdict.status == HEALTHY and others:
            worst = min(others, key=lambda c: c.outcome != "worse")
            but = "is worse than" if worst.outcome == "worse" else "is not shown to beat"
            return f"Partly: {verdict.reason} But it {but} {_rival(worst)}."
        return f"{opening}: {verdict.reason}"
    if report.strongest is None:
        reason = next(entry["reason"] for entry in report.skipped if entry["what"] == "strongest")
        return f"No baseline can be called the strongest, because {reason}."
    score = number(report.data[report.strongest][report.primary_metric])
    sentence = (
        f"A model must beat {headline} {score}, which {report.strongest} scores on "
        f"{report.extras['chosen_on']} with no real learning"
    )
    if report.extras["tie"]:
        return f"{sentence} (a TIE with {report.extras['paired_bootstrap']['runner_up']})."
    return f"{sentence}."


def _rival(comparison: Comparison) -> str:
    kinds = {"rule": f"the rule {comparison.baseline}", "previous": "the previous model"}
    return kinds.get(comparison.tier, f"the simple model {comparison.baseline}")


def of_best_model(report: Report) -> list[Comparison]:
    return [c for c in report.comparisons if report.verdict and c.model == report.verdict.model]


def subject(report: Report) -> str:
    sizes = [(split, getattr(report, f"n_{split}_finite")) for split in ("train", "val", "test")]
    rows = ", ".join(f"{count:,} {split}" for split, count in sizes if count)
    return f"{report.target_name}: {report.target_type.replace('_', ' ')}, {rows} rows"


def direction(report: Report) -> str:
    headline = report.extras["headline"]
    higher = report.extras["metrics"][headline]["greater_is_better"]
    return f"{'higher' if higher else 'lower'} {headline} is better"


@dataclass(frozen=True)
class Rung:
    name: str
    tier: str
    value: float | None  # the headline on the judged split
    cells: dict[str, str]  # by column, such as "test_RMSE"
    mark: str
    notes: list[str]


def columns(report: Report) -> list[str]:
    """The score columns, metric by metric."""
    row = next(iter(report.data.values()))
    names = (
        f"{split}_{metric}" for metric in report.extras["metrics"] for split in ("val", "test")
    )
    return [name for name in names if name in row]


def ladder(report: Report) -> list[Rung]:
    """Every candidate: tier by tier, and within a tier from the weakest to the strongest."""
    headline = report.extras["headline"]
    sign = 1 if report.extras["metrics"][headline]["greater_is_better"] else -1
    rivals = {comparison.baseline for comparison in of_best_model(report)}
    rungs = []
    for name, row in reversed(report.data.items()):
        about, marks = report.candidates[name], []
        if name == report.strongest:
            marks.append("strongest, TIE" if report.extras["tie"] else "strongest")
        elif name in rivals and about["tier"] == "trivial":
            marks.append(f"best on {report.extras['judged_on']}")
        if report.verdict and name == report.verdict.model:
            marks.append("judged")
        if about["failure"] or not about["eligible"]:
            marks.append("failed" if about["failure"] else "not eligible")
        spread = about.get("std", {})
        cells = {c: number(row[c]) + _plus_minus(spread.get(c)) for c in columns(report)}
        value = row[f"{report.extras['judged_on']}_{headline}"]
        rungs.append(Rung(name, about["tier"], value, cells, ", ".join(marks), about["notes"]))
    return sorted(
        rungs,
        key=lambda r: (
            TIERS.index(r.tier),
            r.value is not None,
            sign * float(f"{r.value or 0:.11e}"),
        ),
    )


def comparison_line(comparison: Comparison) -> str:
    """Such as: better than mean, by +1.2 (95% interval +0.9 to +1.5), lift 1.40."""
    words = {"better": "better than", "worse": "worse than", "inconclusive": "not shown to beat"}
    line = (
        f"{words[comparison.outcome]} {comparison.baseline}: {number(comparison.difference, True)}"
    )
    if comparison.interval:
        low, high = (number(limit, signed=True) for limit in comparison.interval)
        line += f" (95% interval {low} to {high})"
    return line + (f", lift {comparison.lift:.2f}" if comparison.lift is not None else "")


def remarks(report: Report) -> list[str]:
    """Everything besides scores and warnings that a reader should know."""
    extras, lines = report.extras, list(report.notes)
    if time := extras.get("ts_diagnostics"):
        origin = {"split": "from the start of its split", "cutoff": "from its own cutoff"}
        how = origin.get(time["horizon"]) or f"{counted(time['horizon'], 'step')} ahead"
        periods = f" Periods tried: {', '.join(map(str, time['used']))}." if time["used"] else ""
        lines.append(f"Each row is forecast {how}; a step is {time['step']}.{periods}")
    if (panel := extras.get("series_won")) and report.verdict:
        lines.append(
            f"{report.verdict.model} is ahead of {panel['baseline']} on {panel['won']:,} of "
            f"{panel['series']:,} series, by {panel['metric']}."
        )
    payoff = extras.get("payoff", {})
    if payoff.get("cut_off") != 0.5 and payoff.get("at_half"):
        column = f"{payoff['split']}_payoff"
        best = max(payoff["at_half"], key=lambda name: report.data[name][column])
        best = (
            report.verdict.model
            if report.verdict and report.verdict.model in payoff["at_half"]
            else best
        )
        lines.append(
            f"The cut-off matters: {best} earns {number(report.data[best][column])} with it, "
            f"against {number(payoff['at_half'][best])} if cut at 0.5."
        )
    for split, (low, _, high) in extras.get("bootstrap_ci", {}).items():
        if split == extras["chosen_on"] and not report.verdict:
            lines.append(
                f"{report.strongest} on {split}: 95% interval {number(low)} to {number(high)}."
            )
    if picks := extras.get("per_output_strongest"):
        named = ", ".join(f"{pick['name']} for {pick['output']}" for pick in picks[:8])
        lines.append(f"Strongest by output: {named}.")
    by_note: dict[str, list[str]] = {}
    for name, about in report.candidates.items():
        if about["notes"]:
            by_note.setdefault("; ".join(about["notes"]), []).append(name)
    lines += [f"{_some(names)}: {note}." for note, names in by_note.items()]
    if "AUC" in extras["metrics"]:
        lines.append("AUC is 0.5 for any constant.")
    if disagreement := disagreements(report):
        lines.append(disagreement)
    if report.verdict and report.verdict.method:
        lines.append(f"Interval: {report.verdict.method}.")
    return lines + [
        f"Skipped {e['what']}: {e['reason'].rstrip('.')}."
        for e in report.skipped
        if e["what"] != "strongest"
    ]


def disagreements(report: Report) -> str | None:
    """Which metrics would crown another candidate than the headline does."""
    leaders, split = report.extras["leaders"], report.extras["judged_on"]
    winner = leaders.get(report.extras["headline"])
    others = [
        f"{name} by {metric}"
        for metric, name in leaders.items()
        if winner
        and number(report.data[name][f"{split}_{metric}"])
        != number(report.data[winner][f"{split}_{metric}"])
    ]
    if not others:
        return None
    leads = f"{winner} leads by {report.extras['headline']}"
    return f"Metrics disagree on {split}: {leads}, but {', '.join(others)}."


def losing_segments(report: Report) -> list[str]:
    found = report.extras.get("segments", {})
    return [
        f"{row['by']} = {row['segment']}: {found['metric']} {number(row['model'])} against "
        f"{number(row['baseline'])}, on {counted(row['rows'], 'row')}"
        for row in found.get("segments", ())
        if row["loses"]
    ]


def _some(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} others"


def _plus_minus(deviation: float | None) -> str:
    return f" ±{float(f'{deviation:.2g}'):,g}" if deviation else ""
