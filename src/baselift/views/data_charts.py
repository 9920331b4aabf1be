"""Charts of predictions: the overlay on the actual values, and payoff against cut-off."""

from __future__ import annotations

from itertools import cycle
from typing import TYPE_CHECKING, Any

from baselift.text import counted, number
from baselift.views import summary
from baselift.views.charts import Axis, Plot, Row, RowChart, Series, Tick, label_axis, number_axis
from baselift.views.document import Section, section, shortened

if TYPE_CHECKING:
    from baselift.report.report import Report

_MOST_CURVES = 4


def overlay_section(report: Report) -> Section:
    overlay = report.extras.get("overlay")
    if not overlay:
        return section("")
    plots = {"time": _over_time, "values": _by_value, "ranks": _by_rank}
    kind = overlay["kind"]
    chart = plots[kind](report, overlay) if kind in plots else _by_class(report, overlay)
    return section("Predictions against what happened", chart)


def payoff_section(report: Report) -> Section:
    payoff = report.extras.get("payoff")
    if not payoff or not payoff["curves"]:
        return section("")
    judged = report.verdict.model if report.verdict else None
    names = sorted(payoff["curves"], key=lambda name: name != judged)[:_MOST_CURVES]
    spare = cycle(("simple", "previous", "other", "plain"))
    colours = {name: "model" if name == judged else next(spare) for name in names}
    series = [Series(n, payoff["cut_offs"], payoff["curves"][n], colours[n]) for n in names]
    key = [
        f"What each model would earn on {payoff['split']} by acting on every row whose probability "
        "is above the cut-off. The peak is known only in hindsight."
    ]
    if rivals := _fixed_payoffs(report, payoff["split"]):
        series += rivals
        key.append("Dashed lines show what the rivals earn with their own decisions.")
    cut_off = payoff["cut_off"]
    if cut_off is None:
        key.append("The scores use no single cut-off: each row has its own amounts.")
    if hidden := len(payoff["curves"]) - len(names):
        key.append(f"Not drawn: {counted(hidden, 'more model')}.")
    plot = Plot(
        x=number_axis([0, 1], "cut-off"),
        y=number_axis((value for line in series for value in line.y), "payoff"),
        series=series,
        key=" ".join(key),
        markers=[] if cut_off is None else [Tick(cut_off, f"cut-off used: {cut_off:.4g}")],
    )
    return section("Payoff against cut-off", plot)


def _fixed_payoffs(report: Report, split: str) -> list[Series]:
    rivals = [c for c in summary.of_best_model(report) if c.tier in ("trivial", "rule")]
    return [
        Series(c.baseline, (0, 1), (money, money), c.tier.replace("trivial", "rival"), "dashes")
        for c in rivals
        if c.baseline and (money := report.data[c.baseline].get(f"{split}_payoff")) is not None
    ]


def _plot(report: Report, overlay: dict[str, Any], x: Axis, actual: str, key: str) -> Plot:
    places = range(len(overlay["x"]))
    dots = overlay["kind"] == "values"
    series = [Series(actual, places, overlay["actual"], "actual")]
    for name, line in overlay["lines"].items():
        if name == report.strongest:
            label = f"{name} (strongest baseline on {report.extras['chosen_on']})"
            series.append(Series(label, places, line, "rival", "dots" if dots else "dashes"))
        else:
            series.append(Series(name, places, line, "model", "dots" if dots else "line"))
    if report.target_type == "quantile_regression" and report.extras.get("quantile_alphas"):
        key += " Of the predicted quantiles, the most central is drawn."
    if "per_output_strongest" in report.extras or "multilabel" in report.target_type:
        key += " Only the first output is drawn."
    y = number_axis((v for line in series for v in line.y), shortened(overlay["y_label"], 120))
    return Plot(x=x, y=y, series=series, key=key)


def _over_time(report: Report, overlay: dict[str, Any]) -> Plot:
    key = f"The first {counted(len(overlay['x']), 'time stamp')} of {overlay['split']}."
    if overlay["y_label"].endswith("mean of each stamp"):
        key += (
            " Each point averages the rows of one stamp, so errors of single rows can cancel here. "
            "The scores do not come from these averages."
        )
    if "positive" in report.extras:
        key += f" Predictions are probabilities of the class {report.extras['positive']}."
    x = label_axis(overlay["x"], shortened(overlay["x_label"]))
    return _plot(report, overlay, x, "actual", key)


def _by_value(report: Report, overlay: dict[str, Any]) -> Plot:
    key = (
        f"{counted(len(overlay['x']), 'row')} of {overlay['split']}, from the lowest actual value "
        "to the highest. The nearer a dot is to the line, the better the prediction."
    )
    x = Axis(-1, len(overlay["x"]), [], overlay["x_label"])
    return _plot(report, overlay, x, "actual", key)


def _by_rank(report: Report, overlay: dict[str, Any]) -> Plot:
    key = (
        f"The average relevance of the item at each rank, over the queries of {overlay['split']}. "
        "A good ranking starts high, as the best possible order does."
    )
    x = label_axis(overlay["x"], overlay["x_label"])
    return _plot(report, overlay, x, "best possible order", key)


def _by_class(report: Report, overlay: dict[str, Any]) -> RowChart:
    rows = [
        Row(
            name,
            line[at],
            _percent(line[at]),
            "rival" if name == report.strongest else "model",
            group=f"{shortened(overlay['x_label'])} = {shortened(label)} "
            f"({_percent(overlay['actual'][at])} of rows)",
        )
        for at, label in enumerate(overlay["x"])
        for name, line in overlay["lines"].items()
    ]
    key = (
        f"For the {overlay['split']} rows of each class, the average probability that was given to "
        "that class. A perfect prediction gives 100%."
    )
    if report.extras["n_classes"] > len(overlay["x"]):
        key += f" Of {report.extras['n_classes']:,} classes, the commonest on that split are shown."
    if "multilabel" in report.target_type:
        key += " Only the first label is drawn."
    ticks = [Tick(share, f"{share:.0%}") for share in (0, 0.25, 0.5, 0.75, 1)]
    axis = Axis(0, 1, ticks, "probability given to the true class")
    header = ("Candidate", "Probability given to the true class")
    return RowChart(mark="bar", rows=rows, axis=axis, header=header, key=key)


def _percent(share: float | None) -> str:
    return number(None) if share is None else f"{share:.1%}"
