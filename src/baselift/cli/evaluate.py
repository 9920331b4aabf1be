"""baselift evaluate"""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from baselift.benchmark import Benchmark
from baselift.cli import flags, outputs

if TYPE_CHECKING:
    from baselift.report.report import Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_data_arguments(parser)
    outputs.add_arguments(parser, "report")
    flags.add_setting_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    flags.start_logging(arguments)
    outputs.check(arguments)
    tables = flags.tables_from(arguments)
    show(Benchmark(**flags.settings_from(arguments)).evaluate(**tables), arguments)
    return 0


def show(report: Report, arguments: argparse.Namespace) -> None:
    from baselift.views.report_document import report_document
    from baselift.views.terminal import render

    colour = flags.wants_colour()
    outputs.show(report, arguments, lambda: report_document(report), lambda: render(report, colour))
