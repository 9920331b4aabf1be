"""What the models of one target learn from, and the rows that stop their boosting."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from baselift.arrays import Array, stable_order, tally
from baselift.baselines.features import Encoder
from baselift.baselines.key_choice import counts_of, coverage, refusal
from baselift.data.chunks import PolarsChunk, kind_of
from baselift.data.queries import queries_of
from baselift.data.roles import named_like_id
from baselift.data.rows import Rows
from baselift.data.splits import TEST, TRAIN, choose_splitter
from baselift.engines.base import Memory
from baselift.preparation import Prepared
from baselift.problem import Problem
from baselift.suite.boosters import Examples
from baselift.suite.inputs import LASTING_OPTIONS, Inputs, id_text
from baselift.temporal.calendar import find_calendar
from baselift.temporal.stamps import time_key


def rows_of(prepared: Prepared, split: str) -> Rows:
    engine = prepared.table.engine
    assert isinstance(engine, Memory)
    return prepared.layout.part(engine.chunk).rows(split)


def by_query(rows: Rows) -> Rows:
    """The rows with each query's together, in table order: an order by label would leak it."""
    if rows.roles.query is None:
        return rows
    queries_of(rows)  # refuses a missing query, and weights that vary within one
    return rows.subset(stable_order(rows.key(rows.roles.query).codes))


def feature_frame(
    problem: Problem, rows: Rows, names: Sequence[str], as_text: Collection[str]
) -> pl.DataFrame:
    """The columns, with a `time` that is given as text read as the times that it names."""
    frame, clock = rows.frame(names), problem.roles.clock
    frame = frame.with_columns(id_text(frame[name]) for name in as_text if name in names)
    for name in problem.roles.time:
        if clock and name in names and kind_of(frame.schema[name]) == "text":
            key = time_key(rows.chunk, clock.of(name)).take(rows.select)
            if key.levels.dtype.is_temporal():  # numbered weeks stay text
                frame = frame.with_columns(key.levels.gather(key.codes).alias(name))
    return frame


def _repeats(problem: Problem, rows: Rows, name: str) -> bool:
    """Whether an id recurs in training, and again in the held-out rows."""
    counts = counts_of((name,), rows)
    held_out = counts_of((name,), rows.part.rows(problem.facts.held_out[-1]))
    return not refusal(problem, counts) and coverage(counts, held_out) >= 0.5


def describe_columns(
    problem: Problem, types: Mapping[str, pl.DataType], encoder: Encoder
) -> Inputs:
    stated = problem.settings.stated()
    if problem.roles.clock and problem.roles.clock.date_order:
        stated["date_order"] = problem.roles.clock.date_order
    return Inputs(
        kinds={name: kind_of(dtype) for name, dtype in types.items()},
        zones={n: getattr(t, "time_zone", None) for n, t in types.items() if kind_of(t) == "time"},
        file_options={name: stated[name] for name in LASTING_OPTIONS if name in stated},
        encoder=encoder,
    )


def encoded(problem: Problem, inputs: Inputs, rows: Rows) -> Any:
    names = list(inputs.kinds)
    if inputs.raw:
        return inputs.encode(rows.frame(names))
    return inputs.encode(feature_frame(problem, rows, names, inputs.encoder.levels))


@dataclass(frozen=True)
class Material:
    problem: Problem
    rows: Rows
    inputs: Inputs
    matrix: Array
    features: list[str]
    wordy: list[str]  # text columns with too many levels for the trees

    @classmethod
    def of(cls, problem: Problem, rows: Rows, most_levels: int) -> Material:
        roles, training = problem.roles, rows.part.rows(TRAIN)
        ids = [n for n in roles.learnable if named_like_id(n) and _repeats(problem, training, n)]
        rows, features = (
            by_query(rows),
            [n for n in roles.learnable if n in ids or not named_like_id(n)],
        )
        # Counted on the keys that the per-group baselines use, so their text is never copied.
        texts = [n for n in features if kind_of(rows.chunk.column(n).dtype) == "text"]
        wordy = [n for n in texts if n not in roles.time and _levels(rows, n) > most_levels]
        # An id with more levels stays a number, which trees can still cut anywhere.
        named = [name for name in ids if _levels(rows, name) <= most_levels]
        frame = feature_frame(problem, rows, [n for n in features if n not in wordy], named)
        encoder = Encoder.fit(frame, most_levels)
        inputs = describe_columns(
            problem, {name: frame[name].dtype for name in encoder.sources}, encoder
        )
        return cls(problem, rows, inputs, encoder.matrix(frame), features, wordy)

    def like(self, rows: Rows) -> Material:
        """Other rows, encoded as these are."""
        rows = by_query(rows)
        return replace(self, rows=rows, matrix=encoded(self.problem, self.inputs, rows))

    def obstacle(self) -> str | None:
        """Why nothing can be learnt, if so."""
        if not self.matrix.size or not any(map(varies, self.matrix.T)):
            return "no feature varies in the training rows, besides ids and columns with a role"
        if not any(varies(self.rows.y(k)) for k in range(len(self.problem.task.outputs))):
            return "the target is the same in every training row"
        return None

    def examples(self, output: int) -> Examples:
        rows, y, query = self.rows, self.rows.y(output), None
        if rows.roles.query:
            query = rows.key(rows.roles.query).codes.astype(np.int64)
            y = np.exp2(y) - 1 if self.problem.settings.gain == "exponential" else y
        # Boosters' limits on a leaf are in units of weight.
        weight = None if rows.weight is None else rows.weight / rows.weight.mean()
        return Examples(self.matrix, y, weight, query)

    def last_fifth(self) -> Array:
        """A mask of rows to set aside: the latest, whole queries or clusters, or a seeded draw."""
        problem = self.problem
        roles, settings = replace(problem.roles, split=None, cutoff=None), problem.settings
        names = dict.fromkeys(
            filter(
                None, (*roles.time, roles.query, *roles.series, *roles.cluster, roles.targets[0])
            )
        )
        chunk = PolarsChunk(self.rows.frame(list(names)))
        engine = Memory(chunk)
        calendar = engine.run(find_calendar(roles.clock, roles.series)) if roles.clock else None
        splitter, _ = engine.run(
            choose_splitter(roles, problem.task, calendar, settings.random_state + 1)
        )
        return splitter(chunk).mask(TEST)


def varies(values: Array) -> bool:
    first = values[0]
    return bool((~np.isnan(values) if np.isnan(first) else values != first).any())


def _levels(rows: Rows, name: str) -> int:
    key = rows.key(name)
    return key.levels.filter(pl.Series(tally(key.codes, key.size) > 0)).count()
