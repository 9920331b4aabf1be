"""One Parquet file: what its footer says, and its columns as they were meant."""

from __future__ import annotations

import base64
import json
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from baselift.data.chunks import with_known_zone
from baselift.errors import InputError

_TAIL_BYTES = 1 << 16
_BATCH_ROWS = 1 << 20
_ODD_OFFSET = r"[+-]\d\d:(?!00)\d\d"
_PERIOD = re.compile(r"(Y|A|Q|W)-([A-Z]{3})|M|D|h|H|min")
_UNITS = {"M": "mo", "D": "d", "h": "h", "H": "h", "min": "m"}
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_DAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")


def unreadable(what: str, error: Exception) -> InputError:
    return InputError(
        f"Cannot read {what}: {str(error).splitlines()[0]}. Check that each file is whole."
    )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    # Arrow's errors derive from the built-in ones.
    except (pl.exceptions.PolarsError, OSError, ValueError, NotImplementedError) as error:
        raise unreadable(repr(str(path)), error) from error


@lru_cache(maxsize=16)
def _footer(path: Path, stamp: tuple[int, int]) -> tuple[Any, tuple[int, int]]:
    import pyarrow.parquet

    with path.open("rb") as file:
        file.seek(max(stamp[1] - _TAIL_BYTES, 0))
        return pyarrow.parquet.read_metadata(path), (stamp[1], zlib.crc32(file.read()))


def footer_and_seal(path: Path) -> tuple[Any, tuple[int, int]]:
    """The seal changes when the file does, but is the same for a copy on another machine."""
    with reading(path):
        status = path.stat()
        return _footer(path, (status.st_mtime_ns, status.st_size))


def footer(path: Path) -> Any:
    return footer_and_seal(path)[0]


def statistics(footer: Any, name: str, groups: Sequence[int] | None = None) -> list[Any]:
    """Of a column in each row group that has rows; None where there are none."""
    paths = [footer.schema.column(at).path for at in range(footer.num_columns)]
    found = map(footer.row_group, range(footer.num_row_groups) if groups is None else groups)
    return [
        group.column(paths.index(name)).statistics if name in paths else None
        for group in found
        if group.num_rows
    ]


def stored_types(path: Path) -> pl.Schema:
    with reading(path):
        schema = scan([path]).collect_schema()
    if any(dtype == pl.Datetime("ns") for dtype in schema.dtypes()):
        # Spark's old timestamps reach the year 9999, and nanoseconds only 2262.
        for column in footer(path).schema:
            if column.physical_type == "INT96" and column.path in schema:
                zone = getattr(schema[column.path], "time_zone", None)
                schema[column.path] = pl.Datetime("us", zone)
    return schema


def scan(paths: list[Path], schema: pl.Schema | None = None) -> pl.LazyFrame:
    if has_odd_offset(paths[0]):
        return pl.concat(map(_scan_by_arrow, paths))
    return pl.scan_parquet(paths, glob=False, hive_partitioning=False, schema=schema)


def has_odd_offset(path: Path) -> bool:
    """Whether a zone is one such as +05:30, for which Polars cannot open the file."""
    with reading(path):
        saved = pl.read_parquet_metadata(path).get("ARROW:schema", "")
        return bool(re.search(_ODD_OFFSET.encode(), base64.b64decode(saved)))


def from_arrow(values: Any) -> pl.Series:
    return pl.Series(with_known_zone(values))


def _scan_by_arrow(path: Path) -> pl.LazyFrame:
    import pyarrow.parquet
    from polars.io.plugins import register_io_source

    def frame(table: Any) -> pl.DataFrame:
        return pl.DataFrame(dict(zip(table.column_names, map(from_arrow, table.columns))))

    def batches(names: list[str] | None, _: Any, most: int | None, __: Any) -> Iterator[Any]:
        with pyarrow.parquet.ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
            found = file.iter_batches(most or _BATCH_ROWS, columns=names)
            yield from map(frame, islice(found, 1 if most else None))

    schema = frame(footer(path).schema.to_arrow_schema().empty_table()).schema
    return register_io_source(batches, schema=schema)


def saved_index(path: Path) -> dict[str, tuple[int, int] | None]:
    """The levels of pandas' index: a column, or the start and step of a range that has a name."""
    with reading(path):
        saved = json.loads(pl.read_parquet_metadata(path).get("pandas", "{}"))
    found: dict[str, tuple[int, int] | None] = {}
    for level in saved.get("index_columns", ()):
        if isinstance(level, str):
            found[level] = None
        # A writer that splits a table may leave each part the range of the whole.
        elif level["name"] and footer(path).num_rows == len(
            range(level["start"], level["stop"], level["step"])
        ):
            found[str(level["name"])] = level["start"], level["step"]
    return found


def _frequency(dtype: pl.DataType) -> str | None:
    if not isinstance(dtype, pl.Extension) or dtype.ext_name() != "pandas.period":
        return None
    frequency = json.loads(dtype.ext_metadata() or "{}").get("freq")
    return frequency if _PERIOD.fullmatch(frequency or "") else None


def meant_type(stored: pl.DataType) -> pl.DataType:
    return pl.Datetime("us") if _frequency(stored) else stored


def as_meant(column: pl.Series, stored: pl.DataType) -> pl.Series:
    """A pandas period is the moment at which it begins, as it is in a pandas table."""
    if (frequency := _frequency(stored)) is None:
        return column
    counts = column.ext.storage() if isinstance(column.dtype, pl.Extension) else column
    # pandas counts periods from about 1970, and names the month or the day on which they end.
    span, _, end = frequency.partition("-")
    if span == "W":
        steps, unit = 7 * counts + _DAYS.index(end) - 10, "d"
    elif end:
        steps, unit = (3 if span == "Q" else 12) * counts + _MONTHS.index(end) - 11, "mo"
    else:
        steps, unit = counts, _UNITS[span]
    start, offsets = pl.datetime(1970, 1, 1), pl.lit(steps.cast(pl.String) + unit)
    return pl.select(start.dt.offset_by(offsets)).to_series().alias(column.name)
