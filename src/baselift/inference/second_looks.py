"""Other readings of the table under which an outcome would differ, each given as a notice."""

from __future__ import annotations

from dataclasses import replace

from baselift.baselines.catalogue import time_baselines
from baselift.engines.plan import Plan, together
from baselift.inference.comparison import CHANCE_LIFT, CHANCE_LIFT_OF_THE_BEST
from baselift.inference.judge import Judge
from baselift.inference.scoreboard import score_all
from baselift.metrics.budget import within_budget
from baselift.metrics.registry import resolve
from baselift.notices import (
    ConstantIsPerfect,
    HorizonUnknown,
    KeyDeniesWin,
    LastValueHolds,
    Notice,
    RowsSeen,
    SomeRowsSeen,
    WorseWhenScaled,
)
from baselift.report.record import HEALTHY, NOT_SHOWN, Comparison
from baselift.settings import BINARY, REGRESSION
from baselift.text import against

_LEAST_ROWS_A_SERIES = 3
_FEW_WAVES = 6
_PERSISTENT = 0.5  # of the floor's loss, or less, is left by the last value: these are no events


def second_looks(judge: Judge, comparisons: list[Comparison], seen: float) -> Plan[list[Notice]]:
    """`seen` is the share of the judged rows that repeat training rows."""
    wins = [c for c in comparisons if c.outcome == "better"]
    lenient = judge.problem.settings.must_not_trail
    draws = [c for c in comparisons if c.outcome == "inconclusive" and c.tier in lenient]
    floor = [c for c in comparisons if c.tier == "trivial"]
    found = yield from together(
        [
            _one_step_ahead(judge, [c for c in wins if c.tier == "trivial"]),
            *(_past_the_last_value(judge, c) for c in wins if c.tier == "trivial"),
            _series_alike(judge, [*wins, *draws]),
            *(_without_the_key(judge, c) for c in floor if c.status != HEALTHY),
        ]
    )
    notices = [notice for notices in found for notice in notices]
    return [*notices, *_perfect_constant(judge), *_from_memory(judge, floor, seen)]


def qualified(comparison: Comparison, judge: Judge, notices: list[Notice]) -> Comparison:
    """With the effects of the notices that concern it."""

    def said(effect: str) -> list[str]:
        own = (n for n in notices if n.concerns(comparison.model, comparison.tier))
        return [notice.message for notice in own if notice.effect == effect]

    if comparison.outcome != "better" or not said("withholds_win"):
        return replace(comparison, reason=" ".join([comparison.reason, *said("explains")]))
    pair = judge.pair(judge.entrant(comparison.model), judge.entrant(str(comparison.baseline)))
    ahead = (
        f"{comparison.model} is ahead of {comparison.baseline} on {comparison.split} "
        f"({comparison.metric} {against(*pair.values)}), but that is no win yet."
    )
    return replace(
        comparison,
        outcome="inconclusive",
        status=comparison.status and NOT_SHOWN,
        reason=" ".join([ahead, *said("withholds_win")]),
        interval=None,
        method=None,
        standard_error=None,
        degrees_of_freedom=None,
        least_difference=None,
    )


def _one_step_ahead(judge: Judge, wins: list[Comparison]) -> Plan[list[Notice]]:
    """With no `horizon`, a model may have used lags that its rivals were denied."""
    problem, headline = judge.problem, judge.board.headline
    unstated = problem.settings.horizon is None and problem.settings.cutoff is None
    if not (wins and unstated and any(c.in_time for c in judge.floor.candidates)):
        return []
    candidates = yield from time_baselines(problem, 1, judge.floor.seasons)
    if problem.roles.events:
        candidates = candidates[:1]  # the last value
    if problem.payoff and problem.payoff.budget:
        candidates = yield from together(within_budget(problem, c) for c in candidates)
    board = yield from score_all(problem, candidates, [headline], [judge.split])
    if not (ranked := board.ranked(candidates, judge.split)):
        return []
    best, usual = ranked[0], judge.entrant(str(wins[0].baseline))
    score, floor = (entrant.scores.values[headline.name] for entrant in (best, usual))
    share = _PERSISTENT ** (0.5 if headline.in_target_units else 1)
    if problem.roles.events and abs(judge.perfect - score) > share * abs(judge.perfect - floor):
        return []
    checks = yield from together(
        judge.compare(judge.pair(judge.entrant(win.model), best)) for win in wins
    )
    # Where stamps were rounded, one step is further back than the last row.
    rounded = problem.roles.clock is not None and problem.roles.clock.resolution > 1
    return [
        HorizonUnknown(best.name, headline.name, score, tier="trivial", model=check.model)
        for check in checks
        if check.outcome != "better" or rounded
    ]


def _past_the_last_value(judge: Judge, win: Comparison) -> Plan[list[Notice]]:
    """Where errors wander, luck can put a poor baseline that is easy to beat ahead of this one."""
    last = judge.last_value
    wanders = judge.structure.time and (win.degrees_of_freedom or 0) <= _FEW_WAVES
    if last is None or not wanders:
        return []
    headline = judge.board.headline
    score, floor = (
        judge.board.value(c, judge.split)
        for c in (last, judge.entrant(str(win.baseline)).candidate)
    )
    share = (CHANCE_LIFT_OF_THE_BEST / CHANCE_LIFT) ** (1 if headline.in_target_units else 2)
    if not share * abs(judge.perfect - score) < abs(judge.perfect - floor):
        return []
    pair = judge.pair(judge.entrant(win.model), judge.entrant(last.name))
    check = yield from judge.compare(replace(pair, hindsight=False))
    notice = LastValueHolds(last.name, headline.name, score, tier="trivial", model=win.model)
    return [] if check.outcome == "better" else [notice]


def _series_alike(judge: Judge, wins: list[Comparison]) -> Plan[list[Notice]]:
    """With no `metric`, a panel's largest series may not be the ones that matter."""
    problem, split, timeline = judge.problem, judge.split, judge.problem.timeline
    panel = problem.roles.series and timeline and timeline.in_order
    if not (wins and panel and problem.settings.metric is None and problem.task.kind == REGRESSION):
        return []
    assert timeline is not None
    series = (timeline.spans[split].values[0] >= 0).sum()
    if problem.facts.splits[split].n < _LEAST_ROWS_A_SERIES * series:
        return []
    names, tiers = {win.model for win in wins}, {win.tier for win in wins}
    candidates = [c for c in judge.board.candidates if c.name in names or c.tier in tiers]
    board = yield from score_all(problem, candidates, [resolve("RMSSE", problem)], [split])
    scaled = replace(judge, board=board, perfect=0.0)
    pairs = [
        scaled.pair(scaled.entrant(win.model), rivals[0])
        for win in wins
        if (rivals := board.ranked(board.tier(win.tier), split))
    ]
    behind = [pair for pair in pairs if pair.difference < 0]
    checks = yield from together(map(scaled.compare, behind))
    return [
        WorseWhenScaled(pair.rival.name, *pair.values, tier=check.tier, model=check.model)
        for pair, check in zip(behind, checks)
        if check.outcome == "worse"
    ]


def _without_the_key(judge: Judge, comparison: Comparison) -> Plan[list[Notice]]:
    """A default key may be a column that is known only afterwards."""
    roles, board = judge.problem.roles, judge.board
    grouped_by = judge.entrant(str(comparison.baseline)).candidate.grouped_by
    columns = tuple(name for name in grouped_by if name in roles.groups)
    if roles.named_groups or not columns:
        return []
    others = board.ranked((c for c in board.tier("trivial") if not c.grouped_by), judge.split)
    if not others:
        return []
    check = yield from judge.compare(judge.pair(judge.entrant(comparison.model), others[0]))
    notice = KeyDeniesWin(columns, tier="trivial", model=comparison.model)
    return [notice] if check.status == HEALTHY else []


def _perfect_constant(judge: Judge) -> list[Notice]:
    problem, board = judge.problem, judge.board
    constants = board.ranked((c for c in board.candidates if c.blind), judge.split)
    if not constants or problem.facts.cannot_decide(judge.split, problem.task):
        return []
    if constants[0].scores.values[board.headline.name] != judge.perfect:
        return []
    others: tuple[str, ...] = ("RMSE", "MAE")
    if problem.task.classifies:
        others = ("F1", "a payoff" if problem.task.kind == BINARY else "MCC")
        others += ("balanced_accuracy",)
    elif problem.task.kind != REGRESSION:
        others = ("NDCG@10",) if problem.roles.query else ("pinball_mean",)
    return [ConstantIsPerfect(constants[0].name, board.headline.name, others, tier="trivial")]


def _from_memory(judge: Judge, floor: list[Comparison], seen: float) -> list[Notice]:
    """Remembering a share of the rows removes about that share of the error."""
    if not seen:
        return []

    def explained(win: Comparison) -> bool:
        if not (win.interval and win.skill and win.difference):
            return False
        return seen >= min(0.5, win.skill * win.interval[0] / win.difference)

    models = [c.model for c in floor if c.outcome == "better" and explained(c)]
    withheld: list[Notice] = [RowsSeen(judge.split, seen, model=model) for model in models]
    return withheld or [SomeRowsSeen(judge.split, seen)]
