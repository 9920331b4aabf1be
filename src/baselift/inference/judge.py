"""Holds one candidate against another on the judged split."""

from __future__ import annotations

from dataclasses import dataclass

from baselift.baselines.catalogue import Floor
from baselift.engines.plan import Plan
from baselift.forecast import Candidate
from baselift.inference.comparison import compare
from baselift.inference.paired import Entrant, Pair
from baselift.inference.scoreboard import Scoreboard
from baselift.inference.units import Structure
from baselift.problem import Problem
from baselift.report.record import Comparison


@dataclass(frozen=True)
class Judge:
    problem: Problem
    board: Scoreboard
    floor: Floor
    split: str
    structure: Structure
    perfect: float
    choices: int  # how many models the best was picked from on this split

    def entrant(self, name: str) -> Entrant:
        return self.board.entrant(
            next(c for c in self.board.candidates if c.name == name), self.split
        )

    @property
    def last_value(self) -> Candidate | None:
        """The baseline that a win over wandering errors must also hold against."""
        in_time = (c for c in self.floor.candidates if c.in_time)
        return None if self.problem.roles.events else next(in_time, None)

    def pair(self, model: Entrant, rival: Entrant) -> Pair:
        hindsight = rival.candidate.tier == "trivial" and self.last_value is not None
        return Pair(self.problem, self.board.headline, self.split, model, rival, hindsight)

    def compare(self, pair: Pair) -> Plan[Comparison]:
        return compare(pair, self.structure, self.perfect, self.choices)
