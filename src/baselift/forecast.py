"""What a candidate predicts, kept in its own shape: a constant, a table, or one value a row."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np

from baselift.arrays import Array, pick
from baselift.notices import Notice
from baselift.report.record import Tier

if TYPE_CHECKING:
    from baselift.data.rows import Rows


@dataclass(frozen=True)
class Forecast:
    """The prediction for one output.

    The last axis of `values` holds *entries*. Row i gets entry `index[i]`; with no index there is
    one entry for each row, or a single one for all. Quantile levels, and the classes of a
    multiclass task, run along a first axis. Two classes are one probability, the positive one's.
    """

    values: Array
    index: Array | None = None
    # The decision of each entry, where it does not follow from its probabilities. For two
    # classes it may be a fraction: the share of such rows that are acted on.
    labels: Array | None = None
    hard: bool = False  # there are only labels, so the probabilities are all 0 or 1
    fallbacks: int = 0  # rows that got a stand-in value
    ranking: Array | None = None  # a ready order of the places of `Queries`

    @property
    def entries(self) -> int:
        return self.values.shape[-1]

    def by_row(self, by_entry: Array) -> Array:
        """Spread over the rows. A constant is left to broadcast."""
        if self.index is None or self.entries == 1:
            return by_entry
        return pick(by_entry, self.index)

    def full(self, n: int) -> Array:
        values = self.by_row(self.values)
        return np.broadcast_to(values, (*values.shape[:-1], n))


Prediction = tuple[Forecast, ...]  # one for each output
Predict = Callable[["Rows"], Prediction]


@dataclass(frozen=True, eq=False)
class Candidate:
    """A baseline, rule or model that is ready to predict."""

    name: str
    predict: Predict
    tier: Tier = "trivial"
    notes: tuple[str, ...] = ()
    eligible: bool = True
    redraws: tuple[Predict, ...] = ()  # the further repeats of a random baseline
    # For one that ignores the row: the entries it may give, and the chance of each.
    blind: Prediction | None = field(default=None, repr=False)
    chances: Array | None = None
    notices: tuple[Notice, ...] = ()
    built_in: bool = True  # not the user's own
    grouped_by: tuple[str, ...] = ()
    in_time: bool = False
    period: int | None = None
    # Of a classifier. The values of raw scores mean nothing but their order.
    gives: Literal["probabilities", "labels", "scores", "scores and labels"] = "probabilities"

    @property
    def raw_scores(self) -> bool:
        return self.gives in ("scores", "scores and labels")


def constant(name: str, prediction: Prediction, *notes: str) -> Candidate:
    return Candidate(name, lambda rows: prediction, notes=notes, blind=prediction)


def hard_labels(labels: Array | None, n_classes: int, two_class: bool) -> Forecast:
    """Class codes as a forecast: a table with an entry for each class."""
    values = np.array([0.0, 1.0]) if two_class else np.eye(n_classes)
    return Forecast(values, labels, labels=np.arange(n_classes), hard=True)
