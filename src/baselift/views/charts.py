"""Charts, described once for the SVG and the PNG renderers."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

# Blue, orange and grey stay apart for colour-blind readers; dashes and labels do so in print.
COLOURS = {
    "model": "#1d5fd1",
    "rival": "#d9770b",
    "trivial": "#a9b1bd",
    "rule": "#7c5cc4",
    "simple": "#14919b",
    "previous": "#a8557f",
    "other": "#8fb2ec",
    "actual": "#1b2430",
    "good": "#17774a",
    "doubt": "#96600a",
    "bad": "#c02a2a",
    "plain": "#5b6675",
}
_SUFFIXES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))

Value = float | None


@dataclass(frozen=True)
class Tick:
    at: float
    label: str


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: list[Tick]
    label: str = ""

    def share(self, value: float) -> float:
        """How far along the axis a value lies. One beyond an end stops there."""
        return min(max((value - self.low) / (self.high - self.low), 0.0), 1.0)

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high


@dataclass(frozen=True)
class Row:
    label: str
    value: Value
    text: str  # the value, as it is written beside the mark
    colour: str
    interval: Sequence[float] | None = None
    note: str = ""
    group: str = ""
    strong: bool = False


@dataclass(frozen=True, kw_only=True)
class RowChart:
    """One labelled value to a line: a bar from zero, or a dot."""

    kind: ClassVar[str] = "rows"
    mark: Literal["bar", "dot"]
    rows: list[Row]
    axis: Axis
    header: tuple[str, str]  # of the labels and the values, where it is written as a table
    key: str = ""  # how to read the drawing

    def opens_group(self, at: int) -> bool:
        return self.rows[at].group != (self.rows[at - 1].group if at else "")


@dataclass(frozen=True)
class Series:
    name: str
    x: Sequence[float]
    y: Sequence[Value]
    colour: str
    style: Literal["line", "dashes", "dots"] = "line"
    intervals: Sequence[Sequence[float] | None] = ()  # one for each point, or none

    @property
    def bold(self) -> bool:
        """Whether there are so few points that a thin mark would be missed."""
        return sum(map(is_number, self.y)) <= (12 if self.style == "dots" else 1)


@dataclass(frozen=True, kw_only=True)
class Plot:
    kind: ClassVar[str] = "plot"
    x: Axis
    y: Axis
    series: list[Series]
    key: str = ""
    markers: list[Tick] = field(default_factory=list)  # labelled vertical lines


def is_number(value: Value) -> bool:
    return value is not None and math.isfinite(value)


def limits(interval: Sequence[Value] | None) -> list[float] | None:
    """The two ends of an interval, if both are known."""
    known = [end for end in interval or () if end is not None and math.isfinite(end)]
    return known if len(known) == 2 else None


def number_axis(values: Iterable[Value], label: str = "", steps: int = 5) -> Axis:
    """An axis that holds the values, and ends on a round number unless that wastes room."""
    known = [value for value in values if value is not None and abs(value) < 1e300] or [0.0]
    low, high = min(known), max(known)
    if high - low <= max(1e-9 * abs(high), 1e-300):
        room = abs(high) / 10 if abs(high) > 1e-200 else 1.0
        low, high = low - room * bool(low), high + room
    power = 10.0 ** math.floor(math.log10((high - low) / steps))
    step = next(power * m for m in (1, 2, 5, 10) if power * m * steps >= (high - low) * 0.85)
    places = [at * step for at in range(math.floor(low / step), math.ceil(high / step) + 1)]
    if low - places[0] > 0.6 * step and len(places) > 3:
        places, low = places[1:], low - 0.1 * step
    if places[-1] - high > 0.6 * step and len(places) > 3:
        places, high = places[:-1], high + 0.1 * step
    size = max(abs(places[0]), abs(places[-1]))
    ticks = [Tick(place, _tick_label(place, step, size)) for place in places]
    return Axis(min(places[0], low), max(places[-1], high), ticks, label)


def label_axis(labels: Sequence[object], label: str = "") -> Axis:
    """Things in order, at 0, 1, 2 and so on, of which a few are named."""
    names, last = [str(name) for name in labels], len(labels) - 1
    if last < 1:
        return Axis(-1, 1, [Tick(0, name) for name in names], label)
    most = min(max(60 // max(map(len, names)) - 1, 1), 9)
    stride = math.ceil(last / most)
    places = [at for at in range(0, last, stride) if last - at > stride * 0.7]
    return Axis(0, last, [Tick(at, names[at]) for at in (*places, last)], label)


def _tick_label(value: float, step: float, size: float) -> str:
    if not value:
        return "0"
    if not 1e-4 <= size < 1e15:
        return f"{value:.{2 + math.ceil(math.log10(size / step))}g}"
    unit, suffix = next((s for s in _SUFFIXES if size >= 5 * s[0] and step >= s[0] / 10), (1, ""))
    decimals = max(0, -math.floor(math.log10(step / unit) + 1e-9))
    return f"{value / unit:,.{decimals}f}{suffix}"
