"""Charts of scores: the ladder, the model's lead over each tier, and its lead by segment."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from baselift.report.record import Comparison
from baselift.text import counted, number
from baselift.views import summary
from baselift.views.charts import Axis, Row, RowChart, limits, number_axis
from baselift.views.document import shortened
from baselift.views.glossary import RIVALS
from baselift.views.opening import TONES

if TYPE_CHECKING:
    from baselift.report.report import Report

_MOST_IN_A_TIER, _MOST_SEGMENTS = 5, 12
_FAR_OFF = 3  # times the largest score that matters
_OUTCOMES = {"better": "better", "worse": "worse", "inconclusive": "not shown to be better"}


def key_names(report: Report) -> set[str]:
    """The candidates that the answer speaks of."""
    names = {report.strongest, report.verdict.model if report.verdict else None}
    return set(filter(None, names | {c.baseline for c in summary.of_best_model(report)}))


def best_rungs(report: Report, most: int = _MOST_IN_A_TIER) -> list[summary.Rung]:
    """The best of each tier, the plain constant, and whatever the answer names."""
    rungs, kept = summary.ladder(report), key_names(report) | {next(iter(report.data))}
    for tier in summary.TIER_NAMES:
        kept.update([rung.name for rung in rungs if rung.tier == tier][-most:])
    return [rung for rung in rungs if rung.name in kept]


def ladder_chart(report: Report, rungs: list[summary.Rung]) -> RowChart:
    split, metric = report.extras["judged_on"], report.extras["headline"]
    bootstrap = limits(report.extras.get("bootstrap_ci", {}).get(split, ())[::2])
    key = key_names(report)

    def row(rung: summary.Rung) -> Row:
        interval = bootstrap if rung.name == report.strongest else None
        notes = [_mark(report, rung), _interval_text(interval, signed=False) if interval else ""]
        colours = {"trivial": ("trivial", "rival"), "model": ("other", "model")}
        colour = colours.get(rung.tier, (rung.tier, rung.tier))[rung.name in key]
        note, group = "; ".join(filter(None, notes)), summary.TIER_NAMES[rung.tier].capitalize()
        text = number(rung.value)
        return Row(rung.name, rung.value, text, colour, interval, note, group, rung.name in key)

    rows = [row(rung) for rung in rungs]
    # One hopeless baseline must not squeeze the bars that matter.
    scale = max((abs(r.value or 0) for r in rows if r.strong), default=0) or float("inf")
    near = [r.value for r in rows if abs(r.value or 0) <= _FAR_OFF * scale]
    axis = number_axis([0, *near, *(bootstrap or ())], f"{metric} on {split}", steps=4)
    keys = []
    if bootstrap:
        keys.append(
            f"The thin line is the 95% bootstrap interval of {report.strongest}'s own score. "
            + "It is not the test of the model." * bool(report.verdict)
        )
    if any(r.value is not None and not axis.holds(r.value) for r in rows):
        keys.append("A broken bar runs off the scale.")
    header = ("Candidate", axis.label)
    return RowChart(mark="bar", rows=rows, axis=axis, header=header, key=" ".join(keys).strip())


def lead_chart(report: Report) -> RowChart | None:
    def row(c: Comparison) -> Row:
        interval = limits(c.interval)
        note = f"{_OUTCOMES[c.outcome]}; {_interval_text(interval)}"
        text, group = number(c.difference, signed=True), f"Against the {RIVALS[c.tier]}"
        return Row(str(c.baseline), c.difference, text, TONES[c.outcome], interval, note, group)

    rows = [row(c) for c in summary.of_best_model(report) if c.baseline]
    if not rows:
        return None
    axis = _lead_axis(rows, report.extras["headline"])
    key = (
        "The dot is the lead that was measured, and the line is the 95% interval of that lead. "
        "A win needs the whole line to the right of zero."
    )
    return RowChart(mark="dot", rows=rows, axis=axis, header=("Rival", "Lead"), key=key)


def segment_chart(found: dict[str, Any]) -> RowChart | None:
    def row(entry: dict[str, Any]) -> Row:
        scores = f"{number(entry['model'])} against {number(entry['baseline'])}"
        return Row(
            f"{shortened(str(entry['by']))} = {shortened(str(entry['segment']))}",
            entry["difference"],
            number(entry["difference"], signed=True),
            "bad" if entry["loses"] else "plain",
            note=f"{scores} on {counted(entry['rows'], 'row')}",
            group="Shown to lose" if entry["loses"] else "Not shown to lose",
            strong=entry["loses"],
        )

    worst = sorted(found["segments"], key=lambda e: (not e["loses"], e["difference"] or 0))
    most = min(_MOST_SEGMENTS, found["losing"] + _MOST_IN_A_TIER)
    rows = [row(entry) for entry in worst[:most]]
    if not rows:
        return None
    axis = _lead_axis(rows, found["metric"])
    key = "A bar to the left of zero means that the baseline scored better there."
    return RowChart(mark="bar", rows=rows, axis=axis, header=("Segment", "Lead"), key=key)


def _lead_axis(rows: list[Row], metric: str) -> Axis:
    values = [value for row in rows for value in (row.value, *(row.interval or ()))]
    return number_axis([0, *values], f"the model's lead in {metric}", steps=4)


def _mark(report: Report, rung: summary.Rung) -> str:
    """Says where the strongest was picked, since another may look better on the split shown."""
    mark = rung.mark.replace("strongest", f"strongest on {report.extras['chosen_on']}")
    return mark.replace("judged", "the model judged")


def _interval_text(interval: list[float] | None, signed: bool = True) -> str:
    if not interval:
        return "no interval"
    return f"95% interval {number(interval[0], signed)} to {number(interval[1], signed)}"
