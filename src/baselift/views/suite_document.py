"""A suite as a document: which targets are healthy, then each target's ladder."""

from __future__ import annotations

from typing import TYPE_CHECKING

from baselift.report.record import BARELY, HEALTHY, NOT_SHOWN, WORSE
from baselift.suite.record import NO_MODEL
from baselift.text import counted, number
from baselift.views import summary
from baselift.views.charts import Row, RowChart, number_axis
from baselift.views.document import (
    Cell,
    Document,
    Paragraph,
    Section,
    Table,
    Term,
    Tone,
    bullets,
    finished,
    left_out,
    section,
    terms,
)
from baselift.views.ladder_charts import best_rungs, ladder_chart
from baselift.views.report_document import caution, users_names, warning_section

if TYPE_CHECKING:
    from baselift.suite.record import SuiteReport, TargetRow

_MOST_ROWS, _MOST_BARS, _MOST_LADDERS = 100, 20, 10
_STATUSES: dict[str, tuple[str, Tone]] = {
    WORSE: ("Worse", "bad"),
    NO_MODEL: ("No model", "bad"),
    NOT_SHOWN: ("Not shown", "doubt"),
    BARELY: ("Barely better", "doubt"),
    HEALTHY: ("Better", "good"),
}


def suite_document(suite: SuiteReport) -> Document:
    healthy, targets = suite.health
    # Where some targets must be left out, the troubled ones are kept.
    rows = sorted(suite.rows, key=lambda row: (row.status == HEALTHY, _status(row)[1] != "bad"))
    warnings = [
        {"token": w["token"], "message": f"{w['target']}: {w['message']}"}
        for w in suite.warnings
        if w["token"] != "BEST_MODEL_BELOW_DUMMY"
    ]
    skipped = [f"{e['target']}: skipped {e['what']}: {e['reason']}" for e in suite.skipped]
    tone: Tone = "good" if healthy == targets > 0 else "doubt"
    document = Document(
        subject=f"Suite of {counted(targets, 'target')}",
        badge=f"{healthy} of {targets} healthy",
        tone=tone,
        headline="The best model is shown to beat every trivial baseline by the required margin on "
        f"{healthy:,} of {counted(targets, 'target')}.",
        lead=[
            "A trivial baseline is a prediction that comes for free. A target is healthy when the "
            "model's lead over the best of them is more than chance, and its lift is large enough."
        ],
        caution=caution(warnings),
        sections=[
            _verdicts(rows),
            _lifts(rows),
            warning_section(warnings),
            *(_target(suite, row) for row in rows[:_MOST_LADDERS]),
            section("Notes", bullets(_unshown(rows) + skipped), detail=True),
            _glossary(suite),
        ],
    )
    names = [name for report in suite.reports.values() for name in users_names(report)]
    return finished(document, [*names, *(row.target for row in rows)])


def _status(row: TargetRow) -> tuple[str, Tone]:
    return _STATUSES.get(row.status, ("Not judged", "doubt"))


def _lift(row: TargetRow) -> str:
    return number(None) if row.lift is None else f"{row.lift:,.3f}"


def _verdicts(rows: list[TargetRow]) -> Section:
    cells = [
        [
            Cell(row.target, note=f"{row.metric} on {row.split}" if row.metric else ""),
            Cell(*_status(row), strong=True),
            Cell(number(row.baseline_score), note=row.baseline or ""),
            Cell(number(row.model_score), note=row.model or ""),
            Cell(_lift(row)),
        ]
        for row in rows[:_MOST_ROWS]
    ]
    table = Table(["Target", "Verdict", "Baseline", "Model", "Lift"], cells, (2, 3, 4))
    hidden = len(rows) - len(cells)
    remark = Paragraph(left_out(hidden, "more targets")) if hidden else None
    return section("Verdict by target", table, remark)


def _lifts(rows: list[TargetRow]) -> Section:
    bars = [
        Row(row.target, row.lift, _lift(row), _status(row)[1], note=_status(row)[0].lower())
        for row in rows[:_MOST_BARS]
    ]
    if all(bar.value is None for bar in bars):
        return section("")
    axis = number_axis([0, 1, *(bar.value for bar in bars)], "lift", steps=4)
    key = "At a lift of 1 the model equals the baseline; at 2 it is half as far from perfect."
    if len(rows) > len(bars):
        key += f" The first {len(bars)} targets of the table are drawn."
    chart = RowChart(mark="bar", rows=bars, axis=axis, header=("Target", "Lift"), key=key)
    return section("Lift over the baseline", chart, detail=True)


def _target(suite: SuiteReport, row: TargetRow) -> Section:
    report, diagnosis = suite.reports.get(row.target), suite.diagnoses.get(row.target)
    text = summary.answer(report) if report and report.verdict else row.reason
    return section(
        row.target,
        Paragraph(f"{text} Here {summary.direction(report)}." if report else text),
        ladder_chart(report, best_rungs(report, 3)) if report else None,
        Paragraph(f"Diagnosis: {diagnosis.recommendation}") if diagnosis else None,
        detail=True,
    )


def _unshown(rows: list[TargetRow]) -> list[str]:
    hidden = len(rows) - _MOST_LADDERS
    return [left_out(hidden, "more targets in detail")] if hidden > 0 else []


def _glossary(suite: SuiteReport) -> Section:
    metrics = {
        name: report.extras["metrics"][name]["about"]
        for report in suite.reports.values()
        for name in [report.extras["headline"]]
    }
    lift = Term("lift", "The baseline's distance from a perfect score, divided by the model's.")
    entries = [lift, *(Term(name, about) for name, about in metrics.items())]
    return section("What the names mean", terms(entries), detail=True)
