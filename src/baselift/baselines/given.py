"""Predictions made elsewhere: columns, arrays and fitted estimators."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from baselift.arrays import Array
from baselift.baselines.column_names import follows_names, named_in
from baselift.baselines.interpret import Raw, Reading, as_raw, interpret, settle
from baselift.baselines.several_models import beyond_chances
from baselift.data.chunks import is_pandas, kind_of
from baselift.data.rows import Rows
from baselift.data.sources import Source, Stacked, find_column, require_column
from baselift.data.splits import HELD_OUT
from baselift.engines.plan import Plan, each, scan
from baselift.errors import InputError, listed
from baselift.failures import Failure, attempt
from baselift.forecast import Candidate, Prediction
from baselift.metrics.registry import resolve
from baselift.models.anatomy import is_estimator, methods_of, model_and_columns
from baselift.models.answers import asker_for, oriented
from baselift.models.feeding import settled_feed
from baselift.notices import ClassesNumbered, Notice
from baselift.problem import Problem
from baselift.report.record import Tier
from baselift.settings import BINARY

Answer = Callable[[Rows], Raw]


def named_columns(spec: Any, source: Source) -> list[str]:
    """The columns that a prediction names. A long list of text is labels, not names."""
    if isinstance(spec, str):
        return [spec]
    if not (isinstance(spec, list | tuple) and spec and all(isinstance(v, str) for v in spec)):
        return []
    distinct = len(set(spec)) == len(spec)
    known = distinct and any(find_column(name, source.names) for name in spec)
    return list(spec) if known or (distinct and len(spec) <= 20) else []


def class_order(problem: Problem, source: Source) -> tuple[Any, ...]:
    """The labels, in the order of the first model's columns that name them all."""
    labels = problem.task.column_order
    for spec in (*problem.settings.predictions.values(), problem.settings.previous):
        places = named_in(named_columns(spec, source), labels)
        if follows_names(places) and len(places) == len(labels) and not problem.settings.classes:
            return tuple(labels[place] for place in places if place is not None)
    return labels


def suggested_task(spec: Any, source: Source, outputs: int) -> Plan[str | None]:
    """Whether a prediction looks like one of "numbers" or of "classes"."""
    if is_estimator(spec):
        classes = attempt(lambda: methods_of(model_and_columns(spec)[0]).classes)
        return "numbers" if classes is None or isinstance(classes, Failure) else "classes"
    if isinstance(spec, Mapping):
        first = next(iter(spec.values()), None)
        return None if first is None else (yield from suggested_task(first, source, outputs))
    if columns := [
        require_column(n, source.names, "prediction") for n in named_columns(spec, source)
    ]:
        kinds = [source.kind(name) for name in columns]
        if len(columns) > 1 and outputs == 1 and (yield from beyond_chances(columns)):
            return "numbers" if "number" in kinds else None
    else:
        kinds = [kind_of(column.dtype) for column in as_raw(spec, "A prediction", outputs).columns]
    if len(kinds) > 1:
        return "classes" if outputs == 1 else None
    return "numbers" if kinds == ["number"] else None


@dataclass(frozen=True)
class _Aligned:
    """An array, and the table position of each of its rows."""

    raw: Raw
    positions: Array | None  # None: it covers the whole table

    def take(self, rows: Rows) -> Raw:
        index = rows.positions()
        if self.positions is not None:
            if len(index) == len(self.positions):
                return self.raw
            index = np.searchsorted(self.positions, index)
        return replace(self.raw, columns=[column.gather(index) for column in self.raw.columns])


def given(problem: Problem, source: Source, name: str, spec: Any, tier: Tier) -> Plan[Candidate]:
    what = f"The prediction {name!r}"
    notices: list[Notice] = []
    columns = [require_column(c, source.names, "prediction") for c in named_columns(spec, source)]
    if leaked := set(columns) & set(problem.roles.targets):
        raise InputError(f"{what} names the target {listed(leaked)}. Name the model's own column.")
    answer: Answer
    if is_estimator(spec):
        answer, notices = yield from _fitted(problem, source, what, name, spec)
    elif columns:
        answer = lambda rows: Raw([rows.frame([c]).to_series() for c in columns], columns)  # noqa: E731
    else:
        arrays = yield from _aligned(problem, source, what, spec)
        answer = lambda rows: arrays[rows.split].take(rows)  # noqa: E731
    candidate = yield from as_candidate(problem, what, name, tier, answer)
    if isinstance(candidate, Failure):
        raise InputError(f"{what} cannot be read: {candidate.reason}. Give numbers or labels.")
    return replace(candidate, notices=tuple(notices))


def as_candidate(
    problem: Problem, what: str, name: str, tier: Tier, answer: Answer
) -> Plan[Candidate | Failure]:
    """The user's own answers, read in one way in every partition."""
    metric = problem.settings.metric
    ranks = metric is not None and not problem.payoff and resolve(metric, problem).only_ranks

    def raw(rows: Rows) -> Raw:
        return rows.once((tier, name, "raw"), lambda: answer(rows))

    found = yield from settle(problem, what, raw, ranks)
    if isinstance(found, Failure):
        return found
    reading: Reading = found

    def predict(rows: Rows) -> Prediction:
        return rows.once((tier, name), lambda: interpret(problem, rows, what, raw(rows), reading))

    if not problem.task.classifies:
        return Candidate(name, predict, tier, built_in=False)
    if not reading.scores:
        gives: Any = "probabilities" if reading.soft else "labels"
        return Candidate(name, predict, tier, built_in=False, gives=gives)
    gives = "scores and labels" if reading.decided or not problem.task.two_class else "scores"
    note = f"gives {gives} but no probabilities, so metrics that need more are left empty"
    return Candidate(name, predict, tier, (note,), built_in=False, gives=gives)


def _fitted(
    problem: Problem, source: Source, what: str, name: str, spec: Any
) -> Plan[tuple[Answer, list[Notice]]]:
    model = model_and_columns(spec)[0]
    first = asker_for(problem, what, model)
    feed = yield from settled_feed(problem, source, what, spec, first)
    ask = yield from oriented(problem, what, model, first, feed)

    def answer(rows: Rows) -> Raw:
        raw = attempt(lambda: ask(feed(rows.native(feed.columns))))
        if isinstance(raw, Failure):
            raise InputError(
                f"{what} failed on the columns {listed(feed.columns)}: {raw.reason}. "
                "Pass its predictions instead, or a pipeline that takes these columns."
            )
        return raw

    if not (ask.numbered and problem.task.kind == BINARY):
        return answer, []
    label = problem.task.classes[0][[*ask.codes[0].values()][-1]]
    return answer, [ClassesNumbered(label, model=name)]


def _aligned(problem: Problem, source: Source, what: str, spec: Any) -> Plan[dict[str, _Aligned]]:
    facts, outputs = problem.facts, len(problem.task.outputs)
    total, present = sum(facts.given.values()), [s for s in HELD_OUT if facts.given[s]]
    if isinstance(spec, Mapping):
        if strange := set(spec) - set(present):
            raise InputError(
                f"{what} is given for {listed(strange)}, "
                f"but the held-out splits are {listed(present)}."
            )
        if lacking := set(facts.held_out) - set(spec):
            raise InputError(
                f"{what} is missing for {listed(lacking)}. Give it for each held-out split."
            )
    else:
        raw = as_raw(spec, what, outputs)
        if raw.height == total:
            _check_index(what, spec, source.index)
            return dict.fromkeys(present, _Aligned(raw, None))
        if len(present) > 1 or raw.height != facts.given[present[0]]:
            sizes = " and ".join(f"{facts.given[split]:,} {split}" for split in present)
            fix = (
                "{'val': ..., 'test': ...}"
                if len(present) > 1
                else f"one for each {present[0]} row"
            )
            raise InputError(
                f"{what} has {raw.height:,} rows, but the table has {total:,}, of which {sizes}. "
                f"Give one for each row of the table, or {fix}."
            )
        spec = {present[0]: spec}

    def positions(split: str) -> Plan[list[Array]]:
        return scan(lambda part: [part.chunk.positions(part.assignment().rows(split))])

    arrays = {}
    for split, pieces in (yield from each({split: positions(split) for split in spec})).items():
        raw = as_raw(spec[split], what, outputs)
        places = np.sort(np.concatenate(pieces), kind="stable")
        if raw.height != len(places):
            raise InputError(
                f"{what} has {raw.height:,} rows for {split}, which has {len(places):,}. "
                "Give one for each row, including those without a target."
            )
        if isinstance(source, Stacked):
            _check_index(what, spec[split], source.tables[split].index)
        elif source.index is not None and is_pandas(spec[split]):
            _check_index(what, spec[split], source.index[places])
        arrays[split] = _Aligned(raw, places)
    return arrays


def _check_index(what: str, values: Any, index: Any) -> None:
    own = getattr(values, "index", None) if is_pandas(values) else None
    if index is not None and own is not None and not own.equals(index):
        raise InputError(
            f"{what} has another pandas index than its rows of the table, so its order is in "
            "doubt. Reindex it like the table or, if the order is right, pass .to_numpy()."
        )
