"""Which column does what."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from baselift.data.chunks import SPLIT_COLUMN
from baselift.data.sources import Source, Stacked, require_column
from baselift.errors import InputError
from baselift.temporal.stamps import Clock

if TYPE_CHECKING:
    from baselift.data.files.reader import Use
    from baselift.settings import Settings

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|code|uid|uuid)$|^id[\W_])|[a-z0-9](Id|ID)$")
_THING_NAME = re.compile(
    r"(?i)^(store|shop|site|branch|dept|item|sku|product|article|customer|client|account|user"
    r"|zip|post(al)?)[\W_]?(id|code|no|nr|nbr|num|number)?$|[\W_](no|nr|nbr|number)$"
)
_ROW_NUMBER = re.compile(
    r"(?i)^(|index|__index_level_\d+__|unnamed.*|row[\W_]?(names?|number|num|no|nr|id)?)$"
)


def named_like_id(name: str) -> bool:
    return bool(_ID_NAME.search(name.strip()))


def named_like_things(name: str) -> bool:
    """Whether whole numbers under this name are names, however many there are."""
    return named_like_id(name) or bool(_THING_NAME.search(name.strip()) and not is_row_number(name))


def is_row_number(name: str) -> bool:
    return bool(_ROW_NUMBER.match(name))


@dataclass(frozen=True)
class Roles:
    """Column names as the table spells them."""

    targets: tuple[str, ...]
    split: str | None
    weight: str | None
    cluster: tuple[str, ...]
    clock: Clock | None
    series: tuple[str, ...]
    cutoff: str | None
    query: str | None
    item: str | None
    by: tuple[str, ...]
    predictions: tuple[str, ...]
    amounts: tuple[str, ...]  # money columns of a payoff
    groups: tuple[str, ...]
    named_groups: bool
    columns: tuple[str, ...]  # every column that all splits have
    index: tuple[str, ...] = ()  # a pandas index, saved or not, which is no feature
    excluded: tuple[str, ...] = ()  # nothing learns from them, though a rule may read them
    hidden: tuple[str, ...] = ()  # nor are these shown to a user's code: a suite's other targets
    inferred: tuple[str, ...] = ()  # the columns that were given a role unasked
    categories: tuple[str, ...] = ()  # declared to be such, though their values are no text
    events: bool = False  # the rows have times, but are no series
    witnesses: tuple[str, ...] = ()  # enough columns to tell a row from a copy of another

    @property
    def time(self) -> tuple[str, ...]:
        return self.clock.columns if self.clock else ()

    @property
    def structural(self) -> set[str]:
        single = (self.split, self.weight, self.cutoff, self.query, self.item)
        several = (
            *self.targets,
            *self.cluster,
            *self.time,
            *self.series,
            *self.predictions,
            *self.hidden,
        )
        return {name for name in (*single, *several) if name is not None}

    @property
    def inputs(self) -> list[str]:
        """What a user's code may see of a held-out row."""
        hidden = {*self.targets, self.split, *self.predictions, *self.hidden}
        return [name for name in self.columns if name not in hidden]

    @property
    def allowed_inputs(self) -> list[str]:
        """What a user's own baseline may learn from."""
        return [name for name in self.inputs if name not in (*self.excluded, *self.index)]

    @property
    def learnable(self) -> list[str]:
        """The columns that have no other role, and are no row numbers."""
        taken = self.structural - {*self.time, *self.series, self.item}
        taken |= {*self.amounts, *self.excluded, *self.index}
        return [name for name in self.columns if name not in taken and not is_row_number(name)]

    @property
    def features(self) -> list[str]:
        """What a quick model may learn from: those, without ids."""
        return [name for name in self.learnable if not named_like_id(name)]

    def uses(self, numeric_target: bool) -> dict[str, Use]:
        """The columns to read, and what each must be read as."""
        by_use: list[tuple[Use, Iterable[str | None]]] = [
            ("feature", self.witnesses),
            ("key" if self.named_groups else "feature", self.groups),
            ("key", (self.split, self.query, self.item, *self.cluster, *self.series, *self.by)),
            ("time", (*self.time, self.cutoff)),
            ("number", (self.weight, *self.amounts)),
            ("number" if numeric_target else "label", (*self.targets, *self.predictions)),
        ]
        return {name: use for use, names in by_use for name in names if name is not None}


def assign_roles(
    source: Source, settings: Settings, predictions: Iterable[str], amounts: Iterable[str]
) -> Roles:
    def one(role: str, name: str) -> str:
        found = require_column(name, source.names, role)
        lacking = source.lacking(found) if isinstance(source, Stacked) else []
        if role in ("prediction", "cutoff", "payoff", "by"):
            lacking = [split for split in lacking if split != "train"]
        if lacking:
            raise InputError(f"The {lacking[0]} table has no {role} column {name!r}. Add it.")
        return found

    def many(role: str, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(one(role, name) for name in names))

    def maybe(role: str) -> str | None:
        name = getattr(settings, role)
        return None if name is None else one(role, name)

    time = many("time", [settings.time] if isinstance(settings.time, str) else settings.time or ())
    roles = Roles(
        targets=many("target", settings.target),
        split=SPLIT_COLUMN if isinstance(source, Stacked) else maybe("split"),
        weight=maybe("weight"),
        cluster=many("cluster", settings.cluster or ()),
        clock=Clock(time, settings.date_order) if time else None,
        series=many("series", settings.series or ()),
        cutoff=maybe("cutoff"),
        query=maybe("query"),
        item=maybe("item"),
        by=many("by", settings.by),
        predictions=many("prediction", predictions),
        amounts=many("payoff", amounts),
        groups=many("group", settings.groups or ()),
        named_groups=settings.groups is not None,
        columns=tuple(name for name in source.shared_names if not source.in_index(name)),
        index=tuple(source.index_names),
        excluded=tuple(require_column(name, source.names, "excluded") for name in settings.exclude),
    )
    for role in ("groups", "split", "series", "query", "item", "time"):
        value = getattr(roles, role)
        for name in set(roles.targets) & set(value if isinstance(value, tuple) else [value]):
            raise InputError(
                f"{name!r} is the target, so it cannot also be {role}. Remove it there."
            )
    return roles
