"""The engine for a Dask cluster. Scheduling, retries and the shuffle are Dask's own."""

from __future__ import annotations

import logging
import pickle
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import polars as pl

from baselift.data.chunks import POSITION_COLUMN, Chunk, PolarsChunk
from baselift.data.keys import CODED
from baselift.data.sources import Source, Uses
from baselift.engines.base import THREADS
from baselift.engines.pieces import Piece, Shape, movable
from baselift.engines.plan import merge
from baselift.engines.streaming import Partitioned, on_piece
from baselift.errors import InputError

T = TypeVar("T")

_FAN_IN = 8
_HASH_COLUMN = "__hash__"


class Cluster(Partitioned):
    name = "dask"

    def start(self, source: Source, uses: Uses) -> None:
        try:
            import dask.dataframe  # noqa: F401
            import distributed
        except ImportError as error:
            raise InputError(
                "engine='dask' needs Dask. "
                "Install it with: pip install 'dask[dataframe,distributed]'"
            ) from error
        try:
            self.client = distributed.get_client()
        except ValueError:
            # Threads, because new processes would run an unguarded script all over again.
            cluster = distributed.LocalCluster(
                n_workers=1,
                threads_per_worker=THREADS,
                processes=False,
                protocol="tcp://",
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                worker_dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.ERROR,
            )
            self.client = self.resources.enter_context(
                distributed.Client(self.resources.enter_context(cluster))
            )
        super().start(source, uses)

    def _on_each(self, job: Callable[[Chunk], Any]) -> list[Any]:
        import cloudpickle
        from dask import delayed

        # Part of the graph, not scattered, so that a lost worker loses nothing for good.
        work = delayed(cloudpickle.dumps((job, self.shape)), traverse=False)
        return [
            delayed(_run)(work, cloudpickle.dumps(replace(piece, pending=None)), piece.pending)
            for piece in self.pieces
        ]

    def fold(self, job: Callable[[Chunk], T]) -> T:
        from dask import delayed

        level = self._on_each(job)
        while len(level) > 1:
            level = [
                delayed(_merge)(*level[at : at + _FAN_IN]) for at in range(0, len(level), _FAN_IN)
            ]
        result = self.client.compute(level[0]).result()
        if isinstance(result, InputError):
            raise result
        return result

    def bring_together(self, key: Sequence[str]) -> None:
        if len(self.pieces) == 1:
            return
        import dask
        import dask.dataframe

        coded = {
            name: pl.String()
            for name, dtype in self.shape.dtypes.items()
            if isinstance(dtype, CODED)
        }
        schema = {
            **self.shape.dtypes,
            **coded,
            POSITION_COLUMN: pl.Int64(),
            _HASH_COLUMN: pl.Int64(),
        }
        frames = self._on_each(partial(_for_shuffle, self.shape, key, schema))
        with dask.config.set({"dataframe.convert-string": False}):
            table = dask.dataframe.from_delayed(
                frames, meta=_as_pandas(pl.DataFrame(schema=schema)), verify_meta=False
            )
            table = self.client.persist(
                table.shuffle(_HASH_COLUMN, npartitions=self.buckets, ignore_index=True)
            )
        self.pieces = [Piece(_after_shuffle, 0, partition) for partition in table.to_delayed()]


def _run(work: bytes, piece: bytes, computed: Any) -> Any:
    job, shape = pickle.loads(work)
    try:
        return on_piece(job, shape, pickle.loads(piece), computed)
    except InputError as error:
        return error  # as a value, so that the earliest piece's error is the one reported


def _merge(*results: Any) -> Any:
    merged = None
    for result in results:
        if isinstance(result, InputError):
            return result
        merged = merge(merged, result)
    return merged


def _as_pandas(frame: pl.DataFrame) -> Any:
    return frame.to_pandas(use_pyarrow_extension_array=True).astype({_HASH_COLUMN: "int64"})


def _for_shuffle(shape: Shape, key: Sequence[str], schema: Any, chunk: Chunk) -> Any:
    frame, hashes = movable(chunk, shape, key)
    return _as_pandas(frame.with_columns(pl.Series(_HASH_COLUMN, hashes)).cast(schema))


def _after_shuffle(partition: Any) -> Chunk:
    return PolarsChunk(pl.from_pandas(partition).sort(POSITION_COLUMN))
