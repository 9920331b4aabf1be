"""baselift evaluate"""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from baselift.benchmark import Benchmark
from baselift.cli import flags

if TYPE_CHECKING:
    from baselift.report.report import Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_data_arguments(parser)
    parser.add_argument(
        "--json", action="store_true", help="Print the report as JSON, and nothing else."
    )
    parser.add_argument("--html", metavar="F", help="Also write a page that a client can read.")
    parser.add_argument(
        "--save",
        metavar="F",
        action="append",
        default=[],
        help="Also write .json, .md, .html or .png.",
    )
    flags.add_setting_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    flags.start_logging(arguments)
    tables = flags.tables_from(arguments)
    show(Benchmark(**flags.settings_from(arguments)).evaluate(**tables), arguments)
    return 0


def show(report: Report, arguments: argparse.Namespace) -> None:
    """Write the files that were asked for, then print the report."""
    from baselift.views.terminal import render

    if arguments.html:
        from baselift.output import write_text
        from baselift.views.html import report_page

        write_text(arguments.html, report_page(report))
    for path in arguments.save:
        report.save(path)
    print(report.to_json() if arguments.json else render(report, flags.wants_colour()))
