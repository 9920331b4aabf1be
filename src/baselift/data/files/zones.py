"""A named time zone for timestamps that carry only offsets."""

from __future__ import annotations

import zoneinfo
from collections.abc import Iterator
from datetime import timedelta

import polars as pl

_COMMON = (
    "Europe/London",
    "Europe/Berlin",
    "Europe/Athens",
    "America/New_York",
    "America/Chicago",
    "America/Denver",
    "America/Los_Angeles",
    "Asia/Kolkata",
    "Australia/Sydney",
)


def in_matching_zone(local: pl.Series, offsets: pl.Series) -> pl.Series:
    """The instants, in a zone that gives every one its written clock time, or else in UTC.

    Daily and weekly seasons follow the clock on the wall, which UTC loses at each clock change.
    """
    instants = (local - offsets).dt.replace_time_zone("UTC")
    # 9999-12-31 stands for "never" in many tables, and overflows Python's datetime.
    usual = pl.DataFrame({"at": instants, "by": offsets}).filter(
        local.dt.year().is_between(2, 9998)
    )
    probes = usual.gather_every(max(usual.height // 24, 1)).rows()
    for name in _zone_names(offsets[0]):
        try:
            zone = zoneinfo.ZoneInfo(name)
            if any(instant.astimezone(zone).utcoffset() != offset for instant, offset in probes):
                continue
            converted = instants.dt.convert_time_zone(name)
        except (zoneinfo.ZoneInfoNotFoundError, pl.exceptions.ComputeError):
            continue  # the system's list of zones and that of Polars differ a little
        if (converted.dt.replace_time_zone(None) == local).all():
            return converted
    return instants


def _zone_names(offset: timedelta) -> Iterator[str]:
    yield "UTC"
    yield f"Etc/GMT{-offset // timedelta(hours=1):+d}"  # these names have the sign reversed
    yield from _COMMON
    yield from sorted(zoneinfo.available_timezones())
