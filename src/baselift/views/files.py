"""Saving a report in the format that a path's ending names."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from baselift.errors import InputError
from baselift.output import write_text

if TYPE_CHECKING:
    from baselift.report.report import Report


def save_report(report: Report, path: Path) -> Path:
    if path.suffix.lower() != ".json":
        raise InputError(f"Cannot save a report as {path.name!r}. End the name in .json.")
    write_text(path, report.to_json() + "\n")
    return path
