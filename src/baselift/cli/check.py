"""baselift check"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from baselift.benchmark import Benchmark
from baselift.cli import evaluate, flags, outputs
from baselift.errors import InputError
from baselift.output import write_text

if TYPE_CHECKING:
    from baselift.report.record import Gate
    from baselift.report.report import Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    evaluate.add_arguments(parser)
    group = parser.add_argument_group("the gate's outputs")
    for flag, metavar, purpose in (
        ("--markdown", "F", "Write a comment for a pull request."),
        ("--junit", "F", "Write the gate's checks as JUnit XML."),
        ("--record", "DB", "Add the run to this history file."),
    ):
        group.add_argument(flag, metavar=metavar, type=flags.not_empty, help=purpose)
    group.add_argument(
        "--period", metavar="DATE", help="When the data is from, such as 2026-03. Default: now."
    )
    group.add_argument("--label", metavar="TEXT", help="A name to record beside the period.")
    parser.epilog = "Exit codes: 0 passed, 1 failed, 2 bad input, 3 inconclusive, 4 own fault."


def run(arguments: argparse.Namespace) -> int:
    flags.start_logging(arguments)
    outputs.check(arguments)
    tables, benchmark = flags.tables_from(arguments), Benchmark(**flags.settings_from(arguments))
    if not benchmark.predictions:
        raise InputError(
            "There is no model to check. Give --pred NAME=COLUMN, or `predictions` in the "
            "benchmark file."
        )
    if arguments.record is not None:
        _check_history(arguments)
        benchmark = benchmark.changed(fingerprint=True)
    elif arguments.period or arguments.label:
        raise InputError("--period and --label describe a recorded run. Add --record DB.")
    report = benchmark.evaluate(**tables)
    assert report.gate is not None
    _write_for_ci(report, arguments)
    # Recorded before anything is printed, so that a reader who leaves early cannot prevent it.
    recorded = [_record(report, arguments)] if arguments.record else []
    evaluate.show(report, arguments)
    for block in (*recorded, _gate_summary(report.gate)):
        print(f"\n{block}", file=sys.stderr if arguments.json else sys.stdout)
    return report.gate.exit_code


def _check_history(arguments: argparse.Namespace) -> None:
    """Refuse a bad period or file before the long work, not after it."""
    from baselift.history.database import reading
    from baselift.history.entries import iso_period

    if arguments.period is not None:
        iso_period(arguments.period)
    if (path := Path(arguments.record).expanduser()).exists():
        with reading(path):
            pass


def _write_for_ci(report: Report, arguments: argparse.Namespace) -> None:
    if arguments.markdown:
        from baselift.views.markdown import report_markdown

        write_text(arguments.markdown, report_markdown(report))
    if arguments.junit:
        from baselift.views.junit import report_junit

        write_text(arguments.junit, report_junit(report))


def _record(report: Report, arguments: argparse.Namespace) -> str:
    from baselift.history import History
    from baselift.history.entries import iso_period
    from baselift.views.history_text import render_answer
    from baselift.views.terminal import wrapped

    history = History(arguments.record)
    stored = history.record(report, period=arguments.period, label=arguments.label)
    trend = history.trend(model=stored.model, benchmark=stored.benchmark)
    line = f"This is run {stored.id} in {arguments.record}, for {stored.period[:16]}."
    if arguments.period and iso_period(arguments.period) != stored.period:
        line += f" It was recorded before, so nothing was added for {arguments.period}."
    return "\n".join(
        [wrapped(line), render_answer(trend), *(wrapped(note, "- ", "  ") for note in trend.notes)]
    )


def _gate_summary(gate: Gate) -> str:
    from baselift.views.terminal import wrapped

    checks = (
        wrapped(check["reason"], f"  {check['result']:<13}{check['tier']:<9}", " " * 24)
        for check in gate.checks
    )
    empty = ["  No tier was checked. Name one in `must_beat`."] * (not gate.checks)
    return "\n".join([f"Gate: {gate.result.upper()}", *checks, *empty])
