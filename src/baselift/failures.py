"""The one boundary at which a failing baseline, metric or model is recorded, not raised."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from baselift.errors import InputError

T = TypeVar("T")


@dataclass(frozen=True)
class Failure:
    reason: str


def attempt(work: Callable[..., T], *args: Any) -> T | Failure:
    """Run `work`. Bad input is the caller's to fix, so it still raises."""
    try:
        return work(*args)
    except (InputError, MemoryError):
        raise
    except (Exception, SystemExit) as error:  # noqa: BLE001
        first_lines = " ".join(str(error).split())[:300]
        return Failure(f"{type(error).__name__}: {first_lines}")
