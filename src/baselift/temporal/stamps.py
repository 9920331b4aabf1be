"""A time column of any type as 64-bit integers."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

import polars as pl

from baselift.arrays import Array
from baselift.data.chunks import Chunk, kind_of
from baselift.data.files.options import DateOrder
from baselift.data.files.parts import TIME_OF_DAY, small_numbers
from baselift.data.keys import Key
from baselift.errors import InputError, listed
from baselift.temporal.digits import Digits, find_digits

SECOND = 1_000_000
DAY = 86_400 * SECOND
_EPOCH_SECONDS = (1e8, 4.2e9)  # 1973 to 2103
_PARTS = {
    "year": "year|yr|yyyy|isoyear",
    "quarter": "quarter|qtr",
    "month": "month|mnth|mo",
    "week": "week|wk|weekofyear|isoweek|weekn(o|r|um|umber)",
    "day": "day|dayofmonth|dayofyear|doy|yday",
    "hour": "hour|hr",
    "period": "period",
}
# The parts that make a time together. "date" is any column with none of the names above.
LAYOUTS = (
    ("year", "month", "day", "hour"),
    ("year", "month", "day"),
    ("year", "month"),
    ("year", "week"),
    ("year", "quarter"),
    ("year", "day"),
    ("year", "period"),
    ("date", "hour"),
)


_LAST_WORD = re.compile(r"(.*(?:[\W_]|[a-z](?=[A-Z])))?([A-Za-z]+)")


@lru_cache(maxsize=4096)
def subject_and_part(name: str) -> tuple[str, str]:
    """What a column's name says that it holds: `sale_year` is the year of the sale."""
    readings = [("", name)]
    if (words := _LAST_WORD.fullmatch(name)) and words[1]:
        readings.append((words[1], words[2]))
    for subject, word in ([re.sub(r"[\W_]", "", t).casefold() for t in r] for r in readings):
        for part, names in _PARTS.items():
            if re.fullmatch(names, word):
                return subject, part
    return "", "date"


def part_of_a_date(name: str) -> str:
    return subject_and_part(name)[1]


@dataclass(frozen=True)
class Clock:
    """How each row's time is read: from one column, or from the parts of a date."""

    columns: tuple[str, ...]
    date_order: DateOrder | None = None
    resolution: int = 1  # stamps are rounded down to a multiple of this
    # For each text column of a table in partitions: cells from all of them, and their rows.
    examples: Mapping[str, pl.DataFrame] = field(default_factory=dict, compare=False)

    def of(self, column: str) -> Clock:
        """For a part of the time, or for the cutoff."""
        return replace(self, columns=(column,), resolution=1)

    @property
    def name(self) -> str:
        return ", ".join(self.columns)


def _from_parts(chunk: Chunk, clock: Clock) -> pl.Series:
    if (
        len(clock.columns) == 2
        and (since := _time_of_day(chunk.column(clock.columns[1]))) is not None
    ):
        key = time_key(chunk, clock.of(clock.columns[0]))
        if not key.levels.dtype.is_integer():
            return key.levels.gather(key.codes) + since
    parts = {part_of_a_date(name): name for name in clock.columns}
    if len(parts) < len(clock.columns) or set(parts) not in map(set, LAYOUTS):
        raise InputError(
            f"`time` names {listed(clock.columns)}, which are not the parts of a date. Name one "
            "column, or those called year and month (and day, and hour), year and week, year and "
            "quarter, or a date and its hour or time of day."
        )
    values = {}
    for part, name in parts.items():
        key = time_key(chunk, clock.of(name))
        if key.levels.dtype.is_integer() == (part == "date"):
            wanted = "dates" if part == "date" else "whole numbers"
            raise InputError(f"As part of `time`, {name!r} must hold {wanted}. Convert it.")
        values[part] = key.levels.gather(key.codes)
    year = pl.col("year")
    year += pl.when(year < 69).then(2000).when(year < 100).then(1900).otherwise(0)
    for numbered in parts.keys() & {"week", "period"}:
        return pl.DataFrame(values).select(year * 100 + pl.col(numbered)).to_series()
    time = pl.col("date")
    if "year" in parts:
        month = pl.col("quarter") * 3 - 2 if "quarter" in parts else pl.col("month")
        text = pl.format("{}-{}-1", year, month if parts.keys() & {"month", "quarter"} else 1)
        time = text.str.to_datetime("%Y-%m-%d", time_unit="us", strict=False)
    if "day" in parts:
        time += pl.duration(days=pl.col("day") - 1)
    if "hour" in parts:
        time += pl.duration(hours=pl.col("hour"))
    return pl.DataFrame(values).select(time).to_series()


def _time_of_day(column: pl.Series) -> pl.Series | None:
    """As the time since midnight, if that is what it holds."""
    if kind_of(column.dtype) == "text":
        text = column.cast(pl.String)
        if not text.str.contains(TIME_OF_DAY).all():
            return None
        column = text.str.replace(r"^(\d+:\d+)$", "$1:00").str.to_time("%H:%M:%S%.f", strict=False)
    return (
        (column.to_physical() // 1000).cast(pl.Duration("us")) if column.dtype == pl.Time else None
    )


def _from_text(chunk: Chunk, text: pl.Series, clock: Clock) -> pl.Series:
    """Read beside the examples, one partition gets the date order and the zone of the whole."""
    from baselift.data.files.periods import parse_stamps

    if (numbers := small_numbers(text)) is not None:
        return numbers
    rows = pl.Series(chunk.positions(slice(0, chunk.height)))
    if (examples := clock.examples.get(clock.name)) is not None:
        text = pl.concat([text, examples["text"].alias(text.name)])
        rows = pl.concat([rows.cast(pl.Int64), examples["row"]])
    return parse_stamps(text, clock.date_order, rows).head(chunk.height)


def time_key(chunk: Chunk, clock: Clock) -> Key:
    """Levels that are Int64 or Datetime in microseconds, ascending, with any null last."""
    name = clock.name

    def read() -> Key:
        column = chunk.column(name) if len(clock.columns) == 1 else _from_parts(chunk, clock)
        if kind_of(column.dtype) == "text":
            column = _from_text(chunk, column.cast(pl.String), clock)
        if column.dtype == pl.Duration:
            column = column.dt.total_microseconds()
        if clock.resolution > 1:
            zone = getattr(column.dtype, "time_zone", None)
            dtype = pl.Int64() if column.dtype.is_numeric() else pl.Datetime("us", zone)
            units = column.cast(dtype, strict=False).to_physical()
            column = (units // clock.resolution * clock.resolution).cast(dtype)
        key = Key.of(column)
        levels = key.levels
        if kind_of(levels.dtype) == "time":
            zone = getattr(levels.dtype, "time_zone", None)
            return Key(key.codes, levels.cast(pl.Datetime("us", zone)))
        whole = levels.dtype.is_numeric() and (levels.cast(pl.Int64, strict=False) == levels).all()
        if column.null_count() < len(column) and not whole:
            raise InputError(
                f"The time column {name!r} holds {column.drop_nulls()[0]!r}, "
                f"of type {column.dtype}. "
                "Give dates, timestamps or whole numbers (steps or an epoch)."
            )
        return Key(key.codes, levels.cast(pl.Int64, strict=False))

    return chunk.once(clock, read)


@dataclass(frozen=True)
class Notation:
    """How a column's levels become instants: microseconds since 1970, or plain steps."""

    dated: bool
    zone: str | None = None
    scale: float = 1  # microseconds in a unit of an epoch
    digits: Digits | None = None  # for integers such as 20240131

    @classmethod
    def of(cls, levels: pl.Series) -> Notation:
        if isinstance(levels.dtype, pl.Datetime):
            return cls(True, levels.dtype.time_zone)
        low, high = levels[0], levels[-1]
        if digits := find_digits(levels):
            return cls(True, digits=digits)
        for per_second in (1, 10**3, 10**6, 10**9):
            if _EPOCH_SECONDS[0] <= low / per_second and high / per_second <= _EPOCH_SECONDS[1]:
                return cls(True, scale=SECOND / per_second)
        return cls(False)

    def read(self, levels: pl.Series) -> pl.Series:
        if isinstance(levels.dtype, pl.Datetime):
            if levels.dtype.time_zone is None and self.zone:
                levels = levels.dt.replace_time_zone(
                    self.zone, ambiguous="earliest", non_existent="null"
                )
            return levels.to_physical()
        if self.digits:
            return self.digits(levels).to_physical()
        return levels * int(self.scale) if self.scale >= 1 else levels // round(1 / self.scale)

    def wall_clock(self, instants: Array) -> Array:
        if self.zone is None:
            return instants
        local = pl.Series(instants).cast(pl.Datetime("us", self.zone)).dt.replace_time_zone(None)
        return local.to_physical().to_numpy()

    def labels(self, instants: Array) -> list[str] | list[int]:
        if not self.dated:
            return instants.tolist()
        wall = self.wall_clock(instants)
        moments = wall.astype("datetime64[us]")
        return (
            moments.astype("datetime64[s]" if (wall % DAY).any() else "datetime64[D]")
            .astype(str)
            .tolist()
        )
