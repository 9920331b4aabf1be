"""Saving a report in the format that a path's ending names."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path
from typing import TYPE_CHECKING

from baselift.errors import InputError
from baselift.output import write_text

if TYPE_CHECKING:
    from baselift.report.report import Report

_LONGEST_NAME = 60
_WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)[0-9]")


def safe_name(text: str) -> str:
    """One harmless part of a path. Different texts get different names, even where case is ignored.

    >>> safe_name("churned")
    'churned'
    """
    kept = re.sub(r"[^a-z0-9_]+", "_", text.lower()).strip("_")[:_LONGEST_NAME]
    if kept and kept == text and not _WINDOWS_DEVICES.fullmatch(kept):
        return text
    # A name that is kept whole has no dash, so it cannot equal one that carries a digest.
    digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]
    return f"{kept or 'name'}-{digest}"


def save_report(report: Report, path: Path) -> Path:
    from baselift.views.junit import report_junit
    from baselift.views.markdown import report_markdown

    views = {".json": lambda r: r.to_json() + "\n", ".md": report_markdown, ".xml": report_junit}
    if path.suffix.lower() not in views:
        raise InputError(f"Cannot save a report as {path.name!r}. End the name in .json.")
    write_text(path, views[path.suffix.lower()](report))
    return path
