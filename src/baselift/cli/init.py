"""baselift init"""

from __future__ import annotations

import argparse
import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from baselift.benchmark import Benchmark
from baselift.cli import flags, outputs
from baselift.errors import InputError
from baselift.settings import BINARY, MULTICLASS, MULTILABEL, QUANTILE, RANKING, REGRESSION
from baselift.text import printable

if TYPE_CHECKING:
    from baselift.data.sources import Source
    from baselift.problem import Problem

_SPLIT_NAME = re.compile(r"(?i)split|fold|partition|subset|^set$")
_METRICS: dict[str, list[Any]] = {
    REGRESSION: ["MAE", "R2"],
    QUANTILE: ["coverage"],
    BINARY: [{"payoff": {"tp": 1000, "fp": -250}}, "precision", "recall"],
    MULTICLASS: ["balanced_accuracy", "F1"],
    MULTILABEL: ["hamming"],
    RANKING: ["MRR"],
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_data_arguments(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="F.toml",
        type=flags.not_empty,
        default="benchmark.toml",
        help="Where to write the draft. Default: %(default)s.",
    )
    parser.add_argument("--force", action="store_true", help="Replace that file if it exists.")
    flags.add_setting_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from baselift.data.sources import open_tables
    from baselift.metrics.registry import check_names, choose_metrics
    from baselift.preparation import opened, prepare
    from baselift.toml_file import save

    flags.start_logging(arguments)
    path = Path(arguments.output).expanduser()
    if path.suffix.lower() != ".toml":
        raise InputError(f"A benchmark file ends in .toml, but {path.name!r} does not. Rename it.")
    outputs.check(arguments)
    if path.exists() and not arguments.force:
        raise InputError(f"{str(path)!r} exists. Name another with --output, or pass --force.")
    tables, draft = flags.tables_from(arguments), Benchmark(**flags.settings_from(arguments))
    check_names(draft)
    source = open_tables(tables["data"], {k: v for k, v in tables.items() if k != "data"}, draft)
    splits = _split_columns(source, draft) if arguments.file else []
    if len(splits) == 1:
        draft = draft.changed(split=splits[0])
    with opened(source, draft) as table:
        prepared = prepare(table, draft)
        metrics, _ = choose_metrics(prepared.problem, [])  # refuses a metric of another task
    pinned = _inferred(prepared.problem, source)
    suggestions = _suggestions(prepared.problem, source, splits)
    draft = draft.changed(**pinned)
    # On a panel, the default metric also holds the series to be alike, which naming it would end.
    panel = prepared.problem.roles.series and prepared.problem.task.kind == REGRESSION
    if draft.metric is None and not panel:
        draft = draft.changed(metric=_headline(draft, prepared.problem, tables) or metrics[0].name)
    save(draft, path, suggestions, ["Lines behind a # are examples: edit them before use."])
    print(printable(f"Wrote {path}."))
    for name in ("task", "split", "positive", "classes", "time", "series", "metric"):
        if name in draft.stated():
            print(printable(f"  {name}: {getattr(draft, name)!r}"[:200]))
    for note in (*prepared.journal.notes, *(w["message"] for w in prepared.journal.warnings)):
        print(printable(f"- {note}"))
    if arguments.file and not (draft.split or draft.cutoff):
        print("- No one column plainly holds the split. To check a model, set `split`.")
    words = ["baselift", "check", "FILE", "--benchmark", str(path)]
    words += [] if draft.predictions else ["--pred", "NAME=COLUMN"]
    print(printable(f"Read it through, then run: {shlex.join(words)}"))
    return 0


def _split_columns(source: Source, draft: Benchmark) -> list[str]:
    """The columns that hold nothing but train, val and test."""
    from baselift.data.sources import find_column
    from baselift.data.splits import TRAIN, given_splits

    def is_split(name: str) -> bool:
        try:
            assignment = given_splits(source.load({name: "key"}), name)
        except InputError:
            return False
        return bool(0 < assignment.mask(TRAIN).mean() < 1)

    if draft.split or draft.cutoff:
        return []
    targets = [find_column(name, source.names) for name in draft.target]
    texts = [name for name in source.names if name not in targets and source.kind(name) == "text"]
    # Each column costs a reading, so the others are tried only if no name gives it away.
    named = [name for name in texts if _SPLIT_NAME.search(name) and is_split(name)]
    return named or list(filter(is_split, texts))


def _inferred(problem: Problem, source: Source) -> dict[str, Any]:
    """What another month of data must not be allowed to change."""
    from baselift.baselines.given import class_order

    task = problem.task
    pinned: dict[str, Any] = {"task": problem.settings.task or task.kind}
    if task.kind in (BINARY, MULTICLASS):
        pinned["classes"] = class_order(problem, source)
    if task.kind == BINARY:
        pinned["positive"] = task.classes[0][1]
    # Events are left unnamed, because a named time is read as that of a series.
    if (clock := problem.roles.clock) and not problem.roles.events:
        pinned |= {"time": clock.columns, "series": problem.roles.series or problem.settings.series}
        pinned["date_order"] = clock.date_order
    return {name: value for name, value in pinned.items() if value is not None}


def _headline(draft: Benchmark, problem: Problem, tables: dict[str, Any]) -> str | None:
    """The metric that the draft's own predictions get: for labels, it is not the usual one."""
    from baselift.preparation import outside_predictions

    if not (problem.task.classifies and outside_predictions(draft)):
        return None
    report = draft.changed(rules={}, simple=False, cache=None, plot_dir=None).evaluate(**tables)
    return report.primary_metric.partition("_")[2]  # after the name of the split


def _suggestions(problem: Problem, source: Source, splits: list[str]) -> dict[str, Any]:
    from baselift.data.roles import named_like_id

    roles = problem.roles
    free = [name for name in roles.columns if name not in roles.structural]
    numbers = [name for name in roles.features if source.kind(name) in ("number", "integer")]
    column = '"{}"'.format((numbers or ["COLUMN"])[0].replace('"', '""'))
    suggestions: dict[str, Any] = {
        "split": (splits or ["COLUMN"])[0],
        "predictions": {"model": "COLUMN"},
        "previous": "COLUMN",
        "rules": {"today": f"{column} > 0" if problem.task.classifies else column},
        "simple": True,
        "metrics": _METRICS[problem.task.kind],
        "margins": {"previous": 0.01},
        "exclude": ["COLUMN"],
    }
    found = {
        "groups": [name for name in roles.groups if name in roles.columns],
        "cluster": [name for name in free if named_like_id(name)][:1],
        "by": [name for name in roles.groups if not named_like_id(name)][:2],
        "time": next((n for n in (*roles.time, *free) if source.kind(n) == "time"), None),
        "horizon": "split" if roles.time and not roles.cutoff else None,
    }
    return suggestions | {name: value for name, value in found.items() if value}
