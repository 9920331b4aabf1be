"""A report as a document: the answer, the evidence, then the small print."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from baselift.text import counted, number
from baselift.views import glossary, opening, summary
from baselift.views.data_charts import overlay_section, payoff_section
from baselift.views.document import (
    Cell,
    Document,
    Paragraph,
    Section,
    Table,
    Term,
    bullets,
    finished,
    left_out,
    section,
    terms,
)
from baselift.views.ladder_charts import (
    best_rungs,
    key_names,
    ladder_chart,
    lead_chart,
    segment_chart,
)

if TYPE_CHECKING:
    from baselift.report.report import Report

_MOST_ROWS_IN_A_TIER, _MOST_COLUMNS, _COLUMNS_IN_A_TABLE = 25, 18, 6


def report_document(report: Report) -> Document:
    # The verdict's own alarm would only repeat the answer.
    warnings = [w for w in report.warnings if w["token"] != "BEST_MODEL_BELOW_DUMMY"]
    badge = opening.badge(report)
    document = Document(
        subject=summary.subject(report),
        question="Does the model beat what comes for free?" if report.verdict else "",
        badge=badge,
        tone=opening.TONES.get(badge, "plain"),
        headline=opening.headline(report),
        lead=opening.lead(report),
        caution=caution(warnings, _losses(report)),
        tiles=opening.tiles(report),
        sections=[
            _ladder(report),
            _leads(report),
            overlay_section(report),
            payoff_section(report),
            _segments(report),
            _agreement(report),
            _gate(report),
            warning_section(warnings),
            _notes(report),
            _scores(report),
            _glossary(report),
        ],
        footer=f"Fingerprint {report.fingerprint[:16]}" if report.fingerprint else "",
    )
    return finished(document, users_names(report))


def overlay_document(report: Report) -> Document:
    document = Document(
        subject=summary.subject(report),
        badge="",
        tone="plain",
        headline=f"The strongest trivial baseline is {report.strongest}.",
        lead=[],
        sections=[overlay_section(report)],
    )
    return finished(document, users_names(report))


def users_names(report: Report) -> list[str]:
    return [report.target_name, *report.data, *report.extras["metrics"]]


def caution(warnings: list[dict[str, str]], *more: str) -> str:
    """What must not be missed by someone who reads only the top."""
    titles = dict.fromkeys(f"{glossary.warning_title(w['token'])}." for w in warnings)
    start = [f"Read the {'warning' if len(warnings) == 1 else 'warnings'} below."] * bool(warnings)
    return " ".join(filter(None, (*titles, *start, *more)))


def warning_section(warnings: list[dict[str, str]]) -> Section:
    entries = [
        Term(glossary.warning_title(w["token"]), f"{w['message']} ({w['token']})", "doubt")
        for w in warnings
    ]
    return replace(section("Warnings", terms(entries)), decisive=True)


def _losses(report: Report) -> str:
    found = report.extras.get("segments")
    if not found or not found["losing"]:
        return ""
    return (
        f"The model loses to {found['baseline']} in {found['losing']:,} of "
        f"{counted(found['tested'], 'segment')} tested."
    )


def _ladder(report: Report) -> Section:
    rungs = best_rungs(report)
    rows = opening.held_out_rows(report, report.extras["judged_on"])
    text = f"Every candidate is scored on the same {rows}; {summary.direction(report)}."
    if len(rungs) < len(report.data):
        text += f" The chart shows {len(rungs)} of {len(report.data):,}."
    if not report.verdict and report.extras["chosen_on"] != report.extras["judged_on"]:
        text += " These are other rows than those above, so the scores differ."
    title = "From trivial to model" if report.verdict else "What comes for free"
    return section(title, Paragraph(text), ladder_chart(report, rungs))


def _leads(report: Report) -> Section:
    chart = lead_chart(report)
    if not (chart and report.verdict):
        return section("")
    text = (
        f"The lead of {report.verdict.model} over the best rival of each kind, on the same rows. "
        "A positive lead favours the model."
    )
    return section("Could the difference be chance?", Paragraph(text), chart)


def _segments(report: Report) -> Section:
    found = report.extras.get("segments")
    if not found:
        return section("")
    chart = segment_chart(found)
    text = _losses(report) or (
        f"The model is not shown to lose to {found['baseline']} in any of "
        f"{counted(found['tested'], 'segment')} tested. A small segment can hide a loss."
    )
    text += f" Segments are compared by {found['metric']}, allowing for how many are tested."
    if chart and len(chart.rows) < found["tested"]:
        text += f" The worst {len(chart.rows)} are shown."
    return section("Where the model loses", Paragraph(text), chart)


def _agreement(report: Report) -> Section:
    leaders, split = report.extras["leaders"], report.extras["judged_on"]
    winner = leaders.get(report.extras["headline"])
    if len(leaders) < 2 or winner is None:
        return section("")
    title, disagreement = "Do the metrics agree?", summary.disagreements(report)
    if not disagreement:
        metrics = _either(list(leaders))
        text = f"Yes. On {split}, no eligible candidate beats {winner} by {metrics}."
        return section(title, Paragraph(text))

    def score(name: str, metric: str) -> str:
        return number(report.data[name][f"{split}_{metric}"])

    rows = [
        [Cell(metric), Cell(name), Cell(score(name, metric)), Cell(score(winner, metric))]
        for metric, name in list(leaders.items())[:_MOST_COLUMNS]
    ]
    table = Table(["Metric", "Leader", "Its score", f"Score of {winner}"], rows, (2, 3))
    return section(title, Paragraph(disagreement), table)


def _either(names: list[str]) -> str:
    return f"{', '.join(names[:-1])} or {names[-1]}"


def _gate(report: Report) -> Section:
    if report.gate is None:
        return section("")
    checks = [
        Term(
            f"{summary.TIER_NAMES[check['tier']].capitalize()}: {check['result']}",
            check["reason"],
            opening.TONES[check["result"]],
        )
        for check in report.gate.checks
    ]
    return replace(section(f"Release gate: {report.gate.result}", terms(checks)), decisive=True)


def _notes(report: Report) -> Section:
    notes = [line for line in summary.remarks(report) if line != summary.disagreements(report)]
    if report.extras.get("tie"):
        runner_up = report.extras["paired_bootstrap"]["runner_up"]
        notes.insert(
            0,
            f"TIE: {report.strongest} is not clearly ahead of {runner_up} on "
            f"{report.extras['chosen_on']}, so neither is drawn against the actual values.",
        )
    return section("Notes", bullets(notes), detail=True)


def _scores(report: Report) -> Section:
    rungs, every = best_rungs(report, _MOST_ROWS_IN_A_TIER), summary.columns(report)
    columns, key = every[:_MOST_COLUMNS], key_names(report)

    def table(names: list[str]) -> Table:
        rows = [
            [
                Cell(r.name, note=_role(r), strong=r.name in key),
                *(Cell(r.cells[name], strong=r.name in key) for name in names),
            ]
            for r in rungs
        ]
        header = ["Candidate", *(name.replace("_", " ", 1) for name in names)]
        return Table(header, rows, range(1, len(header)))

    # Several narrow tables, because a wide one would be cut off in print.
    starts = range(0, len(columns), _COLUMNS_IN_A_TABLE)
    tables = [table(columns[start : start + _COLUMNS_IN_A_TABLE]) for start in starts]
    hidden = {"more candidates": len(report.data) - len(rungs)}
    hidden["columns"] = len(every) - len(columns)
    remarks = [left_out(count, what) for what, count in hidden.items() if count]
    if any("±" in cell for rung in rungs for cell in rung.cells.values()):
        remarks.insert(0, "± is the standard deviation over the repeats of a random baseline.")
    return section("All scores", *tables, *map(Paragraph, remarks), detail=True)


def _role(rung: summary.Rung) -> str:
    """Most rows are trivial baselines, so only the others name their tier."""
    return ", ".join(filter(None, ("" if rung.tier == "trivial" else rung.tier, rung.mark)))


def _glossary(report: Report) -> Section:
    directions = {True: " Higher is better.", False: " Lower is better.", None: ""}
    metrics = [
        Term(name, about["about"] + directions[about["greater_is_better"]])
        for name, about in report.extras["metrics"].items()
    ]
    splits = Term(
        "train, val, test",
        "The baselines learn from the train rows. The val and test rows are held out for scoring.",
    )
    # Those on the ladder come first, in case the list is cut short.
    rungs = best_rungs(report)[::-1]
    rungs += [r for r in best_rungs(report, _MOST_ROWS_IN_A_TIER)[::-1] if r not in rungs]
    baselines = [
        Term(rung.name, glossary.meaning(rung.name, report.candidates[rung.name]))
        for rung in rungs
        if rung.tier != "model"
    ]
    return section("What the names mean", terms([*metrics, splits]), terms(baselines), detail=True)
