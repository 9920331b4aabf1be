"""Whether a column holds a model's own decisions, or bands of its scores.

Such a column is a step function of the scores. So is a key that the model has merely learnt, but
then the scores thin out toward each step, whereas a cut runs through the thick of them.
"""

from __future__ import annotations

import re
from itertools import pairwise

import numpy as np
import polars as pl

from baselift.arrays import Array, run_starts, tally
from baselift.data.keys import Key
from baselift.data.rows import Rows
from baselift.forecast import Candidate

_MOST_SCORES, _MOST_BANDS = 16, 100
# Distinct scores looked at on each side of a step: at least (for few steps, for many), at most.
_LEAST_SIDE, _MOST_SIDE = {False: 20, True: 3}, 50
_THICK = 0.25  # the most of their range that the nearest tenth of them spans; 0.1 if even
_NAMED_AS_OUTPUT = re.compile(r"(?i)(^|[\W_]|y)(pred(ict(ed|ions?)|s)?|hat|decision)($|[\W_])")
_NAMED_AS_SCORE = re.compile(r"(?i)(^|[\W_])(prob(a|ability)?|logit)($|[\W_])|^(decile|score)s?$")


def scores_of(model: Candidate, rows: Rows) -> Array:
    """Shaped (scores, rows). For several classes: the likeliest one, then what may be banded."""
    prediction = model.predict(rows)
    scores = np.vstack([forecast.full(rows.n) for forecast in prediction[:_MOST_SCORES]])
    if rows.task.classifies and not rows.task.two_class:
        second, first = np.partition(scores, -2, axis=0)[-2:]
        return np.vstack([scores.argmax(axis=0), first - second, first, scores[:_MOST_SCORES]])
    return scores[:_MOST_SCORES]


def is_own_output(name: str, key: Key, model: str, scores: Array, several_classes: bool) -> bool:
    sizes = tally(key.codes, key.size)
    if not 1 < np.count_nonzero(sizes) <= min(_MOST_BANDS, len(key.codes) / 2):
        return False
    named = name == model or bool(_NAMED_AS_OUTPUT.search(name))
    if several_classes and _steps(key.codes, scores[0]) is not None:
        # Decisions, if the commonest of them gives way to the others by the narrowest margins.
        own = key.codes == sizes.argmax()
        return named or _cut_through(own.astype(int), np.where(own, scores[1], -scores[1]))
    return any(
        _steps(key.codes, score) is not None if named else _cut_through(key.codes, score)
        for score in scores[several_classes:]
    )


def bands_an_input(name: str, key: Key, columns: pl.DataFrame) -> bool:
    """As age bands do, which are also bands of the scores of any model that rises with age."""
    if _NAMED_AS_OUTPUT.search(name) or _NAMED_AS_SCORE.search(name):
        return False
    inputs = (
        column.cast(pl.Float64).fill_nan(None)
        for column in columns.iter_columns()
        if column.dtype.is_numeric()
        and not (_NAMED_AS_OUTPUT.search(column.name) or _NAMED_AS_SCORE.search(column.name))
    )
    return any(
        _steps(key.codes[values.is_not_null().to_numpy()], values.drop_nulls().to_numpy())
        for values in inputs
        if values.n_unique() > 2 * key.size
    )


def _steps(codes: Array, score: Array) -> list[Array] | None:
    """The scores of each level, in order, if the levels take turns along them."""
    size = int(codes.max()) + 1
    low, high = np.full(size, np.inf), np.full(size, -np.inf)
    np.minimum.at(low, codes, score)
    np.maximum.at(high, codes, score)
    order = np.lexsort((high, low))[: np.count_nonzero(low <= high)]
    low, high = low[order], high[order]
    # Equal scores may be dealt to two bands, but one score cannot be two decisions.
    if (high[:-1] > low[1:]).any() or (low[:-1] == high[1:]).any():
        return None
    by_level = (np.sort(score[codes == code]) for code in order)
    return [scores[run_starts(scores)] for scores in by_level]


def _cut_through(codes: Array, score: Array) -> bool:
    steps, thick = _steps(codes, score) or [], 0
    for below, above in pairwise(steps):
        if (far := min(len(below), len(above), _MOST_SIDE)) >= _LEAST_SIDE[len(steps) > 4]:
            near = max(far // 10, 1)
            thick += above[near - 1] - below[-near] <= _THICK * (above[far - 1] - below[-far])
    return 2 * thick >= len(steps) > 0
