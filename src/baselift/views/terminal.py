"""A report as text: the answer, the ladder, then what to watch."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

from baselift.text import printable
from baselift.views import summary

if TYPE_CHECKING:
    from baselift.report.report import Report

WIDTH = 100
_MOST_TRIVIAL = 10
_STYLES = {"bold": "1", "dim": "2", "good": "1;32", "doubt": "1;33", "bad": "1;31"}
_BY_OPENING = {
    "Yes": "good",
    "No": "bad",
    "Barely": "doubt",
    "Partly": "doubt",
    "Not shown": "doubt",
}


def aligned(rows: Sequence[Sequence[str]], left: Sequence[int] = (0,)) -> list[str]:
    """Rows of cells as lines. Columns are right-aligned unless listed in `left`."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows)]
    return [
        "  ".join(
            cell.ljust(w) if at in left else cell.rjust(w)
            for at, (cell, w) in enumerate(zip(row, widths))
        ).rstrip()
        for row in rows
    ]


def wrapped(text: str, first: str = "", rest: str = "") -> str:
    return textwrap.fill(
        printable(text),
        WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_on_hyphens=False,
        break_long_words=False,
    )


def render(report: Report, colour: bool = False, every_row: bool = False) -> str:
    def styled(text: str, style: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if colour and style else text

    answer = summary.answer(report)
    blocks = [styled(wrapped(answer), _BY_OPENING.get(answer.partition(":")[0], "bold"))]
    heading = wrapped(f"{summary.subject(report)}; {summary.direction(report)}")
    table = [styled(line, style) for line, style in _table(report, every_row)]
    blocks.append("\n".join([styled(heading, "dim"), *table]))
    if report.verdict and report.verdict.baseline:
        lines = [
            wrapped(f"{report.verdict.model} on {report.verdict.split}: {report.verdict.status}")
        ]
        rows = [["", c.tier, summary.comparison_line(c)] for c in summary.of_best_model(report)]
        blocks.append("\n".join(lines + aligned(rows, left=(0, 1, 2))))
    if losing := summary.losing_segments(report):
        found = report.extras["segments"]
        title = "It loses to {baseline} in {losing:,} of {tested:,} segments:".format(**found)
        blocks.append(
            "\n".join([wrapped(title), *(wrapped(line, "  ", "    ") for line in losing[:8])])
        )
    # The verdict's own alarm would only repeat the answer.
    warnings = [w for w in report.warnings if w["token"] != "BEST_MODEL_BELOW_DUMMY"]
    if warnings:
        lines = [wrapped(f"WARN {w['token']}: {w['message']}", "", "  ") for w in warnings]
        blocks.append(styled("\n".join(lines), "doubt"))
    if remarks := summary.remarks(report):
        blocks.append(styled("\n".join(wrapped(remark, "- ", "  ") for remark in remarks), "dim"))
    return "\n\n".join(blocks)


def _table(report: Report, every_row: bool) -> list[tuple[str, str]]:
    """Lines, each with its style."""
    rungs, columns = summary.ladder(report), summary.columns(report)
    if len(columns) > 4:  # keep both splits for the headline alone
        judged = report.extras["judged_on"]
        columns = [
            c
            for c in columns
            if c.startswith(judged) or c.partition("_")[2] == report.extras["headline"]
        ]
    weak = [rung for rung in rungs if rung.tier == "trivial"][:-_MOST_TRIVIAL]
    plain = next(iter(report.data))
    hidden = (
        [] if every_row or len(weak) < 3 else [r for r in weak if not r.mark and r.name != plain]
    )
    rungs = [rung for rung in rungs if rung not in hidden]
    rows = [["tier", "name", *(column.replace("_", " ", 1) for column in columns), ""]]
    for at, rung in enumerate(rungs):
        tier = rung.tier if not at or rungs[at - 1].tier != rung.tier else ""
        rows.append(
            [tier, rung.name, *(rung.cells[c] for c in columns), f"< {rung.mark}" * bool(rung.mark)]
        )
    lines = list(
        zip(
            aligned(rows, left=(0, 1, len(columns) + 2)),
            ["dim", *("bold" * bool(r.mark) for r in rungs)],
        )
    )
    return lines + [
        (f"({len(hidden)} weaker baselines are left out; the saved report has all.)", "dim")
    ] * bool(hidden)
