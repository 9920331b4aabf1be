"""The cross-target verdict and the diagnosis as text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from baselift.text import number
from baselift.views.terminal import aligned, wrapped

if TYPE_CHECKING:
    from baselift.suite.record import Diagnosis, SuiteReport

_OUTCOMES = {"better": "better than", "worse": "worse than", "inconclusive": "not shown to beat"}


def verdict_table(suite: SuiteReport) -> list[str]:
    rows = [
        ["target", "metric", "strongest baseline", "score", "best model", "score", "lift", "status"]
    ]
    rows += [
        [
            row.target if len(row.target) <= 30 else f"{row.target[:27]}...",
            f"{row.split} {row.metric}" if row.metric else "-",
            row.baseline or "-",
            number(row.baseline_score),
            row.model or "-",
            number(row.model_score),
            "-" if row.lift is None else f"{row.lift:.2f}",
            row.status,
        ]
        for row in suite.rows
    ]
    return ["CROSS-TARGET VERDICT", *aligned(rows, left=(0, 1, 2, 4, 7))]


def health_line(suite: SuiteReport) -> str:
    return "HEALTH: {}/{} targets".format(*suite.health)


def render_suite(suite: SuiteReport) -> str:
    by_note: dict[str, list[str]] = {}
    for row in suite.rows:
        diagnosis = suite.diagnoses.get(row.target)
        notes = [
            *suite.notes.get(row.target, ()),
            *(
                f"Skipped {e['what']}: {e['reason']}."
                for e in suite.skipped
                if e["target"] == row.target
            ),
            *([f"Diagnosis: {diagnosis.recommendation}"] if diagnosis else []),
        ]
        for note in notes:
            by_note.setdefault(note, []).append(row.target)
    remarks = [
        note if len(targets) == len(suite.rows) else f"{'; '.join(targets)}: {note}"
        for note, targets in by_note.items()
    ]
    blocks = [
        verdict_table(suite),
        [wrapped(remark, "- ", "  ") for remark in remarks],
        [
            wrapped(f"WARN {w['token']} target={w['target']!r} {w['message']}", "", "  ")
            for w in suite.warnings
        ],
        [health_line(suite)],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def render_diagnosis(found: Diagnosis) -> str:
    heading = (
        f"{found.target_name}: {found.target_type.replace('_', ' ')}, fitted on "
        f"{found.n_fitted:,} train rows and scored on {found.n_scored:,} {found.split} rows; "
        f"{'higher' if found.greater_is_better else 'lower'} {found.metric} is better"
    )
    lift = "" if found.lift is None else f", lift {found.lift:.2f}"
    against = f"{_OUTCOMES[found.outcome]} {found.baseline}{lift}" if found.baseline else ""
    rows = [["", found.metric, "change", ""]]
    if found.baseline:
        rows.append(
            [found.baseline, number(found.baseline_score), "", "strongest trivial baseline"]
        )
    rows.append(["quick LightGBM fit", number(found.score), "", against])

    def variant(name: str, score: float | None, remark: str = "") -> list[str]:
        change = None if score is None or found.score is None else score - found.score
        return [f"  {name}", number(score), number(change, signed=True), remark]

    for entry in found.ablation:
        dominant = ", dominant" * (entry["feature"] == found.dominant_feature)
        remark = f"{entry['share']:.0%} of the fit's gain{dominant}"
        rows.append(variant(f"without {entry['feature']}", entry["score"], remark))
    if start := found.init_score:
        remark = f"init_score; a straight line in it alone scores {number(start['alone'])}"
        rows.append(variant(f"starting from {start['feature']}", start["score"], remark))
    blocks = [
        [wrapped(heading), *aligned(rows, left=(0, 3))],
        [wrapped(note, "- ", "  ") for note in found.notes],
        [wrapped(f"WARN {w['token']}: {w['message']}", "", "  ") for w in found.warnings],
        [wrapped(found.recommendation)],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)
