"""The targets of a run, each with its own settings, and the table as each of them sees it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import product
from typing import Any

import numpy as np

from baselift.baselines.given import named_columns
from baselift.baselines.rules import rule_columns
from baselift.data.chunks import Chunk
from baselift.data.files.columns import Use
from baselift.data.roles import assign_roles
from baselift.data.sources import Source, require_column
from baselift.engines.plan import scan
from baselift.errors import InputError, TargetError, listed
from baselift.metrics.registry import check_names, choose_metrics
from baselift.preparation import Prepared, Table, opened, outside_predictions, prepare
from baselift.settings import Settings

_LAG_NAME = re.compile(
    r"(?i)(^|[\W_])(lag(ged)?|roll(ing)?|prev(ious)?|shift(ed)?|ewma?)($|[\W_\d])"
)
_PAST_NAME = re.compile(r"(?i)(^|[\W_])(s?ma|avg|mean|median|last|past|yesterday)($|[\W_\d])")


def name_of(settings: Settings) -> str:
    return ", ".join(settings.target)


def in_memory(stated: Mapping[str, Any]) -> Settings:
    """Settings for models that are fitted here."""
    settings = Settings(**{**stated, "engine": "memory", "cache": None})
    check_names(settings)
    return settings


def target_settings(targets: Any, shared: Mapping[str, Any]) -> list[Settings]:
    """`targets` is a name, a list of names and lists, or a mapping from those to settings."""
    if targets is None:  # as a benchmark has it: a list is one target with several outputs
        targets = [shared["target"]] if "target" in shared else []
    if isinstance(targets, Mapping):
        entries = list(targets.items())
    elif isinstance(targets, str) or not hasattr(targets, "__iter__"):
        entries = [(targets, {})]
    else:
        entries = [(target, {}) for target in targets]
    if not entries:
        raise InputError("`targets` is required. Name the columns to predict.")
    found = []
    for target, own in entries:
        if not isinstance(own, Mapping | None):
            raise InputError(
                f"The settings of the target {target!r} must be a mapping, such as "
                f"{{'task': 'regression'}}, not {own!r}."
            )
        found.append(in_memory({**shared, "target": target, **(own or {})}))
    for name, count in Counter(map(name_of, found)).items():
        if count > 1:
            raise InputError(f"`targets` repeats {name!r}. List each once.")
    return found


def hidden_columns(source: Source, targets: Sequence[Settings]) -> set[str]:
    """The columns that no model and no group key may use, as all the targets."""
    roles = [assign_roles(source, settings, (), ()) for settings in targets]
    outputs = {name for own in roles for name in own.targets}
    hidden: set[str] = set()
    for settings, own in zip(targets, roles):
        for name, rule in settings.rules.items():
            rule_columns(name, rule, own)  # a rule that reads the target is the caller's error
        keys = {*own.series, *own.time, own.query, own.item, *(own.groups * own.named_groups)}
        if misused := sorted(outputs & keys):
            raise InputError(
                f"{listed(misused)} is a target, so it cannot be a key or the time of "
                f"{name_of(settings)!r}. Remove it there, or train the two in separate calls."
            )
    # What one target has as its split, weights or predictions is no feature of another.
    for settings, own in zip(targets, roles):
        hidden |= {name for name in (own.split, own.weight) if name}
        for spec in outside_predictions(settings).values():
            columns = named_columns(spec, source)
            hidden |= {require_column(name, source.names, "prediction") for name in columns}
    return outputs | hidden


@contextmanager
def prepared_for(source: Source, settings: Settings, hidden: Collection[str]) -> Iterator[Prepared]:
    """The table, surveyed for one target."""
    with _blaming_target(source, settings), opened(source, settings, True, hidden) as table:
        # These models build no lags. Predictions from elsewhere may, so they leave the doubt open.
        unstated = not (settings.horizon or settings.cutoff or settings.predictions)
        if table.roles.clock and unstated and not _may_hold_lags(table):
            settings = settings.changed(horizon="split")
        prepared = prepare(table, settings)
        choose_metrics(prepared.problem, [])  # refuses a metric of another task
        yield prepared


def _may_hold_lags(table: Table) -> bool:
    """Whether a feature is named like a lag, or tracks the target with its values or an average."""
    roles = table.roles
    names = [name for name in roles.learnable if name not in (*roles.time, *roles.series)]
    if any(_LAG_NAME.search(name) for name in names):
        return True

    numeric = {n for n in roles.columns if table.source.kind(n) in ("integer", "number", "flag")}

    def lags(chunk: Chunk) -> int:
        count = 0
        for target, name in product(
            numeric.intersection(roles.targets), numeric.intersection(names)
        ):
            y, x = chunk.numbers(target), chunk.numbers(name)
            if (both := np.isfinite(y + x)).any() and np.square(x - y)[both].mean() < y[both].var():
                earlier = np.isin(x[both].astype(np.float32), y.astype(np.float32)).mean() > 0.5
                count += bool(earlier or _PAST_NAME.search(name))
        return count

    return bool(table.engine.run(scan(lags)))


@contextmanager
def _blaming_target(source: Source, settings: Settings) -> Iterator[None]:
    """A file's reader knows no targets, so it reports a bad cell in one as any other fault."""
    names = [require_column(name, source.names, "target") for name in settings.target]

    def refusal(use: Use) -> str | None:
        try:
            source.load(dict.fromkeys(names, use))
        except InputError as error:
            return str(error)
        return None

    try:
        yield
    except InputError as error:
        # As features, any cells can be read: what fails then is the file as a whole.
        if not refusal("feature") and str(error) in (refusal("number"), refusal("label")):
            raise TargetError(str(error)) from error
        raise
