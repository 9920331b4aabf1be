"""baselift history"""

from __future__ import annotations

import argparse

from baselift.cli import flags, outputs
from baselift.errors import InputError
from baselift.history.history import TOLERANCE, History
from baselift.views.files import as_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "database", metavar="DB", type=flags.not_empty, help="The file that check --record wrote."
    )
    parser.add_argument("--model", metavar="NAME", help="Default: the one judged last.")
    parser.add_argument(
        "--benchmark",
        dest="fingerprint",
        metavar="FINGERPRINT",
        type=flags.not_empty,
        help="The start of a benchmark's fingerprint. Default: the one recorded last.",
    )
    parser.add_argument(
        "--tolerance",
        metavar="SHARE",
        type=float,
        default=TOLERANCE,
        help="The share of the usual skill or error that may be lost. Default: %(default)s.",
    )
    parser.add_argument("--runs", action="store_true", help="List every run, not one trend.")
    outputs.add_arguments(parser, "trend")


def run(arguments: argparse.Namespace) -> int:
    from baselift.views.history_text import render_runs
    from baselift.views.trend_document import trend_document

    history = History(arguments.database)
    if arguments.runs:
        if arguments.html or arguments.save or arguments.model or arguments.fingerprint:
            raise InputError("--runs lists every run, and takes only --json. Drop the other flags.")
        runs = history.runs()
        print(as_json([vars(r) for r in runs]) if arguments.json else render_runs(runs))
        return 0
    outputs.check(arguments)
    trend = history.trend(
        model=arguments.model, benchmark=arguments.fingerprint, tolerance=arguments.tolerance
    )
    outputs.show(trend, arguments, lambda: trend_document(trend), lambda: str(trend))
    return 0
