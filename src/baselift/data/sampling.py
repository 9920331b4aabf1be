"""Samples of rows, the same on every engine."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from baselift import limits
from baselift.arrays import Array, uniform
from baselift.data.chunks import Chunk, PolarsChunk
from baselift.data.facts import Facts
from baselift.data.rows import Rows, on_rows
from baselift.data.splits import TRAIN
from baselift.engines.base import Engine, Memory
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
        frame = rows.native(columns) if native else rows.frame(columns)
        return [(rows.positions(), frame, rows.ys(), rows.weight)]

    frame, y, weight = in_table_order((yield from scan(on_rows(TRAIN, piece))))
    note = f"fitted on a sample of {y.shape[1]:,} training rows" if size < total else None
    return TrainingSample(frame, y, weight, note)


def spread_sample(
    facts: Facts, split: str, size: int, take: Callable[[Rows], tuple[Any, ...]]
) -> Plan[list[Any]]:
    """What `take` gives for about `size` rows from all over a split, or for all if they are few."""
    stride = -(-facts.splits[split].n // size)

    def piece(rows: Rows) -> list[tuple[Any, ...]]:
        rows = rows.spread(stride)
        return [(rows.positions(), *take(rows))] if rows.n else []

    return in_table_order((yield from scan(on_rows(split, piece))))


def in_one_piece(engine: Engine, names: Sequence[str]) -> Engine:
    """Some columns in memory, for work whose parts do not merge; if the rows are few enough."""
    if engine.resident or engine.height > limits.OUT_OF_MEMORY_SAMPLE:
        return engine

    def piece(chunk: Chunk) -> list[tuple[Any, ...]]:
        rows = slice(0, chunk.height)
        return [(chunk.positions(rows), chunk.frame(names, rows))]

    return Memory(PolarsChunk(*in_table_order(engine.run(scan(piece)))))


def in_table_order(pieces: list[tuple[Any, ...]]) -> list[Any]:
    """Each piece holds its rows' positions, then frames, and arrays with rows on the last axis."""
    positions, *parts = zip(*pieces)
    if len(pieces) == 1:
        return [part[0] for part in parts]
    order = np.argsort(np.concatenate(positions))

    def joined(part: Sequence[Any]) -> Any:
        if part[0] is None or isinstance(part[0], np.ndarray):
            return None if part[0] is None else np.concatenate(part, axis=-1)[..., order]
        if isinstance(part[0], pl.DataFrame):
            return pl.concat(part, how="vertical_relaxed")[order] if part[0].width else part[0]
        import pandas

        return pandas.concat(part).iloc[order]

    return list(map(joined, parts))
