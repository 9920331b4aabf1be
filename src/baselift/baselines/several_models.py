"""Whether a bare list of columns is one model or several."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselift.baselines.class_columns import off_one
from baselift.baselines.column_names import follows_names, named_in
from baselift.baselines.column_values import no_chances
from baselift.data.chunks import Chunk, as_floats, kind_of
from baselift.data.rows import Rows, on_rows
from baselift.engines.plan import Plan, scan, together
from baselift.problem import Problem
from baselift.settings import QUANTILE

_MOST_ROWS_OFF = 0.1  # of class probabilities, whose faults are then errors


def beyond_chances(columns: list[str]) -> Plan[bool]:
    """Whether any holds a number that is no probability."""

    def count(chunk: Chunk) -> int:
        numeric = (c for c in map(chunk.column, columns) if c.dtype.is_numeric())
        return int(any(no_chances(as_floats(column)).any() for column in numeric))

    return bool((yield from scan(count)))


def are_several_models(problem: Problem, columns: list[str]) -> Plan[bool]:
    task = problem.task
    if len(columns) < 2 or len(task.outputs) > 1:
        return False
    if not task.classifies:
        return task.kind != QUANTILE or len(task.alphas) == 1
    if task.two_class and len(columns) > 2:
        return True

    def look(rows: Rows) -> Any:
        """The rows, those that do not add up to 1, and whether any value is a fraction."""
        found = rows.frame(columns).get_columns()
        if any(kind_of(c.dtype) not in ("integer", "number", "flag") for c in found):
            return np.array([rows.n, rows.n, 0])
        values = [as_floats(column) for column in found]
        fractional = any((np.nan_to_num(v) % 1).any() for v in values)
        return np.array([rows.n, off_one(values, np.sum(values, axis=0)).sum(), fractional])

    splits = yield from together(scan(on_rows(s, look)) for s in problem.facts.held_out)
    count, off, fractional = np.sum(splits, axis=0)
    # A number in a name may only count the models, as in model_0 and model_1.
    by_name = isinstance(task.column_order[0], str) and follows_names(
        named_in(columns, task.column_order)
    )
    if by_name or (fractional and not task.two_class):
        return False
    return bool(off > _MOST_ROWS_OFF * count)
