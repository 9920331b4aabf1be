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

from baselift.errors import InputError

_TAIL_BYTES = 1 << 16
_BATCH_ROWS = 1 << 20
_ODD_OFFSET = r"[+-]\d\d:(?!00)\d\d"
# pandas saves a period as a count: how long one is, and the day on which number 0 began.
_PERIODS = {"Y-DEC": (1, "y"), "A-DEC": (1, "y"), "Q-DEC": (3, "mo"), "M": (1, "mo")}
_PERIODS |= {"W-SUN": (7, "d"), "D": (1, "d"), "h": (1, "h"), "H": (1, "h"), "min": (1, "m")}
_FIRST_WEEK = "1969-12-22"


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
    """Times at such an offset keep only their clock."""
    if re.fullmatch(_ODD_OFFSET, getattr(values.type, "tz", None) or ""):
        import pyarrow.compute

        values = pyarrow.compute.local_timestamp(values)
    return pl.Series(values)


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


def index_columns(path: Path) -> list[str]:
    """The columns in which pandas saved its index."""
    with reading(path):
        saved = json.loads(pl.read_parquet_metadata(path).get("pandas", "{}"))
    return [name for name in saved.get("index_columns", ()) if isinstance(name, str)]


def _frequency(dtype: pl.DataType) -> str | None:
    if not isinstance(dtype, pl.Extension) or dtype.ext_name() != "pandas.period":
        return None
    frequency = json.loads(dtype.ext_metadata() or "{}").get("freq")
    return frequency if frequency in _PERIODS else None


def meant_type(stored: pl.DataType) -> pl.DataType:
    return pl.Datetime("us") if _frequency(stored) else stored


def as_meant(column: pl.Series, stored: pl.DataType) -> pl.Series:
    """A pandas period is the moment at which it begins, as it is in a pandas table."""
    if (frequency := _frequency(stored)) is None:
        return column
    size, unit = _PERIODS[frequency]
    counts = column.ext.storage() if isinstance(column.dtype, pl.Extension) else column
    start = pl.lit(_FIRST_WEEK if frequency == "W-SUN" else "1970-01-01").str.to_datetime()
    steps = (counts * size).cast(pl.String) + unit
    return pl.select(start.dt.offset_by(pl.lit(steps))).to_series().alias(column.name)
