"""Which rows are train, val and test: as a column says, or made here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from baselift.arrays import (
    Array,
    Selector,
    pick,
    run_lengths,
    run_starts,
    scramble,
    selector,
    stable_order,
    tally,
)
from baselift.data.chunks import Chunk
from baselift.data.keys import Keyed, level_hashes
from baselift.engines.plan import Plan, scan
from baselift.errors import InputError
from baselift.memo import Memo, memoised

if TYPE_CHECKING:
    from baselift.data.roles import Roles
    from baselift.data.task import Task
    from baselift.temporal.calendar import Calendar

SPLITS = TRAIN, VAL, TEST = ("train", "val", "test")
HELD_OUT = (VAL, TEST)

SPLIT_WORDS = {"train": 0, "training": 0, "val": 1, "valid": 1, "validation": 1, "test": 2}
_FIFTHS = np.array([0, 0, 0, 1, 2], dtype=np.int8)
_ENDS = (0.6, 0.8)
_SHARES = "60% train, 20% val, 20% test"


@dataclass(frozen=True)
class Assignment(Memo):
    """Row i is in split number `split_of_code[codes[i]]`."""

    codes: Array
    split_of_code: tuple[int, ...] = (0, 1, 2)

    def mask(self, split: str) -> Array:
        wanted = [code for code, own in enumerate(self.split_of_code) if own == SPLITS.index(split)]
        return self.codes == wanted[0] if len(wanted) == 1 else np.isin(self.codes, wanted)

    @memoised
    def rows(self, split: str) -> Selector:
        return selector(self.mask(split))


Splitter = Callable[[Chunk], Assignment]


def given_splits(chunk: Chunk, column: str) -> Assignment:
    def read() -> Assignment:
        key = chunk.key(column)
        names = key.levels.head(1000).to_list()
        known = tuple(SPLIT_WORDS.get(str(name).strip().casefold(), -1) for name in names)
        if -1 in known or len(names) < key.size:
            strange = pick(np.array([*known, -1]), key.codes) < 0
            if strange.any():
                row = int(strange.argmax())
                value = key.levels[int(key.codes[row])]
                found = "is empty" if value is None else f"holds {value!r}"
                raise InputError(
                    f"The split column {column!r} {found} in {chunk.where(row)}. "
                    "Every row must say train, val or test."
                )
        return Assignment(key.codes, known)

    return chunk.once(("splits", column), read)


def stated_splitter(roles: Roles) -> Splitter | None:
    """What the data says: by its split column, or by which rows have a cutoff."""
    if (column := roles.split) is not None:
        return lambda chunk: given_splits(chunk, column)
    if (cutoff := roles.cutoff) is not None:
        return lambda chunk: Assignment(chunk.column(cutoff).is_not_null().to_numpy(), (0, 2))
    return None


def choose_splitter(
    roles: Roles, task: Task, calendar: Calendar | None, seed: int
) -> Plan[tuple[Splitter, str | None]]:
    """How to assign rows, and a note if that is not simply what the data says."""
    if stated := stated_splitter(roles):
        note = f"Rows without a {roles.cutoff!r} are train and the rest are test."
        return stated, None if roles.split else note
    whole = (roles.query,) if roles.query else () if calendar else roles.cluster
    if whole:
        splitter = yield from _by_key(whole, calendar, seed)
        how = f"by whole {' and '.join(map(repr, whole))}"
        how += " in time order" if calendar else f", seed {seed}"
    elif calendar:
        splitter, how = _by_time(calendar), "by time"
    else:
        splitter = yield from _stratified(task, seed)
        how = f"at random, {'stratified by class, ' if task.classifies else ''}seed {seed}"
    return splitter, f"No split was given, so one was made {how}: {_SHARES}."


def _cut(sizes: Array) -> Array:
    """Split numbers for consecutive units, with something left for train and for test."""
    before = (np.cumsum(sizes) - sizes) / sizes.sum()
    splits = np.searchsorted(np.array(_ENDS) - 1e-9, before, "right").astype(np.int8)
    splits[1:][-1:] = 2
    return splits


def _by_time(calendar: Calendar) -> Splitter:
    splits = _cut(calendar.rows_per_stamp)
    return lambda chunk: Assignment(pick(splits, calendar.stamp_numbers(chunk)))


def _by_key(columns: tuple[str, ...], calendar: Calendar | None, seed: int) -> Plan[Splitter]:
    def last_stamps(chunk: Chunk) -> Keyed:
        key = chunk.key(*columns)
        last = np.full((1, key.size), -1)
        np.maximum.at(last[0], key.codes, calendar.stamp_numbers(chunk) if calendar else 0)
        return Keyed(key.levels, last, np.maximum).keep(last[0] >= 0)

    table = yield from scan(last_stamps)
    order = np.lexsort((level_hashes(table.levels, seed), table.values[0]))
    splits = np.empty(len(order), dtype=np.int8)
    splits[order] = _cut(np.ones(len(order)))
    return lambda chunk: Assignment(pick(splits, table.locate(chunk.key(*columns))))


def _stratified(task: Task, seed: int) -> Plan[Splitter]:
    """Of each five successive rows of a class, three train, one validates and one tests."""
    size = task.n_classes + 1

    def strata(chunk: Chunk) -> Array:
        if task.classifies:
            return task.codes(chunk.key(task.outputs[0]), 0).astype(np.int64) + 1
        return np.zeros(chunk.height, dtype=np.int64)

    counts = yield from scan(lambda chunk: {chunk.offset: tally(strata(chunk), size)})
    offsets = sorted(counts)
    running = np.cumsum([np.zeros(size), *(counts[at] for at in offsets)], axis=0)
    earlier = dict(zip(offsets, running.astype(np.int64)))

    def assign(chunk: Chunk) -> Assignment:
        stratum = strata(chunk)
        order = stable_order(stratum)
        stratum = stratum[order]
        starts = run_starts(stratum)
        place = np.arange(len(order)) - np.repeat(starts, run_lengths(starts, len(order)))
        five, place = np.divmod(place + earlier[chunk.offset][stratum], 5)
        turn = (scramble(five * size + stratum, seed) >> np.uint64(32)).view(np.int64)
        splits = np.empty(len(order), dtype=np.int8)
        # The first five are not turned, so that a rare class is seen in training.
        splits[order] = _FIFTHS[(place + turn * (five > 0)) % 5]
        return Assignment(splits)

    return assign
