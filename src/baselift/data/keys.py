"""Columns as integer codes, and tables of sums by key that merge across partitions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from baselift.arrays import Array, Selector, blocks, index_type, pick, scramble, tally
from baselift.data.hashes import value_bits
from baselift.data.names import literal
from baselift.errors import InputError

CODED = (pl.Categorical, pl.Enum)  # text that is stored as numbers


@dataclass(frozen=True)
class Key:
    """Row i holds `levels[codes[i]]`. Levels may be unused; missing is a null level.

    Levels that are numbers or times are in ascending order, with the null last.
    """

    codes: Array
    levels: pl.Series

    @classmethod
    def of(cls, column: pl.Series) -> Key:
        column = literal(column)
        if column.dtype == pl.Duration:
            column = column.dt.total_microseconds()
        dtype = column.dtype
        if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
            raise InputError(
                f"Column {column.name!r} holds {dtype} values. Give it plain numbers or text."
            )
        if dtype.is_decimal() or dtype.is_float():
            column = column.cast(pl.Float64).fill_nan(None)
        if column.has_nulls() or dtype == pl.Null:
            return cls._with_missing(column)
        if isinstance(dtype, (pl.String, *CODED)):
            return cls._of_text(column)
        if column.dtype.is_float():
            return cls._of_floats(column.to_numpy())
        if dtype == pl.Boolean:
            return cls(column.to_numpy().view(np.uint8), pl.Series([False, True]))
        if dtype in (pl.Int128, pl.UInt128):
            return cls._of_text(column.cast(pl.String))
        codes, levels = encode_integers(column.to_physical().to_numpy())
        return cls(
            codes, pl.Series(levels) if dtype.is_integer() else pl.Series(levels).cast(dtype)
        )

    @classmethod
    def _of_floats(cls, values: Array) -> Key:
        if len(values) and max(values.max(), -values.min()) < 2**53:
            whole = values.astype(np.int64)
            if (whole == values).all():  # as counts and labels often are
                codes, levels = encode_integers(whole)
                return cls(codes, pl.Series(levels.astype(float)))
        levels = np.unique(values[:: len(values) // 2048 + 1])
        # Where a sample shows few values, and they are all there are, no sort is needed.
        if len(levels) <= 64:
            codes = np.searchsorted(levels, values)
            if np.array_equal(pick(levels, codes), values):
                return cls(codes, pl.Series(levels + 0.0))
        levels, codes = np.unique(values, return_inverse=True)
        return cls(codes, pl.Series(levels + 0.0))  # either zero may have come first

    @classmethod
    def _of_text(cls, column: pl.Series) -> Key:
        if column.dtype == pl.String:
            codes, rows = _number_hashes(column.hash().to_numpy())
            return cls(codes, column.gather(rows))
        codes, numbers = encode_integers(column.to_physical().to_numpy())
        if isinstance(column.dtype, pl.Enum):
            return cls(codes, column.dtype.categories.gather(numbers))
        return cls(codes, pl.Series(numbers).cat.to(column.dtype).cast(pl.String))

    @classmethod
    def _with_missing(cls, column: pl.Series) -> Key:
        present = column.drop_nulls()
        known = cls.of(present.cast(pl.String) if present.dtype == pl.Null else present)
        codes = np.full(len(column), known.size)
        codes[column.is_not_null().to_numpy()] = known.codes
        return cls(codes, known.levels.extend_constant(None, 1))

    @classmethod
    def combine(cls, keys: Sequence[Key]) -> Key:
        """One level for each combination, named by its parts."""
        joined = keys[0]
        for key in keys[1:]:
            codes, pairs = encode_integers(joined.codes.astype(np.int64) * key.size + key.codes)
            both = cls(codes, pl.Series(pairs)).compact()
            codes, (left, right) = both.codes, np.divmod(both.levels.to_numpy(), key.size)
            # Escaping the separator in the new part keeps different combinations apart.
            part = key.names().str.replace_all("|", "||", literal=True)
            joined = cls(codes, joined.names().gather(left) + " | " + part.gather(right))
        return joined

    @property
    def size(self) -> int:
        return len(self.levels)

    def names(self) -> pl.Series:
        return self.levels.cast(pl.String).fill_null("(missing)")

    def compact(self) -> Key:
        """Without the unused levels, if those are most: tables are sized by the levels."""
        used = np.zeros(self.size, dtype=bool)
        for codes in (self.codes[:: len(self.codes) // (2 * self.size + 1) + 1], self.codes):
            used[codes] = True
            if 2 * np.count_nonzero(used) >= self.size:
                return self
        return Key(pick(np.cumsum(used) - 1, self.codes), self.levels.filter(pl.Series(used)))

    def take(self, rows: Selector) -> Key:
        return Key(pick(self.codes, rows), self.levels)


def _number_hashes(hashes: Array) -> tuple[Array, Array]:
    """A code for each 64-bit hash, and a row that has each code.

    Each round drops the rows into a table by some bits of their hash. Those that equal the row
    left in their slot are done, and the rest go on to the next round, with other bits.
    """
    sample = hashes[:: len(hashes) // 1024 + 1]
    varied = 4 * len(np.unique_counts(sample).counts) > 3 * len(sample)
    codes, rows = np.empty(0, dtype=np.int64), None
    found: list[Array] = [codes]
    while len(hashes):
        bits = (len(hashes) if varied else min(len(hashes), 1 << 15)).bit_length() + 1
        shift, kind = np.uint64(64 - bits), index_type(len(hashes))
        table: Array = np.full(1 << bits, -1, dtype=kind)
        for block in blocks(len(hashes)):
            table[(hashes[block] >> shift).view(np.int64)] = np.arange(block.start, block.stop)
        filled = np.flatnonzero(table >= 0)
        kept = table[filled]
        table[filled] = np.arange(len(filled))
        own, differs, winners = (
            np.empty(len(hashes), kind),
            np.empty(len(hashes), bool),
            hashes[kept],
        )
        for block in blocks(len(hashes)):
            own[block] = pick(table, (hashes[block] >> shift).view(np.int64))
            differs[block] = pick(winners, own[block]) != hashes[block]
        if rows is None:
            codes = own
        else:
            codes[rows] = own + sum(map(len, found))
        found.append(kept if rows is None else rows[kept])
        left = np.flatnonzero(differs)
        rows, hashes, varied = left if rows is None else rows[left], scramble(hashes[left], 0), True
    first_rows = np.concatenate(found)
    return codes.astype(np.int8) if len(first_rows) < 128 else codes, first_rows


def encode_integers(values: Array) -> tuple[Array, Array]:
    """Codes and ascending levels. Evenly spaced values, as ids and stamps are, need no hashing."""
    if not len(values):
        return values.astype(np.int64), values
    low, high = int(values.min()), int(values.max())
    room = max(len(values), 256)
    if 0 <= low <= 1 and high < room and values.dtype != np.uint64:
        return values, np.arange(high + 1).astype(values.dtype)
    if high < 2**63 and high - low < 2**63:
        sample = np.concatenate([values[:64], values[:: len(values) // 64 + 1]]).astype(np.int64)
        stride = int(np.gcd.reduce(sample - low, initial=high - low)) if high - low >= room else 1
        if (high - low) // stride < 2 * room:
            codes, lost = np.empty(len(values), dtype=index_type(2 * room)), False
            for block in blocks(len(values)):
                part = np.subtract(values[block], low, dtype=np.int64, casting="unsafe")
                if stride > 1:
                    total = int(part.sum())
                    part //= stride
                    # Rounding down loses something unless every value is on the grid.
                    lost |= (int(part.sum()) * stride - total) % 2**64 != 0
                codes[block] = part
            if not lost:
                # Counted, since arange works out its length in floats, which nanoseconds outgrow.
                levels = np.arange((high - low) // stride + 1)
                levels *= stride
                levels += low
                return codes, levels.astype(values.dtype, copy=False)
    levels, codes = np.unique(values, return_inverse=True)
    return codes, levels


def level_hashes(levels: pl.Series, seed: int) -> Array:
    """A hash of each level that is the same in every partition."""
    return scramble(value_bits(levels), seed)


@dataclass(frozen=True)
class Keyed:
    """A table with a column of `values` for each level."""

    levels: pl.Series
    values: Array  # (statistics, levels)
    join: np.ufunc = np.add  # or np.maximum

    @classmethod
    def sums(cls, key: Key, *columns: Array | None) -> Keyed:
        """Sums by level. None stands for a column of ones."""
        sums = [tally(key.codes, key.size, column) for column in columns]
        return cls(key.levels, np.stack(sums) if len(sums) > 1 else sums[0][None])

    def merge(self, other: Keyed) -> Keyed:
        if self.levels.equals(other.levels):
            return Keyed(self.levels, self.join(self.values, other.values), self.join)
        key = Key.of(pl.concat([self.levels.alias(""), other.levels.alias("")]))
        mine, theirs = key.codes[: len(self.levels)], key.codes[len(self.levels) :]
        nothing = 0 if self.join is np.add else np.iinfo(np.int64).min + 1
        values = np.full((len(self.values), key.size), nothing, dtype=self.values.dtype)
        values[:, mine] = self.values
        values[:, theirs] = self.join(values[:, theirs], other.values)
        kept = (values != nothing).any(axis=0)
        if self.join is not np.add:  # as in one partition, a level without a value is still listed
            kept[key.codes] = True
        return Keyed(key.levels, values, self.join).keep(kept)

    def keep(self, mask: Array) -> Keyed:
        if mask.all():
            return self
        return Keyed(self.levels.filter(pl.Series(mask)), self.values[:, mask], self.join)

    def in_order(self) -> Keyed:
        """Text is in no order of itself, or in one that depends on the partitions."""
        order = self.levels.arg_sort(nulls_last=True).to_numpy()
        return Keyed(self.levels.gather(order), self.values[:, order], self.join)

    def find(self, levels: pl.Series) -> Array:
        """The column of each level, or one past the last for a level that is not here."""
        if levels is self.levels or levels.equals(self.levels):
            return np.arange(len(levels))
        key = Key.of(pl.concat([self.levels.alias(""), levels.alias("")]))
        column = np.full(key.size, len(self.levels))
        column[key.codes[: len(self.levels)]] = np.arange(len(self.levels))
        return column[key.codes[len(self.levels) :]]

    def locate(self, key: Key) -> Array:
        """The column of each row."""
        return key.codes if key.levels is self.levels else pick(self.find(key.levels), key.codes)
