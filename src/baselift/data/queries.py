"""The rows of a ranking task, arranged by query."""

from __future__ import annotations

import numpy as np

from baselift.arrays import Array, order_within, pick, run_lengths, run_starts, scramble
from baselift.data.keys import level_hashes
from baselift.data.rows import Rows
from baselift.errors import InputError
from baselift.memo import Memo, memoised


class Queries(Memo):
    """Rows sorted by query, the most relevant first. A *place* is an index into that order."""

    def __init__(self, rows: Rows) -> None:
        name = rows.roles.query
        assert name is not None
        key = self._ids = rows.key(name)
        if key.levels.has_nulls() and (missing := key.levels.is_null().to_numpy()[key.codes]).any():
            where = rows.where(int(missing.argmax()))
            raise InputError(f"The query {name!r} is missing in {where}. Give every row one.")
        self.order = order_within(key.codes, -rows.y())
        self.relevance = rows.y()[self.order]
        self.starts = run_starts(key.codes[self.order])
        self.sizes = run_lengths(self.starts, rows.n)
        self.first_rows = np.minimum.reduceat(self.order, self.starts)
        self.query = np.repeat(np.arange(len(self.starts)), self.sizes)  # of each place
        self.rank = np.arange(rows.n) - self.starts[self.query]  # of each place, from 0
        best, worst = self.relevance[self.starts], self.relevance[self.starts + self.sizes - 1]
        self.has_relevant, self.has_choice = best > 0, best > worst
        self.weight = self.has_relevant.astype(float)
        if rows.weight is not None:
            weight = rows.weight[self.order]
            if (uneven := weight != weight[self.starts][self.query]).any():
                raise InputError(
                    f"The weight {rows.roles.weight!r} changes within a query "
                    f"({rows.where(int(self.order[uneven.argmax()]))}). Ranking weighs whole "
                    "queries, so give all rows of a query the same weight."
                )
            self.weight *= weight[self.starts]

    @memoised
    def draws(self) -> Array:
        """Random bits for each place, which neither row order nor partitions can change."""
        ids = level_hashes(self._ids.levels.gather(self._ids.codes[self.first_rows]), 0)
        return scramble(pick(ids, self.query) + self.rank.astype(np.uint64), 0)

    def total(self, by_place: Array) -> Array:
        return np.add.reduceat(by_place, self.starts)


def queries_of(rows: Rows) -> Queries:
    return rows.once("queries", lambda: Queries(rows))
