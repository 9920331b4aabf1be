"""Recording runs, and reading them back."""

from __future__ import annotations

import json
import sqlite3
import zlib
from dataclasses import fields
from datetime import date
from pathlib import Path
from typing import Any

from baselift.errors import InputError, unknown
from baselift.history.database import damaged, reading, writing
from baselift.history.entries import run_entry, score_entries
from baselift.history.record import Run, Trend
from baselift.report.report import Report
from baselift.views.log import log_warning

TOLERANCE = 0.1
_RUNS = f"SELECT {', '.join(field.name for field in fields(Run))} FROM runs JOIN scores USING (id)"


class History:
    """A SQLite file of runs. Nothing is opened until it is used, and only `record` creates it."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()

    def __repr__(self) -> str:
        return f"History({str(self.path)!r})"

    def record(
        self, report: Report, *, period: str | date | None = None, label: str | None = None
    ) -> Run:
        """Add a report, unless it is there already, and return the run as it is stored.

        `period` says when the data is from, such as "2026-03", and orders the trend; the default
        is now. `label` is any text to show beside it.
        """
        entry = run_entry(report, period, label)
        scores, packed = score_entries(report), zlib.compress(json.dumps(report.to_dict()).encode())
        query = f"{_RUNS} WHERE fingerprint = ? AND model = judged"
        with writing(self.path) as database:
            if not database.execute(query, [report.fingerprint]).fetchone():
                run_id = _insert(database, "runs", entry)
                for score in scores:
                    _insert(database, "scores", {"id": run_id, **score})
                _insert(database, "reports", {"id": run_id, "zlib_json": packed})
            return Run(*database.execute(query, [report.fingerprint]).fetchone())

    def runs(self) -> list[Run]:
        """Every run with its judged model, oldest period first, whatever its benchmark."""
        with reading(self.path) as database:
            rows = database.execute(f"{_RUNS} WHERE model = judged ORDER BY period, id")
            return [Run(*row) for row in rows]

    def report(self, run_id: int) -> Report:
        """The whole report of one run."""
        with reading(self.path) as database:
            row = database.execute(
                "SELECT zlib_json FROM reports WHERE id = ?", [run_id]
            ).fetchone()
        if row is None:
            raise InputError(f"There is no run {run_id!r} in this history. List them with runs().")
        try:
            return Report.from_dict(json.loads(zlib.decompress(row[0])))
        except zlib.error as error:
            raise damaged(self.path, f"the report of run {run_id} cannot be unpacked") from error

    def trend(
        self,
        *,
        model: str | None = None,
        benchmark: str | None = None,
        tolerance: float = TOLERANCE,
    ) -> Trend:
        """One model's skill over time. MODEL_DECAY is logged if it stands.

        The model and the benchmark definition are those of the run that was recorded last, unless
        `model` names another, or `benchmark` gives the start of another's fingerprint. A loss of
        less than `tolerance` of the usual skill, or of the usual error, is never a fall.
        """
        from baselift.history.trend import trend_of

        if not 0 <= tolerance <= 1:
            raise InputError(f"`tolerance` cannot be {tolerance!r}. Give a share from 0 to 1.")
        with reading(self.path) as database:
            rows = database.execute(f"{_RUNS} ORDER BY id, model = judged")
            runs = [Run(*row) for row in rows]
        if not runs:
            raise InputError(f"The history {str(self.path)!r} holds no run. Record one first.")
        trend = trend_of(runs, _latest(runs, model, benchmark), tolerance)
        for warning in trend.warnings:
            log_warning(warning["token"], trend.target, warning["message"])
        return trend


def _insert(database: sqlite3.Connection, table: str, row: dict[str, Any]) -> int | None:
    columns, slots = ", ".join(row), ", ".join(f":{column}" for column in row)
    return database.execute(f"INSERT INTO {table} ({columns}) VALUES ({slots})", row).lastrowid


def _latest(runs: list[Run], model: str | None, benchmark: str | None) -> Run:
    if benchmark is not None:
        known = {run.benchmark for run in runs}
        matches = {name for name in known if name.startswith(benchmark)}
        if not matches:
            raise unknown("benchmark fingerprint", benchmark, sorted(name[:8] for name in known))
        if len(matches) > 1:
            raise InputError(f"Several fingerprints start with {benchmark!r}. Give more of it.")
        runs = [run for run in runs if run.benchmark in matches]
    named = [run for run in runs if model in (None, run.model)]
    if not named:
        raise unknown("model", model, (run.model for run in runs))
    return named[-1]
