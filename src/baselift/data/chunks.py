"""One partition of a table, whatever library holds it. Columns are converted on first use."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any, Literal
from uuid import UUID

import numpy as np
import polars as pl

from baselift.arrays import Array, Selector, pick, uniform
from baselift.data.files.numbering import Numbering
from baselift.data.hashes import value_bits
from baselift.data.keys import CODED, Key
from baselift.data.names import literal
from baselift.errors import InputError
from baselift.memo import Memo, memoised

Kind = Literal["integer", "number", "flag", "text", "time", "other"]

SPLIT_COLUMN = "__split__"  # added when the splits come as separate tables
HEAD_ROWS = 100  # as many as a text file's types are guessed from
POSITION_COLUMN = "__position__"  # added when an engine moves rows between partitions


def kind_of(dtype: pl.DataType) -> Kind:
    if dtype.is_integer():
        return "integer"
    if dtype.is_numeric() or dtype == pl.Null:
        return "number"
    if dtype == pl.Boolean:
        return "flag"
    if isinstance(dtype, (pl.String, *CODED)):
        return "text"
    return "time" if dtype in (pl.Date, pl.Datetime) else "other"


def as_floats(column: pl.Series) -> Array:
    return (column if column.dtype == pl.Float64 else column.cast(pl.Float64)).to_numpy()


class Chunk(Memo, ABC):
    height: int
    offset = 0  # the position of the first row in the whole table
    numbering = Numbering()  # of the whole table

    @abstractmethod
    def read(self, name: str) -> pl.Series: ...

    @memoised
    def column(self, name: str) -> pl.Series:
        return literal(self.read(name).alias(name))

    @memoised
    def key(self, *names: str) -> Key:
        if len(names) == 1:
            key = self.encode(names[0])
            return key.compact() if key.size > 8 else key
        if not names:
            return Key(np.zeros(self.height, dtype=np.uint8), pl.Series([0]))
        return Key.combine([self.key(name) for name in names])

    def encode(self, name: str) -> Key:
        return Key.of(self.column(name))

    @memoised
    def numbers(self, name: str) -> Array:
        """The column as float64, with NaN where it is missing."""
        column = self.column(name)
        if kind_of(column.dtype) not in ("integer", "number", "flag"):
            if column.null_count() == len(column):
                return np.full(self.height, np.nan)
            row = int(column.is_not_null().arg_max() or 0)
            raise InputError(
                f"Column {name!r} must hold numbers, but holds {column[row]!r} "
                f"({self.where(row)}). Convert it to numbers, or choose another column or task."
            )
        return as_floats(column)

    def positions(self, rows: Selector) -> Array:
        if isinstance(rows, slice):
            return np.arange(self.offset + rows.start, self.offset + rows.stop)
        return np.add(rows, self.offset, dtype=np.int64)

    @memoised
    def spread(self, stride: int) -> Array:
        """One row drawn from each run of `stride` rows of the whole table."""
        first, last = self.positions(np.array([0, self.height - 1])).tolist()
        runs = np.arange(first // stride, last // stride + 1)
        wanted = runs * stride + (uniform(runs, stride) * stride).astype(np.int64)
        if last - first == self.height - 1:
            return wanted[(wanted >= first) & (wanted <= last)] - first
        positions = self.positions(slice(0, self.height))
        rows = np.searchsorted(positions, wanted)
        return rows[pick(positions, rows) == wanted]

    def where(self, row: int) -> str:
        """A row, as a message should name it."""
        return f"row {self.numbering[int(self.positions(np.array([row]))[0])]}"

    def head(self, names: Sequence[str]) -> dict[str, pl.Series]:
        """The first values of those columns that can be read."""
        found = {}
        for name in names:
            with suppress(InputError):  # raised again if the column is used
                found[name] = self.column(name).head(HEAD_ROWS)
        return found

    def frame(self, names: Sequence[str], rows: Selector) -> pl.DataFrame:
        return pl.DataFrame({name: self.column(name)[rows] for name in names})

    def bits(self, names: Sequence[str], rows: Selector) -> Array:
        """64 bits for each value, shaped (columns, rows)."""
        return np.stack([value_bits(self.column(name)[rows]).astype(np.int64) for name in names])

    def native(self, names: Sequence[str], rows: Selector) -> Any:
        """A copy of some rows for the user's own code: pandas if they brought pandas."""
        return self.frame(names, rows)


class PolarsChunk(Chunk):
    def __init__(self, frame: pl.DataFrame) -> None:
        self.table, self.height = frame, frame.height

    def read(self, name: str) -> pl.Series:
        return self.table.get_column(name)

    def positions(self, rows: Selector) -> Array:
        if POSITION_COLUMN in self.table.columns:
            return pick(self.column(POSITION_COLUMN).to_numpy(), rows)
        return super().positions(rows)


class ArraysChunk(Chunk):
    """A dict of arrays, or an Arrow table's columns."""

    def __init__(self, columns: Mapping[str, Any], height: int) -> None:
        self.columns, self.height = columns, height

    def read(self, name: str) -> pl.Series:
        return to_series(self.columns[name], f"Column {name!r}")


class PandasChunk(Chunk):
    def __init__(self, frame: Any) -> None:
        self.table, self.height = frame, len(frame)
        self.labels = {str(label): label for label in frame.columns.tolist()}
        self.levels = index_levels(frame)

    def read(self, name: str) -> pl.Series:
        if name in self.levels:
            values = self.table.index.get_level_values(self.levels[name]).to_series()
            return to_series(values, f"The index {name!r}")
        return to_series(self.table[self.labels[name]], f"Column {name!r}")

    def encode(self, name: str) -> Key:
        if name in self.levels:
            return super().encode(name)
        values = self.table[self.labels[name]].array
        if not hasattr(values, "categories") or values.categories.inferred_type != "string":
            return super().encode(name)
        codes, levels = values.codes, pl.Series(values.categories.tolist(), dtype=pl.String)
        if len(codes) and codes.min() < 0:
            codes = np.where(codes < 0, len(levels), codes)
            levels = levels.extend_constant(None, 1)
        return Key(codes, levels)

    def head(self, names: Sequence[str]) -> dict[str, pl.Series]:
        if not names:
            return {}
        top = self.table.iloc[:HEAD_ROWS]
        found = {name: pl.Series(values) for name, values in zip(*self._plain_numbers(top, names))}
        found |= Chunk.head(PandasChunk(top), [name for name in names if name not in found])
        return {name: found[name] for name in names if name in found}

    def bits(self, names: Sequence[str], rows: Selector) -> Array:
        plain, numbers = self._plain_numbers(self.table.iloc[rows], names)
        bits = value_bits(pl.Series(numbers.ravel(), nan_to_null=True)).reshape(numbers.shape)
        found = dict(zip(plain, bits))
        others = [name for name in names if name not in found]
        found |= zip(others, super().bits(others, rows) if others else ())
        return np.stack([found[name] for name in names])

    def _plain_numbers(self, part: Any, names: Sequence[str]) -> tuple[list[str], Array]:
        """All at once: one at a time, a wide table's columns would cost more than the job."""
        wanted = set(names)
        plain = {
            name: at
            for at, (name, dtype) in enumerate(zip(self.labels, part.dtypes))
            if name in wanted and isinstance(dtype, np.dtype) and dtype.kind in "biuf"
        }
        numbers = part.iloc[:, list(plain.values())].to_numpy(float).T
        return list(plain), np.ascontiguousarray(numbers)

    def native(self, names: Sequence[str], rows: Selector) -> Any:
        labels = [self.labels[name] for name in names if name not in self.levels]
        return self.table[labels].iloc[rows].copy()


_TIME_INDEXES = ("datetime64", "datetime", "date", "period")


def index_levels(frame: Any) -> dict[str, int]:
    """The levels of a pandas index that count as columns: those with a name, or with times."""
    index = frame.index
    levels = getattr(index, "levels", [index])
    names = list(index.names)
    for at, level in enumerate(levels):
        if names[at] is None and level[:HEAD_ROWS].inferred_type in _TIME_INDEXES:
            names[at] = f"level_{at}" if "index" in (*names, *frame.columns) else "index"
    if len(levels) > 1 and "index" in names:  # the others then tell its series apart
        names = [f"level_{at}" if name is None else name for at, name in enumerate(names)]
    return {str(n): at for at, n in enumerate(names) if n is not None and n not in frame.columns}


def to_series(values: Any, what: str) -> pl.Series:
    """Any one-dimensional container as a Polars series."""
    if isinstance(values, pl.Series):
        return literal(values)
    try:
        if is_pandas(values):
            return _from_pandas(values)
        if isinstance(values, np.ndarray) and values.dtype.kind == "M":
            values = values.astype("datetime64[us]")
        if isinstance(values, np.ndarray) and values.dtype.kind == "O":
            values = values.tolist()
        if isinstance(values, list | tuple):
            return _through_arrow(values)
        return pl.Series(with_known_zone(values))
    except (TypeError, ValueError, OverflowError, NotImplementedError) as error:
        raise InputError(
            f"{what} mixes types or holds values that are not plain numbers, text or dates "
            f"({str(error).splitlines()[0]}). Convert it to one type."
        ) from error


def _from_pandas(values: Any) -> pl.Series:
    dtype = values.dtype
    if isinstance(dtype, np.dtype) and (dtype.kind in "biuf" or dtype.name == "datetime64[us]"):
        return pl.Series(values.to_numpy())
    if dtype.name.startswith("Sparse"):
        return _from_pandas(values.sparse.to_dense())
    if dtype.name.startswith("period"):
        values = values.dt.to_timestamp()
    elif dtype.name == "category" and dtype.categories.inferred_type != "string":
        levels = dtype.categories
        levels = levels.astype(str) if levels.inferred_type == "interval" else levels
        codes = pl.Series(values.array.codes).cast(pl.Int64).replace(-1, None)
        return _from_pandas(levels.to_series()).gather(codes)
    return _through_arrow(values)


def _through_arrow(values: Any) -> pl.Series:
    import pyarrow

    objects = getattr(values, "dtype", np.dtype(object)) == np.dtype(object)
    if objects and any(isinstance(value, UUID) for value, _ in zip(values, range(HEAD_ROWS))):
        values = [str(value) if isinstance(value, UUID) else value for value in values]
    array = pyarrow.array(values, from_pandas=True)
    if objects and getattr(array.type, "tz", None):
        from baselift.data.files.dates import parse_times

        # Arrow gives all these objects the first one's offset, which would hide a clock change.
        stamps = [v for v, known in zip(values, array.is_valid().to_pylist()) if known]
        if len({stamp.tzinfo for stamp in stamps}) > 1:
            texts = pl.Series([None] * len(array), dtype=pl.String)
            places = np.flatnonzero(array.is_valid())
            return parse_times(texts.scatter(places, [stamp.isoformat() for stamp in stamps]))
    return pl.Series(with_known_zone(array))


def with_known_zone(values: Any) -> Any:
    """Polars has no zone for an offset such as +05:30, so such times keep only their clock."""
    zone = getattr(getattr(values, "type", None), "tz", None)
    if not zone or zone[0] not in "+-" or zone.endswith(":00"):
        return values
    import pyarrow

    minutes = int(zone[0] + "1") * (60 * int(zone[1:3]) + int(zone[-2:]))
    in_utc = pl.Series(values.cast(pyarrow.timestamp(values.type.unit)))
    return in_utc + timedelta(minutes=minutes)


def is_pandas(value: Any) -> bool:
    return any(base.__module__.partition(".")[0] == "pandas" for base in type(value).__mro__)


_PANDAS_KINDS: dict[str, Kind] = {"i": "integer", "u": "integer", "f": "number", "b": "flag"}
_PANDAS_KINDS |= {"O": "text", "U": "text", "M": "time"}


def pandas_kind(dtype: Any) -> Kind:
    if dtype.kind == "O" and dtype.name.startswith("period"):
        return "time"
    if (
        dtype.kind == "O"
        and hasattr(dtype, "categories")
        and "mixed" in dtype.categories.inferred_type
    ):
        return "other"
    return _PANDAS_KINDS.get(dtype.kind, "other")
