"""From a source and settings to an engine and a `Problem`: roles, task, splits and time."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from baselift.baselines.given import estimator_inputs, named_columns, suggested_task
from baselift.baselines.interpret import is_estimator
from baselift.baselines.learners import booster_library
from baselift.baselines.rules import rule_columns
from baselift.data.facts import gather_facts
from baselift.data.roles import Roles, assign_roles
from baselift.data.rows import Layout
from baselift.data.sources import Source
from baselift.data.splits import choose_splitter
from baselift.data.task import find_task
from baselift.engines.base import Engine
from baselift.engines.choice import started_engine
from baselift.engines.plan import Plan, ready, together
from baselift.errors import InputError
from baselift.metrics.registry import payoff_in, task_hint
from baselift.problem import Journal, Problem
from baselift.progress import progress
from baselift.settings import CLASSIFICATION, QUANTILE, RANKING, REGRESSION, Settings
from baselift.temporal.calendar import find_calendar
from baselift.temporal.timeline import find_timeline
from baselift.text import counted

if TYPE_CHECKING:
    from baselift.data.files.reader import Use

T = TypeVar("T")


@dataclass(frozen=True)
class Table:
    """A source that is ready to be passed over."""

    source: Source
    roles: Roles
    uses: dict[str, Use]
    engine: Engine


@dataclass(frozen=True)
class Prepared:
    table: Table
    layout: Layout
    problem: Problem
    journal: Journal

    def run(self, doing: str, plan: Plan[T]) -> T:
        with progress(doing), np.errstate(all="ignore"):
            return self.table.engine.run(plan, self.layout.part)


def outside_predictions(settings: Settings) -> dict[str, Any]:
    previous = {} if settings.previous is None else {"previous": settings.previous}
    return {**settings.predictions, **previous}


@contextmanager
def opened(source: Source, settings: Settings, with_features: bool = False) -> Iterator[Table]:
    """Give the columns their roles, and start an engine on those that are needed."""
    for name in {"xgb", "cb"}.intersection(settings.simple):
        booster_library(name)
    outside, payoff = outside_predictions(settings), payoff_in(settings)
    columns = [column for spec in outside.values() for column in named_columns(spec, source)]
    roles = assign_roles(source, settings, columns, payoff.columns if payoff else ())
    if outside and roles.split is None and roles.cutoff is None:
        raise InputError(
            "Predictions need `split`, to know which rows the model was not trained on. "
            "Name the column that says train, val or test, or give train= and test=."
        )
    numeric = settings.task in (REGRESSION, QUANTILE, RANKING)
    uses: dict[str, Use] = {}
    for name, spec in outside.items():
        if is_estimator(spec):
            uses |= dict.fromkeys(
                estimator_inputs(spec, roles, f"The prediction {name!r}"), "feature"
            )
    if settings.baselines or any(map(callable, settings.rules.values())):
        uses |= dict.fromkeys(roles.inputs, "feature")
    if settings.simple or with_features:
        uses |= dict.fromkeys(roles.features, "feature")
    named: dict[str, Use] = {}
    for name, rule in settings.rules.items():
        if not callable(rule):
            named |= dict.fromkeys(rule_columns(name, rule, roles).values(), "key")
    uses |= named | {
        n: u for n, u in roles.uses(numeric).items() if u != "feature" or n not in named
    }
    with ExitStack() as stack:
        with progress("reading"):
            engine = stack.enter_context(started_engine(source, uses, settings.engine))
            if not engine.height:
                raise InputError(
                    "The table has no rows. Check the file, or the filter that made it."
                )
            if whole := (roles.query,) if roles.query else roles.series:
                engine.bring_together(whole)
        yield Table(source, roles, uses, engine)


def prepare(table: Table, settings: Settings) -> Prepared:
    engine, roles = table.engine, table.roles
    journal = Journal()
    for notice in table.source.notices:
        journal.warn("FILE_NOTICE", notice)
    hint = task_hint(settings)
    if settings.task is None and hint is None:
        specs = outside_predictions(settings).values()
        hints = [suggested_task(spec, table.source, len(roles.targets)) for spec in specs]
        hint = next((found for found in ("classes", "numbers") if found in hints), None)
    with progress("surveying"):
        calendar_plan = (
            find_calendar(roles.time, settings.date_order, roles.series)
            if roles.time
            else ready(None)
        )
        task, calendar = engine.run(together([find_task(settings, roles, hint), calendar_plan]))
        if task.kind == QUANTILE and not task.alphas:
            note = (
                "No `quantile_alphas` were given, so the regression baselines and metrics are used."
            )
            task = replace(task, kind=REGRESSION, notes=(*task.notes, note))
        splitter, made = engine.run(choose_splitter(roles, task, calendar, settings.random_state))
        layout, timeline = Layout(roles, task, splitter), None
        if calendar:
            timeline = engine.run(find_timeline(calendar, roles, settings.horizon), layout.part)
            if timeline.overlaps and task.kind != RANKING:
                layout = replace(layout, too_late=timeline.too_late)
        facts = engine.run(gather_facts(task), layout.part)
        if timeline and timeline.in_order and not (engine.resident or roles.series or roles.query):
            timeline = engine.run(timeline.with_shared_history(), layout.part)
    journal.notes += [*task.notes, *filter(None, [made])]
    if dropped := sum(facts.given.values()) - sum(facts.labelled.values()):
        lacking = "a target or a weight above zero" if roles.weight else "a target"
        journal.notes.append(f"Left out: {counted(dropped, 'row')} without {lacking}.")
    if late := facts.labelled["train"] - facts.train.n:
        journal.notes.append(
            f"Nothing is fitted on {counted(late, 'train row')} "
            "later than the first forecast origin."
        )
    payoff = payoff_in(settings)
    if payoff and task.kind not in CLASSIFICATION:
        raise InputError(f"A payoff needs a binary target, but the task is {task.kind}.")
    payoff = payoff and payoff.spelt_as(roles.amounts)
    problem = Problem(settings, roles, task, facts, timeline, payoff, engine.resident)
    return Prepared(table, layout, problem, journal)
