"""Which baseline is strongest, which model is best, and whether it beats each tier."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from baselift.baselines.catalogue import Floor
from baselift.engines.plan import Plan, each, together
from baselift.forecast import Candidate
from baselift.inference.bootstrap import bootstrap
from baselift.inference.copies import find_copies
from baselift.inference.judge import Judge
from baselift.inference.paired import Entrant, Pair
from baselift.inference.scoreboard import Scoreboard
from baselift.inference.second_looks import qualified, second_looks
from baselift.inference.segments import find_segments, series_won
from baselift.inference.units import Structure, find_structure
from baselift.metrics.metric import Mean
from baselift.problem import Journal, Problem
from baselift.report.record import NOT_SHOWN, TIERS, Comparison


@dataclass
class Findings:
    chosen_on: str  # the split that picks the strongest baseline and the best model
    judged_on: str
    strongest: Entrant | None = None
    best_model: Candidate | None = None
    verdict: Comparison | None = None
    comparisons: list[Comparison] = field(default_factory=list)


def pick_leaders(problem: Problem, board: Scoreboard, journal: Journal) -> Findings:
    facts, trivial = problem.facts, board.tier("trivial")
    reasons = {split: facts.cannot_decide(split, problem.task) for split in facts.held_out}
    for split, reason in reasons.items():
        if not reason and not board.ranked(trivial, split):
            reasons[split] = f"no baseline has a {board.headline.name} on {split}"
    able = [split for split, reason in reasons.items() if not reason]
    findings = Findings((able or facts.held_out)[0], (able or facts.held_out)[-1])
    if able:
        findings.strongest = board.ranked(trivial, findings.chosen_on)[0]
        journal.notes += [f"Only {able[0]} is used to decide: {r}." for r in reasons.values() if r]
    else:
        journal.skip("strongest", "; ".join(filter(None, reasons.values())))
    scored = [
        entrant.candidate for entrant in board.ranked(board.tier("model"), findings.judged_on)
    ]
    findings.best_model = next(
        (e.candidate for e in board.ranked(scored, findings.chosen_on)), None
    )
    return findings


def structures_for(
    problem: Problem, floor: Floor, judged_on: str, known: dict[str, Structure]
) -> Plan[dict[str, Structure]]:
    """The structure of each split that gets an interval, besides those that are `known`."""
    wanted = _small_splits(problem) + [judged_on] * bool(problem.settings.predictions)
    plans = {s: find_structure(problem, s, floor.stand_ins) for s in wanted if s not in known}
    return known | (yield from each(plans))


def _small_splits(problem: Problem) -> list[str]:
    facts, threshold = problem.facts, problem.settings.bootstrap_ci_threshold
    small = [split for split in facts.held_out if facts.splits[split].n < threshold]
    return [split for split in small if not facts.cannot_decide(split, problem.task)]


def decide(
    problem: Problem,
    board: Scoreboard,
    floor: Floor,
    findings: Findings,
    structures: dict[str, Structure],
    perfect: dict[str, float],
    journal: Journal,
) -> Plan[None]:
    """Add the bootstrap to the journal, and the comparisons to the findings."""
    split = findings.judged_on
    structures = yield from structures_for(problem, floor, split, structures)
    small = {s: structures[s] for s in _small_splits(problem) if findings.strongest}
    plans = [_bootstraps(problem, board, findings, small, journal)]
    if board.tier("model"):
        plans.append(_verdict(problem, board, floor, findings, structures[split], perfect, journal))
    yield from together(plans)


def _verdict(
    problem: Problem,
    board: Scoreboard,
    floor: Floor,
    findings: Findings,
    structure: Structure,
    perfect: dict[str, float],
    journal: Journal,
) -> Plan[None]:
    models, split = board.tier("model"), findings.judged_on
    rivals = {t: best[0] for t in TIERS[:-1] if (best := board.ranked(board.tier(t), split))}
    if findings.best_model is None or "trivial" not in rivals:
        findings.verdict = _undecided(problem, board, split, models[0].name)
        findings.comparisons = [findings.verdict]
        return
    copies = yield from find_copies(problem, split, structure)
    journal.add(*copies.notices)
    choices = len(models) if findings.chosen_on == split else 1
    judge = Judge(problem, board, floor, split, copies.structure, perfect[split], choices)
    pairs = [judge.pair(m, rival) for m in board.ranked(models, split) for rival in rivals.values()]
    main = judge.pair(board.entrant(findings.best_model, split), rivals["trivial"])
    breakdown, *found = yield from together([_breakdown(judge, main), *map(judge.compare, pairs)])
    journal.add(*(yield from second_looks(judge, found, copies.seen)))
    journal.extras |= breakdown
    findings.comparisons = [qualified(comparison, judge, journal.notices) for comparison in found]
    findings.verdict = next(c for c in findings.comparisons if c.model == main.model.name)


def _breakdown(judge: Judge, pair: Pair) -> Plan[dict[str, Any]]:
    """Segments need a metric that is a mean over rows; the first such one stands in."""
    for metric in judge.board.metrics:
        scored = all(metric.name in e.scores.totals for e in (pair.model, pair.rival))
        unfair = metric.needs_probabilities and judge.board.headline.statistic.decides
        directed = metric.greater_is_better is not None
        if isinstance(metric.statistic, Mean) and directed and scored and not unfair:
            pair, roles = replace(pair, metric=metric), judge.problem.roles
            plans: dict[str, Plan[Any]] = {"segments": find_segments(pair, judge.structure)}
            if roles.series and not roles.query:
                plans["series_won"] = series_won(pair)
            return {name: found for name, found in (yield from each(plans)).items() if found}
    return {}


def _undecided(problem: Problem, board: Scoreboard, split: str, model: str) -> Comparison:
    metric = board.headline.name
    failures = [s.failures[metric] for s in board.scores.values() if metric in s.failures]
    cause = problem.facts.cannot_decide(split, problem.task)
    why = f"failed ({failures[0]})" if failures else f"is undefined on {split}"
    return Comparison(
        model=model,
        baseline=None,
        tier="trivial",
        split=split,
        metric=metric,
        outcome="inconclusive",
        status=NOT_SHOWN,
        difference=None,
        interval=None,
        lift=None,
        skill=None,
        reason=f"{model} cannot be judged, because {cause or f'{metric} {why}'}.",
    )


def _bootstraps(
    problem: Problem,
    board: Scoreboard,
    findings: Findings,
    structures: dict[str, Structure],
    journal: Journal,
) -> Plan[None]:
    leaders = [
        entrant.candidate for entrant in board.ranked(board.tier("trivial"), findings.chosen_on)
    ]

    def plan(split: str) -> Plan[dict[str, Any]]:
        entrants = [
            board.entrant(c, split) for c in leaders[: 2 if split == findings.chosen_on else 1]
        ]
        return bootstrap(problem, board.headline, split, structures[split], entrants)

    journal.extras["tie"] = False
    for split, found in (yield from each({split: plan(split) for split in structures})).items():
        if found:
            journal.extras.setdefault("bootstrap_ci", {})[split] = found["interval"]
        if paired := found.get("paired"):
            least = problem.settings.strongest_min_beat_runner_up_prob
            journal.extras |= {
                "paired_bootstrap": paired,
                "tie": paired["p_strongest_beats"] < least,
            }
