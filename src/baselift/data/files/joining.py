"""One column's cells from several files, as one file would hold them."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

_FRACTION = r"^(?<whole>[-+]?[0-9]*)\.(?<part>[0-9]*?)0*(?:[eE](?<power>[-+]?[0-9]+))?$"


def joined(pieces: Sequence[pl.Series], as_numbers: bool) -> pl.Series:
    """The pieces end to end: as text, unless their formats gave them types that agree."""
    if len(pieces) == 1:
        return pieces[0]
    dtypes = {piece.dtype for piece in pieces if piece.count()} or {pl.String()}
    if len(dtypes) == 1 or all(dtype.is_numeric() for dtype in dtypes):
        dtype = dtypes.pop() if len(dtypes) == 1 else pl.Float64()
        return pl.concat([piece.cast(dtype) for piece in pieces], rechunk=True)
    return pl.concat([_text(piece, as_numbers) for piece in pieces], rechunk=True)


def _text(piece: pl.Series, as_numbers: bool) -> pl.Series:
    if piece.dtype.is_float():
        return without_point(piece.cast(pl.String))
    if piece.dtype.is_nested():
        return pl.Series(
            piece.name, [v if v is None else str(v) for v in piece.to_list()], pl.String
        )
    if as_numbers and piece.dtype == pl.Boolean:
        piece = piece.cast(pl.Int64)
    return piece.cast(pl.String)


def without_point(numbers: pl.Series) -> pl.Series:
    """1.234 as 1234e-3, which keeps its value whatever decimal mark the other files use."""
    whole, part, power = pl.col("whole"), pl.col("part"), pl.col("power")
    shift = power.cast(pl.Int64).fill_null(0) - part.str.len_bytes().cast(pl.Int64)
    exponent = pl.when(shift != 0).then(pl.format("e{}", shift)).otherwise(pl.lit(""))
    groups = numbers.str.extract_groups(_FRACTION).struct.unnest()
    return groups.select(whole + part + exponent).to_series().fill_null(numbers).alias(numbers.name)
