"""Which baseline is strongest, which model is best, and whether it beats each tier."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from baselift.baselines.catalogue import Floor, time_baselines
from baselift.engines.plan import Plan, each, together
from baselift.forecast import Candidate
from baselift.inference.bootstrap import bootstrap
from baselift.inference.comparison import compare
from baselift.inference.paired import Entrant, Pair
from baselift.inference.scoreboard import Scoreboard, score_all
from baselift.inference.segments import find_segments
from baselift.inference.units import Structure, find_structure
from baselift.metrics.budget import within_budget
from baselift.metrics.metric import Mean
from baselift.problem import Journal, Problem
from baselift.report.record import NOT_SHOWN, TIERS, Comparison
from baselift.text import number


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
    plans = {s: find_structure(problem, s, floor.group_key) for s in wanted if s not in known}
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
        judge = _Judge(problem, board, split, structures[split], perfect)
        plans.append(judge.all_models(findings, floor, journal))
    yield from together(plans)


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


@dataclass(frozen=True)
class _Judge:
    problem: Problem
    board: Scoreboard
    split: str
    structure: Structure
    perfect: dict[str, float]

    def pair(self, model: Entrant, rival: Entrant) -> Pair:
        return Pair(self.problem, self.board.headline, self.split, model, rival)

    def compare(self, pair: Pair, choices: int) -> Plan[Comparison]:
        return compare(pair, self.structure, self.perfect[self.split], choices)

    def all_models(self, findings: Findings, floor: Floor, journal: Journal) -> Plan[None]:
        board, models = self.board, self.board.tier("model")
        choices = len(models) if findings.chosen_on == self.split else 1
        scored = {entrant.name: entrant for entrant in board.ranked(models, self.split)}
        rivals = {
            t: best[0] for t in TIERS[:-1] if (best := board.ranked(board.tier(t), self.split))
        }
        if findings.best_model is None or "trivial" not in rivals:
            findings.verdict = self._undecided(models[0].name)
            findings.comparisons = [findings.verdict]
            return
        pairs: dict[tuple[str, str], Pair] = {
            (n, t): self.pair(model, rival)
            for n, model in scored.items()
            for t, rival in rivals.items()
        }
        plans = {key: self.compare(pair, choices) for key, pair in pairs.items()}
        found, segments = yield from together(
            [
                each(plans),
                self._segments(pairs[findings.best_model.name, "trivial"]),
            ]
        )
        winners = [name for name in scored if found[name, "trivial"].outcome == "better"]
        timeline = self.problem.timeline
        if timeline and timeline.disorder and self.problem.settings.horizon:
            for name in winners:
                cause = f"{name} cannot be judged as a forecast, because {timeline.disorder}"
                found[name, "trivial"] = _withdrawn(found[name, "trivial"], cause)
        if winners and self._horizon_in_doubt():
            one_step = yield from self._best_one_step(floor)
            checks = {
                name: self.compare(self.pair(scored[name], one_step), choices) for name in winners
            }
            for name, check in (yield from each(checks)).items():
                if check.outcome != "better":
                    found[name, "trivial"] = _ask_for_horizon(
                        found[name, "trivial"], one_step, check
                    )
        findings.verdict, findings.comparisons = (
            found[findings.best_model.name, "trivial"],
            list(found.values()),
        )
        if segments:
            journal.extras["segments"] = segments

    def _segments(self, pair: Pair) -> Plan[dict[str, Any] | None]:
        """Segments need a metric that is a mean over rows; the first such one stands in."""
        for metric in self.board.metrics:
            scored = all(metric.name in e.scores.totals for e in (pair.model, pair.rival))
            unfair = metric.needs_probabilities and self.board.headline.statistic.decides
            directed = metric.greater_is_better is not None
            if isinstance(metric.statistic, Mean) and directed and scored and not unfair:
                return (yield from find_segments(replace(pair, metric=metric), self.structure))
        return None

    def _horizon_in_doubt(self) -> bool:
        settings = self.problem.settings
        unstated = settings.horizon is None and settings.cutoff is None
        return unstated and any(candidate.in_time for candidate in self.board.candidates)

    def _best_one_step(self, floor: Floor) -> Plan[Entrant]:
        problem = self.problem
        candidates = yield from time_baselines(problem, 1, floor.seasons)
        if problem.payoff and problem.payoff.budget:
            candidates = yield from together(within_budget(problem, c) for c in candidates)
        board = yield from score_all(problem, candidates, [self.board.headline], [self.split])
        return (
            board.ranked(candidates, self.split) or self.board.ranked(floor.candidates, self.split)
        )[0]

    def _undecided(self, model: str) -> Comparison:
        metric = self.board.headline.name
        failures = [s.failures[metric] for s in self.board.scores.values() if metric in s.failures]
        cause = self.problem.facts.cannot_decide(self.split, self.problem.task)
        why = f"failed ({failures[0]})" if failures else f"is undefined on {self.split}"
        reason = f"{model} cannot be judged, because {cause or f'{metric} {why}'}."
        return Comparison(
            model,
            None,
            "trivial",
            self.split,
            metric,
            "inconclusive",
            NOT_SHOWN,
            None,
            None,
            None,
            None,
            reason,
        )


def _ask_for_horizon(comparison: Comparison, one_step: Entrant, check: Comparison) -> Comparison:
    score = number(one_step.scores.values[check.metric])
    reason = (
        f"{comparison.model} beats forecasts made before {comparison.split} began, "
        "but is not shown to "
        f"beat {one_step.name} one step ahead ({check.metric} {score}), and it may have used lags. "
        "Set `horizon` to how many steps ahead it forecasts, or to 'split'."
    )
    return _withdrawn(comparison, reason)


def _withdrawn(comparison: Comparison, reason: str) -> Comparison:
    """A win over rivals that were not the right ones."""
    return replace(
        comparison,
        outcome="inconclusive",
        status=NOT_SHOWN,
        reason=reason,
        interval=None,
        method=None,
        standard_error=None,
        degrees_of_freedom=None,
    )
