"""Picking an engine."""

from __future__ import annotations

from baselift.data.sources import Source, Uses
from baselift.engines.base import Engine, Memory


def start_engine(source: Source, uses: Uses, name: str) -> Engine:
    return Memory(source.load(uses))
