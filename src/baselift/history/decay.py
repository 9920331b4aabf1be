"""Whether a model's skill has fallen, and whether the period explains it.

Each period is judged from earlier ones alone, so a later run never changes an earlier state.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from statistics import fmean, median

from scipy.special import stdtrit

from baselift.history.record import Point, Run, State
from baselift.metrics.registry import METRICS

# One odd period and a chance fall on either side of it make a false alarm: twice this share.
_CHANCE_FALL = 0.015
_CHANCE_TO_STAY = 0.15  # an alarm that stands needs less evidence, so that it does not flicker
_CHANCE_HARDER = 0.05
_USUAL_PERIODS = 12  # the first ones, so that a slow decline cannot drag the usual skill along
_RECENT_PERIODS = 6  # for scores, whose scale may grow over the years
_WOBBLE_PERIODS = 24
_COLLAPSE = 1 / 3  # of the first skill
_MEDIAN_OF_CHI_SQUARE = 0.455


@dataclass(frozen=True)
class _Look:
    """A period in units in which noise adds the same to the model's loss and to the rival's."""

    skill: float
    skill_variance: float
    loss: float
    rival_loss: float
    lead: float
    lead_variance: float
    df: float


@cache
def _power(metric: str) -> int:
    """Independent errors add in their squares."""
    sized = metric.startswith("pinball") or any(
        known.in_target_units for known in METRICS if known.name == metric
    )
    return 2 if sized else 1


def _look(run: Run) -> _Look | None:
    if run.skill is None or run.standard_error is None or not run.degrees_of_freedom:
        return None
    if run.perfect_score is None or run.baseline_score is None:
        return None
    room, power = abs(run.perfect_score - run.baseline_score), _power(run.metric)
    skill_error, ratio = run.standard_error / room, 1 - run.skill
    rival_loss = (room / run.rows if run.metric == "payoff" else room) ** power  # a total
    lead_error = skill_error * rival_loss * (1 + ratio) ** (power - 1)
    loss = rival_loss * ratio**power
    return _Look(
        run.skill,
        skill_error**2,
        loss,
        rival_loss,
        rival_loss - loss,
        lead_error**2,
        run.degrees_of_freedom,
    )


def _variance_of_median(variances: Sequence[float]) -> float:
    return fmean(variances) / len(variances) * (math.pi / 2 if len(variances) > 2 else 1)


def _critical(df: float, chance: float) -> float:
    return float(stdtrit(df, 1 - chance))


class _Monitor:
    def __init__(self, tolerance: float) -> None:
        self.tolerance = tolerance
        self.looks = 0
        self.last: State = "first"
        self.usual: list[_Look] = []
        self.recent: deque[_Look] = deque(maxlen=_RECENT_PERIODS)
        self.settled: deque[_Look] = deque(maxlen=_WOBBLE_PERIODS)  # all but the present fall
        self.falling: list[_Look] = []

    def see(self, look: _Look) -> tuple[State, float | None]:
        """The period's state, and the usual skill before it."""
        self.looks += 1
        usual = self._usual_skill()
        low = usual is not None and self._is_low(look, usual)
        state: State = "first" if usual is None else self._state(look, low)
        # Short of a collapse, a lower second period may only mean that the first was an odd one.
        in_doubt = len(self.usual) == 1 and look.skill > _COLLAPSE * self.usual[0].skill
        if not low or in_doubt:
            self.recent.append(look)
            if len(self.usual) < _USUAL_PERIODS:
                self.usual.append(look)
        if state in ("fell", "decayed"):
            self.falling.append(look)
        else:
            if self.last == "fell":  # it passed by itself, so it shows how far periods vary
                self.settled.extend(self.falling)
            if not low:
                self.settled.append(look)
            self.falling = []
        self.last = state
        return state, usual

    def _usual_skill(self) -> float | None:
        """The median, or the lower of two, so that one odd period cannot set the bar."""
        skills = [earlier.skill for earlier in self.usual]
        return median(skills) if len(skills) > 2 else min(skills, default=None)

    def _chance(self) -> float:
        """It shrinks after a year of looks, so that the chances of two falls in a row add up."""
        if self.last == "decayed":
            return _CHANCE_TO_STAY
        return float(_CHANCE_FALL * min(1, _USUAL_PERIODS / self.looks) ** 0.75)

    def _wobble(self) -> float:
        """The variance of skill between periods beyond what their standard errors explain."""
        if len(self.settled) < 3:
            return 0.0
        steps = median((b.skill - a.skill) ** 2 for a, b in pairwise(self.settled))
        explained = median(look.skill_variance for look in self.settled)
        return max(steps / (2 * _MEDIAN_OF_CHI_SQUARE) - explained, 0.0)

    def _is_low(self, look: _Look, usual: float) -> bool:
        drop = usual - look.skill
        if drop <= max(self.tolerance * min(abs(usual), abs(1 - usual)), 1e-9):
            return False
        wobble = self._wobble()
        of_usual = _variance_of_median([earlier.skill_variance + wobble for earlier in self.usual])
        error = math.sqrt(look.skill_variance + wobble + of_usual)
        return drop > _critical(look.df, self._chance()) * error

    def _state(self, look: _Look, low: bool) -> State:
        loss = median(earlier.loss for earlier in self.recent)
        rival_loss = median(earlier.rival_loss for earlier in self.recent)
        lead = median(earlier.lead for earlier in self.recent)
        of_usual = _variance_of_median([earlier.lead_variance for earlier in self.recent])
        error = math.sqrt(look.lead_variance + of_usual)
        rival_suffered = look.rival_loss - rival_loss > max(
            _critical(look.df, _CHANCE_HARDER) * error, self.tolerance * rival_loss
        )
        if not low:
            return "harder" if rival_suffered and look.loss > loss else "steady"
        lead_fell = lead - look.lead > max(
            _critical(look.df, self._chance()) * error, self.tolerance * abs(lead)
        )
        if look.lead > 0 and rival_suffered and not lead_fell:
            return "harder"
        if look.lead > 0 and look.loss < loss + error and lead - look.lead > 2 * error:
            return "easier"
        return "decayed" if self.last in ("fell", "decayed") else "fell"


def judge(runs: Sequence[Run], tolerance: float) -> list[Point]:
    """Give each of the runs, one for each period and in order, its state."""
    monitor, points = _Monitor(tolerance), []
    for run in runs:
        look = _look(run)
        state, usual = monitor.see(look) if look else ("unjudged", None)
        points.append(Point(**vars(run), state=state, usual_skill=usual))
    return points
