"""Forecasts of a number from its own series' past.

A series with no past gets the overall training mean. One whose past is too short for a lag or a
season gets its last known value. Both are counted as fallbacks.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from baselift.arrays import Array, divide, pick
from baselift.data.rows import Rows
from baselift.forecast import Candidate, Forecast, Prediction
from baselift.problem import Problem
from baselift.temporal.history import History
from baselift.temporal.seasons import Season, seasonal_past
from baselift.temporal.timeline import Origins, Reading, Timeline

_TREND_POINTS = 10_000


@dataclass(frozen=True)
class Past:
    """What some rows may be forecast from."""

    timeline: Timeline
    reading: Reading
    rows: Rows
    channel: int
    stand_in: float

    @property
    def history(self) -> History:
        return self.timeline.history(self.rows.part)

    @property
    def origins(self) -> Origins:
        return self.timeline.origins(self.rows, self.reading)

    @property
    def values(self) -> Array:
        return self.history.values[self.channel]

    @property
    def known(self) -> Array:
        return self.origins.end - self.origins.start

    def last(self) -> Array:
        return np.where(self.known > 0, pick(self.values, self.origins.end - 1), self.stand_in)

    def count_rows(self, origin_mask: Array) -> int:
        if not origin_mask.any():
            return 0
        return int(np.broadcast_to(self.origins.by_row(origin_mask), self.rows.n).sum())

    def forecast(self, values: Array, needs: int = 1) -> Forecast:
        """One value for each origin, where it has the observations that it `needs`."""
        short = self.known < needs
        if short.any():
            values = np.where(short, self.last(), values)
        return Forecast(values, self.origins.index, fallbacks=self.count_rows(short))


def lagged(lag: int, past: Past) -> Forecast:
    return past.forecast(pick(past.values, past.origins.end - lag), lag)


def window_mean(width: int | None, past: Past) -> Forecast:
    origins = past.origins
    low = origins.start if width is None else np.maximum(origins.start, origins.end - width)
    (sums,) = past.history.window_sums(lambda span: [past.values[span]], low, origins.end)
    return past.forecast(sums / (origins.end - low).clip(1))


def drift(past: Past) -> Forecast:
    origins, rows, last = past.origins, past.rows, past.last()
    slope = (last - pick(past.values, origins.start)) / (past.known - 1).clip(1) * (past.known > 1)
    ahead = past.timeline.origins(rows, 1).end + 1 - origins.by_row(origins.end)
    values = origins.by_row(last) + origins.by_row(slope) * ahead
    return Forecast(values, fallbacks=past.count_rows(past.known < 2))


def linear_trend(past: Past) -> Forecast:
    origins, history, calendar = past.origins, past.history, past.timeline.calendar
    low = np.maximum(origins.start, origins.end - _TREND_POINTS)
    # Steps are counted from the latest origin, which keeps their squares small.
    zero = calendar.ticks[pick(history.stamp, origins.end - 1)].max()

    def terms(span: slice) -> list[Array]:
        x = np.subtract(calendar.ticks_at(history.stamp[span]), zero, dtype=float)
        return [x, past.values[span], x * x, x * past.values[span]]

    n = (origins.end - low).clip(1)
    x, y, xx, xy = (total / n for total in history.window_sums(terms, low, origins.end))
    spread = xx - x * x
    slope = divide(xy - x * y, np.where(spread > 1e-3, spread, 0), 0)
    level = np.where(past.known > 0, y - slope * x, past.stand_in)
    steps = calendar.ticks_at(calendar.stamps_of(past.rows)) - zero
    values = origins.by_row(level) + origins.by_row(slope) * steps
    return Forecast(values, fallbacks=past.count_rows(past.known < 2))


def seasonal(season: Season, averaged: bool, past: Past) -> Forecast:
    found = seasonal_past(past.timeline, season, past.rows, past.reading)
    values = found.sums[past.channel] / found.count if averaged else pick(past.values, found.last)
    unseen = found.last < 0
    if not unseen.any():
        return Forecast(values, found.index)
    last = past.last() if found.index is None else np.repeat(past.last(), season.size)
    fallbacks = int((unseen if found.index is None else pick(unseen, found.index)).sum())
    return Forecast(np.where(unseen, last, values), found.index, fallbacks=fallbacks)


Method = Callable[[Past], Forecast]


def in_time(
    problem: Problem, reading: Reading, name: str, method: Method, season: Season | None = None
) -> Candidate:
    timeline = problem.timeline
    assert timeline is not None

    def predict(rows: Rows) -> Prediction:
        means = enumerate(moments.mean for moments in problem.facts.train.moments)
        return tuple(method(Past(timeline, reading, rows, k, mean)) for k, mean in means)

    return Candidate(name, predict, in_time=True, period=season.called if season else None)


def point_baselines(problem: Problem, reading: Reading, seasons: list[Season]) -> list[Candidate]:
    build = partial(in_time, problem, reading)
    return [
        build("naive_last", partial(lagged, 1)),
        *(build(f"seasonal_naive_{s.name}", partial(seasonal, s, False), s) for s in seasons),
        *(build(f"seasonal_mean_{s.name}", partial(seasonal, s, True), s) for s in seasons),
        *(build(f"naive_lag{lag}", partial(lagged, lag)) for lag in (7, 30)),
        *(build(f"rolling_mean_w{width}", partial(window_mean, width)) for width in (7, 30)),
        build("drift", drift),
        build("linear_extrap", linear_trend),
        build("per_group_historical_mean", partial(window_mean, None)),
    ]
