"""Handing a fitted model its columns, in the kind of frame that it was fitted on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import polars as pl

from baselift.baselines.interpret import Raw
from baselift.data.chunks import is_pandas, to_series
from baselift.data.roles import Roles
from baselift.data.rows import Part as TablePart
from baselift.data.sampling import spread_sample
from baselift.data.sources import Source, require_column
from baselift.engines.plan import Plan, scan
from baselift.errors import InputError, listed
from baselift.failures import Failure, attempt
from baselift.models.anatomy import (
    BOOSTER_LIBRARIES,
    Part,
    library_of,
    made_up,
    model_and_columns,
    own_names,
    parts_of,
    width_of,
)
from baselift.models.categories import Categories, categories_of, check_cells
from baselift.problem import Problem

Form = Literal["as given", "pandas", "polars", "array", "column"]

_TRIAL_ROWS = 64
_NAME_THEM = "Give it as (model, [columns]), in the order that it was fitted on."


@dataclass(frozen=True)
class Feed:
    columns: list[str]  # of the table
    names: list[str]  # the model's for them; none if it has none
    bare: bool = False  # it was fitted on an array
    guessed: bool = False  # nothing says which columns it reads
    form: Form = "as given"
    categories: dict[str, Categories] = field(default_factory=dict)
    boosted: bool = False

    def __call__(self, frame: Any) -> Any:
        """From a pandas or Polars frame of `columns`."""
        if self.form == "pandas" or (self.form != "polars" and is_pandas(frame)):
            frame = self._pandas(frame)
        else:
            frame = self._polars(frame)
        if self.form in ("array", "column"):
            return frame.to_numpy()[:, 0] if self.form == "column" else frame.to_numpy()
        return frame

    def _polars(self, frame: Any) -> pl.DataFrame:
        if is_pandas(frame):
            frame = pl.DataFrame({str(n): to_series(c, f"Column {n!r}") for n, c in frame.items()})
        frame = frame.rename(dict(zip(frame.columns, self.names)))
        return safe_for_boosters(frame) if self.boosted else frame

    def _pandas(self, frame: Any) -> Any:
        if is_pandas(frame):
            frame = frame.copy(deep=False)
        else:
            # pandas would hold these as objects, and only where a partition has a gap.
            odd = [
                column.name
                for column in frame
                if column.dtype.is_decimal()
                or (self.boosted and column.dtype == pl.Boolean and column.has_nulls())
            ]
            frame = frame.cast(dict.fromkeys(odd, pl.Float64)).to_pandas()
            for name in frame.columns[frame.dtypes == np.dtype(object)]:
                frame[name] = frame[name].where(frame[name].notna(), np.nan)
        if self.names and list(map(str, frame.columns)) != self.names:
            frame.columns = self.names
        for label in frame.columns:
            if categories := self.categories.get(str(label)):
                frame[label] = categories.cast(frame[label])
        return frame


def safe_for_boosters(frame: pl.DataFrame) -> pl.DataFrame:
    """CatBoost and LightGBM crash the process on Polars' category types."""
    return frame.cast({pl.selectors.categorical() | pl.selectors.enum(): pl.String})


def has_booster(model: Any) -> bool:
    return any(library_of(part.model) in BOOSTER_LIBRARIES for part in parts_of(model))


def named_inputs(what: str, columns: Any, roles: Roles) -> list[str]:
    """The table's columns for those that a model reads."""
    columns = [columns] if isinstance(columns, str) or not np.iterable(columns) else columns
    # LightGBM replaces the spaces in a name.
    spelt = {c.replace(" ", "_"): c for c in roles.columns} | {c: c for c in roles.columns}
    found = [
        spelt.get(str(name)) or require_column(str(name), roles.columns, f"{what} feature")
        for name in columns
    ]
    if leaked := set(found) & set(roles.targets):
        raise InputError(f"{what} reads the target {listed(leaked)}. Refit it without that.")
    if not found or len(set(found)) < len(found):
        raise InputError(f"{what} is given the columns {found}. List each that it reads, once.")
    return found


def inputs_of(spec: Any, roles: Roles, what: str) -> Feed:
    """The columns that are given with it, or that it was fitted on, or else all without a role."""
    model, stated = model_and_columns(spec)
    described = attempt(_described, model)
    if isinstance(described, Failure):
        raise InputError(f"{what} cannot say what it reads: {described.reason}. Is it fitted?")
    names, width = described
    if made_up(names) and (stated is not None or not set(names) <= set(roles.columns)):
        names = []
    bare = bool(width and not names)
    if stated is not None:
        columns = named_inputs(what, stated, roles)
        if width and width != len(columns):
            raise InputError(
                f"{what} was fitted on {width} columns, not {len(columns)}. {_NAME_THEM}"
            )
        if any(column in names and column != name for column, name in zip(columns, names)):
            raise InputError(
                f"{what} was fitted on {listed(names)}, not on {listed(columns)}. "
                "Give it without a list of columns, or with one in its own order."
            )
        return Feed(columns, names, bare)
    if names:
        return Feed(named_inputs(what, names, roles), names)
    taken = {*roles.structural, *roles.excluded} - set(roles.inferred)
    free = [column for column in roles.columns if column not in taken]
    if bare and not width == len(free) == 1:
        raise InputError(
            f"{what} was fitted on an array, whose columns have no names. {_NAME_THEM}"
        )
    return Feed(free, [], bare, guessed=True)


def _described(model: Any) -> tuple[list[str], int | None]:
    direct = [part.model for part in parts_of(model) if part.direct] or [model]
    # Within a ColumnTransformer, a part sees only some of the columns.
    speakers = [direct[0], *(m for m in direct if library_of(m) in BOOSTER_LIBRARIES)]
    names = next(filter(None, map(own_names, speakers)), [])
    return names, next(filter(None, map(width_of, speakers)), None)


def settled_feed(
    problem: Problem, source: Source, what: str, spec: Any, ask: Callable[[Any], Raw]
) -> Plan[Feed]:
    """No library records the kind of frame, so the likely kinds are tried on a few rows."""
    model, feed = model_and_columns(spec)[0], inputs_of(spec, problem.roles, what)
    parts, columns = parts_of(model), feed.columns
    column_of = dict(zip(feed.names or columns, columns))
    texts = {name for name, column in column_of.items() if source.kind(column) == "text"}
    categories = categories_of(what, parts, list(column_of), texts)
    if source.from_text:
        categories = {name: replace(own, tidied=True) for name, own in categories.items()}
        unlisted = [column_of[name] for name, own in categories.items() if own.form == "whole"]
        for column, cells in source.head(unlisted).items():
            check_cells(what, column, cells, source.kind(column) == "text")
    feed = replace(feed, categories=categories, boosted=has_booster(model))
    if not columns:
        return feed
    (frame,) = yield from spread_sample(
        problem.facts, problem.facts.held_out[-1], _TRIAL_ROWS, lambda r: (r.native(columns),)
    )
    for name, own in categories.items():
        at = list(column_of).index(name)
        if own.garbled and not (is_pandas(frame) and frame.dtypes.iloc[at] == "category"):
            categories[name] = own.restored(what, name, (yield from _levels(column_of[name])))

    def answer(trial: Feed, table: Any) -> list[list[Any]] | None:
        raw = attempt(lambda: ask(trial(table)))
        if isinstance(raw, Failure) or raw.height != len(table):
            return None
        return [column.to_list() for column in raw.columns]

    trials = [replace(feed, form=form) for form in _forms(feed, parts, texts, is_pandas(frame))]
    feed = next((trial for trial in trials if answer(trial, frame)), trials[0])
    if feed.guessed and len(columns) > 1 and (usual := answer(feed, frame)) == answer(feed, frame):
        for order in (frame.columns[::-1], [*frame.columns[1:], frame.columns[0]]):
            if usual and _differ(usual, answer(feed, frame[list(order)])):
                raise InputError(f"{what} reads its columns by position, not by name. {_NAME_THEM}")
    return feed


def _differ(usual: list[list[Any]], other: list[list[Any]] | None) -> bool:
    if other is None or np.asarray(usual).dtype.kind != "f":
        return other not in (None, usual)
    return not np.allclose(usual, other, rtol=1e-5, atol=0, equal_nan=True)


def _levels(column: str) -> Plan[set[str]]:
    def levels(part: TablePart) -> list[str]:
        return part.chunk.column(column).cast(pl.String).drop_nulls().unique().to_list()

    return set((yield from scan(levels)))


def _forms(feed: Feed, parts: list[Part], texts: set[str], from_pandas: bool) -> list[Form]:
    """The likeliest first."""
    alone: list[Form] = ["column"] if len(feed.columns) == 1 else []
    if feed.bare:
        return ["array", *alone]
    direct = {library_of(part.model) for part in parts if part.direct}
    if "catboost" in direct or (texts and "lightgbm" in direct):
        return ["pandas"]
    if not feed.names:
        in_order: list[Form] = [] if feed.guessed else ["array"]
        return ["as given", "polars" if from_pandas else "pandas", *in_order, *alone]
    # A gap in text is NaN to what was fitted on pandas, and None to what was fitted on Polars.
    saw_none = any(getattr(part.model, "missing_values", np.nan) is None for part in parts) or any(
        own.form == "values" and None in own.levels for own in feed.categories.values()
    )
    needs_pandas = (texts and "sklearn" in direct) or feed.categories or feed.boosted
    if from_pandas or (needs_pandas and not saw_none):
        return ["pandas", "polars"]
    return ["polars", "pandas"]
