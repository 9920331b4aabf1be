"""Class forecasts from a series' own past."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import polars as pl

from baselift.baselines.group_table import GroupTable, training_sums
from baselift.baselines.temporal import Past, lagged, window_mean
from baselift.data.keys import Key, Keyed
from baselift.data.rows import Rows, on_rows
from baselift.data.splits import TRAIN
from baselift.engines.plan import Plan, scan, together
from baselift.forecast import Candidate, Prediction
from baselift.problem import Problem
from baselift.temporal.timeline import Reading, Timeline


def class_baselines(
    problem: Problem, timeline: Timeline, reading: Reading
) -> Plan[list[Candidate]]:
    return together(
        _majority(problem, timeline, reading, name, width)
        for name, width in (("naive_last_class", 1), ("rolling_majority_w24", 24))
    )


def _majority(
    problem: Problem, timeline: Timeline, reading: Reading, name: str, width: int
) -> Plan[Candidate]:
    """The commonest of the last classes, with the rates that followed it in training."""
    task = problem.task
    outputs, levels = range(len(task.outputs)), pl.Series(np.arange(task.n_classes))

    def recent(rows: Rows, reading: Reading, output: int) -> tuple[Key, int]:
        prior = problem.facts.prior(output)
        channels = [(output, prior[1])] if task.two_class else list(enumerate(prior))
        pasts = [Past(timeline, reading, rows, channel, rate) for channel, rate in channels]
        shares = [lagged(1, past) if width == 1 else window_mean(width, past) for past in pasts]
        votes = np.stack([share.full(rows.n) for share in shares]).round(9)
        codes = (votes[0] > 0.5).astype(np.int8) if task.two_class else votes.argmax(axis=0)
        return Key(codes, levels), shares[0].fallbacks

    def outcomes(rows: Rows) -> tuple[Keyed, ...]:
        lag = _typical_lag(timeline, reading)
        return tuple(training_sums(problem, k, recent(rows, lag, k)[0], rows) for k in outputs)

    sums = yield from scan(on_rows(TRAIN, outcomes))
    tables = [GroupTable.of(problem, k, sums[k]).forecast(problem) for k in outputs]
    decisions = np.append(np.arange(task.n_classes), 0)

    def predict(rows: Rows) -> Prediction:
        sides = (recent(rows, reading, k) for k in outputs)
        return tuple(
            replace(table, index=key.codes, labels=decisions, fallbacks=fallbacks)
            for table, (key, fallbacks) in zip(tables, sides)
        )

    return Candidate(name, predict, in_time=True)


def _typical_lag(timeline: Timeline, reading: Reading) -> int:
    if isinstance(reading, int):
        return reading
    spans = [table.values for split, table in timeline.spans.items() if split != TRAIN]
    lengths = np.concatenate([(last + first)[last >= 0] for last, first in spans])
    return 1 if reading == "cutoff" else max(1, int(np.median(lengths) + 1) // 2)
