"""What a notebook shows. Every style is scoped to the fragment's own root."""

from __future__ import annotations

from typing import TYPE_CHECKING

from baselift.views.html import to_fragment
from baselift.views.report_document import report_document

if TYPE_CHECKING:
    from baselift.history.record import Trend
    from baselift.report.report import Report
    from baselift.suite.record import SuiteReport


def report_html(report: Report) -> str:
    return to_fragment(report_document(report))


def suite_html(suite: SuiteReport) -> str:
    from baselift.views.suite_document import suite_document

    return to_fragment(suite_document(suite))


def trend_html(trend: Trend) -> str:
    from baselift.views.trend_document import trend_document

    return to_fragment(trend_document(trend))
