"""Predictions made elsewhere: columns, arrays and fitted estimators."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from baselift.arrays import Array
from baselift.baselines.interpret import Raw, as_raw, estimator_output, interpret, is_estimator
from baselift.data.chunks import is_pandas
from baselift.data.roles import Roles
from baselift.data.rows import Rows
from baselift.data.sources import Source, Stacked, find_column, require_column
from baselift.data.splits import HELD_OUT
from baselift.engines.plan import Plan, each, scan
from baselift.errors import InputError, listed
from baselift.failures import Failure, attempt
from baselift.forecast import Candidate, Prediction
from baselift.problem import Problem
from baselift.report.record import Tier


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
    for attribute in ("feature_names_in_", "feature_names_", "feature_name_"):
        known = [str(column) for column in np.ravel(getattr(estimator, attribute, []))]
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
    return [column for column in roles.columns if column not in roles.structural]


def suggests_numbers(spec: Any, source: Source) -> bool:
    """Whether a prediction looks like a regressor's, which helps to infer the task."""
    if is_estimator(spec):
        return not hasattr(spec, "classes_")
    if isinstance(spec, Mapping):
        return any(suggests_numbers(values, source) for values in spec.values())
    if columns := named_columns(spec, source):
        return (
            len(columns) == 1
            and source.kind(require_column(columns[0], source.names, "prediction")) == "number"
        )
    raw = as_raw(spec, "A prediction")
    return len(raw.columns) == 1 and raw.columns[0].dtype.is_float()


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

    def read(rows: Rows) -> Prediction:
        if columns:
            return interpret(problem, rows, what, Raw(rows.frame(columns).get_columns()))
        if arrays:
            return interpret(problem, rows, what, arrays[rows.split].take(rows))
        raw = attempt(estimator_output, spec, rows.native(inputs), problem.task)
        if isinstance(raw, Failure):
            raise InputError(
                f"{what} failed on the columns {listed(inputs)}: {raw.reason}. "
                "Pass its predictions instead, or a pipeline that takes these columns."
            )
        return interpret(problem, rows, what, raw)

    return Candidate(name, lambda rows: rows.once((tier, name), lambda: read(rows)), tier)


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
