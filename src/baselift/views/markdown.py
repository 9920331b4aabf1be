"""Markdown, as for a pull request comment: the answer and the gate first, the detail folded."""

from __future__ import annotations

import html
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from baselift.views.charts import Plot, RowChart
from baselift.views.document import Bullets, Cell, Document, Paragraph, Section, Table, Terms
from baselift.views.report_document import report_document

if TYPE_CHECKING:
    from baselift.report.report import Report

_MARKUP = re.compile(
    r"""[\\`*\[\]<>|~$&#]
    | (?<![^\W_])_ | _(?![^\W_])  # an underscore inside a word is harmless
    | :(?=\S) | (?<=www)\.        # links and emoji
    | ^[-+](?=[-+\s]|$)           # a list marker or a rule
    """,
    re.VERBOSE | re.IGNORECASE,
)
# No backslash stops a forge from notifying @someone, but an invisible word joiner does.
_MENTION = re.compile(r"(?<!\w)@|@(?=[^\W\d])")


def report_markdown(report: Report) -> str:
    return to_markdown(report_document(report))


def to_markdown(document: Document) -> str:
    parts = [f"## {escaped(document.badge)}: {escaped(document.headline)}"]
    parts += map(escaped, document.lead)
    if document.caution:
        parts.append(f"> {escaped(document.caution)}")
    for section in sorted(document.sections, key=lambda section: not section.decisive):
        parts += _section(section)
    parts.append(escaped(". ".join(filter(None, (document.subject, document.footer)))))
    return "\n\n".join(parts) + "\n"


def escaped(text: str) -> str:
    """Printable text that reads the same after Markdown has rendered it."""
    text = _MARKUP.sub(r"\\\g<0>", text.strip())
    text = re.sub(r"^(\d+)([.)])(?=\s|$)", r"\1\\\2", text)  # a numbered list
    return _MENTION.sub("@&#8288;", text)


def _section(section: Section) -> list[str]:
    blocks = [_block(block) for block in section.blocks if not isinstance(block, Plot)]
    if not blocks:
        return []
    if not section.detail:
        return [f"### {escaped(section.title)}", *blocks]
    title = _MENTION.sub("@&#8288;", html.escape(section.title))
    return [f"<details><summary>{title}</summary>", *blocks, "</details>"]


def _block(block: Paragraph | Bullets | Terms | Table | RowChart) -> str:
    if isinstance(block, Paragraph):
        return escaped(block.text)
    if isinstance(block, Bullets):
        return "\n".join(f"- {escaped(item)}" for item in block.items)
    if isinstance(block, Terms):
        return "\n".join(f"- {_bold(term.name)} – {escaped(term.text)}" for term in block.terms)
    return _table(_as_table(block) if isinstance(block, RowChart) else block)


def _as_table(chart: RowChart) -> Table:
    label, value = chart.header
    rows = [
        [
            Cell(row.group if chart.opens_group(at) else ""),
            Cell(row.label, strong=row.strong),
            Cell(row.text, strong=row.strong),
            Cell(row.note),
        ]
        for at, row in enumerate(chart.rows)
    ]
    used = [at for at in range(4) if any(row[at].text for row in rows)]
    header = [("", label, value, "")[at] for at in used]
    return Table(header, [[row[at] for at in used] for row in rows], [used.index(2)])


def _table(table: Table) -> str:
    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(cells)} |"

    def cell(entry: Cell) -> str:
        text = _bold(entry.text) if entry.strong else escaped(entry.text)
        return f"{text} ({escaped(entry.note)})" if entry.note else text

    rule = ["--:" if at in table.numeric else ":--" for at in range(len(table.header))]
    rows = [line([cell(entry) for entry in row]) for row in table.rows]
    return "\n".join([line([escaped(name) for name in table.header]), line(rule), *rows])


def _bold(text: str) -> str:
    return f"**{escaped(text)}**" if text.strip() else ""
