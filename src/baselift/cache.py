"""Reports kept in a folder under their fingerprints."""

from __future__ import annotations

import json
from pathlib import Path

from baselift.output import write_text
from baselift.report.report import Report


def recall(folder: Path, fingerprint: str) -> Report | None:
    """A damaged entry is simply worked out again."""
    try:
        report = Report.from_dict(
            json.loads((folder.expanduser() / f"{fingerprint}.json").read_bytes())
        )
    except (OSError, ValueError):
        return None
    return report if report.fingerprint == fingerprint else None


def keep(folder: Path, report: Report) -> None:
    # A failure may be passing, so it is not remembered.
    if not any(row["failed"] for row in report.data.values()):
        write_text(folder / f"{report.fingerprint}.json", report.to_json())
