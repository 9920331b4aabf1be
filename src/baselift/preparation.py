"""From a source and settings to an engine and a `Problem`: roles, task, splits and time."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from baselift.baselines.given import named_columns, suggested_task
from baselift.baselines.learners import booster_library
from baselift.baselines.rules import rule_columns
from baselift.data.facts import gather_facts
from baselift.data.roles import Roles, assign_roles
from baselift.data.rows import Layout
from baselift.data.sources import Source
from baselift.data.splits import choose_splitter
from baselift.data.task import find_task
from baselift.data.unnamed import look_over, untried
from baselift.engines.base import Engine
from baselift.engines.choice import started_engine
from baselift.engines.plan import Plan, ready, together
from baselift.errors import InputError
from baselift.metrics.habits import habits_of_functions
from baselift.metrics.recognition import rewarded_by_headline
from baselift.metrics.registry import payoff_in, task_hint
from baselift.models.anatomy import is_estimator
from baselift.models.feeding import inputs_of
from baselift.notices import FileRemark, Notice
from baselift.problem import Journal, Problem
from baselift.progress import progress
from baselift.settings import CLASSIFICATION, QUANTILE, RANKING, REGRESSION, Settings
from baselift.temporal.calendar import Calendar, find_calendar
from baselift.temporal.timeline import find_timeline
from baselift.temporal.unnamed_time import infer_time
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
    notices: list[Notice]  # on how it was read, and what was inferred
    calendar: Calendar | None  # if inference has worked it out already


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
def opened(
    source: Source, settings: Settings, with_features: bool = False, hidden: Collection[str] = ()
) -> Iterator[Table]:
    """Give the columns their roles, named or inferred, and start an engine on those needed."""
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
    roles = replace(roles, hidden=tuple(sorted(set(hidden) - roles.structural)))
    asked_for = _uses(roles, settings, with_features)
    roles, leads = look_over(source, roles, settings, bool(outside) or with_features)
    uses = _uses(roles, settings, with_features)
    with ExitStack() as stack:
        with progress("reading"):
            spare: dict[str, Use] = dict.fromkeys(leads.columns, "feature")
            engine = stack.enter_context(started_engine(source, spare | uses, settings.engine))
            if not engine.height:
                raise InputError(
                    "The table has no rows. Check the file, or the filter that made it."
                )
            found = infer_time(engine, roles, settings, leads)
            roles = found.roles
            uses = {name: spare[name] for name in roles.inferred} | uses
            if roles.clock is None:
                settings.require_time()
            engine.keep(uses)
            if whole := (roles.query,) if roles.query else roles.series:
                engine.bring_together(whole)
        # What is odd in a column that was only looked over is nothing to warn of.
        texts = [name for name in roles.groups if source.kind(name) == "text"]
        in_use = {None, *asked_for, *roles.inferred, *texts}
        remarks = [remark for remark in source.notices if remark.column in in_use]
        notices = [*remarks, *found.notices, *untried(leads, roles, settings)]
        yield Table(source, roles, uses, engine, notices, found.calendar)


def _uses(roles: Roles, settings: Settings, with_features: bool) -> dict[str, Use]:
    """The columns to read, and what each must be read as."""
    numeric = settings.task in (REGRESSION, QUANTILE, RANKING)
    uses: dict[str, Use] = {}
    for name, spec in outside_predictions(settings).items():
        if is_estimator(spec):
            uses |= dict.fromkeys(
                inputs_of(spec, roles, f"The prediction {name!r}").columns, "feature"
            )
    if settings.baselines or any(map(callable, settings.rules.values())):
        uses |= dict.fromkeys(roles.inputs, "feature")
    if settings.simple or with_features:
        uses |= dict.fromkeys(roles.learnable if with_features else roles.features, "feature")
    named: dict[str, Use] = {}
    for name, rule in settings.rules.items():
        if not callable(rule):
            named |= dict.fromkeys(rule_columns(name, rule, roles).values(), "key")
    return (
        uses
        | named
        | {n: u for n, u in roles.uses(numeric).items() if u != "feature" or n not in named}
    )


def prepare(table: Table, settings: Settings) -> Prepared:
    engine, roles = table.engine, table.roles
    journal = Journal()
    remarks = tuple(notice for notice in table.notices if isinstance(notice, FileRemark))
    for remark in remarks:
        journal.warn(remark.code, remark.message)
    journal.add(*(notice for notice in table.notices if notice not in remarks))
    hint = task_hint(settings)
    if settings.task is None and hint is None:
        specs = outside_predictions(settings).values()
        hints = engine.run(
            together(suggested_task(s, table.source, len(roles.targets)) for s in specs)
        )
        hint = next((found for found in ("classes", "numbers") if found in hints), None)
    with progress("surveying"):
        calendar_plan: Plan[Calendar | None] = ready(table.calendar)
        if roles.clock and not table.calendar:
            calendar_plan = find_calendar(roles.clock, roles.series)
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
            if timeline.overlaps and task.kind != RANKING and not roles.events:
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
    problem = Problem(settings, roles, task, facts, timeline, payoff, engine.resident, remarks)
    problem = replace(problem, habits=habits_of_functions(problem))
    prepared = Prepared(table, layout, problem, journal)
    rewarded = prepared.run("trying the metric", rewarded_by_headline(problem))
    return replace(prepared, problem=replace(problem, rewarded=rewarded))
