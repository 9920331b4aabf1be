"""baselift diagnose"""

from __future__ import annotations

import argparse
from typing import Any

from baselift.cli import flags

_NOT_USED = (
    *("rules", "simple", "by", "must_beat", "must_not_trail", "margins"),
    *("engine", "cache", "fingerprint", "plot_dir"),
)


def add_feature_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cat-text-cardinality-threshold",
        metavar="LEVELS",
        type=int,
        help="Text with more levels is kept from the trees.",
    )


def feature_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return flags.given(arguments, "cat_text_cardinality_threshold")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_data_arguments(parser)
    parser.add_argument(
        "--json", action="store_true", help="Print the diagnosis as JSON, and nothing else."
    )
    add_feature_arguments(parser)
    flags.add_setting_arguments(parser, without=_NOT_USED)


def run(arguments: argparse.Namespace) -> int:
    from baselift.suite import diagnose

    flags.start_logging(arguments)
    found = diagnose(
        **flags.tables_from(arguments),
        **feature_options(arguments),
        **flags.settings_from(arguments),
    )
    print(found.to_json() if arguments.json else found)
    return 0
