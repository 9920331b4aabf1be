"""Hashes of values that no library's version can change, for all that is drawn from a seed."""

from __future__ import annotations

import numpy as np
import polars as pl

from baselift.arrays import Array, blocks, ranges, scramble

_MISSING = -(2**63)
_FIRST_BYTES = np.array([2 ** (8 * count) - 1 for count in range(9)], dtype=np.uint64)


def value_bits(values: pl.Series) -> Array:
    """64 bits for each value, whichever type it is stored in."""
    dtype = values.dtype
    if dtype in (pl.Date, pl.Datetime):
        values = values.dt.epoch("us")
    elif dtype in (pl.Boolean, pl.Time):
        values = values.cast(pl.Int64)
    elif dtype.is_float():
        # Whole floats hash as integers, which is what they were before pandas met a gap.
        numbers = values.cast(pl.Float64).fill_null(float(_MISSING)).to_numpy()
        whole = (numbers == np.floor(numbers)) & (numbers >= -(2.0**63)) & (numbers < 2.0**63)
        return np.where(whole, np.where(whole, numbers, 0).astype(np.int64), numbers.view(np.int64))
    elif not dtype.is_integer():
        text = values.cast(pl.String)
        parts = [_text_bits(text[block].fill_null("\0")) for block in blocks(len(text))]
        return np.concatenate([np.empty(0, dtype=np.uint64), *parts])
    if values.has_nulls():
        values = values.cast(pl.Int64, wrap_numerical=True).fill_null(_MISSING)
    return values.to_numpy()


def _text_bits(text: pl.Series) -> Array:
    """The sum of the hashes of each eight bytes of UTF-8, with how many bytes are left there."""
    lengths = text.str.len_bytes().to_numpy().astype(np.int64)
    joined = text.str.join("").cast(pl.Binary).item() + bytes(8)
    word_at: Array = np.ndarray(len(joined) - 7, "<u8", joined, strides=1)
    counts = lengths // 8 + 1
    skipped = 8 * ranges(np.zeros_like(counts), counts)
    left = np.repeat(lengths, counts) - skipped
    words = word_at[np.repeat(np.cumsum(lengths), counts) - left] & _FIRST_BYTES[left.clip(0, 8)]
    return np.add.reduceat(scramble(words + scramble(left, 0), 0), np.cumsum(counts) - counts)
