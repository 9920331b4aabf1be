"""The suite: every target in turn, then the verdict across them."""

from __future__ import annotations

import logging
import time
from collections.abc import Collection
from contextlib import ExitStack
from typing import Any

from baselift.baselines.features import MOST_LEVELS
from baselift.data.sources import Source, open_tables
from baselift.errors import InputError, TargetError
from baselift.failures import Failure
from baselift.preparation import Prepared
from baselift.progress import progress
from baselift.settings import Settings
from baselift.suite.model import Model
from baselift.suite.options import Options, named_models, switch, task_names, whole_number
from baselift.suite.record import NO_MODEL, SuiteReport, TargetRow
from baselift.suite.stages import TargetRun
from baselift.suite.targets import hidden_columns, name_of, prepared_for, target_settings
from baselift.views.log import log_warning, say
from baselift.views.suite_text import health_line, verdict_table


def train_suite(
    data: Any = None,
    targets: Any = None,
    models: Any = ("lgb",),
    *,
    train: Any = None,
    val: Any = None,
    test: Any = None,
    enabled: bool = True,
    apply_to_target_types: Any = None,
    diagnosis: bool = True,
    cat_text_cardinality_threshold: int = MOST_LEVELS,
    max_rounds: int = 1000,
    **settings: Any,
) -> tuple[dict[str, dict[str, Model]], SuiteReport]:
    """For each target: diagnose it, score the baselines, train the models and judge them.

    `targets` lists columns; a list within it is one multi-output or multilabel target. As a
    mapping, it gives each target settings of its own. `models` holds "cb", "lgb", "xgb", "linear"
    and estimators. The data and the other settings are those of `evaluate`.

    Returns `models[target_name][model_name]`, and the metadata, which prints as the verdict.
    """
    started = time.perf_counter()
    if targets is not None and "target" in settings:
        raise InputError("`target` and `targets` both say what to predict. Keep `targets`.")
    every = target_settings(targets, settings)
    types = task_names(apply_to_target_types)
    options = Options(
        judged_types=types if switch("enabled", enabled) else (),
        diagnosis=switch("diagnosis", diagnosis),
        most_levels=whole_number(
            "cat_text_cardinality_threshold", cat_text_cardinality_threshold, 0
        ),
        max_rounds=whole_number("max_rounds", max_rounds, 1),
        models=named_models(models),
    )
    source = open_tables(data, {"train": train, "val": val, "test": test}, every[0])
    hidden = hidden_columns(source, every)
    for own in every[1:]:  # a caller's error must not wait until the first target is trained
        with ExitStack() as stack:
            _open(stack, source, own, hidden)
    trained: dict[str, dict[str, Model]] = {}
    suite = SuiteReport()
    for number, own in enumerate(every, start=1):
        name = name_of(own)
        with progress(f"{name} ({number}/{len(every)})"), ExitStack() as stack:
            prepared = _open(stack, source, own, hidden)
            if isinstance(prepared, Failure):
                trained[name] = {}
                _record_failure(suite, own, prepared.reason)
            else:
                trained[name] = TargetRun(prepared, options, suite).run()
    suite.elapsed_s["total"] = time.perf_counter() - started
    _log_verdict(suite)
    return trained, suite


def _open(
    stack: ExitStack, source: Source, settings: Settings, hidden: Collection[str]
) -> Prepared | Failure:
    try:
        return stack.enter_context(prepared_for(source, settings, hidden))
    except TargetError as error:
        return Failure(str(error))
    except InputError as error:
        raise InputError(f"For the target {name_of(settings)!r}: {error}") from error


def _record_failure(suite: SuiteReport, settings: Settings, reason: str) -> None:
    name, kind = name_of(settings), settings.task or "unknown"
    suite["dummy_baselines_failures"].setdefault(kind, {})[name] = reason
    suite.rows.append(TargetRow(target=name, target_type=kind, status=NO_MODEL, reason=reason))
    suite.warnings.append({"target": name, "token": "PARTIAL_FAILURE", "message": reason})


def _log_verdict(suite: SuiteReport) -> None:
    for line in verdict_table(suite):
        say(logging.INFO, line)
    for warning in suite.warnings:
        log_warning(warning["token"], warning["target"], warning["message"])
    say(logging.INFO, health_line(suite))
