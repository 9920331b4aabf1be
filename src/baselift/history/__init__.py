"""Recorded runs, and what they say about a model over time."""

from baselift.history.history import History
from baselift.history.record import Point, Run, Trend

__all__ = ["History", "Point", "Run", "Trend"]
