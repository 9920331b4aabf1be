"""Rows among the data that sum up their neighbours, as a spreadsheet's Subtotal command adds."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from baselift.arrays import Array
from baselift.data.files.totals import TOTAL, Found

_AROUND = rf"(?:{TOTAL}|ergebnis|average|mittelwert)"
_LABEL = (
    rf"(?i)^\s*(?:(?<before>.*?)[\s:-]+{_AROUND}"
    rf"|{_AROUND}(?:[\s:-]+(?:for |of )?(?<after>.+?))?):?\s*$"
)
_UNMISTAKABLE = r"(?i)^\s*(?:grand total|sub[- ]?total|zwischensumme|gesamtergebnis)s?"
# Only their values can tell these from names.
_ANY_LABEL = rf"{_LABEL}|^\s*\(?(?:all|overall|insgesamt|world)\)?\s*$"


def may_label(names: pl.Series) -> bool:
    return bool(names.str.contains(_ANY_LABEL).any())


def by_label(columns: Iterable[pl.Series]) -> Iterator[Found]:
    """Rows such as "Subtotal", "North Total" beside "North", or "Total" among dates or numbers."""
    for column in filter(may_label, (column.alias("") for column in columns)):
        labelled = column.str.contains(_LABEL).fill_null(False)
        rows, data = labelled.arg_true(), column.set(labelled, None).str.strip_chars()
        labels = column.gather(rows)
        before, after = labels.str.extract_groups(_LABEL).struct.unnest()
        group = before.fill_null(after)
        of_a_group = group.is_in(data.drop_nulls().implode()).fill_null(False)
        sure = labels.str.contains(_UNMISTAKABLE + r"(?::|\s*$|\s+(?:for|of)\s)")
        sure |= labels.str.contains(_UNMISTAKABLE) & of_a_group
        if data.count() and data.str.contains(r"^\d").all():
            # Among the steps of a rating scale, "Average" is one of them.
            scale = labels.str.contains("(?i)average|mittel")
            sure |= group.is_null() & ~(scale & (scale.sum() > 2))
        # "Colgate Total" may be a product beside "Colgate". A subtotal ends or heads a run of them.
        filled = data.fill_null(strategy="forward").set(labelled, None)
        for side in 1, -1:
            near, next_near = (filled.shift(side * k).gather(rows) == group for k in (1, 2))
            if 10 * near.sum() >= 9 * of_a_group.sum() and next_near.any():
                sure |= near.fill_null(False)
        if sure.any():
            yield Found(rows.filter(sure).to_numpy(), f"it has the cell {labels.filter(sure)[0]!r}")


def by_sum(columns: Iterable[pl.Series], numbers: Sequence[pl.Series]) -> Iterator[Found]:
    """Rows with a label that may be a name, such as "Total", or with none, that hold sums."""
    for column in (column.alias("") for column in columns):
        for marked, named in (column.str.contains(_ANY_LABEL), True), (column.is_null(), False):
            if not (1 if named else 2) <= marked.sum() <= len(column) / 2:
                continue
            rows = marked.arg_true().to_numpy().astype(np.int64)
            for values in numbers:
                if _are_sums(np.nan_to_num(values.cast(pl.Float64).to_numpy()), rows, named):
                    yield Found(rows, f"its value in column {values.name!r} sums up other rows")


def _are_sums(values: Array, rows: Array, named: bool) -> bool:
    """Of the run above each, of the run below each, or, if they have a label, of all the rest."""
    totals, rest = values[rows], values.copy()
    rest[rows] = 0
    if np.isclose(2 * rest[-1], rest.sum(), rtol=1e-6):  # a grand total under another label
        rest[-1] = 0
    if np.abs(totals).max() <= np.abs(rest).max():  # as with labels of 0 and 1
        return False
    edges = [0, *rows, len(values)]
    sums, terms = (np.diff(np.append(0, v.cumsum())[edges]) for v in (rest, rest != 0))
    for side in slice(None, -1), slice(1, None):
        telling = terms[side] > 1  # the sum of a single value is only a repeat
        equal = np.isclose(totals, sums[side], rtol=1e-3, atol=0)
        if (telling & equal).sum() > 0.6 * len(rows):
            return True
    return named and bool(np.isclose(totals.sum(), rest.sum(), rtol=1e-6, atol=0))
