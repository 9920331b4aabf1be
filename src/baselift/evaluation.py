"""The one way through: from a prepared table to a report."""

from __future__ import annotations

import time
from collections import Counter
from dataclasses import replace
from typing import Any

from baselift.baselines.catalogue import trivial_baselines
from baselift.baselines.given import given, named_columns
from baselift.baselines.learned import own_baseline, simple_models
from baselift.baselines.rules import fit_rule
from baselift.baselines.several_models import are_several_models
from baselift.data.rows import Rows, on_rows
from baselift.data.sources import require_column
from baselift.engines.plan import Plan, scan, together
from baselift.errors import InputError
from baselift.failures import Failure, attempt
from baselift.forecast import Candidate
from baselift.inference.alarms import inverted_models, raise_alarms
from baselift.inference.extremes import perfect_scores, with_worst
from baselift.inference.leaks import check_leaks
from baselift.inference.scoreboard import score_all
from baselift.inference.verdict import decide, pick_leaders, structures_for
from baselift.metrics.budget import within_budget
from baselift.metrics.left_out import outputs_left_out
from baselift.metrics.metric import Metric
from baselift.metrics.registry import choose_metrics
from baselift.preparation import Prepared
from baselift.problem import Problem
from baselift.report.assembly import Failed, assemble
from baselift.report.figures import gather_figures
from baselift.report.record import TIERS, Tier
from baselift.report.report import Report
from baselift.settings import UNNAMED_MODEL


def evaluate_prepared(prepared: Prepared, started: float) -> Report:
    problem, journal, run = prepared.problem, prepared.journal, prepared.run
    models = run("checking predictions", _outside_models(prepared))
    metrics, note = choose_metrics(problem, models)
    journal.notes += [note] if note else []
    floor = run("fitting baselines", trivial_baselines(problem, metrics[0], models, journal))
    rivals, failed = _rivals(prepared, metrics[0])
    candidates = sorted([*floor.candidates, *rivals, *models], key=lambda c: TIERS.index(c.tier))
    _check_names([*(candidate.name for candidate in candidates), *failed])
    if problem.payoff and problem.payoff.budget:
        candidates = run(
            "keeping to the budget", together(within_budget(problem, c) for c in candidates)
        )
    splits = problem.facts.held_out
    scoring = [
        score_all(problem, candidates, metrics, splits),
        perfect_scores(problem, metrics[0]),
        structures_for(problem, floor, splits[-1], {}),
    ]
    board, perfect, structures = run("scoring", together(scoring))
    if board.headline.perfect is None:
        perfect = {split: board.levelled(value, split) for split, value in perfect.items()}
    if problem.settings.predictions:
        headline = run("scoring", with_worst(problem, board.headline, perfect))
        board = replace(board, metrics=[headline, *metrics[1:]])
    journal.add(*(notice for candidate in candidates for notice in candidate.notices))
    findings = pick_leaders(problem, board, journal)
    journal.add(*inverted_models(problem, board, findings.judged_on))
    verdict = decide(problem, board, floor, findings, structures, perfect, journal)
    run("comparing", together([verdict, gather_figures(problem, board, findings, journal)]))
    if left_out := outputs_left_out(problem, board) | journal.extras.get("left_out", {}):
        journal.extras["left_out"] = left_out
    if journal.extras["tie"]:  # a plot of one of two equals would mislead
        del journal.extras["overlay"]
    raise_alarms(problem, board, findings, perfect, journal)
    if problem.settings.simple:  # the features have been read anyway
        check_leaks(prepared)
    report = assemble(problem, board, failed, findings, perfect, journal)
    report.extras["engine"] = prepared.table.engine.name
    return replace(report, elapsed_s=time.perf_counter() - started)


def _outside_models(prepared: Prepared) -> Plan[list[Candidate]]:
    """The models and `previous`, checked."""
    problem, source = prepared.problem, prepared.table.source
    specs: list[tuple[str, Any, Tier]] = []
    for name, spec in problem.settings.predictions.items():
        columns = named_columns(spec, source) if name == UNNAMED_MODEL else []
        columns = [require_column(column, source.names, "prediction") for column in columns]
        if (yield from are_several_models(problem, columns)):
            specs += [(column, column, "model") for column in columns]
        else:
            specs.append((name, spec, "model"))
    if problem.settings.previous is not None:
        specs.append(("previous", problem.settings.previous, "previous"))
    _check_names([name for name, _, _ in specs])
    return (yield from together(given(problem, source, *spec) for spec in specs))


def _rivals(prepared: Prepared, headline: Metric) -> tuple[list[Candidate], dict[str, Failed]]:
    """The rules, simple models and own baselines that work, and those that do not.

    The user's code runs on one thread and in a fixed order, so that seeding it works.
    """
    problem, run = prepared.problem, prepared.run
    settings = problem.settings
    fitted: list[tuple[str, Tier, Candidate | Failure]] = []
    for name, rule in settings.rules.items():
        fitted.append((name, "rule", run(f"applying {name}", fit_rule(problem, name, rule))))
    simple = run("simple models", simple_models(problem, headline, prepared.journal))
    fitted += [(name, "simple", model) for name, model in simple.items()]
    for name, baseline in settings.baselines.items():
        fitted.append((name, "simple", run("own baselines", own_baseline(problem, name, baseline))))
    _check_names([name for name, _, _ in fitted])
    working, failed = [], {}
    for name, tier, candidate in fitted:
        if isinstance(candidate, Candidate):
            candidate = run(f"trying {name}", _tried(problem, candidate))
        if isinstance(candidate, Failure):
            failed[name] = Failed(tier, candidate.reason)
        else:
            working.append(candidate)
    return working, failed


def _tried(problem: Problem, candidate: Candidate) -> Plan[Candidate | Failure]:
    def trial(rows: Rows) -> Failure | None:
        prediction = attempt(candidate.predict, rows)
        return prediction if isinstance(prediction, Failure) else None

    for split in problem.facts.held_out:
        if failure := (yield from scan(on_rows(split, trial))):
            return failure
    return candidate


def _check_names(names: list[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"Two candidates are called {name!r}. Give yours another name.")
