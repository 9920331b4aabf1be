"""Markdown, as for a pull request comment."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from baselift.text import printable
from baselift.views import summary

if TYPE_CHECKING:
    from baselift.report.report import Report


def escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~$&#]", r"\\\g<0>", printable(text))


def report_markdown(report: Report) -> str:
    lines = [f"## {escaped(summary.subject(report))}", "", escaped(summary.answer(report)), ""]
    if report.gate:
        lines += [f"### Gate: {report.gate.result}", ""]
        lines += [f"- {c['result']}: {escaped(c['reason'])}" for c in report.gate.checks]
    return "\n".join(lines) + "\n"
