"""Targets beside predictions: what a statistic looks at."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from baselift.arrays import Array
from baselift.data.rows import Rows
from baselift.forecast import Forecast, Prediction
from baselift.memo import Memo, memoised
from baselift.problem import Problem


@dataclass(eq=False)
class Sample(Memo):
    """One output. Without `source` the rows are not the table's: a sample, or stand-ins."""

    problem: Problem
    output: int
    y: Array
    weight: Array | None
    forecast: Forecast
    source: Rows | None = None
    prediction: Prediction = ()
    targets: Sequence[Array] = ()  # of every output, where there is no `source`

    @classmethod
    def of(cls, problem: Problem, rows: Rows, prediction: Prediction, output: int) -> Sample:
        forecast = prediction[output]
        return cls(problem, output, rows.y(output), rows.weight, forecast, rows, prediction)

    @property
    def rows(self) -> Rows:
        assert self.source is not None
        return self.source

    def all_outputs(self) -> list[Sample]:
        targets = self.targets or [self.rows.y(k) for k in range(len(self.prediction))]
        return [
            replace(self, output=k, y=y, forecast=forecast)
            for k, (y, forecast) in enumerate(zip(targets, self.prediction))
        ]

    @property
    def values(self) -> Array:
        return self.forecast.full(len(self.y))

    @memoised
    def error(self) -> Array:
        return self.y - self.forecast.by_row(self.forecast.values)

    def chance_of_truth(self) -> Array:
        """The probability that each row's own class was given."""
        forecast = self.forecast
        if self.problem.task.two_class:
            return np.abs((self.y == 0) - forecast.by_row(forecast.values))
        entry = forecast.index
        if entry is None:
            entry = np.arange(forecast.entries)  # one entry broadcasts
        return forecast.values[self.y, entry]

    @memoised
    def labels(self) -> Array:
        """Each row's decision: a class code or, for two classes, the share that is positive."""
        forecast, problem = self.forecast, self.problem
        threshold = problem.settings.threshold
        if forecast.labels is not None:
            decided = forecast.by_row(forecast.labels)
        elif not problem.task.two_class:
            decided = forecast.by_row(forecast.values.argmax(axis=0))
        elif threshold is not None:
            decided = forecast.by_row(forecast.values >= threshold)
        elif problem.payoff is not None:
            decided = problem.payoff.pays(forecast.by_row(forecast.values), self.source)
        else:
            decided = forecast.by_row(forecast.values > 0.5)
        return np.broadcast_to(
            decided.astype(float if problem.task.two_class else int), self.y.shape
        )

    def hits(self) -> Array:
        """1 for a right decision and 0 for a wrong one."""
        if self.problem.task.two_class:
            return np.abs((self.y == 0) - self.labels())
        return (self.labels() == self.y).astype(float)
