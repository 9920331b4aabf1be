"""The top of a report's page: the answer in a client's words, and the figures behind it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from baselift.report.record import BARELY, Comparison
from baselift.text import counted, number
from baselift.views import summary
from baselift.views.charts import limits
from baselift.views.document import Tile, Tone
from baselift.views.glossary import RIVALS, meaning

if TYPE_CHECKING:
    from baselift.report.report import Report

TONES: dict[str, Tone] = {
    **dict.fromkeys(("Yes", "better", "passed"), "good"),
    **dict.fromkeys(("Barely", "Partly", "Not shown", "inconclusive"), "doubt"),
    **dict.fromkeys(("No", "worse", "failed"), "bad"),
}


def badge(report: Report) -> str:
    return summary.answer(report).partition(":")[0] if report.verdict else "No model judged"


def headline(report: Report) -> str:
    verdict = report.verdict
    if verdict is None:
        return _floor(report)
    if verdict.baseline is None:
        return "The model cannot be judged on these rows."
    money = _in_money(report)
    sentence = f"The model {_claim(verdict, money)}"
    if verdict.status == BARELY:
        sentence += ", but only narrowly"
    others = [c for c in summary.of_best_model(report) if c.tier != "trivial"]
    if verdict.outcome != "better" or not others:
        return f"{sentence}."
    # Of the other tiers, the one that the model does least well against.
    closest = min(
        others, key=lambda c: (c.outcome != "worse", c.outcome == "better", c.difference or 0)
    )
    claim = _claim(closest, money)
    if verdict.status == BARELY:
        return f"{sentence}." if closest.outcome == "better" else f"{sentence}, and {claim}."
    if closest.outcome == "better":
        return f"{sentence}, and {claim.partition(' ')[2]}."
    return f"{sentence}, but {claim}."


def lead(report: Report) -> list[str]:
    verdict, answer = report.verdict, summary.answer(report)
    if verdict is None:
        return [_what_is_free(report, report.strongest), answer]
    answer = answer.partition(": ")[2]
    if verdict.baseline is None:
        return [answer]
    rows = held_out_rows(report, verdict.split)
    totals = f"Amounts are totals over the {rows}." if _in_money(report) else ""
    evidence = filter(None, (answer, _margin(verdict), totals or _size(report, verdict)))
    return [_what_is_free(report, verdict.baseline), " ".join(evidence)]


def tiles(report: Report) -> list[Tile]:
    verdict, metric = report.verdict, report.extras["headline"]
    if verdict is None or verdict.baseline is None:
        return []

    def tile(label: str, name: str) -> Tile:
        score = report.data[name][f"{verdict.split}_{metric}"]
        return Tile(label.capitalize(), number(score), f"{metric} of {name}")

    found = [tile("model", verdict.model)]
    found += [tile(RIVALS[c.tier], c.baseline) for c in summary.of_best_model(report) if c.baseline]
    if gate := report.gate:
        passed = sum(check["result"] == "passed" for check in gate.checks)
        note = f"{passed} of {counted(len(gate.checks), 'check')} passed"
        found.append(Tile("Release gate", gate.result.capitalize(), note, TONES[gate.result]))
    return found


def held_out_rows(report: Report, split: str) -> str:
    name = {"val": "validation"}.get(split, split)
    return counted(getattr(report, f"n_{split}_finite"), f"{name} row")


def _what_is_free(report: Report, best: str | None) -> str:
    text = "A trivial baseline is a prediction that comes for free."
    if best is None:
        return text
    does = meaning(best, report.candidates[best])
    return f"{text} The best one here, {best}, {does[0].lower()}{does[1:]}"


def _in_money(report: Report) -> bool:
    return report.extras["headline"] == "payoff" and "payoff" in report.extras


def _floor(report: Report) -> str:
    if report.strongest is None:
        return "These rows cannot show which baseline is strongest."
    score = number(report.data[report.strongest][report.primary_metric])
    rows = held_out_rows(report, report.extras["chosen_on"])
    if _in_money(report):
        return f"With no model, a trivial baseline earns {score} on the {rows}."
    metric = report.extras["headline"]
    return f"With no model, a trivial baseline reaches {metric} {score} on the {rows}."


def _claim(comparison: Comparison, money: bool) -> str:
    """An amount is claimed only where the interval bears it out."""
    rival = f"the {RIVALS[comparison.tier]}"
    if comparison.tier in ("rule", "simple"):
        rival += f" “{comparison.baseline}”"
    amount = number(abs(comparison.difference or 0))
    claims = {
        "better": (f"beats {rival}", f"earns {amount} more than {rival}"),
        "worse": (f"is worse than {rival}", f"earns {amount} less than {rival}"),
        "inconclusive": (f"is not shown to beat {rival}", f"is not shown to out-earn {rival}"),
    }
    return claims[comparison.outcome][money]


def _size(report: Report, verdict: Comparison) -> str:
    """The lead as a share, which needs no knowledge of the metric."""
    skill = verdict.skill
    if verdict.outcome != "better" or skill is None or not 0.001 <= skill <= 1:
        return ""
    share = f"{skill:.0%}" if 0.1 <= skill <= 0.99 else f"{min(skill, 0.999):.1%}"
    if skill > 0.999:
        share = "over 99.9%" if skill < 1 else "100%"
    lower = not report.extras["metrics"][verdict.metric]["greater_is_better"]
    if lower and report.extras["perfect"][verdict.split] == 0:
        return f"Its {verdict.metric} is {share} lower than that baseline's."
    return f"It closes {share} of the gap between that baseline and a perfect score."


def _margin(verdict: Comparison) -> str:
    if not (ends := limits(verdict.interval)):
        return ""
    low, high = (number(abs(end)) for end in ends)
    start = "Allowing for chance, the model is"
    if verdict.outcome == "better":
        return f"{start} ahead of {verdict.baseline} by {low} to {high} (95% interval)."
    if verdict.outcome == "worse":
        return f"{start} behind {verdict.baseline} by {high} to {low} (95% interval)."
    if ends[0] < 0 < ends[1]:
        return f"{start} anywhere from {low} behind that baseline to {high} ahead (95% interval)."
    return ""
