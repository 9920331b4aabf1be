"""Predictions made elsewhere: columns, arrays and fitted estimators."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from baselift.arrays import Array
from baselift.baselines.interpret import Raw, as_raw, estimator_output, interpret, is_estimator
from baselift.data.chunks import is_pandas, kind_of
from baselift.data.roles import Roles
from baselift.data.rows import Rows
from baselift.data.sources import Source, Stacked, find_column, require_column
from baselift.data.splits import HELD_OUT
from baselift.data.task import Task, spelling
from baselift.engines.plan import Plan, each, scan
from baselift.errors import InputError, listed
from baselift.failures import Failure, attempt
from baselift.forecast import Candidate, Prediction
from baselift.problem import Problem
from baselift.report.record import Tier
from baselift.settings import BINARY

# As scikit-learn, CatBoost, LightGBM and its booster, and XGBoost's booster call them.
_FEATURE_NAMES = (
    "feature_names_in_",
    "feature_names_",
    "feature_name_",
    "feature_name",
    "feature_names",
)


def named_columns(spec: Any, source: Source) -> list[str]:
    """The columns that a prediction names. A long list of text is labels, not names."""
    if isinstance(spec, str):
        return [spec]
    if not (isinstance(spec, list | tuple) and spec and all(isinstance(v, str) for v in spec)):
        return []
    distinct = len(set(spec)) == len(spec)
    known = distinct and any(find_column(name, source.names) for name in spec)
    return list(spec) if known or (distinct and len(spec) <= 20) else []


def estimator_inputs(estimator: Any, roles: Roles, name: str) -> list[str]:
    """The columns that it was fitted on, or else all that have no role."""
    for attribute in _FEATURE_NAMES:
        names = getattr(estimator, attribute, None)
        names = names() if callable(names) else names
        known = [] if names is None else [str(column) for column in names]
        made_up = known[:1] in (["Column_0"], ["0"]) and known[0] not in roles.columns
        if known and not made_up:
            # LightGBM replaces the spaces in a name.
            spellings = {column.replace(" ", "_"): column for column in roles.columns}
            columns = [
                require_column(
                    spellings.get(c, c) if c not in roles.columns else c,
                    roles.columns,
                    f"{name} feature",
                )
                for c in known
            ]
            if leaked := set(columns) & set(roles.targets):
                raise InputError(
                    f"{name} reads the target {listed(leaked)}. Refit it without that."
                )
            return columns
    taken = {*roles.structural, *roles.excluded} - set(roles.inferred)
    return [column for column in roles.columns if column not in taken]


def suggested_task(spec: Any, source: Source, outputs: int) -> str | None:
    """Whether a prediction looks like one of "numbers" or of "classes"."""
    if is_estimator(spec):
        objective = str(getattr(spec, "params", ""))  # of a LightGBM booster
        return (
            "classes"
            if np.size(getattr(spec, "classes_", ())) > 1 or "multiclass" in objective
            else "numbers"
        )
    if isinstance(spec, Mapping):
        return next((suggested_task(values, source, outputs) for values in spec.values()), None)
    if columns := named_columns(spec, source):
        kinds = [source.kind(require_column(name, source.names, "prediction")) for name in columns]
    else:
        kinds = [kind_of(column.dtype) for column in as_raw(spec, "A prediction").columns]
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
        return Raw([column.gather(index) for column in self.raw.columns], self.raw.names)


def given(problem: Problem, source: Source, name: str, spec: Any, tier: Tier) -> Plan[Candidate]:
    what = f"The prediction {name!r}"
    columns = [require_column(c, source.names, "prediction") for c in named_columns(spec, source)]
    if leaked := set(columns) & set(problem.roles.targets):
        raise InputError(f"{what} names the target {listed(leaked)}. Name the model's own column.")
    inputs = estimator_inputs(spec, problem.roles, what) if is_estimator(spec) else []
    arrays = (
        {} if columns or is_estimator(spec) else (yield from _aligned(problem, source, what, spec))
    )

    names = _classes_named(problem, columns)
    by_order = is_estimator(spec) and _judged_by_order(problem, spec)

    notes = (
        "its margins stand in for probabilities, so only their order means anything",
    ) * by_order

    def read(rows: Rows) -> Prediction:
        if columns:
            return interpret(problem, rows, what, Raw(rows.frame(columns).get_columns(), names))
        if arrays:
            return interpret(problem, rows, what, arrays[rows.split].take(rows))
        raw = attempt(
            _order_of if by_order else estimator_output, spec, rows.native(inputs), problem.task
        )
        if isinstance(raw, Failure):
            raise InputError(
                f"{what} failed on the columns {listed(inputs)}: {raw.reason}. "
                "Pass its predictions instead, or a pipeline that takes these columns."
            )
        return interpret(problem, rows, what, raw)

    def remembered(rows: Rows) -> Prediction:
        return rows.once((tier, name), lambda: read(rows))

    return Candidate(name, remembered, tier, notes, built_in=False)


def _classes_named(problem: Problem, columns: list[str]) -> list[Any] | None:
    """The class of each column, if they are called low and high, or p_low and p_high."""
    labels = problem.task.column_order
    if len(columns) < 2 or problem.settings.classes or len(problem.task.outputs) > 1:
        return None
    known = {spelling(label).casefold(): label for label in labels}
    for length in range(len(columns[0])):
        endings = [column[length:].casefold() for column in columns]
        if sorted(endings) == sorted(known) and len({column[:length] for column in columns}) == 1:
            return [known[ending] for ending in endings]
    return None


def _judged_by_order(problem: Problem, estimator: Any) -> bool:
    """Whether a classifier without probabilities can give what the headline needs: an order."""
    ordering = str(problem.settings.metric).casefold() in ("auc", "average_precision")
    margins = hasattr(estimator, "decision_function") and not hasattr(estimator, "predict_proba")
    return ordering and margins and problem.task.kind == BINARY


def _order_of(estimator: Any, features: Any, task: Task) -> Raw:
    high = 0.5 + np.arctan(estimator.decision_function(features)) / np.pi
    return Raw([pl.Series(1 - high), pl.Series(high)], estimator.classes_.tolist(), by_class=True)


def _aligned(problem: Problem, source: Source, what: str, spec: Any) -> Plan[dict[str, _Aligned]]:
    facts = problem.facts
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
        raw = as_raw(spec, what)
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
        raw, places = as_raw(spec[split], what), np.sort(np.concatenate(pieces), kind="stable")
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
    if index is not None and is_pandas(values) and not values.index.equals(index):
        raise InputError(
            f"{what} has another pandas index than its rows of the table, so its order is in "
            "doubt. Reindex it like the table or, if the order is right, pass .to_numpy()."
        )
