"""Values computed once per object, however many threads ask."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

T = TypeVar("T")
P = ParamSpec("P")
Owner = TypeVar("Owner", bound="Memo")


class Memo:
    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        values = self.__dict__.setdefault("_memo", {})
        if key not in values:
            with self.__dict__.setdefault("_locks", {}).setdefault(key, threading.Lock()):
                if key not in values:
                    values[key] = compute()
        return values[key]

    def forget(self) -> None:
        """Drop all values now. They refer to each other, so they would wait for the collector."""
        self.__dict__.pop("_locks", None)
        for value in self.__dict__.pop("_memo", {}).values():
            if isinstance(value, Memo):
                value.forget()

    def __getstate__(self) -> dict[str, Any]:
        return {name: v for name, v in self.__dict__.items() if name not in ("_memo", "_locks")}


def memoised(method: Callable[Concatenate[Owner, P], T]) -> Callable[Concatenate[Owner, P], T]:
    """Remember a method's result for each tuple of positional arguments."""

    @wraps(method)
    def remembered(self: Owner, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self.once((method.__name__, *args), lambda: method(self, *args, **kwargs))

    return remembered
