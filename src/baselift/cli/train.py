"""baselift train"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from baselift.cli import flags, outputs
from baselift.cli.diagnose import add_feature_arguments, feature_options
from baselift.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_data_arguments(parser)
    add = parser.add_argument
    add(
        "--targets",
        metavar="A,B",
        action="append",
        default=[],
        help="Columns to predict, each as a target of its own.",
    )
    add(
        "--target",
        dest="joint",
        metavar="A,B",
        action="append",
        default=[],
        help="One target; several columns make it multi-output or multilabel. May be repeated.",
    )
    add("--models", metavar="NAMES", action="append", help="Of cb, lgb, xgb, linear. Default: lgb.")
    add(
        "--out",
        metavar="DIR",
        type=flags.not_empty,
        help="Write the models, predictions and reports here.",
    )
    outputs.add_arguments(parser, "suite")
    add("--max-rounds", metavar="N", type=int, help="The most rounds of boosting.")
    for name, purpose in (("enabled", "score baselines"), ("diagnosis", "diagnose each target")):
        add(f"--{name}", choices=("true", "false"), default="true", help=f"Whether to {purpose}.")
    add(
        "--apply-to-target-types",
        metavar="TASKS",
        action="append",
        help="Score baselines only for these tasks.",
    )
    add_feature_arguments(parser)
    flags.add_setting_arguments(parser, without=("target", "engine", "cache"))
    parser.usage = "%(prog)s FILE --targets A,B [--models cb,lgb,xgb] [--out DIR] [options]"


def _targets(arguments: argparse.Namespace, from_file: Any) -> list[Any]:
    named = [
        *flags.split_list(arguments.targets),
        *(flags.split_list([t]) for t in arguments.joint),
    ]
    if not (named or from_file):
        raise InputError("Name the columns to predict: --targets A,B.")
    return named or [from_file]


def run(arguments: argparse.Namespace) -> int:
    from baselift.suite import train_suite
    from baselift.suite.folder import check_folder, write_folder
    from baselift.views.suite_document import suite_document

    flags.start_logging(arguments)
    outputs.check(arguments)
    settings, types = flags.settings_from(arguments), arguments.apply_to_target_types
    targets = _targets(arguments, settings.pop("target", None))
    if arguments.out:
        check_folder(Path(arguments.out))
    models, suite = train_suite(
        **flags.tables_from(arguments),
        targets=targets,
        models=flags.split_list(arguments.models or ["lgb"]),
        enabled=arguments.enabled == "true",
        apply_to_target_types=types and flags.split_list(types),
        diagnosis=arguments.diagnosis == "true",
        **flags.given(arguments, "max_rounds"),
        **feature_options(arguments),
        **settings,
    )
    if not any(models.values()):
        reasons = [e["message"] for e in suite.warnings if e["token"] == "PARTIAL_FAILURE"]
        reasons += [f"Skipped {e['what']}: {e['reason']}." for e in suite.skipped[::-1]]
        raise InputError(f"No model could be trained. {reasons[0]}")
    if arguments.out:
        write_folder(Path(arguments.out), models, suite)
    outputs.show(suite, arguments, lambda: suite_document(suite), lambda: str(suite))
    return 0
