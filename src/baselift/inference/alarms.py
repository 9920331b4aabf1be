"""Warnings that the scores give cause for."""

from __future__ import annotations

import math

from baselift.errors import listed
from baselift.inference.scoreboard import Scoreboard
from baselift.inference.verdict import Findings
from baselift.notices import MayBeOtherClass, RuleNeverVaries
from baselift.problem import Journal, Problem
from baselift.report.record import HEALTHY, Comparison
from baselift.settings import BINARY, RANKING
from baselift.text import against, number

_ALL_BUT_PERFECT = 1e-3  # of the plain constant's distance from a perfect score


def raise_alarms(
    problem: Problem,
    board: Scoreboard,
    findings: Findings,
    perfect: dict[str, float],
    journal: Journal,
) -> None:
    verdict, split = findings.verdict, findings.judged_on
    if verdict and verdict.status != HEALTHY:
        journal.warn("BEST_MODEL_BELOW_DUMMY", f"{verdict.status}: {verdict.reason}")
    if verdict and verdict.baseline:
        _behind_a_rule(verdict, findings.comparisons, journal)
        _behind_in_time(verdict, board, journal)
    if problem.task.kind == BINARY:
        _below_random(problem, board, split, journal)
    if findings.strongest:
        _too_good(problem, board, split, perfect[split], journal)
    _unseen_classes(problem, journal)
    for notice in journal.notices:
        if isinstance(notice, RuleNeverVaries | MayBeOtherClass):
            journal.warn(notice.code, notice.message)


def _behind_a_rule(verdict: Comparison, comparisons: list[Comparison], journal: Journal) -> None:
    for found in comparisons:
        lead = -(found.difference or 0)
        if (found.model, found.tier) == (verdict.model, "rule") and lead > 0:
            sure = "beats" if found.outcome == "worse" else "is ahead, within noise, of"
            journal.warn(
                "RULE_BEATS_MODEL",
                f"The rule {found.baseline} {sure} {found.model} on {found.split}, by "
                f"{number(lead)} in {found.metric}. Check that the model sees the rule's inputs.",
            )


def _behind_in_time(verdict: Comparison, board: Scoreboard, journal: Journal) -> None:
    model, split = next(c for c in board.candidates if c.name == verdict.model), verdict.split
    leader = board.ranked([model, *(c for c in board.candidates if c.in_time)], split)[0].candidate
    if leader is not model:
        scores = against(board.value(leader, split), board.value(model, split))
        journal.warn(
            "TS_BEATS_TREES",
            f"{leader.name} is ahead of {model.name} on {split} ({verdict.metric} {scores}). "
            "Give the model lags and seasons, and check for a trend that it cannot follow.",
        )


def _clearly_under_half(problem: Problem, split: str, auc: float) -> bool:
    negatives, positives = problem.facts.splits[split].class_rows[0]
    return auc < 0.5 and auc < 0.5 - 2.5 * math.sqrt(
        (negatives + positives + 1) / (12 * negatives * positives)
    )


def inverted_models(problem: Problem, board: Scoreboard, split: str) -> list[MayBeOtherClass]:
    if problem.task.kind != BINARY:
        return []
    given = (c for c in board.candidates if c.tier in ("model", "previous"))
    aucs = {c.name: board.scores[c.name, split].values["AUC"] for c in given}
    return [
        MayBeOtherClass(auc, problem.task.classes[0][1], model=name)
        for name, auc in aucs.items()
        if _clearly_under_half(problem, split, auc)
    ]


def _below_random(problem: Problem, board: Scoreboard, split: str, journal: Journal) -> None:
    aucs = {
        c.name: board.scores[c.name, split].values["AUC"] for c in board.candidates if not c.blind
    }
    aucs = {
        name: auc for name, auc in aucs.items() if math.isfinite(auc) and abs(auc - 0.5) > 1e-12
    }
    if aucs and _clearly_under_half(problem, split, max(aucs.values())):
        journal.warn(
            "ALL_BASELINES_BELOW_RANDOM",
            f"Every candidate that varies ({listed(aucs)}) has an AUC "
            f"clearly under 0.5 on {split}. "
            "Check for flipped labels, or for probabilities of the wrong class.",
        )


def _too_good(
    problem: Problem, board: Scoreboard, split: str, perfect: float, journal: Journal
) -> None:
    constants = board.ranked((c for c in board.candidates if c.blind), split)
    room = abs(perfect - board.value(constants[0].candidate, split)) if constants else 0
    if problem.timeline and problem.task.kind != RANKING:  # a trend makes any constant look bad
        room = abs(
            perfect - board.value(board.ranked(board.tier("trivial"), split)[0].candidate, split)
        )
    suspects = [
        c.name
        for c in board.candidates
        if c.eligible
        and not c.in_time
        and abs(perfect - board.value(c, split)) <= _ALL_BUT_PERFECT * room
        and (room or c.tier == "model")
    ]
    if suspects:
        journal.warn(
            "POSSIBLE_LEAK",
            f"{listed(suspects)} all but gives the target on {split}. "
            "Check that its inputs are known before the outcome is.",
        )


def _unseen_classes(problem: Problem, journal: Journal) -> None:
    task = problem.task
    for output, classes in enumerate(task.classes):
        if unseen := [classes[code] for code in problem.facts.unseen(output)]:
            journal.warn(
                "UNSEEN_CLASS",
                f"{task.outputs[output]!r} is {listed(unseen)} only in held-out rows. Each class "
                "was given half a training row more, so that losses stay finite. Check the split.",
            )
