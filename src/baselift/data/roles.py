"""Which column does what."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from baselift.data.chunks import SPLIT_COLUMN
from baselift.data.sources import Source, Stacked, require_column
from baselift.errors import InputError

if TYPE_CHECKING:
    from baselift.data.files.reader import Use
    from baselift.settings import Settings

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|code|uid|uuid)$|^id[\W_])|[a-z0-9](Id|ID)$")
_ID_KINDS = ("integer", "number")  # one missing id makes floats of them in pandas
_ROW_NUMBER = re.compile(r"(?i)^(|index|unnamed.*|row[\W_]?(names?|number|num|no|nr|id)?)$")


def named_like_id(name: str) -> bool:
    return bool(_ID_NAME.search(name.strip()))


@dataclass(frozen=True)
class Roles:
    """Column names as the table spells them."""

    targets: tuple[str, ...]
    split: str | None
    weight: str | None
    cluster: tuple[str, ...]
    time: str | None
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

    @property
    def structural(self) -> set[str]:
        single = (self.split, self.weight, self.time, self.cutoff, self.query, self.item)
        several = (*self.targets, *self.cluster, *self.series, *self.predictions)
        return {name for name in (*single, *several) if name is not None}

    @property
    def inputs(self) -> list[str]:
        """What a user's code may see of a held-out row."""
        hidden = {*self.targets, self.split, *self.predictions}
        return [name for name in self.columns if name not in hidden]

    @property
    def features(self) -> list[str]:
        """What a model may learn from: no ids, row numbers or columns with another role."""
        taken = (self.structural - {self.time, *self.series, self.item}) | set(self.amounts)
        return [
            name
            for name in self.columns
            if name not in taken and not named_like_id(name) and not _ROW_NUMBER.match(name)
        ]

    def uses(self, numeric_target: bool) -> dict[str, Use]:
        """The columns to read, and what each must be read as."""
        by_use: list[tuple[Use, Iterable[str | None]]] = [
            ("key" if self.named_groups else "feature", self.groups),
            ("key", (self.split, self.query, self.item, *self.cluster, *self.series, *self.by)),
            ("time", (self.time, self.cutoff)),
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

    roles = Roles(
        targets=many("target", settings.target),
        split=SPLIT_COLUMN if isinstance(source, Stacked) else maybe("split"),
        weight=maybe("weight"),
        cluster=many("cluster", settings.cluster or ()),
        time=maybe("time"),
        series=many("series", settings.series),
        cutoff=maybe("cutoff"),
        query=maybe("query"),
        item=maybe("item"),
        by=many("by", settings.by),
        predictions=many("prediction", predictions),
        amounts=many("payoff", amounts),
        groups=many("group", settings.groups or ()),
        named_groups=settings.groups is not None,
        columns=tuple(source.shared_names),
    )
    for role in ("groups", "split", "series", "query", "item", "time"):
        value = getattr(roles, role)
        for name in set(roles.targets) & set(value if isinstance(value, tuple) else [value]):
            raise InputError(
                f"{name!r} is the target, so it cannot also be {role}. Remove it there."
            )
    if roles.named_groups or roles.query:
        return roles
    taken = roles.structural
    keys = tuple(
        name
        for name in roles.columns
        if name not in taken
        and ((kind := source.kind(name)) == "text" or (kind in _ID_KINDS and named_like_id(name)))
    )
    return replace(roles, groups=keys)
