"""Picking an engine."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager

from baselift import limits
from baselift.data.lazy import Distributed
from baselift.data.sources import OnDisk, Source, Stacked, Uses
from baselift.engines.base import Engine, Memory


@contextmanager
def started_engine(source: Source, uses: Uses, name: str) -> Iterator[Engine]:
    name = _by_size(source, uses) if name == "auto" else name
    if name == "memory":
        with closing(Memory(source.load(uses))) as memory:
            yield memory
        return
    from baselift.engines.cluster import Cluster
    from baselift.engines.streaming import Streaming

    with closing(Cluster() if name == "dask" else Streaming()) as engine:
        engine.start(source, uses)
        yield engine


def _by_size(source: Source, uses: Uses) -> str:
    tables = list(source.tables.values()) if isinstance(source, Stacked) else [source]
    if any(isinstance(table, Distributed) for table in tables):
        return "dask"
    rows = sum(table.count_rows() for table in tables if isinstance(table, OnDisk))
    return "streaming" if rows * len(uses) > limits.CELLS_IN_MEMORY else "memory"
