"""Every candidate's scores, and who leads."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

from baselift.engines.plan import Plan, each
from baselift.forecast import Candidate
from baselift.inference.paired import Entrant
from baselift.inference.ties import level_scores, levelled
from baselift.metrics.metric import Metric
from baselift.metrics.scoring import Scores, score
from baselift.problem import Problem
from baselift.report.record import Tier


@dataclass(frozen=True)
class Scoreboard:
    metrics: list[Metric]
    candidates: list[Candidate]
    scores: dict[tuple[str, str], Scores]  # by candidate name and split

    @property
    def headline(self) -> Metric:
        return self.metrics[0]

    def entrant(self, candidate: Candidate, split: str) -> Entrant:
        return Entrant(candidate, self.scores[candidate.name, split])

    def value(self, candidate: Candidate, split: str, metric: Metric | None = None) -> float:
        return self.scores[candidate.name, split].values[(metric or self.headline).name]

    def levelled(self, value: float, split: str) -> float:
        """The headline score of a candidate, if it is that one but for rounding."""
        return levelled(value, (self.value(c, split) for c in self.candidates), 0.0)

    def tier(self, tier: Tier) -> list[Candidate]:
        return [candidate for candidate in self.candidates if candidate.tier == tier]

    def ranked(
        self, candidates: Iterable[Candidate], split: str, metric: Metric | None = None
    ) -> list[Entrant]:
        """The eligible ones that have a score, best first. The earlier wins a tie."""
        metric = metric or self.headline
        scored = [
            c for c in candidates if c.eligible and math.isfinite(self.value(c, split, metric))
        ]
        if metric.statistic.decides:  # all_ones says more than a prior that is cut to all ones
            scored.sort(key=lambda c: not (c.blind and c.blind[0].hard and not c.redraws))
        scored.sort(key=lambda c: -metric.sign * self.value(c, split, metric))
        return [self.entrant(candidate, split) for candidate in scored]


def score_all(
    problem: Problem, candidates: list[Candidate], metrics: list[Metric], splits: list[str]
) -> Plan[Scoreboard]:
    plans = {
        (c.name, split): score(problem, c, split, metrics) for split in splits for c in candidates
    }
    scores = yield from each(plans)
    for metric, split in product(metrics, splits):
        level_scores(metric, [(c, scores[c.name, split]) for c in candidates])
    # A metric that works for some may be undefined for a built-in baseline, as a deviance is at 0.
    working = {name for s in scores.values() for name in s.values if name not in s.failures}
    for candidate in candidates:
        for found in (scores[candidate.name, split] for split in splits):
            if candidate.built_in and found.predicted:
                found.undefined = [name for name in found.failures if name in working]
                found.failures = {n: why for n, why in found.failures.items() if n not in working}
    return Scoreboard(metrics, candidates, scores)
