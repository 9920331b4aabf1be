"""Work that needs passes over the data, written once for every engine.

A *job* summarises one partition, and the summaries of all partitions are merged. A *plan* is a
generator that yields jobs and is sent their merged results. Plans run `together` share passes.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from baselift.failures import Failure

T = TypeVar("T")
K = TypeVar("K")
Job = Callable[[Any], Any]
Plan = Generator[list[Job], list[Any], T]


def scan(job: Callable[[Any], T]) -> Plan[T]:
    """One pass: the merged result of `job` over all partitions."""
    (result,) = yield [job]
    return result


def ready(value: T) -> Plan[T]:
    """A plan that needs no pass."""
    yield from ()
    return value


def together(plans: Iterable[Plan[Any]]) -> Plan[list[Any]]:
    """Run plans side by side, so that each pass serves all of them."""
    running = dict(enumerate(plans))
    results: list[Any] = [None] * len(running)
    answers: dict[int, Any] = dict.fromkeys(running)
    while True:
        asked = {}
        for slot, answer in answers.items():
            try:
                asked[slot] = running[slot].send(answer)
            except StopIteration as finished:
                results[slot] = finished.value
        if not asked:
            return results
        merged = iter((yield [job for jobs in asked.values() for job in jobs]))
        answers = {slot: [next(merged) for _ in jobs] for slot, jobs in asked.items()}


def each(plans: Mapping[K, Plan[T]]) -> Plan[dict[K, T]]:
    return dict(zip(plans, (yield from together(plans.values()))))


@dataclass(frozen=True)
class Extent:
    """A summary of the least and the greatest value."""

    low: Any
    high: Any

    def merge(self, other: Extent) -> Extent:
        return Extent(min(self.low, other.low), max(self.high, other.high))


def merge(first: Any, second: Any) -> Any:
    """Join the summaries of two partitions, the earlier one first.

    Numbers and arrays add, lists concatenate, tuples and dicts merge by entry, None stands for
    an empty partition and a failure wins. Anything else brings its own `merge`.
    """
    if first is None or isinstance(second, Failure):
        return second
    if second is None or isinstance(first, Failure):
        return first
    if hasattr(first, "merge"):
        return first.merge(second)
    if isinstance(first, dict):
        return {key: merge(first.get(key), second.get(key)) for key in first | second}
    if isinstance(first, tuple):
        return tuple(merge(a, b) for a, b in zip(first, second, strict=True))
    return first + second
