"""A first look at many keys, and at pairs of them, on a sample of the rows."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl

from baselift import limits
from baselift.arrays import Array, pick, tally
from baselift.baselines.group_table import leave_one_out_loss, selection_sums, unexplained
from baselift.baselines.own_output import bands_an_input, is_own_output, scores_of
from baselift.data.keys import Key, encode_integers
from baselift.data.roles import named_like_id, named_like_things
from baselift.data.rows import Rows
from baselift.data.sampling import spread_sample
from baselift.data.splits import TRAIN
from baselift.engines.plan import Plan, together
from baselift.forecast import Candidate
from baselift.memo import Memo, memoised
from baselift.notices import OwnOutputNoKey
from baselift.problem import Problem

Columns = tuple[str, ...]

_CELLS, _ROWS, _HELD_OUT_ROWS = 600_000, (6_000, 30_000), 5_000
_MOST_OUTPUTS, _MOST_CLASSES = 8, 16
_ROWS_A_LEVEL = 20  # with fewer in the sample, only all rows can judge a key
_FINALISTS = 3
_ALL_PAIRS = 6  # up to so many keys are all crossed, since two may tell only together
_PROMISING = 0.98


def selection_target(rows: Rows, output: int) -> Array:
    """What a key should predict. In ranking, that is how a row differs from its query."""
    if (query := rows.roles.query) is None:
        return rows.y(output)
    whole = rows.part.rows(rows.split)

    def means() -> Array:
        key = whole.key(query)
        return tally(key.codes, key.size, whole.y()) / tally(key.codes, key.size).clip(1)

    return rows.y() - pick(whole.once("query means", means), rows.key(query).codes)


@dataclass(frozen=True)
class _Fit:
    levels: int
    covered: bool
    losses: list[float]  # for each output
    unexplained: float  # what the loss would fall to with many rows; 1 if that cannot be told


@dataclass(frozen=True, eq=False)
class Screen(Memo):
    problem: Problem
    keys: dict[str, Key]  # of the training rows, then of the held-out ones
    targets: Array
    scores: dict[str, Array]  # of each model, on the held-out rows

    @classmethod
    def of(cls, problem: Problem, names: list[str], models: list[Candidate]) -> Plan[Screen]:
        facts, outputs = problem.facts, range(min(len(problem.task.outputs), _MOST_OUTPUTS))

        def training(rows: Rows) -> tuple[pl.DataFrame, Array]:
            return rows.frame(names), np.stack([selection_target(rows, k) for k in outputs])

        def held_out(rows: Rows) -> tuple[pl.DataFrame | Array, ...]:
            return rows.frame(names), *(scores_of(model, rows) for model in models)

        size = int(np.clip(_CELLS // len(names), *_ROWS))
        (seen, targets), (new, *scores) = yield from together(
            [
                spread_sample(facts, TRAIN, size, training),
                spread_sample(facts, facts.held_out[-1], _HELD_OUT_ROWS, held_out),
            ]
        )
        if problem.task.n_classes > _MOST_CLASSES:  # the rarer ones as one
            rank = np.argsort(np.argsort(-facts.prior(0), kind="stable"))
            targets = rank[targets].clip(0, _MOST_CLASSES - 1)
        frame = pl.concat([seen, new], how="vertical_relaxed")
        keys = {column.name: Key.of(column).compact() for column in frame.iter_columns()}
        return cls(problem, keys, targets, {m.name: s for m, s in zip(models, scores)})

    @property
    def n(self) -> int:
        return self.targets.shape[1]

    @memoised
    def _used_levels(self, name: str) -> pl.Series:
        key = self.keys[name]
        return key.levels.filter(pl.Series(tally(key.codes[: self.n], key.size) > 0)).drop_nulls()

    def names_things(self, name: str) -> bool:
        """Whether it would be a key with any number of values. A few numbers as text are not."""
        levels = self._used_levels(name)
        declared = levels.dtype == pl.String or name in self.problem.roles.categories
        if named_like_id(name) or len(levels) > limits.FEW_VALUES:
            return declared or named_like_things(name)
        return levels.dtype == pl.String and levels.cast(pl.Float64, strict=False).has_nulls()

    def may_group(self, name: str) -> bool:
        few = len(self._used_levels(name)) <= limits.FEW_VALUES
        varies = self.fit((name,)).levels > 1 or self.n < self.problem.facts.train.n
        return varies and (few or self.names_things(name))

    def own_outputs(self, names: list[str]) -> Plan[list[OwnOutputNoKey]]:
        task, facts = self.problem.task, self.problem.facts
        several = task.classifies and not task.two_class
        keys = {name: self.keys[name].take(slice(self.n, None)) for name in names}
        found = {
            name: OwnOutputNoKey(name, model=model)
            for model, scores in self.scores.items()
            for name, key in keys.items()
            if is_own_output(name, key, model, scores, several)
        }
        others = [name for name in self.problem.roles.witnesses if name not in found]
        if not (found and others):
            return list(found.values())
        (inputs,) = yield from spread_sample(
            facts, facts.held_out[-1], _HELD_OUT_ROWS, lambda rows: (rows.frame(others),)
        )
        return [own for name, own in found.items() if not bands_an_input(name, keys[name], inputs)]

    @memoised
    def fit(self, columns: Columns) -> _Fit:
        codes, size = self.keys[columns[0]].codes, self.keys[columns[0]].size
        for key in (self.keys[name] for name in columns[1:]):
            codes, cells = encode_integers(codes.astype(np.int64) * key.size + key.codes)
            size = len(cells)
        key = Key(codes[: self.n], pl.Series(np.arange(size)))
        classes = min(self.problem.task.n_classes, _MOST_CLASSES)
        sums = [selection_sums(key, y, classes, float(y.mean())).values for y in self.targets]
        seen = (sums[0].sum(axis=0) if classes else sums[0][0]) > 0
        least = self.problem.settings.per_group_min_val_coverage_pct
        return _Fit(
            int(np.count_nonzero(seen)),
            100 * pick(seen, codes[self.n :]).mean() >= least,
            [round(leave_one_out_loss(table, classes), 12) for table in sums],
            round(min(unexplained(table, classes) for table in sums), 12),
        )

    def _thin(self, key: Columns) -> bool:
        return self.fit(key).levels * _ROWS_A_LEVEL > self.n

    def _best(self, keys: list[Columns], count: int) -> list[Columns]:
        """The best few for each output, of those that held-out rows have, if any."""
        keys = [key for key in keys if self.fit(key).covered] or keys
        ranked = (
            sorted(keys, key=lambda key: (self.fit(key).losses[output], key))[:count]
            for output in range(len(self.targets))
        )
        return list(dict.fromkeys(key for best in ranked for key in best))

    def finalists(self, keys: list[Columns], nominal: list[Columns]) -> list[Columns]:
        """The single keys that are worth a pass over all rows."""
        many = [key for key in nominal if self.fit(key).levels >= limits.LEAST_CLUSTERS]
        best = {*self._best(keys, _FINALISTS), *self._best(many, 1)}
        best |= {key for key in nominal if self._thin(key) or not self.fit(key).covered}
        return [key for key in keys if key in best]

    def pairs(self, keys: list[Columns]) -> list[Columns]:
        """The pairs that are."""
        sampled = self.n < self.problem.facts.train.n
        # A sample flatters no key with many levels, so the one with most promise is crossed too.
        closest = [min(keys, key=lambda key: (self.fit(key).unexplained, key))] if sampled else []
        anchors = set(keys if len(keys) <= _ALL_PAIRS else [*self._best(keys, 2), *closest])
        crossed = [
            tuple(dict.fromkeys(first + second))
            for first, second in combinations(sorted(keys), 2)
            if first in anchors or second in anchors
        ]
        crossed = [pair for pair in dict.fromkeys(crossed) if pair not in keys]
        least = np.min([self.fit(key).losses for key in self._best(keys, 1)], axis=0)
        found = [
            p for p in self._best(crossed, 2) if (self.fit(p).losses < _PROMISING * least).any()
        ]
        if closest and crossed:
            pair = min(crossed, key=lambda key: (self.fit(key).unexplained, key))
            if self.fit(pair).unexplained < _PROMISING**2 * self.fit(closest[0]).unexplained:
                found.append(pair)
        return list(dict.fromkeys(found))
