"""The best and the worst that a metric can give."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from baselift.data.rows import Rows
from baselift.engines.plan import Plan
from baselift.forecast import Candidate, Forecast, Prediction, hard_labels
from baselift.inference.scoreboard import score_all
from baselift.metrics.budget import within_budget
from baselift.metrics.metric import Metric
from baselift.metrics.registry import function_in
from baselift.problem import Problem
from baselift.settings import QUANTILE


def _oracle(problem: Problem, right: bool, rows: Rows) -> Prediction:
    """The truth, or what is furthest from it."""
    task, outputs = problem.task, list(rows.ys())
    if task.classifies:
        # Without labels of its own, it acts only where acting pays.
        labels = outputs if right else [(y + 1) % task.n_classes for y in outputs]
        return tuple(
            replace(hard_labels(y, task.n_classes, task.two_class), labels=None) for y in labels
        )
    if not right:
        moments = problem.facts.train.moments
        outputs = [1e3 * (abs(m.mean) + m.deviation) - y for m, y in zip(moments, outputs)]
    if task.kind == QUANTILE:
        return (Forecast(np.broadcast_to(outputs[0], (len(task.alphas), rows.n))),)
    return tuple(map(Forecast, outputs))


def _scores(
    problem: Problem, metric: Metric, right: bool, splits: list[str]
) -> Plan[dict[str, float]]:
    oracle = Candidate("oracle", partial(_oracle, problem, right))
    unswayed = replace(problem, settings=problem.settings.changed(threshold=None))
    if problem.payoff and problem.payoff.budget:
        oracle = yield from within_budget(unswayed, oracle)
    board = yield from score_all(unswayed, [oracle], [metric], splits)
    return {split: board.value(oracle, split) for split in splits}


def perfect_scores(problem: Problem, metric: Metric) -> Plan[dict[str, float]]:
    """The best possible score on each held-out split."""
    if metric.perfect is not None:
        return dict.fromkeys(problem.facts.held_out, metric.perfect)
    return (yield from _scores(problem, metric, True, problem.facts.held_out))


def with_worst(problem: Problem, metric: Metric, perfect: dict[str, float]) -> Plan[Metric]:
    """Find out whether a user's function is a score from 0 to 1."""
    split = problem.facts.held_out[-1]
    own = function_in(problem.settings.metric, problem.task.kind)
    if not (own and metric.greater_is_better and abs(perfect[split] - 1) < 1e-9):
        return metric
    worst = (yield from _scores(problem, metric, False, [split]))[split]
    return replace(metric, worst=0.0) if worst >= 0 else metric
