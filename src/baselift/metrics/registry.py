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
    return [spec for spec in (settings.metric, *settings.metrics) if spec is not None]


def payoff_in(settings: Settings) -> Payoff | None:
    payoffs = {spec for spec in requested(settings) if isinstance(spec, Payoff)}
    if len(payoffs) > 1:
        raise InputError("Two payoffs would need two cut-offs. Evaluate them one at a time.")
    return next(iter(payoffs), None)


def task_hint(settings: Settings) -> str | None:
    """What the metrics say about a task that was not stated."""
    for spec in requested(settings):
        tasks = {task for metric in _named(spec) for task in metric.tasks}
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
            if not _named(spec) and not spec.casefold().startswith("pinball@"):
                raise unknown("metric", spec, [metric.name for metric in METRICS])
        elif not (isinstance(spec, Payoff | CustomMetric) or callable(spec)):
            raise InputError(f"{spec!r} is not a metric. Give a name, a payoff or a function.")


def _named(spec: Any) -> list[Metric]:
    if not isinstance(spec, str):
        return []
    if match := re.fullmatch(r"(ndcg|map)@([1-9]\d{0,8})", spec.strip().casefold()):
        return [_AT_RANK[match[1]](int(match[2]))]
    return [metric for metric in METRICS if metric.name.casefold() == spec.strip().casefold()]


def _levels(task: Task) -> list[Metric]:
    return [quantile.pinball_at(task.alphas, level) for level in range(len(task.alphas))]


def resolve(spec: Any, problem: Problem) -> Metric:
    task = problem.task
    if isinstance(spec, Payoff):
        assert problem.payoff is not None
        options = [problem.payoff.metric()]
    elif not isinstance(spec, str):
        custom = spec if isinstance(spec, CustomMetric) else described(spec)
        options = [custom.metric(task, problem.roles.weight is not None)]
        if spec is problem.settings.metric and problem.rewarded:
            options = [replace(options[0], functional=problem.rewarded)]
    elif match := re.fullmatch(r"pinball@(\d*\.?\d+)", spec.strip().casefold()):
        options = [m for m in _levels(task) if m.name == f"pinball@{float(match[1]):.3f}"]
    else:
        options = _named(spec)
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


def choose_metrics(problem: Problem, models: list[Candidate]) -> tuple[list[Metric], str | None]:
    """The columns of the table, the headline first, and a note if the headline is unusual."""
    settings, task, note = problem.settings, problem.task, None
    defaults: list[Any] = list(_DEFAULTS[task.kind])
    if task.kind == REGRESSION and len(task.outputs) > 1:
        defaults = ["normalized_RMSE"]
    headline = settings.metric
    label_only = [model for model in models if model.gives != "probabilities"]
    # Only a model moves the headline: adding `previous` must not change what the others face.
    if headline is None and any(model.tier == "model" for model in label_only):
        headline = "balanced_accuracy"
        note = (
            f"{label_only[0].name!r} gives labels, not probabilities, so the headline is "
            "balanced_accuracy: log loss cannot judge labels fairly."
        )
    if task.classifies and settings.by:  # segments of decisions need a mean over rows
        defaults.append("hamming" if task.kind == MULTILABEL else "accuracy")
    specs = [spec for spec in (headline, *defaults, *settings.metrics) if spec is not None]
    metrics: dict[str, Metric] = {}
    sources: dict[str, Any] = {}
    for spec in specs:
        metric = resolve(spec, problem)
        earlier = sources.setdefault(metric.name, spec)
        if earlier != spec and not (isinstance(earlier, str) or isinstance(spec, str)):
            raise InputError(
                f"Two metrics are called {metric.name!r}. Name them with metric(f, name=)."
            )
        metrics.setdefault(metric.name, metric)
    chosen = list(
        {**metrics, **{m.name: m for m in _levels(task) if m.name not in metrics}}.values()
    )
    if chosen[0].greater_is_better is None:
        raise InputError(
            f"Nothing says whether more {chosen[0].name} is better, so it cannot be the headline. "
            "Move it to `metrics` or, for a function, "
            "use metric(f, greater_is_better=True or False)."
        )
    for model in label_only:
        if chosen[0].needs_probabilities and not (model.raw_scores and chosen[0].only_ranks):
            raise InputError(
                f"{model.name!r} gives only {model.gives}, which {chosen[0].name} cannot judge "
                "fairly. Give its probabilities, or a metric of decisions such as "
                "balanced_accuracy or F1."
            )
    return chosen, note
