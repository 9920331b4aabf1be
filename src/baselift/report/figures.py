"""The small tables behind a report's charts, and counts of what metrics left out."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from baselift.arrays import Array, divide, pick, tally, weighted
from baselift.data.queries import queries_of
from baselift.data.rows import Rows, on_rows
from baselift.data.sampling import in_table_order
from baselift.engines.plan import Plan, each, scan, together
from baselift.forecast import Candidate
from baselift.inference.scoreboard import Scoreboard
from baselift.inference.verdict import Findings
from baselift.metrics.ranking import ranked
from baselift.metrics.sample import Sample
from baselift.problem import Journal, Problem
from baselift.settings import QUANTILE, RANKING

_STAMPS, _POINTS, _CLASSES, _RANKS, _CUT_OFFS = 240, 200, 12, 10, 100


def gather_figures(
    problem: Problem, board: Scoreboard, findings: Findings, journal: Journal
) -> Plan[None]:
    plans = {"left_out": _left_out(problem, board)}
    shown = [findings.strongest.candidate] if findings.strongest else []
    shown += (
        [findings.best_model] if findings.best_model and not findings.best_model.raw_scores else []
    )
    if findings.strongest:
        plans["overlay"] = _overlay(problem, findings.judged_on, shown)
    if problem.payoff:
        plans["payoff"] = _payoff(problem, board, findings.judged_on)
    journal.extras |= {name: found for name, found in (yield from each(plans)).items() if found}


def _left_out(problem: Problem, board: Scoreboard) -> Plan[dict[str, Any]]:
    found: dict[str, Any] = {}
    for metric in board.metrics:
        if metric.left_out:
            count, what = metric.left_out
            job = partial(count, problem)
            counts = yield from each({s: scan(on_rows(s, job)) for s in problem.facts.held_out})
            if "series" in what and not problem.roles.series:  # each partition saw the same one
                counts = {split: min(n, len(problem.task.outputs)) for split, n in counts.items()}
            found[metric.name] = {"what": what, **counts}
    return found


def _overlay(problem: Problem, split: str, shown: list[Candidate]) -> Plan[dict[str, Any]]:
    task = problem.task
    if task.kind == RANKING:
        kind, plan = "ranks", _by_rank(problem, split, shown)
    elif problem.timeline and (task.two_class or not task.classifies):
        kind, plan = "time", _by_time(problem, split, shown)
    elif task.classifies:
        kind, plan = "classes", _by_class(problem, split, shown)
    else:
        kind, plan = "values", _by_value(problem, split, shown)
    x, x_label, y_label, (actual, *lines) = yield from plan
    return {
        "kind": kind,
        "split": split,
        "x": x,
        "x_label": x_label,
        "y_label": y_label,
        "actual": actual.tolist(),
        "lines": {candidate.name: line.tolist() for candidate, line in zip(shown, lines)},
    }


Drawn = tuple[list[Any], str, str, Array]


def _lines(rows: Rows, shown: list[Candidate], picked: Array) -> list[Array]:
    """The first output and its predictions at some rows; for quantiles, the most central one."""
    lines = [rows.y()[picked].astype(float)]
    for candidate in shown:
        forecast = candidate.predict(rows)[0]
        values = forecast.values
        if rows.task.kind == QUANTILE:
            values = values[np.argmin(np.abs(np.array(rows.task.alphas) - 0.5))]
        lines.append(pick(values, picked if forecast.index is None else forecast.index[picked]))
    return lines


def _by_time(problem: Problem, split: str, shown: list[Candidate]) -> Plan[Drawn]:
    assert problem.timeline is not None
    calendar = problem.timeline.calendar
    first = int(-problem.timeline.spans[split].values[1].max())

    def sums(rows: Rows) -> Array:
        picked = np.flatnonzero(calendar.stamps_of(rows) < first + _STAMPS)
        steps = calendar.stamps_of(rows)[picked] - first
        return np.stack([tally(steps, _STAMPS, v) for v in (None, *_lines(rows, shown, picked))])

    counts, *totals = yield from scan(on_rows(split, sums))
    seen = np.flatnonzero(counts)
    y_label = problem.task.outputs[0] + (", mean of each stamp" if counts.max() > 1 else "")
    x = calendar.notation.labels(calendar.stamps[first + seen])
    return x, calendar.clock.name, y_label, np.array(totals)[:, seen] / counts[seen]


def _by_value(problem: Problem, split: str, shown: list[Candidate]) -> Plan[Drawn]:
    stride = -(-problem.facts.splits[split].n // _POINTS)

    def sample(rows: Rows) -> list[tuple[Array, Array]]:
        some = rows.spread(stride)
        return [(some.positions(), np.stack(_lines(rows, shown, rows.places_of(some))))]

    (points,) = in_table_order((yield from scan(on_rows(split, sample))))
    points = points[:, :: -(-points.shape[1] // _POINTS)]
    x = list(range(1, points.shape[1] + 1))
    return (
        x,
        "sampled rows, by actual value",
        problem.task.outputs[0],
        points[:, np.argsort(points[0])],
    )


def _by_class(problem: Problem, split: str, shown: list[Candidate]) -> Plan[Drawn]:
    task, mass = problem.task, problem.facts.splits[split].class_mass[0]

    def sums(rows: Rows) -> Array:
        samples = [Sample.of(problem, rows, candidate.predict(rows), 0) for candidate in shown]
        chances = (weighted(sample.chance_of_truth(), rows.weight) for sample in samples)
        return np.stack([tally(rows.y(), task.n_classes, chance) for chance in chances])

    totals = yield from scan(on_rows(split, sums))
    common = np.sort(np.argsort(-mass, kind="stable")[: min(_CLASSES, np.count_nonzero(mass))])
    lines = np.vstack([mass / mass.sum(), divide(totals, mass)])[:, common]
    y_label = "share of rows, and mean probability given to their class"
    return [str(task.classes[0][code]) for code in common], task.outputs[0], y_label, lines


def _by_rank(problem: Problem, split: str, shown: list[Candidate]) -> Plan[Drawn]:
    def sums(rows: Rows) -> Array:
        queries = queries_of(rows)
        orders = [ranked(Sample.of(problem, rows, c.predict(rows), 0)) for c in shown]
        lines = [None, queries.relevance, *(order.averaged(queries.relevance) for order in orders)]
        return np.stack([tally(queries.rank.clip(0, _RANKS), _RANKS + 1, line) for line in lines])

    counts, *totals = (yield from scan(on_rows(split, sums)))[:, :_RANKS]
    seen = np.flatnonzero(counts)
    lines = np.array(totals)[:, seen] / counts[seen]
    return (seen + 1).tolist(), "rank", f"mean {problem.task.outputs[0]}", lines


def _payoff(problem: Problem, board: Scoreboard, split: str) -> Plan[dict[str, Any]]:
    payoff = problem.payoff
    assert payoff is not None
    threshold = problem.settings.threshold
    cut_offs = np.arange(_CUT_OFFS + 1) / _CUT_OFFS

    def curve(candidate: Candidate) -> Plan[Array | None]:
        def job(rows: Rows) -> Array | None:
            forecast = candidate.predict(rows)[0]
            if forecast.labels is not None:  # its decisions do not follow a cut-off
                return None
            idle, gain = (
                weighted(money, rows.weight) for money in payoff.idle_and_gain(rows.y(), rows)
            )
            passed = np.searchsorted(
                cut_offs, forecast.full(rows.n)
            )  # cut-offs below the probability
            return idle.sum() + np.cumsum(tally(passed, _CUT_OFFS + 2, gain)[::-1])[::-1][1:]

        return scan(on_rows(split, job))

    fitted = [c for c in board.candidates if c.tier not in ("trivial", "rule")]
    curves = dict(zip((c.name for c in fitted), (yield from together(map(curve, fitted)))))
    return {
        "cut_off": payoff.cut_off if threshold is None else threshold,
        "pays_above": payoff.cut_off,
        "budget": payoff.budget,
        "split": split,
        "cut_offs": cut_offs.tolist(),
        "curves": {name: found.tolist() for name, found in curves.items() if found is not None},
        "at_half": {
            n: float(found[_CUT_OFFS // 2]) for n, found in curves.items() if found is not None
        },
    }
