"""Raw columns as numbers that a model can learn from."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from baselift.arrays import Array
from baselift.data.chunks import kind_of
from baselift.data.names import literal

MOST_LEVELS = 300
_ONE_HOT_LEVELS = 30
_TIME_PARTS = ("epoch", "month", "weekday", "hour")


@dataclass(frozen=True)
class Encoder:
    """Text becomes category numbers, and a time becomes its epoch, month, weekday and hour."""

    numbers: tuple[str, ...]
    times: tuple[str, ...]
    levels: dict[str, list[str]]  # commonest first

    @classmethod
    def fit(cls, frame: pl.DataFrame, most_levels: int = MOST_LEVELS) -> Encoder:
        """Text with more than `most_levels` levels is left out."""
        kinds = {name: kind_of(dtype) for name, dtype in frame.schema.items()}
        levels = {}
        for name in (name for name, kind in kinds.items() if kind == "text"):
            counts = literal(frame[name]).cast(pl.String).drop_nulls().alias("level").value_counts()
            if 0 < counts.height <= most_levels:
                levels[name] = counts.sort("count", "level", descending=[True, False])[
                    "level"
                ].to_list()
        numbers = tuple(
            name for name, kind in kinds.items() if kind in ("integer", "number", "flag")
        )
        return cls(numbers, tuple(name for name, kind in kinds.items() if kind == "time"), levels)

    @property
    def sources(self) -> list[str]:
        """The table column behind each column of the matrix."""
        return [*self.numbers, *(name for name in self.times for _ in _TIME_PARTS), *self.levels]

    @property
    def categorical(self) -> list[int]:
        return list(range(len(self.sources) - len(self.levels), len(self.sources)))

    def matrix(self, frame: pl.DataFrame) -> Array:
        """Floats, with NaN for what is missing, infinite or a level never seen."""
        columns = [frame[name] for name in self.numbers]
        for name in self.times:
            stamps = literal(frame[name])
            stamps = stamps.cast(pl.Datetime("us")) if stamps.dtype == pl.Date else stamps
            columns += [
                stamps.dt.epoch("s"),
                *(getattr(stamps.dt, part)() for part in _TIME_PARTS[1:]),
            ]
        for name, levels in self.levels.items():
            columns.append(
                literal(frame[name])
                .cast(pl.String)
                .cast(pl.Enum(levels), strict=False)
                .to_physical()
            )
        matrix = np.empty((frame.height, len(columns)), order="F")
        for at, column in enumerate(columns):
            matrix[:, at] = column.cast(pl.Float64).to_numpy()
        matrix[np.isinf(matrix)] = np.nan
        return matrix


@dataclass(frozen=True)
class Scaler:
    """For models of distances and slopes: numbers standardised, gaps filled, categories one-hot."""

    centre: Array
    spread: Array
    widths: tuple[int, ...]  # of the one-hot columns of each category

    @classmethod
    def fit(cls, encoder: Encoder, matrix: Array) -> Scaler:
        numbers = np.ma.masked_invalid(matrix[:, : matrix.shape[1] - len(encoder.levels)])
        spread = np.ma.filled(numbers.std(axis=0), 0)
        widths = tuple(min(len(levels), _ONE_HOT_LEVELS) for levels in encoder.levels.values())
        return cls(np.ma.filled(numbers.mean(axis=0), 0), np.where(spread > 0, spread, 1), widths)

    def dense(self, matrix: Array) -> Array:
        count = len(self.centre)
        numbers = np.nan_to_num((matrix[:, :count] - self.centre) / self.spread)
        flags = [
            matrix[:, [count + at]] == np.arange(width) for at, width in enumerate(self.widths)
        ]
        return np.hstack([numbers, *flags])
