"""A seeded sample of training rows, the same on every engine."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from baselift.arrays import Array, uniform
from baselift.data.rows import Rows, on_rows
from baselift.data.splits import TRAIN
from baselift.engines.plan import Plan, scan


@dataclass(frozen=True)
class TrainingSample:
    frame: Any  # Polars, or the user's own kind of frame
    y: Array  # (outputs, rows)
    weight: Array | None
    note: str | None


def thinned(rows: Rows, share: float, seed: int) -> Rows:
    return rows if share >= 1 else rows.subset(uniform(rows.positions(), seed + 101) < share)


def training_sample(
    columns: Sequence[str], size: int, total: int, seed: int, native: bool = False
) -> Plan[TrainingSample]:
    """About `size` of the `total` training rows, in table order."""

    def piece(rows: Rows) -> list[tuple[Any, ...]]:
        rows = thinned(rows, size / total, seed)
        y = np.stack([rows.y(k) for k in range(len(rows.task.outputs))])
        frame = rows.native(columns) if native else rows.frame(columns)
        return [(frame, y, rows.weight, rows.positions())]

    frames, ys, weights, positions = zip(*(yield from scan(on_rows(TRAIN, piece))))
    frame, y, weight = frames[0], ys[0], weights[0]
    if len(frames) > 1:
        order = np.argsort(np.concatenate(positions))
        y = np.concatenate(ys, axis=1)[:, order]
        weight = None if weight is None else np.concatenate(weights)[order]
        if not isinstance(frame, pl.DataFrame):
            import pandas

            frame = pandas.concat(frames).iloc[order]
        elif columns:
            frame = pl.concat(frames, how="vertical_relaxed")[order]
    note = f"fitted on a sample of {y.shape[1]:,} training rows" if size < total else None
    return TrainingSample(frame, y, weight, note)
