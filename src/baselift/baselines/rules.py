"""Rules of thumb, written in SQL or as functions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from baselift import limits
from baselift.arrays import Array
from baselift.baselines.constant import clamped_levels
from baselift.baselines.group_table import GroupTable, training_sums
from baselift.baselines.interpret import Raw, as_raw, interpret
from baselift.data.chunks import as_floats, kind_of
from baselift.data.keys import Key, Keyed
from baselift.data.roles import Roles
from baselift.data.rows import Part, Rows, on_rows
from baselift.data.sources import require_column
from baselift.data.splits import TRAIN
from baselift.engines.order import quantiles
from baselift.engines.plan import Plan, scan
from baselift.errors import InputError, listed
from baselift.failures import Failure, attempt
from baselift.forecast import Candidate, Forecast, Prediction
from baselift.notices import RuleNeverVaries
from baselift.problem import Problem
from baselift.settings import QUANTILE, REGRESSION
from baselift.sql.program import Program, compiled
from baselift.sql.syntax import RuleError

_ONLY_THE_KNOWN = "Use only what is known beforehand."


@contextmanager
def _blaming(name: str, columns: Mapping[str, pl.Series] | None) -> Iterator[None]:
    try:
        yield
    except RuleError as error:
        empty = [used for used, column in (columns or {}).items() if not column.count()]
        hint = f" There are no values in {listed(empty)}." if empty else ""
        raise InputError(f"The rule {name!r} {error}{hint}") from error


def _programs(
    name: str, rule: Any, columns: Mapping[str, pl.Series] | None = None
) -> list[Program]:
    """For each output of an SQL rule, how it is worked out from columns such as these."""
    texts = [rule] if isinstance(rule, str) else rule
    if not (isinstance(texts, list | tuple) and texts and all(isinstance(t, str) for t in texts)):
        raise InputError(
            f"The rule {name!r} must be an SQL expression or a function, not {rule!r}."
        )
    for text in texts:
        if len(text) > limits.RULE_CHARACTERS:
            raise InputError(
                f"The rule {name!r} is longer than {limits.RULE_CHARACTERS:,} characters. "
                "Work it out as a column, and name that column as the rule."
            )
    schema = None if columns is None else tuple((n, c.dtype) for n, c in columns.items())
    with _blaming(name, columns):
        return [compiled(text, schema) for text in texts]


def rule_columns(name: str, rule: Any, roles: Roles) -> dict[str, str]:
    """For each name that the rule uses, the table's column."""
    if callable(rule):
        return {column: column for column in roles.inputs}
    used = [root for program in _programs(name, rule) for root in program.columns]
    columns = {root: require_column(root, roles.columns, f"rule {name!r}") for root in used}
    if leaked := set(columns.values()) & set(roles.targets):
        raise InputError(f"The rule {name!r} reads the target {listed(leaked)}. {_ONLY_THE_KNOWN}")
    return columns


def _evaluator(problem: Problem, name: str, rule: Any) -> Callable[[Rows], Raw]:
    what, columns = f"The rule {name!r}", rule_columns(name, rule, problem.roles)
    if callable(rule):
        return lambda rows: as_raw(rule(rows.native(list(columns))), what)

    def evaluate(rows: Rows) -> Raw:
        inputs = {
            used: _plain(rows.frame([own]).to_series().alias("")) for used, own in columns.items()
        }
        programs = _programs(name, rule, inputs)
        if not problem.resident and not all(program.row_by_row for program in programs):
            raise InputError(
                f"{what} looks at other rows, which a partition may lack. Write the number, or "
                "the format of a date, into the rule, or set engine='memory'."
            )
        with _blaming(name, inputs):
            return Raw([program.run(inputs, rows.n) for program in programs])

    return evaluate


def _plain(column: pl.Series) -> pl.Series:
    """The same values, whichever library or file they came from."""
    if column.dtype.is_float():
        return column.fill_nan(None)
    if column.dtype.is_integer() and column.dtype != pl.UInt64:
        return column.cast(pl.Int64)  # small types would wrap around in arithmetic
    return column.cast(pl.String) if kind_of(column.dtype) == "text" else column


def fit_rule(problem: Problem, name: str, rule: Any) -> Plan[Candidate | Failure]:
    what, task = f"The rule {name!r}", problem.task
    evaluate = _evaluator(problem, name, rule)

    def answered(rows: Rows) -> tuple[Rows, Raw]:
        """The rows that the rule has an answer for, which in a held-out split must be all."""
        raw = evaluate(rows)
        if raw.height != rows.n:
            raise InputError(
                f"{what} gave {raw.height:,} rows for {rows.n:,}. Give one for each row."
            )
        known = np.logical_and.reduce([_plain(c).is_not_null().to_numpy() for c in raw.columns])
        if known.all():
            return rows, raw
        if rows.split != TRAIN:
            raise InputError(
                f"{what} is null in {rows.where(int(known.argmin()))}, as an input is missing "
                "there. Say what should happen then, for example with COALESCE(..., FALSE)."
            )
        return rows.subset(known), Raw([column.filter(pl.Series(known)) for column in raw.columns])

    def answers(rows: Rows) -> tuple[Rows, Raw]:
        return rows.once(("rule", name), lambda: answered(rows))

    def direct(rows: Rows, raw: Raw) -> Prediction:
        if task.kind == QUANTILE and len(raw.columns) == 1:
            raw = Raw(raw.columns * len(task.alphas))
        return interpret(problem, rows, what, raw)

    def sides(rows: Rows, raw: Raw) -> list[Key] | None:
        """For a rule that only sorts rows into sides, each row's side."""
        if task.classifies:
            forecasts = direct(rows, raw)
            if all(forecast.hard for forecast in forecasts):
                levels = pl.Series(np.arange(task.n_classes))
                return [Key(f.index, levels) for f in forecasts if f.index is not None]
        elif task.kind == REGRESSION and all(c.dtype == pl.Boolean for c in raw.columns):
            return [Key.of(raw.columns[k % len(raw.columns)]) for k in range(len(task.outputs))]
        return None

    def train(rows: Rows) -> tuple[tuple[Keyed, ...] | None, int, int]:
        rows, raw = answers(rows)
        keys = sides(rows, raw) if rows.n else None
        sums = keys and tuple(training_sums(problem, k, key, rows) for k, key in enumerate(keys))
        return sums or None, rows.n * (keys is None), rows.n * (len(raw.columns) == 1)

    def lacks_sides(rows: Rows) -> int:
        return rows.n * (sides(*answers(rows)) is None)

    # One row with a fraction, in any split or partition, makes it no yes/no rule in all of them.
    jobs = {TRAIN: train, **dict.fromkeys(problem.facts.held_out, lacks_sides)}
    found = yield from scan(
        lambda part: {
            split: on_rows(split, partial(attempt, job))(part) for split, job in jobs.items()
        }
    )
    for failure in found.values():
        if isinstance(failure, Failure):
            return _unless_it_wanted_the_target(what, failure, problem.roles)
    sums, without_sides, single = found.pop(TRAIN)
    without_sides += sum(filter(None, found.values()))
    tables = (
        [] if without_sides else [GroupTable.of(problem, k, s) for k, s in enumerate(sums or ())]
    )
    spread = np.zeros((1, 1))
    if task.kind == QUANTILE and single:
        spread = (yield from _residual_quantiles(problem, answers, single))[:, None]

    def predict(rows: Rows) -> Prediction:
        keys = sides(*answers(rows)) if tables else None
        if keys is None:
            rows, raw = answers(rows)
            forecasts = direct(rows, raw)
            if without_sides and task.two_class and len(raw.columns) == len(forecasts) == 1:
                # Probabilities, though these rows may hold only 0 and 1.
                return (Forecast(as_floats(raw.columns[0])),)
            return (Forecast(forecasts[0].values + spread),) if task.kind == QUANTILE else forecasts
        decisions = np.append(np.arange(task.n_classes), 0) if task.classifies else None
        return tuple(
            replace(table.forecast(problem), index=table.keyed.locate(key), labels=decisions)
            for table, key in zip(tables, keys)
        )

    notes = (rule,) if isinstance(rule, str) else ()
    stuck = notes and "'" in rule and tables and np.count_nonzero(tables[0].size) == 1
    notices = (RuleNeverVaries(name, tier="rule"),) if stuck else ()

    def remembered(rows: Rows) -> Prediction:
        return rows.once(("predicted by", name), lambda: predict(rows))

    return Candidate(name, remembered, "rule", notes, notices=notices, built_in=False)


def _residual_quantiles(
    problem: Problem, answers: Callable[[Rows], tuple[Rows, Raw]], count: int
) -> Plan[Array]:
    """A rule that gives one number is widened by the quantiles of its training errors."""

    def residuals(part: Part) -> tuple[Array, None]:
        if not part.rows(TRAIN).n:
            return np.empty(0), None
        rows, raw = answers(part.rows(TRAIN))
        return rows.y() - raw.columns[0].cast(pl.Float64).to_numpy(), None

    return quantiles(residuals, list(clamped_levels(problem)), count, count, problem.resident)


def _unless_it_wanted_the_target(what: str, failure: Failure, roles: Roles) -> Failure:
    """A function is not shown the target, so asking for it fails as any unknown column does."""
    if failure.reason.startswith(("KeyError", "AttributeError", "ColumnNotFoundError")):
        for name in roles.targets:
            if repr(name) in failure.reason or f'"{name}"' in failure.reason:
                raise InputError(f"{what} reads the target {name!r}. {_ONLY_THE_KNOWN}")
    return failure
