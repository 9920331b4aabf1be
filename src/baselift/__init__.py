"""Is the task hard at all, and does the model really beat what could be had for free?"""

from __future__ import annotations

import importlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from baselift.errors import GateError, InputError

if TYPE_CHECKING:
    from baselift.benchmark import Benchmark, evaluate, fingerprint
    from baselift.history import History
    from baselift.metrics.custom import metric
    from baselift.metrics.payoff import payoff
    from baselift.report.report import Report
    from baselift.suite import diagnose, load_model, train_suite

__version__ = "0.2.0"
__all__ = [
    "Benchmark",
    "GateError",
    "History",
    "InputError",
    "Report",
    "diagnose",
    "evaluate",
    "fingerprint",
    "load_model",
    "metric",
    "payoff",
    "train_suite",
]

_HOMES = {
    "benchmark": ("Benchmark", "evaluate", "fingerprint"),
    "history": ("History",),
    "metrics.custom": ("metric",),
    "metrics.payoff": ("payoff",),
    "report.report": ("Report",),
    "suite": ("diagnose", "load_model", "train_suite"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"baselift.{module}"), name)
    raise AttributeError(f"module 'baselift' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


# A library pays for its core on import, so that the first call is like any other. The command
# waits, so that --help is instant.
if Path(next(iter(sys.argv), "")).stem != "baselift":
    importlib.import_module("baselift.running")
