"""Whether a column gives the target away.

Whatever is learnt on train must hold on held-out rows, which chance does not.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from baselift.arrays import Array, run_starts, tally
from baselift.baselines.features import Encoder
from baselift.data.rows import Part, Rows, on_rows
from baselift.data.sampling import thinned
from baselift.data.splits import TRAIN
from baselift.engines.plan import Plan, scan, together
from baselift.errors import listed
from baselift.inference.overlap import SAMPLE_CELLS, Sample, collisions, find_overlap, read_sample
from baselift.problem import Problem

if TYPE_CHECKING:
    from baselift.preparation import Prepared

_SAMPLE_ROWS = (1_000, 10_000)
_MOST_OUTPUTS = 20
_LEAST_ROWS = 10  # that differ from the commonest value of the target
_MOST_TERMS = 5
_PAIRED_COLUMNS = 200
# How much of the target's variation a leak leaves unexplained. Honest columns come closer than
# one expects: a flight's distance leaves 2% of its time in the air.
_LEFT_BY_COLUMN, _LEFT_BY_FORMULA, _LEFT_OF_CLASSES = 2e-3, 1e-5, 0.05


def check_leaks(prepared: Prepared) -> None:
    """Add POSSIBLE_LEAK and SPLIT_OVERLAP to the journal, where they apply."""
    for token, message in prepared.run("looking for leaks", _alarms(prepared.problem)):
        prepared.journal.warn(token, message)


def _alarms(problem: Problem) -> Plan[list[tuple[str, str]]]:
    if not problem.roles.features:
        return []
    train, held_out, steps = yield from together(
        [_sample(problem, [TRAIN]), _sample(problem, problem.facts.held_out), _steps(problem)]
    )
    if train is None or held_out is None:
        return []
    with np.errstate(all="ignore"):
        leak = _leak(problem, train, held_out, steps)
    share = yield from find_overlap(problem, train, held_out)
    overlap = share and (
        f"About {share:.0%} of the held-out rows repeat a training row in every feature and in "
        "the target, which is more than chance explains. Scores on them measure memory: remove "
        "the copies, or keep them on one side of the split."
    )
    found = (("POSSIBLE_LEAK", leak), ("SPLIT_OVERLAP", overlap))
    return [(token, message) for token, message in found if message]


def _sample(problem: Problem, splits: Sequence[str]) -> Plan[Sample | None]:
    size = np.clip(SAMPLE_CELLS // len(problem.roles.features), *_SAMPLE_ROWS)
    share = size / sum(problem.facts.splits[split].n for split in splits)

    def piece(rows: Rows) -> list[tuple[Sample, Array]]:
        rows = thinned(rows, share, problem.settings.random_state)
        return [(read_sample(problem.roles.features, rows), rows.positions())] if rows.n else []

    found = yield from together(scan(on_rows(split, piece)) for split in splits)
    if not (pieces := [entry for entries in found for entry in entries]):
        return None
    order = np.argsort(np.concatenate([positions for _, positions in pieces]))
    frame = pl.concat([sample.frame for sample, _ in pieces], how="vertical_relaxed")
    return Sample(frame[order], np.concatenate([s.y for s, _ in pieces], axis=1)[:, order])


def _steps(problem: Problem) -> Plan[Array | None]:
    """In time: the mean squared change from one step to the next, by output or by class."""
    timeline = problem.timeline
    if timeline is None:
        return None

    def sums(part: Part) -> Array | None:
        if not any(part.labelled(split).n for split in problem.facts.splits):
            return None
        history = timeline.history(part)
        within = np.diff(history.keys // len(timeline.calendar.stamps)) == 0
        return np.array([within.sum(), *(np.sum(np.diff(v)[within] ** 2) for v in history.values)])

    # Without order in time, a single series is not brought together on every engine.
    totals = (yield from scan(sums)) if timeline.in_order or problem.roles.series else None
    return totals[1:] / totals[0] if totals is not None and totals[0] else None


def _leak(problem: Problem, train: Sample, held_out: Sample, steps: Array | None) -> str | None:
    task = problem.task
    encoder = replace(Encoder.fit(train.frame, most_levels=train.frame.height), times=())
    names = encoder.sources
    seen, new = encoder.matrix(train.frame), encoder.matrix(held_out.frame)
    columns = {
        name: _Lookup.of(seen[:, at], new[:, at])
        for at, name in enumerate(names)
        if name not in problem.roles.time
    }
    numbers = [at for at, name in enumerate(encoder.numbers) if name not in problem.roles.time]
    found = []
    for k, target in enumerate(task.outputs[:_MOST_OUTPUTS]):
        y, truth = train.y[k], held_out.y[k]
        if min(map(_off_mode, (y, truth))) < _LEAST_ROWS:
            continue
        ease = _ease(problem, truth, steps, k)
        if task.classifies:
            most = _LEFT_OF_CLASSES * ease * (1 - collisions(truth))
            alone = [n for n, c in columns.items() if np.mean(c.label(y) != truth) <= most]
        else:
            ranks, most = _Ranks(truth), _LEFT_BY_COLUMN * ease
            alone = [n for n, c in columns.items() if ranks.left_by(c.mean(y)) <= most]
        terms = []
        if not (alone or task.classifies):
            terms = _formula(seen[:, numbers], y, new[:, numbers], truth, ease)
        if parts := [names[numbers[at]] for at in terms]:
            summed = f"A sum of {listed(parts)}" if len(parts) > 1 else listed(parts)
            found.append(f"{summed} all but gives {target!r}.")
        elif alone:
            found.append(
                f"{'Each of ' * (len(alone) > 1)}{listed(alone)} all but gives {target!r}."
            )
    advice = "Check that this is known before the outcome is; if not, leave it out."
    return " ".join([*found[:3], advice]) if found else None


def _off_mode(values: Array) -> int:
    return len(values) - int(np.unique(values, return_counts=True)[1].max())


def _ease(problem: Problem, truth: Array, steps: Array | None, output: int) -> float:
    """What the last known value leaves unexplained. A lag is no leak, so a leak must do better."""
    if steps is None:
        return 1.0
    if problem.task.classifies and not problem.task.two_class:
        return min(1.0, steps.sum() / (2 * (1 - collisions(truth))))
    return min(1.0, steps[output] / (2 * truth.var()))


@dataclass(frozen=True)
class _Lookup:
    """Predicts held-out rows from the training rows that have the nearest value in one column."""

    values: Array
    codes: Array
    new: Array

    @classmethod
    def of(cls, seen: Array, new: Array) -> _Lookup:
        # Whether a value is missing may itself be the leak, so it is a value beyond the rest.
        missing = 2 * np.abs(np.nan_to_num(np.concatenate([seen, new]))).max() + 1
        values, codes = np.unique(np.nan_to_num(seen, nan=missing), return_inverse=True)
        return cls(values, codes, np.nan_to_num(new, nan=missing))

    def mean(self, y: Array) -> Array:
        size = len(self.values)
        means = tally(self.codes, size, y) / tally(self.codes, size)
        return np.interp(self.new, self.values, means)

    def label(self, y: Array) -> Array:
        classes = int(y.max()) + 1
        pairs, counts = np.unique(self.codes * classes + y, return_counts=True)
        pairs = pairs[np.lexsort((-counts, pairs // classes))]
        commonest = pairs[run_starts(pairs // classes)] % classes
        return commonest[np.searchsorted((self.values[1:] + self.values[:-1]) / 2, self.new)]


class _Ranks:
    """Errors in ranks, on which a few huge values cannot make a column look perfect."""

    def __init__(self, truth: Array) -> None:
        self.values, codes, counts = np.unique(truth, return_inverse=True, return_counts=True)
        self.ranks = np.cumsum(counts) - counts / 2
        self.truth = self.ranks[codes]

    def left_by(self, guess: Array) -> float:
        errors = np.interp(guess, self.values, self.ranks) - self.truth
        return float(np.mean(errors**2) / self.truth.var())


def _formula(seen: Array, y: Array, new: Array, truth: Array, ease: float) -> list[int]:
    """The few columns whose weighted sum is the target, the largest part first."""
    for terms in _likeliest_terms(seen, y):
        known, checked = (~np.isnan(matrix[:, terms]).any(axis=1) for matrix in (seen, new))
        if min(known.mean(), checked.mean()) < 0.5 or checked.sum() < _LEAST_ROWS:
            continue
        inputs, actual = seen[known][:, terms], truth[checked]
        centre, spread = inputs.mean(axis=0), inputs.std(axis=0).clip(1e-300)
        parts = np.linalg.lstsq((inputs - centre) / spread, y[known] - y[known].mean())[0]
        guess = (new[checked][:, terms] - centre) / spread @ parts + y[known].mean()
        matter = np.abs(parts) > 1e-3 * y.std()
        # Honest features can make a nearly exact line, but hardly a plain sum.
        plain = np.allclose(np.abs(parts / spread)[matter], 1, atol=0.03) or matter.sum() == 1
        most = (_LEFT_BY_COLUMN if plain else _LEFT_BY_FORMULA) * ease
        left = np.mean((guess - actual) ** 2) / actual.var()
        ranked = _Ranks(actual).left_by(guess)
        if left <= max(most, 1e-20) and ranked <= _LEFT_BY_COLUMN:
            return [terms[at] for at in np.argsort(-np.abs(parts)) if matter[at]]
    return []


def _likeliest_terms(seen: Array, y: Array) -> Iterator[list[int]]:
    """The best column, the best pair (two columns may cancel), and then one more at a time."""
    present = ~np.isnan(seen)
    centre = np.nansum(seen, axis=0) / present.sum(axis=0).clip(1)
    table = np.column_stack([np.where(present, seen - centre, 0), y - y.mean()])
    table = np.nan_to_num(table / np.sqrt(np.square(table).sum(axis=0)))
    own = table[:, -1] @ table[:, :-1]
    if not own.any():
        return
    yield [int(np.abs(own).argmax())]
    first = _likely_in_a_pair(table, own)
    between = table[:, first].T @ table[:, :-1]
    both = own[first, None] ** 2 + own**2 - 2 * between * np.outer(own[first], own)
    explained = np.where(between**2 < 1 - 1e-10, both / (1 - between**2), 0)
    if not explained.any():
        return
    row, second = np.unravel_index(explained.argmax(), explained.shape)
    terms = sorted([int(first[row]), int(second)])
    while len(terms) <= _MOST_TERMS:
        yield terms
        products = table.T @ table[:, terms]
        fitted = products @ np.linalg.pinv(products[terms])
        rest = own - fitted[:-1] @ own[terms]
        spread = 1 - (fitted * products).sum(axis=1)[:-1]
        gains = np.where(spread > 1e-10, rest**2 / spread, 0)
        if not gains.any():
            return
        terms = [*terms, int(gains.argmax())]


def _likely_in_a_pair(table: Array, own: Array) -> Array:
    """The columns to try with every other, since all pairs of a wide table are too many.

    If two columns add up to the target, either one resembles it, or they are alike once it is
    taken out of both. Then a random direction sees them as neighbours.
    """
    if len(own) <= 2 * _PAIRED_COLUMNS:
        return np.arange(len(own))
    along = np.random.default_rng(0).normal(size=len(table)) @ table
    left = np.abs(along[:-1] - own * along[-1]) / np.sqrt(1 - own**2)
    order = np.argsort(left)
    copies = np.abs(np.diff(np.abs(along[order]))) < 1e-12
    closest = np.argsort(np.where(copies, np.inf, np.diff(left[order])))
    resembling = np.argsort(-np.abs(own))
    return np.union1d(order[closest[:_PAIRED_COLUMNS]], resembling[:_PAIRED_COLUMNS])
