"""Counts of the targets and classes that a metric's average leaves out."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from baselift.metrics.curve import CURVE
from baselift.metrics.metric import Metric
from baselift.problem import Problem
from baselift.settings import MULTICLASS

if TYPE_CHECKING:
    from baselift.inference.scoreboard import Scoreboard


def outputs_left_out(problem: Problem, board: Scoreboard) -> dict[str, dict[str, Any]]:
    """By metric: what is left out, and how many in each split."""
    several = problem.task.kind == MULTICLASS
    what = "classes that have no row" if several else "targets on which it is undefined"
    found = {}
    for metric in board.metrics:
        counts = {split: _count(problem, board, metric, split) for split in problem.facts.held_out}
        if any(counts.values()):
            found[metric.name] = {"what": what, **counts}
    return found


def _count(problem: Problem, board: Scoreboard, metric: Metric, split: str) -> int:
    if problem.task.kind == MULTICLASS:
        by_class = metric.statistic is CURVE or metric.name == "balanced_accuracy"
        return by_class * int((problem.facts.splits[split].class_rows[0] == 0).sum())
    if len(problem.task.outputs) == 1 or metric.statistic.joint:
        return 0
    totals = (board.scores[c.name, split].totals.get(metric.name) for c in board.candidates)
    with np.errstate(all="ignore"):
        scores = [metric.finish(found[None], problem) for found in totals if found is not None]
    return max((int(np.isnan(by_output).sum()) for by_output in scores), default=0)
