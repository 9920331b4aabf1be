"""The fits behind a diagnosis: the quick one, one without each top feature, and a head start."""

from __future__ import annotations

import time
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from baselift.arrays import Array, uniform
from baselift.baselines.features import Scaler
from baselift.data.facts import gather_facts
from baselift.data.keys import level_hashes
from baselift.data.rows import Rows
from baselift.data.splits import SPLITS, TRAIN, Assignment
from baselift.evaluation import evaluate_prepared
from baselift.metrics.metric import Metric
from baselift.metrics.registry import choose_metrics
from baselift.preparation import Prepared
from baselift.problem import Journal
from baselift.progress import progress
from baselift.report.report import Report, plain
from baselift.suite.boosters import LightGBM
from baselift.suite.estimators import Linear
from baselift.suite.judging import headline_score
from baselift.suite.material import Material, encoded, rows_of
from baselift.suite.model import Head, Model
from baselift.suite.targets import in_memory
from baselift.suite.training import Lesson, boost, goal_for, lessons

QUICK_FIT = "the quick fit"
_SCORED_ROWS = 10_000
_TOP_FEATURES = 5
_ROUNDS, _LEARNING_RATE = 40, 0.2  # eight such fits cost about four plain ones
WITHOUT_RIVALS: dict[str, Any] = dict.fromkeys(
    ("predictions", "previous", "rules", "baselines", "simple", "by")
)


def sample(rows: Rows, size: int, seed: int) -> Rows:
    """At most `size` rows from over the whole split, in whole queries."""
    if rows.n <= size:
        return rows
    if rows.roles.query:
        key = rows.key(rows.roles.query)
        draws = level_hashes(key.levels, seed + 2)[key.codes]
    else:
        draws = uniform(rows.positions(), seed + 2)
    chosen = draws < np.partition(draws, size)[size]
    return rows.subset(chosen if chosen.any() else np.flatnonzero(draws == draws.min())[:size])


def _scored_on(prepared: Prepared, held_out: Rows) -> Prepared:
    """The same problem, with no held-out rows but these and no rival but the trivial ones."""
    codes = np.full(held_out.chunk.height, len(SPLITS), dtype=np.int8)
    codes[held_out.part.assignment().rows(TRAIN)] = SPLITS.index(TRAIN)
    codes[held_out.select] = SPLITS.index(held_out.split)
    assignment, problem = Assignment(codes), prepared.problem
    layout = replace(prepared.layout, splitter=lambda chunk: assignment)
    facts = prepared.table.engine.run(gather_facts(problem.task), layout.part)
    settings = in_memory(problem.settings.stated() | WITHOUT_RIVALS | {"bootstrap_ci_threshold": 0})
    problem = replace(problem, facts=facts, settings=settings)
    journal = Journal(notices=list(prepared.journal.notices))
    return Prepared(prepared.table, layout, problem, journal)


@dataclass(frozen=True)
class Trial:
    """The quick fit, and the rows on which it and its variants are scored."""

    prepared: Prepared
    metric: Metric
    material: Material
    lessons: list[Lesson]  # each with the rounds that suited it
    heads: list[Head]
    rows: Rows
    matrix: Array

    @classmethod
    def of(cls, prepared: Prepared, material: Material, split: str) -> Trial:
        seed = prepared.problem.settings.random_state
        prepared = _scored_on(prepared, sample(rows_of(prepared, split), _SCORED_ROWS, seed))
        aside, tuned, heads = material.last_fifth(), [], []
        for _, lesson in lessons(material, goal_for(material, _ROUNDS, _LEARNING_RATE), True):
            head = lesson.learnt(lambda own: boost(LightGBM, own, None, lambda: aside))
            rounds = max(getattr(head.predictor, "rounds", 1), 1)
            tuned.append(replace(lesson, goal=replace(lesson.goal, rounds=rounds)))
            heads.append(head)
        rows, inputs = rows_of(prepared, split), material.inputs
        metric = choose_metrics(prepared.problem, [])[0][0]
        matrix = encoded(prepared.problem, inputs, rows)
        return cls(prepared, metric, material, tuned, heads, rows, matrix)

    def _scores(self, heads: list[Head], matrix: Array) -> Array:
        model = Model(QUICK_FIT, self.rows.task, self.material.inputs, tuple(heads))
        return model.scores(matrix, self.rows.n)

    def _score(self, scores: Array) -> float:
        return headline_score(self.prepared, self.metric, self.rows.split, scores)

    def report(self) -> Report:
        problem = self.prepared.problem
        predictions = {QUICK_FIT: {self.rows.split: self._scores(self.heads, self.matrix)}}
        problem = replace(problem, settings=problem.settings.changed(predictions=predictions))
        return evaluate_prepared(replace(self.prepared, problem=problem), time.perf_counter())

    def _gain_shares(self) -> Counter[str]:
        shares: Any = Counter()
        fits = [h.predictor for h in self.heads if isinstance(h.predictor, LightGBM)]
        for fit in fits:
            gains = fit.native.feature_importance("gain")
            for name, gain in zip(self.material.inputs.encoder.sources, gains):
                if gain > 0:
                    shares[name] += float(gain / gains.sum()) / len(fits)
        return shares

    def ablation(self, full: float) -> list[dict[str, Any]]:
        found = []
        for name, share in self._gain_shares().most_common(_TOP_FEATURES):
            with progress(f"without {name}"):
                score = self._without(name)
            if np.isfinite(score):
                change = self.metric.sign * (full - score) + 0.0
                found.append({"feature": name, "score": score, "change": change, "share": share})
        return sorted(found, key=lambda entry: -entry["change"])

    def _without(self, name: str) -> float:
        dropped = np.array(self.material.inputs.encoder.sources) == name
        matrix = np.where(dropped, 0.0, self.material.matrix)

        def fit(lesson: Lesson) -> LightGBM:
            return LightGBM.fit(lesson.goal, replace(lesson.train, matrix=matrix))

        heads = [lesson.learnt(fit) for lesson in self.lessons]
        return self._score(self._scores(heads, self.matrix))

    def head_start(self, name: str, full: float) -> dict[str, Any]:
        """Boosting from a straight line in one feature, which unlike a tree can extrapolate."""
        from scipy.special import expit

        (lesson,), whole = self.lessons, self.material.inputs.encoder
        encoder = replace(
            whole,
            numbers=(name,) * (name in whole.numbers),
            times=(name,) * (name in whole.times),
            levels={name: whole.levels[name]} if name in whole.levels else {},
        )
        own = np.array(whole.sources) == name
        scaler = Scaler.fit(encoder, self.material.matrix[:, own])
        dense = scaler.dense(self.material.matrix[:, own])
        line = Linear.fit(replace(lesson.train, matrix=dense), lesson.goal.classes)
        rest = LightGBM.fit(lesson.goal, replace(lesson.train, start=line.raw_scores(dense)))
        start = line.raw_scores(scaler.dense(self.matrix[:, own]))
        head = lesson.head
        alone, score = (
            self._score(expit(raw) if head.seen else raw * head.scale + head.centre)
            for raw in (start, start + rest.raw_scores(self.matrix))
        )
        change = self.metric.sign * (score - full) + 0.0
        return plain({"feature": name, "alone": alone, "score": score, "change": change})
