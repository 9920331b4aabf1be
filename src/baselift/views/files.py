"""Saving a report, a suite or a trend in the format that a path's ending names."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from baselift.errors import InputError
from baselift.output import write_text

if TYPE_CHECKING:
    from baselift.history.record import Trend
    from baselift.report.report import Report
    from baselift.suite.record import SuiteReport
    from baselift.views.document import Document

_COMMON = (".json", ".md", ".html", ".png")
_ENDINGS = {"report": (*_COMMON, ".xml"), "suite": _COMMON, "trend": _COMMON}
_LONGEST_NAME = 60
_WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)[0-9]")


def safe_name(text: str) -> str:
    """One harmless part of a path. Different texts get names that differ in more than case.

    >>> safe_name("churned")
    'churned'
    """
    kept = re.sub(r"[^a-z0-9_]+", "_", text.lower()).strip("_")[:_LONGEST_NAME]
    if kept and kept == text and not _WINDOWS_DEVICES.fullmatch(kept):
        return text
    # A name that is kept whole has no dash, so it cannot equal one that carries a digest.
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]
    return f"{kept or 'name'}-{digest}"


def as_json(values: Any) -> str:
    """Plain values as strict JSON."""
    return json.dumps(values, allow_nan=False, indent=2)


def save_report(report: Report, path: str | Path) -> Path:
    from baselift.views.junit import report_junit
    from baselift.views.report_document import report_document

    path = checked_ending(path, "report")
    if path.suffix.lower() == ".xml":
        write_text(path, report_junit(report))
        return path
    return _save(path, report.to_json, lambda: report_document(report))


def save_suite(suite: SuiteReport, path: str | Path) -> Path:
    from baselift.views.suite_document import suite_document

    return _save(checked_ending(path, "suite"), suite.to_json, lambda: suite_document(suite))


def save_trend(trend: Trend, path: str | Path) -> Path:
    from baselift.views.trend_document import trend_document

    return _save(checked_ending(path, "trend"), trend.to_json, lambda: trend_document(trend))


def save_overlay(report: Report, folder: str | Path) -> Path:
    """Draw the strongest baseline on the actual values, in a file named after the target."""
    from baselift.views.png import save_png
    from baselift.views.report_document import overlay_document

    if "overlay" not in report.extras:
        raise InputError("This report has no overlay, because no baseline is clearly strongest.")
    task, target = safe_name(report.target_type), safe_name(report.target_name)
    path = Path(folder).expanduser() / f"{task}.{target}.png"
    save_png(overlay_document(report), path)
    return path


def checked_ending(path: str | Path, what: str) -> Path:
    path, endings = Path(path).expanduser(), _ENDINGS[what]
    if path.suffix.lower() not in endings:
        choices = f"{', '.join(endings[:-1])} or {endings[-1]}"
        raise InputError(f"Cannot save a {what} as {path.name!r}. End the name in {choices}.")
    return path


def _save(path: Path, to_json: Callable[[], str], describe: Callable[[], Document]) -> Path:
    from baselift.views.html import to_page
    from baselift.views.markdown import to_markdown

    ending = path.suffix.lower()
    if ending == ".json":
        write_text(path, to_json() + "\n")
    elif ending == ".png":
        from baselift.views.png import save_png

        save_png(describe(), path)
    else:
        write_text(path, (to_markdown if ending == ".md" else to_page)(describe()))
    return path
