"""What every engine offers: a fold over partitions, and rows with one key brought together."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar, TypeVar

import numpy as np

from baselift.data.chunks import Chunk
from baselift.engines.plan import Job, Plan

T = TypeVar("T")

THREADED_ROWS = 400_000  # below this, starting threads costs more than they save
THREADS = min(8, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 4)


class Engine(ABC):
    name: ClassVar[str]
    resident: ClassVar[bool] = False  # one partition that stays in memory
    height: int

    @abstractmethod
    def fold(self, job: Callable[[Chunk], T]) -> T:
        """The result of `job` on each partition, merged in the order of the partitions."""

    @abstractmethod
    def bring_together(self, key: Sequence[str]) -> None:
        """Put all rows that share `key` in one partition, still in table order."""

    def keep(self, names: Collection[str]) -> None:  # noqa: B027
        """No other column will be asked for, so no other needs to be moved."""

    @abstractmethod
    def close(self) -> None:
        """Release memory, scratch files and workers."""

    def run(self, plan: Plan[T], view: Callable[[Chunk], Any] | None = None) -> T:
        """Carry out a plan. Its jobs see each partition through `view`."""
        threaded = self.resident and self.height >= THREADED_ROWS
        answers: Any = None
        while True:
            try:
                jobs = plan.send(answers)
            except StopIteration as finished:
                return finished.value
            answers = list(self.fold(_pass(jobs, view, threaded)))


def _pass(
    jobs: list[Job], view: Callable[[Chunk], Any] | None, threaded: bool
) -> Callable[[Chunk], tuple[Any, ...]]:
    def run_jobs(chunk: Chunk) -> tuple[Any, ...]:
        part = view(chunk) if view else chunk

        def run_one(job: Job) -> Any:
            # Undefined values are NaN by design, and become nulls in the report.
            with np.errstate(all="ignore"):
                return job(part)

        if not threaded or len(jobs) == 1:
            return tuple(map(run_one, jobs))
        with ThreadPoolExecutor(THREADS) as pool:
            return tuple(pool.map(run_one, jobs))

    return run_jobs


class Memory(Engine):
    name = "memory"
    resident = True

    def __init__(self, chunk: Chunk) -> None:
        self.chunk = chunk
        self.height = chunk.height

    def fold(self, job: Callable[[Chunk], T]) -> T:
        return job(self.chunk)

    def bring_together(self, key: Sequence[str]) -> None:
        """They are together already."""

    def close(self) -> None:
        self.chunk.forget()
