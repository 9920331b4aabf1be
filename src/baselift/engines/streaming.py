"""The engine for files larger than memory: a few pieces at a time, on this machine's cores."""

from __future__ import annotations

import tempfile
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl

from baselift.arrays import stable_order
from baselift.data.chunks import Chunk, PolarsChunk
from baselift.data.sources import Source, Uses
from baselift.engines import pieces
from baselift.engines.base import THREADS, Engine
from baselift.engines.pieces import Piece, Shape, cut, movable
from baselift.engines.plan import merge
from baselift.errors import InputError

T = TypeVar("T")


class Partitioned(Engine):
    """What the streaming and Dask engines share: pieces, and things to release at the end."""

    def __init__(self) -> None:
        self.resources = ExitStack()

    def start(self, source: Source, uses: Uses) -> None:
        self.pieces, self.shape = cut(source, uses, self.scratch)
        self.height = sum(piece.height for piece in self.pieces)

    def keep(self, names: Collection[str]) -> None:
        self.shape = replace(self.shape, dtypes={name: self.shape.dtypes[name] for name in names})

    def scratch(self) -> Path:
        return Path(self.resources.enter_context(tempfile.TemporaryDirectory(prefix="baselift-")))

    def close(self) -> None:
        self.resources.close()

    @property
    def buckets(self) -> int:
        """How many partitions a shuffle makes."""
        return -(-self.height // pieces.PIECE_ROWS)


def on_piece(
    job: Callable[[Chunk], T], shape: Shape, piece: Piece, computed: Any = None
) -> T | None:
    chunk = piece.open(shape, computed)
    try:
        return job(chunk) if chunk.height else None
    finally:
        chunk.forget()


def _in_order(work: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
    """As `map` on threads, but with only a few results held at once."""
    with ThreadPoolExecutor(THREADS) as pool:
        waiting: deque[Future[T]] = deque()
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > THREADS:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


class Streaming(Partitioned):
    name = "streaming"

    def fold(self, job: Callable[[Chunk], T]) -> T:
        return reduce(merge, _in_order(partial(on_piece, job, self.shape), self.pieces), None)

    def bring_together(self, key: Sequence[str]) -> None:
        """Each piece is written out by bucket, and then each bucket is gathered into a file."""
        if len(self.pieces) == 1:
            return
        folder, buckets = self.scratch(), self.buckets

        def scatter(chunk: Chunk) -> list[tuple[Path, Any]]:
            frame, hashes = movable(chunk, self.shape, key)
            order = stable_order(bucket := hashes % buckets)
            path = folder / f"piece-{chunk.offset}.arrow"
            frame[order].write_ipc(path, compat_level=pl.CompatLevel.oldest())
            return [(path, np.searchsorted(bucket[order], np.arange(buckets + 1)))]

        def gather(bucket: int) -> Piece:
            rows = [_rows(path, *edges[bucket : bucket + 2]) for path, edges in scattered]
            frame, path = pl.concat(rows, how="vertical_relaxed"), folder / f"bucket-{bucket}.arrow"
            frame.write_ipc(path)
            return Piece(partial(_read_bucket, path), frame.height)

        try:
            scattered = self.fold(scatter)
            self.pieces = list(_in_order(gather, range(buckets)))
        except OSError as error:
            raise InputError(
                f"Cannot write scratch files in {str(folder.parent)!r}: {error}. "
                "Set TMPDIR to a folder with room for twice the columns in use."
            ) from error
        for path, _ in scattered:
            path.unlink()


def _rows(path: Path, start: int, stop: int) -> pl.DataFrame:
    import pyarrow

    with pyarrow.memory_map(str(path)) as file:
        # Taking copies the rows, which lets the mapped pages go.
        return pl.DataFrame(
            pyarrow.ipc.open_file(file)
            .read_all()
            .slice(start, stop - start)
            .take(np.arange(stop - start))
        )


def _read_bucket(path: Path) -> Chunk:
    return PolarsChunk(pl.read_ipc(path))
