"""All that is known about an evaluation before anything is fitted."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from baselift.data.facts import Facts
from baselift.data.roles import Roles
from baselift.data.task import Task
from baselift.notices import FileRemark, Notice
from baselift.settings import Settings

if TYPE_CHECKING:
    from baselift.metrics.custom import Habits
    from baselift.metrics.metric import Functional
    from baselift.metrics.payoff import Payoff
    from baselift.temporal.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Problem:
    """Small, and free of rows, so that it can travel to wherever a partition is."""

    settings: Settings
    roles: Roles
    task: Task
    facts: Facts
    timeline: Timeline | None
    payoff: Payoff | None
    resident: bool
    remarks: tuple[FileRemark, ...] = ()  # on how its file was read
    rewarded: Functional | None = None  # by a headline that is the user's own function
    habits: dict[str, Habits] = field(default_factory=dict)  # of each function, by its name


@dataclass
class Journal:
    """What the stages have to tell the reader, besides scores."""

    notes: list[str] = field(default_factory=list)
    warnings: list[dict[str, str]] = field(default_factory=list)
    skipped: list[dict[str, str]] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    extras: dict[str, Any] = field(default_factory=dict)

    def add(self, *notices: Notice) -> None:
        self.notices += notices
        self.notes += [notice.message for notice in notices if notice.effect == "informs"]

    def warn(self, token: str, message: str) -> None:
        self.warnings.append({"token": token, "message": message})

    def skip(self, what: str, reason: str) -> None:
        self.skipped.append({"what": what, "reason": reason})
