"""Metrics by name, and the ones that a task shows by default."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from baselift.data.task import Task
from baselift.errors import InputError, unknown
from baselift.forecast import Candidate
from baselift.metrics import curve, label, point, probability, quantile, ranking, scaled
from baselift.metrics.custom import CustomMetric
from baselift.metrics.custom import metric as described
from baselift.metrics.metric import Metric
from baselift.metrics.payoff import Payoff
from baselift.metrics.scorers import BUILT_IN, by_scoring_name, scoring_names, without_scorer
from baselift.problem import Problem
from baselift.settings import (
    BINARY,
    CLASSIFICATION,
    MULTICLASS,
    MULTILABEL,
    QUANTILE,
    RANKING,
    REGRESSION,
    Settings,
)

METRICS: tuple[Metric, ...] = tuple(
    metric
    for module in (point, scaled, quantile, probability, curve, label, ranking)
    for metric in module.METRICS
)

_DEFAULTS = {
    REGRESSION: ("RMSE", "MAE"),
    QUANTILE: ("pinball_mean",),
    BINARY: ("log_loss", "AUC"),
    MULTICLASS: ("log_loss", "accuracy"),
    MULTILABEL: ("log_loss_macro", "log_loss_micro"),
    RANKING: ("NDCG@10",),
}
_AT_RANK = {"ndcg": ranking.ndcg_at, "map": ranking.map_at}


def requested(settings: Settings) -> list[Any]:
    specs = (settings.metric, *settings.metrics)
    return [without_scorer(spec) for spec in specs if spec is not None]


def payoff_in(settings: Settings) -> Payoff | None:
    payoffs = {spec for spec in requested(settings) if isinstance(spec, Payoff)}
    if len(payoffs) > 1:
        raise InputError("Two payoffs would need two cut-offs. Evaluate them one at a time.")
    return next(iter(payoffs), None)


def task_hint(settings: Settings) -> str | None:
    """What the metrics say about a task that was not stated."""
    for spec in requested(settings):
        tasks = _tasks_of(spec)
        if isinstance(spec, Payoff) or (tasks and tasks <= set(CLASSIFICATION)):
            return "classes"
        if tasks == {REGRESSION}:
            return "metric for numbers"
    return None


def check_names(settings: Settings) -> None:
    """Refuse what is no metric of any task, before any data is read."""
    for spec in requested(settings):
        if isinstance(spec, str):
            if spec.casefold() == "payoff":
                raise InputError("A payoff needs its amounts: payoff(tp=1000, fp=-250).")
            if not _tasks_of(spec):
                own = [metric.name for metric in METRICS]
                others = [name for name in scoring_names() if not _named(name)]
                raise unknown("metric", spec, [*own, *others])
        elif not (isinstance(spec, Payoff | CustomMetric) or callable(spec)):
            raise InputError(f"{spec!r} is not a metric. Give a name, a payoff or a function.")


def _named(spec: str, task: str | None = None) -> list[Metric]:
    """The built-in metrics of that name, or that a scoring name equals in the task."""
    name = spec.strip().casefold()
    if match := re.fullmatch(r"(ndcg|map)@([1-9]\d{0,8})", name):
        return [_AT_RANK[match[1]](int(match[2]))]
    if name in BUILT_IN and task in (None, *BUILT_IN[name][1]):
        name = BUILT_IN[name][0].casefold()
    return [metric for metric in METRICS if metric.name.casefold() == name]


def _tasks_of(spec: Any) -> set[str]:
    """Those that a name fits."""
    if not isinstance(spec, str):
        return set()
    if spec.strip().casefold().startswith("pinball@"):
        return {QUANTILE}
    if built_in := _named(spec):
        return {task for metric in built_in for task in metric.tasks}
    scoring = by_scoring_name(spec)
    return set(scoring[1]) if scoring else set()


def function_in(spec: Any, task: str) -> CustomMetric | None:
    """The function to call, for a metric that is not built in."""
    spec = without_scorer(spec)
    if isinstance(spec, str):
        scoring = None if _named(spec, task) or "@" in spec else by_scoring_name(spec)
        return scoring[0] if scoring and task in scoring[1] else None
    if spec is None or isinstance(spec, Payoff):
        return None
    return spec if isinstance(spec, CustomMetric) else described(spec)


def _levels(task: Task) -> list[Metric]:
    return [quantile.pinball_at(task.alphas, level) for level in range(len(task.alphas))]


def resolve(spec: Any, problem: Problem) -> Metric:
    task, is_headline, spec = problem.task, spec is problem.settings.metric, without_scorer(spec)
    if isinstance(spec, Payoff):
        assert problem.payoff is not None
        options = [problem.payoff.metric()]
    elif custom := function_in(spec, task.kind):
        options = [custom.metric(problem)]
        if is_headline and problem.rewarded:
            options = [replace(options[0], functional=problem.rewarded)]
    elif match := re.fullmatch(r"pinball@(\d*\.?\d+)", spec.strip().casefold()):
        options = [m for m in _levels(task) if m.name == f"pinball@{float(match[1]):.3f}"]
    else:
        options = _named(spec, task.kind)
    for metric in options:
        if task.kind not in metric.tasks:
            continue
        if metric in scaled.METRICS and not (problem.timeline and problem.timeline.in_order):
            raise InputError(
                f"{metric.name} needs `time`, with splits that follow each other in it."
            )
        return metric
    valid = [metric.name for metric in (*METRICS, *_levels(task)) if task.kind in metric.tasks]
    name = options[0].name if options else spec
    raise InputError(
        f"The metric {name!r} does not fit {task.kind}. Choose from {', '.join(valid)}."
    )


def table_metrics(problem: Problem, headline: Any) -> list[Metric]:
    """The columns of the table, the headline first. None stands for the task's own."""
    settings, task = problem.settings, problem.task
    defaults: list[Any] = list(_DEFAULTS[task.kind])
    if task.kind == REGRESSION and len(task.outputs) > 1:
        defaults = ["normalized_RMSE"]
    if task.classifies and settings.by:  # segments of decisions need a mean over rows
        defaults.append("hamming" if task.kind == MULTILABEL else "accuracy")
    specs = [spec for spec in (headline, *defaults, *settings.metrics) if spec is not None]
    metrics: dict[str, Metric] = {}
    sources: dict[str, Any] = {}
    for spec in specs:
        metric = resolve(spec, problem)
        earlier = sources.setdefault(metric.name, spec)
        named = any(isinstance(without_scorer(given), str) for given in (earlier, spec))
        if earlier != spec and not named:
            raise InputError(
                f"Two metrics are called {metric.name!r}. Name them with metric(f, name=)."
            )
        metrics.setdefault(metric.name, metric)
    return [*metrics.values(), *(m for m in _levels(task) if m.name not in metrics)]


def choose_metrics(problem: Problem, models: list[Candidate]) -> tuple[list[Metric], str | None]:
    """The metrics that can judge these models, and a note if the headline is unusual."""
    headline, note = problem.settings.metric, None
    label_only = [model for model in models if model.gives != "probabilities"]
    # Only a model moves the headline: adding `previous` must not change what the others face.
    if headline is None and any(model.tier == "model" for model in label_only):
        headline = "balanced_accuracy"
        note = (
            f"{label_only[0].name!r} gives labels, not probabilities, so the headline is "
            "balanced_accuracy: log loss cannot judge labels fairly."
        )
    chosen = table_metrics(problem, headline)
    if chosen[0].greater_is_better is None:
        raise InputError(
            f"Nothing says whether more {chosen[0].name} is better, so it cannot be the headline. "
            "Move it to `metrics` or, for a function, "
            "use metric(f, greater_is_better=True or False)."
        )
    # Beside models that give only labels, a function can take nothing else.
    if not models or any(model.gives != "labels" for model in models):
        _refuse_unclear(problem)
    for model in label_only:
        if chosen[0].needs_probabilities and not (model.raw_scores and chosen[0].only_ranks):
            raise InputError(
                f"{model.name!r} gives only {model.gives}, which {chosen[0].name} cannot judge "
                "fairly. Give its probabilities, or a metric of decisions such as "
                "balanced_accuracy or F1."
            )
    return chosen, note


def _refuse_unclear(problem: Problem) -> None:
    for name, habits in problem.habits.items():
        if habits.unclear:
            raise InputError(
                f"The metric {name!r} works on labels and on probabilities, and scores them "
                "differently. Say which it takes: metric(f, takes='labels') or "
                "takes='probabilities'."
            )
