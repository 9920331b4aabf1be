"""A model's predictions on held-out rows, and their headline score."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from baselift.arrays import Array
from baselift.baselines.interpret import as_raw, interpret
from baselift.data.chunks import SPLIT_COLUMN
from baselift.data.facts import SplitFacts
from baselift.data.rows import Rows
from baselift.data.splits import HELD_OUT, TRAIN
from baselift.data.task import Task
from baselift.forecast import Candidate
from baselift.metrics.budget import within_budget
from baselift.metrics.metric import Metric
from baselift.metrics.scoring import score
from baselift.preparation import Prepared
from baselift.problem import Problem
from baselift.settings import MULTICLASS, QUANTILE
from baselift.suite.material import encoded, rows_of
from baselift.suite.model import Model

BySplit = dict[str, Array]


def held_out_rows(prepared: Prepared) -> dict[str, Rows]:
    """Every held-out row, with or without a target."""
    part, given = rows_of(prepared, HELD_OUT[0]).part, prepared.problem.facts.given
    return {s: Rows(part, s, part.assignment().rows(s)) for s in HELD_OUT if given[s]}


def predict_held_out(prepared: Prepared, model: Model) -> BySplit:
    found = {
        split: model.scores(encoded(prepared.problem, model.inputs, rows), rows.n)
        for split, rows in held_out_rows(prepared).items()
    }
    if not all(np.isfinite(scores).all() for scores in found.values()):
        raise ArithmeticError("some of its predictions are missing or infinite")
    return found


def headline_score(prepared: Prepared, metric: Metric, split: str, scores: Array) -> float:
    """`scores` are for the rows of the split that have a target."""
    problem = prepared.problem
    prediction = interpret(problem, rows_of(prepared, split), "A fit", as_raw(scores, "A fit"))
    candidate = Candidate("fit", lambda rows: prediction, "model")
    if problem.payoff and problem.payoff.budget:
        only = replace(problem, facts=replace(problem.facts, splits=_only(problem, split)))
        candidate = prepared.run("scoring", within_budget(only, candidate))
    return prepared.run("scoring", score(problem, candidate, split, [metric])).values[metric.name]


def _only(problem: Problem, split: str) -> dict[str, SplitFacts]:
    return {name: problem.facts.splits[name] for name in (TRAIN, split)}


def with_target(prepared: Prepared, split: str, scores: Array) -> Array:
    """From the scores of every row of a split, those of the rows that are judged."""
    every = held_out_rows(prepared)[split].positions()
    return scores[np.searchsorted(every, rows_of(prepared, split).positions())]


def prediction_table(prepared: Prepared, predictions: Mapping[str, BySplit]) -> pl.DataFrame:
    """`row` counts from 0, in the table or in the split's own table."""
    frames, stacked = [], prepared.problem.roles.split == SPLIT_COLUMN
    suffixes = _suffixes(prepared.problem.task)
    for split, rows in held_out_rows(prepared).items():
        columns = {
            f"{name}{suffix}": column
            for name, scores in predictions.items()
            for suffix, column in zip(suffixes, scores[split].reshape(rows.n, -1).T)
        }
        places = np.arange(rows.n) if stacked else rows.positions()
        frames.append(pl.DataFrame({"row": places, "split": [split] * rows.n, **columns}))
    table = pl.concat(frames)
    return table if stacked else table.sort("row")


def _suffixes(task: Task) -> list[str]:
    if task.kind == QUANTILE:
        return [f":{alpha:.3f}" for alpha in task.alphas]
    if task.kind == MULTICLASS:
        return [f":{label}" for label in task.column_order]
    return [f":{output}" for output in task.outputs] if len(task.outputs) > 1 else [""]
