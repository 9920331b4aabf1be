"""Holding every candidate to the same number of actions."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from baselift.arrays import Array, weighted
from baselift.data.rows import Part, Rows, on_rows
from baselift.engines.order import values_at
from baselift.engines.plan import Plan, each, scan
from baselift.forecast import Candidate, Forecast, Prediction
from baselift.metrics.sample import Sample
from baselift.problem import Problem


def within_budget(problem: Problem, candidate: Candidate) -> Plan[Candidate]:
    """Act on the most promising of the rows that the candidate would act on.

    Rows that tie for the last places share them, which is what picking at random earns on average.
    """
    payoff = problem.payoff
    assert payoff is not None and payoff.budget is not None
    budget = payoff.budget

    def wishes(rows: Rows) -> tuple[Array, Array, Array]:
        """Each row's probability, its priority, and how far the candidate would act on it."""
        sample = Sample.of(problem, rows, candidate.predict(rows), 0)
        chance, act = sample.values, sample.labels()
        if candidate.chances is not None:
            chance = act = np.full(rows.n, candidate.chances[1])
        return chance, payoff.expected_gain(chance, rows), act

    def last_place(split: str) -> Plan[tuple[float, float]]:
        def queue(part: Part) -> tuple[Array, Array]:
            rows = part.rows(split)
            if not rows.n:
                return np.empty(0), np.empty(0)
            _, priority, act = wishes(rows)
            return -priority[act > 0], weighted(act, rows.weight)[act > 0]

        def demand(rows: Rows, cut: float) -> tuple[float, float]:
            priority, act = queue(rows.part)
            return act[-priority > cut].sum(), act[-priority == cut].sum()

        wanted, _ = yield from scan(on_rows(split, lambda rows: demand(rows, -np.inf)))
        if wanted <= budget:
            return -np.inf, 1.0
        n = problem.facts.splits[split].n
        (cut,) = -(yield from values_at(queue, np.array([budget]), n, problem.resident))
        above, tied = yield from scan(on_rows(split, lambda rows: demand(rows, cut)))
        return cut, (budget - above) / tied

    places = yield from each({split: last_place(split) for split in problem.facts.held_out})

    def predict(rows: Rows) -> Prediction:
        chance, priority, act = wishes(rows)
        cut, share = places[rows.split]
        return (Forecast(chance, labels=act * ((priority > cut) + share * (priority == cut))),)

    return replace(candidate, predict=predict, blind=None, chances=None, redraws=())
