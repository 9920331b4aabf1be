"""A line on standard error that says what long work is doing. Silent off a terminal."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from baselift.text import printable

_PATIENCE_S = 1.0
_doing: list[str] = []


@contextmanager
def progress(doing: str) -> Iterator[None]:
    """Name a step. Steps nest, and the line appears once the outermost has run for a second."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield
        return
    done = threading.Event()
    ticker = None if _doing else threading.Thread(target=_tick, args=(done,), daemon=True)
    _doing.append(doing)
    if ticker:
        ticker.start()
    try:
        yield
    finally:
        done.set()
        if ticker:
            ticker.join()
        _doing.remove(doing)


def _tick(done: threading.Event) -> None:
    started, shown = time.monotonic(), False
    while not done.wait(0.25 if shown else _PATIENCE_S):
        line = f"{time.monotonic() - started:.0f} s  {printable(': '.join(_doing))}"
        print(f"\r\x1b[K{line[:79]}", end="", file=sys.stderr, flush=True)
        shown = True
    if shown:
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)
