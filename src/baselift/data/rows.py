"""A partition after normalising: rows of each split, with float or coded targets."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from baselift.arrays import Array, Selector, pick, selector
from baselift.data.chunks import Chunk
from baselift.data.keys import Key
from baselift.data.roles import Roles
from baselift.data.splits import TRAIN, Assignment, Splitter
from baselift.data.task import Task
from baselift.errors import InputError, TargetError
from baselift.memo import Memo, memoised
from baselift.settings import RANKING


@dataclass(frozen=True, eq=False)
class Layout:
    """All that is needed to turn any chunk of the table into a `Part`."""

    roles: Roles
    task: Task
    splitter: Splitter
    # Marks training rows that are later than a forecast origin; nothing is fitted on them.
    too_late: Callable[[Chunk], Array] | None = None

    def part(self, chunk: Chunk) -> Part:
        return chunk.once(self, lambda: Part(chunk, self))


class Part(Memo):
    def __init__(self, chunk: Chunk, layout: Layout) -> None:
        self.chunk, self.layout = chunk, layout

    @memoised
    def assignment(self) -> Assignment:
        return self.layout.splitter(self.chunk)

    @memoised
    def targets(self) -> tuple[Array, ...]:
        chunk, task = self.chunk, self.layout.task
        if task.classifies:
            return tuple(task.codes(chunk.key(name), k) for k, name in enumerate(task.outputs))
        try:
            targets = tuple(chunk.numbers(name) for name in task.outputs)
        except InputError as error:
            raise TargetError(str(error)) from None
        if task.kind == RANKING and (targets[0] < 0).any():
            row = int((targets[0] < 0).argmax())
            raise TargetError(
                f"Relevance cannot be negative, but {task.outputs[0]!r} is {targets[0][row]:g} in "
                f"{chunk.where(row)}. Shift it so that 0 means not relevant."
            )
        return targets

    @memoised
    def usable(self) -> Array | None:
        """The rows that have every target and a weight above zero; None if all do."""
        classifies = self.layout.task.classifies
        masks = [y >= 0 if classifies else np.isfinite(y) for y in self.targets()]
        masks = [mask for mask in masks if not mask.all()]
        if (name := self.layout.roles.weight) is not None:
            weight = self.chunk.numbers(name)
            bad = np.logical_and.reduce([*masks, ~((weight >= 0) & np.isfinite(weight))])
            if bad.any():
                row = int(bad.argmax())
                raise InputError(
                    f"The weight {name!r} is {weight[row]:g} in {self.chunk.where(row)}. "
                    "Give every row a weight of zero or more."
                )
            masks += [] if (weight > 0).all() else [weight > 0]
        return np.logical_and.reduce(masks) if masks else None

    @memoised
    def labelled(self, split: str) -> Rows:
        """The usable rows of a split."""
        select = self.assignment().rows(split)
        if count_of(select) and (usable := self.usable()) is not None:
            select = selector(self.assignment().mask(split) & usable)
        return Rows(self, split, select)

    @memoised
    def rows(self, split: str) -> Rows:
        """The rows to fit on, or to score."""
        rows = self.labelled(split)
        if split == TRAIN and self.layout.too_late:
            return rows.subset(~pick(self.layout.too_late(self.chunk), rows.select))
        return rows


def count_of(select: Selector) -> int:
    return select.stop - select.start if isinstance(select, slice) else len(select)


class Rows(Memo):
    """Some rows of one split."""

    def __init__(self, part: Part, split: str, select: Selector) -> None:
        self.part, self.chunk, self.split, self.select = part, part.chunk, split, select
        self.roles, self.task = part.layout.roles, part.layout.task
        self.n = count_of(select)

    @memoised
    def y(self, output: int = 0) -> Array:
        if not self.n:  # spares reading a column of which no row is wanted
            return np.empty(0, dtype=int if self.task.classifies else float)
        return pick(self.part.targets()[output], self.select)

    def ys(self) -> Array:
        """Shaped (outputs, rows)."""
        return np.stack([self.y(k) for k in range(len(self.task.outputs))])

    @property
    def weight(self) -> Array | None:
        return None if self.roles.weight is None else self.numbers(self.roles.weight)

    @memoised
    def numbers(self, name: str) -> Array:
        return pick(self.chunk.numbers(name), self.select)

    @memoised
    def key(self, *names: str) -> Key:
        return self.chunk.key(*names).take(self.select)

    @memoised
    def positions(self) -> Array:
        """Each row's place in the whole table."""
        return self.chunk.positions(self.select)

    def frame(self, names: Sequence[str]) -> pl.DataFrame:
        return self.chunk.frame(names, self.select)

    def native(self, names: Sequence[str]) -> Any:
        return self.chunk.native(names, self.select)

    def where(self, row: int) -> str:
        return self.chunk.where(int(self._indices()[row]))

    def subset(self, mask: Array) -> Rows:
        return Rows(self.part, self.split, self._indices()[mask])

    def spread(self, stride: int) -> Rows:
        """About one in `stride`, the same rows on every engine, at a cost that is as small."""
        if stride <= 1 or not self.n:
            return self
        chosen, select = self.chunk.spread(stride), self.select
        if isinstance(select, slice):
            own = (chosen >= select.start) & (chosen < select.stop)
        else:
            own = pick(select, np.searchsorted(select, chosen.astype(select.dtype))) == chosen
        return Rows(self.part, self.split, chosen[own])

    def places_of(self, some: Rows) -> Array:
        """Where some of these rows are among them."""
        own, select = some._indices(), self.select
        if isinstance(select, slice):
            return own - select.start
        return np.searchsorted(select, own.astype(select.dtype))

    def _indices(self) -> Array:
        select = self.select
        return np.arange(select.start, select.stop) if isinstance(select, slice) else select


def on_rows(split: str, job: Callable[[Rows], Any]) -> Callable[[Part], Any]:
    """A job for the rows of one split, which partitions without such rows skip."""
    return lambda part: job(rows) if (rows := part.rows(split)).n else None
