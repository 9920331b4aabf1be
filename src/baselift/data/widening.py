"""One type for a column that several tables, files or partitions each store in their own way."""

from __future__ import annotations

from collections.abc import Iterable

import polars as pl

from baselift.data.chunks import kind_of
from baselift.errors import InputError


def common_type(name: str, dtypes: Iterable[pl.DataType], where: str) -> pl.DataType:
    dtypes = set(dtypes)
    if (dtype := shared_type(dtypes)) is None:
        raise no_common_type(name, dtypes, where)
    return dtype


def no_common_type(name: str, dtypes: Iterable[pl.DataType], where: str) -> InputError:
    found = " and ".join(sorted({str(dtype) for dtype in dtypes}))
    return InputError(
        f"Column {name!r} is {found} in different {where}, and none of those holds all its "
        "values. Give it one type."
    )


def shared_type(dtypes: Iterable[pl.DataType]) -> pl.DataType | None:
    """The type that holds the values of all of these, if there is one."""
    distinct = set(dtypes) - {pl.Null()}
    if len(distinct) <= 1:
        return distinct.pop() if distinct else pl.Float64()
    kinds = {kind_of(dtype) for dtype in distinct}
    zones = {getattr(dtype, "time_zone", None) for dtype in distinct}
    if "text" in kinds and kinds <= {"text", "integer", "number"}:
        return pl.String()
    if kinds <= {"integer", "flag"}:
        return pl.Int64()
    if kinds <= {"integer", "flag", "number"}:
        return pl.Float64()
    if kinds == {"time", "text"} and zones == {None}:
        return pl.Datetime("us")
    if kinds == {"time"} and len(zones) == 1:
        return pl.Datetime("us", zones.pop())
    if kinds == {"time"} and None not in zones:
        # Many writers turn every zone into UTC, so the one other zone is the one that was meant.
        local = zones - {"UTC"}
        return pl.Datetime("us", local.pop() if len(local) == 1 else "UTC")
    return pl.Duration("us") if all(dtype == pl.Duration for dtype in distinct) else None


def widened(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    """The column in the type of the whole. Where it is empty, its own type may be any."""
    if column.dtype == dtype:
        return column
    if column.null_count() == len(column):
        return pl.repeat(None, len(column), dtype=dtype, eager=True).alias(column.name)
    if kind_of(column.dtype) == "text" and dtype == pl.Datetime:
        from baselift.data.files.dates import parse_times

        # Any other form of date would leave each part to choose its own order or zone.
        if column.cast(pl.String).str.contains(r"^\d{4}-\d\d-\d\d([ T][\d:.]+)?$").all():
            return parse_times(column.cast(pl.String)).cast(dtype).alias(column.name)
        raise no_common_type(column.name, (column.dtype, dtype), "parts")
    if column.dtype.is_float() and dtype == pl.String:  # pandas makes floats of 7 beside a gap
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype == pl.Float32 and dtype == pl.Float64:  # 0.1 must stay the other parts' 0.1
        short = (wide := column.cast(dtype)).round_sig_figs(4)
        return short.zip_with((short.cast(pl.Float32) == column).fill_null(False), wide)
    try:
        return column.cast(dtype)
    except pl.exceptions.InvalidOperationError:
        raise no_common_type(column.name, (column.dtype, dtype), "parts") from None
