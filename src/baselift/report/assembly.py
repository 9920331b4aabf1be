"""Putting the scores and the findings into a `Report`."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from baselift import limits
from baselift.data.splits import SPLITS
from baselift.forecast import Candidate
from baselift.inference.gate import Standing, check_gate
from baselift.inference.scoreboard import Scoreboard
from baselift.inference.verdict import Findings
from baselift.metrics.curve import CURVE
from baselift.metrics.custom import Calls
from baselift.metrics.payoff import OUTCOMES
from baselift.metrics.point import SQUARED, rmse
from baselift.notices import KeyMayBeMisspelt, Notice, RivalFailed, RivalUnscored
from baselift.problem import Journal, Problem
from baselift.report.record import TIERS, Gate, Tier
from baselift.report.report import Report, plain
from baselift.settings import QUANTILE, REGRESSION
from baselift.text import counted, number


@dataclass(frozen=True)
class Failed:
    """A candidate that never got as far as predicting."""

    tier: Tier
    reason: str


def assemble(
    problem: Problem,
    board: Scoreboard,
    failed: dict[str, Failed],
    findings: Findings,
    perfect: dict[str, float],
    journal: Journal,
) -> Report:
    facts, task, settings = problem.facts, problem.task, problem.settings
    columns = [(split, metric.name) for split in facts.held_out for metric in board.metrics]
    data: dict[str, dict[str, Any]] = {}
    candidates = {c.name: _described(problem, board, c) for c in board.candidates}
    for name, about in candidates.items():
        data[name] = {
            f"{split}_{metric}": board.scores[name, split].values[metric]
            for split, metric in columns
        }
        data[name]["failed"] = about["failure"] is not None
    for name, failure in failed.items():
        data[name] = {**{f"{split}_{metric}": None for split, metric in columns}, "failed": True}
        candidates[name] = {
            "tier": failure.tier,
            "eligible": False,
            "notes": [],
            "failure": failure.reason,
        }
    _warn_of_failures(candidates, journal)
    journal.add(*_missing_rivals(problem, board, candidates, findings.judged_on))
    _note_decisions(problem, journal)
    _note_approximations(problem, board, journal)
    strongest = findings.strongest
    extras = {
        "headline": board.headline.name,
        "chosen_on": findings.chosen_on,
        "judged_on": findings.judged_on,
        "perfect": perfect,
        "metrics": {
            m.name: {"greater_is_better": m.greater_is_better, "about": m.about}
            for m in board.metrics
        },
        "leaders": _leaders(board, findings.judged_on),
        **_about_the_task(problem, board, findings),
        **journal.extras,
    }
    if strongest:
        constant, best = (
            board.value(c, findings.chosen_on) for c in (board.candidates[0], strongest.candidate)
        )
        room = perfect[findings.chosen_on]
        lift = (room - constant) / (room - best) if room != best else None
        extras["floor_lift"] = {"constant": board.candidates[0].name, "lift": lift}
    detected = journal.extras.get("ts_diagnostics", {})
    periods = [
        strongest and strongest.candidate.period,
        settings.season,
        *detected.get("acf_peaks", ()),
    ]
    periods += detected.get("smooth_seasons", ())
    return Report(
        target_type=settings.task or task.kind,
        target_name=", ".join(settings.target),
        **{f"n_{split}": facts.given[split] for split in SPLITS},  # type: ignore[arg-type]
        **{f"n_{split}_finite": facts.labelled[split] for split in SPLITS},  # type: ignore[arg-type]
        data=plain(data),
        candidates=plain(candidates),
        strongest=strongest.name if strongest else None,
        primary_metric=f"{findings.chosen_on}_{board.headline.name}",
        verdict=findings.verdict,
        comparisons=findings.comparisons,
        gate=_gate(problem, board, findings, perfect, journal),
        ts_period_used=next((p for p in periods if p and p in detected.get("used", ())), None),
        notes=journal.notes,
        warnings=journal.warnings,
        notices=plain([notice.to_dict() for notice in journal.notices]),
        skipped=sorted(journal.skipped, key=lambda entry: entry["what"]),
        extras=plain(extras),
    )


def _missing_rivals(
    problem: Problem,
    board: Scoreboard,
    candidates: dict[str, dict[str, Any]],
    split: str,
) -> Iterator[Notice]:
    # Held-out groups may only look new, because the file spells them another way.
    unusable = {name for c in board.tier("trivial") if not c.eligible for name in c.grouped_by}
    for remark in problem.remarks:
        if remark.column in unusable:
            yield KeyMayBeMisspelt(remark.column, remark.text, tier="trivial")
    for tier in TIERS[1:-1]:
        members = board.tier(tier)
        for candidate in members:
            excused = candidate.built_in and board.ranked(members, split)
            if not (math.isfinite(board.value(candidate, split)) or excused):
                yield RivalUnscored(candidate.name, board.headline.name, split, tier=tier)
    for name, about in candidates.items():
        if about["failure"] and not about["eligible"]:
            yield RivalFailed(name, about["failure"], tier=about["tier"])


def _gate(
    problem: Problem,
    board: Scoreboard,
    findings: Findings,
    perfect: dict[str, float],
    journal: Journal,
) -> Gate | None:
    if findings.verdict is None:
        return None
    split, standings = findings.judged_on, {}
    for comparison in findings.comparisons:
        if comparison.model == findings.verdict.model:
            scores = board.scores.get((str(comparison.baseline), split))
            rival = scores.values[board.headline.name] if scores else math.nan
            scale = abs(perfect[split] - rival)
            if board.headline.greater_is_better and not scale <= abs(rival):
                scale = abs(rival)
            standings[str(comparison.tier)] = Standing(
                comparison, scale, problem.facts.splits[split].n
            )
    return check_gate(problem.settings, standings, journal.notices)


def _described(problem: Problem, board: Scoreboard, candidate: Candidate) -> dict[str, Any]:
    scores = {split: board.scores[candidate.name, split] for split in problem.facts.held_out}
    failures = {metric: why for found in scores.values() for metric, why in found.failures.items()}
    undefined = list(dict.fromkeys(name for found in scores.values() for name in found.undefined))
    unscored = all(board.headline.name in found.undefined for found in scores.values())
    about: dict[str, Any] = {
        "tier": candidate.tier,
        "eligible": candidate.eligible and board.headline.name not in failures and not unscored,
        "notes": [*candidate.notes, *(f"left out where {name} is undefined" for name in undefined)],
        "failure": next((f"{metric}: {why}" for metric, why in failures.items()), None),
    }
    if candidate.redraws:
        about["repeats"] = 1 + len(candidate.redraws)
        about["std"] = {
            f"{split}_{metric}": found.deviations.get(metric, 0.0)
            for split, found in scores.items()
            for metric in found.values
        }
    if fallbacks := sum(found.fallbacks for found in scores.values()):
        about["fallbacks"] = {split: found.fallbacks for split, found in scores.items()}
        about["notes"].append(
            f"{counted(fallbacks, 'row')} with too little history got the last known value or, "
            "in a new series, the training mean"
        )
    return about


def _warn_of_failures(candidates: dict[str, dict[str, Any]], journal: Journal) -> None:
    by_reason: dict[str, list[str]] = {}
    for name, about in candidates.items():
        if about["failure"]:
            by_reason.setdefault(about["failure"], []).append(name)
    for reason, names in by_reason.items():
        journal.warn("PARTIAL_FAILURE", f"{', '.join(names)} failed: {reason}")


def _note_decisions(problem: Problem, journal: Journal) -> None:
    payoff, threshold = problem.payoff, problem.settings.threshold
    if threshold is not None:
        journal.notes.append(f"Probabilities of {threshold:g} or more count as positive.")
    elif payoff and payoff.cut_off is None:
        journal.notes.append(
            "Each row is acted on where that is expected to pay, given its own amounts."
        )
    elif payoff:
        journal.notes.append(
            f"Probabilities are cut at {payoff.cut_off:.4g}, above which acting pays."
        )
    if payoff and payoff.budget:
        journal.notes.append(
            f"Every candidate may act on at most {counted(payoff.budget, 'row')} in a split."
        )
    for metric, counts in journal.extras.get("left_out", {}).items():
        where = [
            f"{counts[split]:,} in {split}" for split in problem.facts.held_out if counts[split]
        ]
        if where:
            journal.notes.append(f"{metric} leaves out {counts['what']}: {', '.join(where)}.")


def _note_approximations(problem: Problem, board: Scoreboard, journal: Journal) -> None:
    if problem.resident:
        return
    largest = max(problem.facts.splits[split].n for split in problem.facts.held_out)
    for metric in board.metrics:
        if isinstance(metric.statistic, Calls) and largest > limits.OUT_OF_MEMORY_SAMPLE:
            journal.extras.setdefault("approximate", {})[metric.name] = {
                "sample": limits.OUT_OF_MEMORY_SAMPLE
            }
            journal.notes.append(
                f"{metric.name} is scored on a sample of about "
                f"{limits.OUT_OF_MEMORY_SAMPLE:,} rows "
                "a split, the same for every candidate; the interval allows for that."
            )
        if metric.statistic is CURVE:
            totals = [found.totals[metric.name] for found in board.scores.values() if found.totals]
            if bound := max(float(np.nan_to_num(total[:, 2]).max()) for total in totals):
                journal.extras.setdefault("approximate", {})[metric.name] = {"auc_bound": bound}
                journal.notes.append(
                    f"{metric.name} treats nearly equal scores as ties, "
                    f"which moves AUC by at most {number(bound)}. Its interval is approximate too."
                )


def _leaders(board: Scoreboard, split: str) -> dict[str, str]:
    """The best candidate by each metric, so that a view can say where they disagree."""
    # A single cell of the confusion matrix is always led by a constant.
    directed = [
        m for m in board.metrics if m.greater_is_better is not None and m.name not in OUTCOMES
    ]
    rankings = {metric.name: board.ranked(board.candidates, split, metric) for metric in directed}
    return {name: ranking[0].name for name, ranking in rankings.items() if ranking}


def _about_the_task(problem: Problem, board: Scoreboard, findings: Findings) -> dict[str, Any]:
    task, facts = problem.task, problem.facts
    if task.classifies:
        labels = {"classes": list(task.column_order)} if len(task.outputs) == 1 else {}
        positive = {"positive": task.classes[0][1]} if task.two_class else {}
        return {"n_classes": task.n_classes, **labels, **positive}
    if task.kind == QUANTILE:
        # How many rows lie beyond each level, which is what its score rests on.
        rows = facts.splits[facts.held_out[0]].n
        beyond = {f"{alpha:.3f}": rows * min(alpha, 1 - alpha) for alpha in task.alphas}
        return {"quantile_alphas": list(task.alphas), "quantile_n_eff_val": beyond}
    if task.kind != REGRESSION or len(task.outputs) == 1 or not findings.strongest:
        return {}
    split, name = findings.chosen_on, next(m.name for m in board.metrics if m.statistic is SQUARED)
    rivals = [
        c
        for c in board.tier("trivial")
        if c.eligible and name in board.scores[c.name, split].totals
    ]
    errors = np.array([rmse(board.scores[c.name, split].totals[name], problem) for c in rivals])
    best = np.nan_to_num(errors, nan=math.inf).astype(np.float32).argmin(axis=0)
    return {
        "per_output_strongest": [
            {"output": output, "name": rivals[at].name, f"{split}_RMSE": errors[at, k]}
            for k, (output, at) in enumerate(zip(task.outputs, best))
        ],
        "cross_output_strongest": {
            "name": findings.strongest.name,
            f"{split}_{board.headline.name}": board.value(findings.strongest.candidate, split),
        },
    }
