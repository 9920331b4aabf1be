"""baselift history"""

from __future__ import annotations

import argparse
import json

from baselift.errors import InputError
from baselift.history.history import TOLERANCE, History


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("database", metavar="DB", help="The file that check --record wrote.")
    parser.add_argument("--model", metavar="NAME", help="Default: the one judged last.")
    parser.add_argument(
        "--benchmark",
        metavar="FINGERPRINT",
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
    parser.add_argument("--json", action="store_true", help="Print JSON, and nothing else.")
    parser.add_argument("--html", metavar="F", help="Also write a page that a client can read.")
    parser.add_argument(
        "--save",
        metavar="F",
        action="append",
        default=[],
        help="Also write .json, .md, .html or .png.",
    )


def run(arguments: argparse.Namespace) -> int:
    from baselift.views.history_text import render_runs

    history = History(arguments.database)
    if arguments.runs:
        if arguments.html or arguments.save or arguments.model or arguments.benchmark:
            raise InputError("--runs lists every run, and takes only --json. Drop the other flags.")
        runs = history.runs()
        print(
            json.dumps([vars(r) for r in runs], indent=2) if arguments.json else render_runs(runs)
        )
        return 0
    trend = history.trend(
        model=arguments.model, benchmark=arguments.benchmark, tolerance=arguments.tolerance
    )
    if arguments.html:
        from baselift.output import write_text
        from baselift.views.html import to_page
        from baselift.views.trend_document import trend_document

        write_text(arguments.html, to_page(trend_document(trend)))
    for path in arguments.save:
        trend.save(path)
    print(trend.to_json() if arguments.json else trend)
    return 0
