"""One evaluation from end to end: opening, the cache, the plot and the log."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from baselift import cache, limits
from baselift.data.sources import open_tables
from baselift.evaluation import evaluate_prepared
from baselift.fingerprints import take_fingerprints
from baselift.metrics.registry import check_names
from baselift.notices import WriteSkipped
from baselift.output import Withheld
from baselift.preparation import Table, opened, prepare
from baselift.report.report import Report
from baselift.settings import Settings
from baselift.views.log import log_floor, log_warnings


def run(settings: Settings, data: Any, tables: Mapping[str, Any]) -> Report:
    started = time.perf_counter()
    check_names(settings)
    with opened(open_tables(data, tables, settings), settings) as table:
        report = report_on(table, settings, started)
    log_floor(report)
    log_warnings(report)
    return report


def report_on(table: Table, settings: Settings, started: float) -> Report:
    """The report, from the cache if it is there, with its plot saved. Nothing is logged."""
    withheld = [name for name, value in settings.stated().items() if isinstance(value, Withheld)]
    settings = settings.changed(**dict.fromkeys(withheld))
    wanted = settings.fingerprint
    if wanted is None:
        wanted = table.engine.height <= limits.FINGERPRINT_ROWS
    prints = take_fingerprints(table, settings) if wanted or settings.cache else None
    folder = settings.cache if prints and prints.complete else None
    report = cache.recall(folder, prints.run) if folder and prints else None
    if report is None:
        prepared = prepare(table, settings)
        if prints:
            prepared.journal.extras["fingerprints"] = {
                "benchmark": prints.benchmark,
                "data": prints.data,
            }
        if settings.cache and not folder:
            prepared.journal.skip("cache", "your own code may give another answer on the same data")
        report = replace(
            evaluate_prepared(prepared, started), fingerprint=prints.run if prints else None
        )
        if folder:
            cache.keep(folder, report)
    if settings.plot_dir and "overlay" in report.extras:
        from baselift.views.files import save_overlay

        report = replace(report, plot_path=str(save_overlay(report, settings.plot_dir)))
    skipped = list(map(WriteSkipped, withheld))  # added last, so that the cache does not keep them
    return replace(
        report,
        notes=[*report.notes, *(notice.message for notice in skipped)],
        notices=[*report.notices, *(notice.to_dict() for notice in skipped)],
    )


def fingerprint(settings: Settings, data: Any, tables: Mapping[str, Any]) -> str:
    check_names(settings)
    with opened(open_tables(data, tables, settings), settings) as table:
        return take_fingerprints(table, settings).run
