"""Whatever the user calls data: its columns before it is read, and its rows after."""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from baselift.data.chunks import (
    SPLIT_COLUMN,
    ArraysChunk,
    Chunk,
    Kind,
    PandasChunk,
    PolarsChunk,
    is_pandas,
    kind_of,
    pandas_kind,
)
from baselift.data.files.numbering import Numbering, Origin
from baselift.data.files.options import FileOptions
from baselift.data.stacked import StackedChunk
from baselift.data.widening import shared_type, widened
from baselift.errors import InputError, listed, unknown
from baselift.notices import FileRemark

if TYPE_CHECKING:
    from baselift.data.files.reader import Use

Uses = Mapping[str, "Use"]

_UNNAMED_INDEX = re.compile(r"__(index_level_\d+|null_dask_index)__")  # as it is saved


class Source(ABC):
    names: list[str]
    notices: tuple[FileRemark, ...] = ()  # what reading found worth a warning
    index: Any = None  # a pandas index, which a prediction Series must agree with
    index_names: Collection[str] = ()  # those of `names` that are its levels, or were saved so
    from_text = False  # its cells were typed by the reader of text files
    numbering = Numbering()  # what messages call the rows, once they are read

    @abstractmethod
    def kind(self, name: str) -> Kind: ...

    @abstractmethod
    def load(self, uses: Uses) -> Chunk:
        """All rows, in memory, with at least the columns in `uses`."""

    @abstractmethod
    def head(self, names: Sequence[str]) -> dict[str, pl.Series]:
        """The first values of those columns that can be read; from a text file, as text."""

    @property
    def shared_names(self) -> list[str]:
        """The columns that every split has."""
        return self.names

    def in_index(self, name: str) -> bool:
        """Whether a user's code finds it in the index of a pandas table, and not as a column."""
        return name in self.index_names


def find_column(name: str, names: Iterable[str]) -> str | None:
    """The column that `name` means: itself, or the only one that differs in case or spacing."""
    names = list(names)
    if name in names:
        return name
    alike = [other for other in names if other.strip().casefold() == name.strip().casefold()]
    return alike[0] if len(alike) == 1 else None


def require_column(name: str, names: Iterable[str], role: str) -> str:
    names = [other for other in names if other != SPLIT_COLUMN]
    found = find_column(name, names)
    if found is None:
        raise unknown(f"{role} column", name, names)
    return found


class InMemory(Source):
    def __init__(self, chunk: Chunk, names: Iterable[Any]) -> None:
        self.chunk, self.names = chunk, [str(name) for name in names]
        if len(set(self.names)) < len(self.names):
            repeated = [name for name, count in Counter(self.names).items() if count > 1]
            raise InputError(f"The table repeats the column {listed(repeated)}. Rename one.")
        if isinstance(chunk, PandasChunk):
            self.index, self.index_names = chunk.table.index, list(chunk.levels)
            self.names += self.index_names

    @cached_property
    def _pandas_types(self) -> dict[str, Any]:
        assert isinstance(self.chunk, PandasChunk)
        return dict(zip(self.names, self.chunk.table.dtypes))

    def kind(self, name: str) -> Kind:
        if isinstance(self.chunk, PandasChunk) and name not in self.index_names:
            dtype = self._pandas_types[name]
            if dtype is not np.dtype(object):
                return pandas_kind(dtype)
        try:
            return kind_of(self.chunk.column(name).dtype)
        except InputError:
            return "other"  # raised again if the column is used

    def load(self, uses: Uses) -> Chunk:
        return self.chunk

    def head(self, names: Sequence[str]) -> dict[str, pl.Series]:
        return self.chunk.head(names)


class TextFile(Source):
    """CSV, JSON Lines or a workbook."""

    from_text = True

    def __init__(self, path: Path, options: FileOptions) -> None:
        from baselift.data.files.reader import open_file

        self.path, self.file = path, open_file(path, options)
        self.names = list(self.file.schema)

    def kind(self, name: str) -> Kind:
        return kind_of(self.file.schema[name])

    def head(self, names: Sequence[str]) -> dict[str, pl.Series]:
        return {name: self.file.first_cells(name) for name in names}

    def load(self, uses: Uses) -> Chunk:
        from baselift.data.files.reader import Share, read_together

        whole = Share(self.file, {name: name for name in uses})
        ((frame, origin),), notices = read_together([whole], uses)
        chunk, self.notices = PolarsChunk(frame), tuple(notices)
        chunk.numbering = self.numbering = Numbering([origin])
        return chunk


class OnDisk(Source):
    """A source that can be streamed."""

    @abstractmethod
    def count_rows(self) -> int: ...

    @property
    def shared_names(self) -> list[str]:
        """An index without a name only numbers the rows, unless a level holds times."""
        unnamed = [name for name in self.names if _UNNAMED_INDEX.fullmatch(name)]
        timed = any(self.kind(name) == "time" for name in unnamed)
        return [name for name in self.names if timed or name not in unnamed]

    def in_index(self, name: str) -> bool:
        return bool(_UNNAMED_INDEX.fullmatch(name))


class Stacked(Source):
    def __init__(self, tables: Mapping[str, Source]) -> None:
        self.tables = tables
        self._origins: dict[str, Origin] = {}  # of the text files, once they are read
        self.names = [SPLIT_COLUMN]
        for table in tables.values():
            known = list(self.names)
            self.names += [name for name in table.names if find_column(name, known) is None]
        self.index_names = {name for table in tables.values() for name in table.index_names}
        self.notices = tuple(notice for table in tables.values() for notice in table.notices)
        self._known_notices = self.notices
        self.from_text = any(table.from_text for table in tables.values())

    @cached_property
    def _spellings(self) -> dict[str, dict[str, str]]:
        return {
            split: {name: own for name in self.names if (own := find_column(name, table.names))}
            for split, table in self.tables.items()
        }

    @property
    def shared_names(self) -> list[str]:
        shared = {split: set(table.shared_names) for split, table in self.tables.items()}
        return [
            name
            for name in self.names
            if all(own.get(name) in shared[split] for split, own in self._spellings.items())
        ]

    def in_index(self, name: str) -> bool:
        return any(table.in_index(name) for table in self.tables.values())

    def lacking(self, name: str) -> list[str]:
        return [split for split, names in self._spellings.items() if name not in names]

    def own_names(self, split: str, names: Iterable[str]) -> dict[str, str]:
        return {
            name: self._spellings[split][name] for name in names if name in self._spellings[split]
        }

    def kind(self, name: str) -> Kind:
        split = next(split for split, names in self._spellings.items() if name in names)
        return self.tables[split].kind(self._spellings[split][name])

    def load(self, uses: Uses) -> Chunk:
        names = {split: self.own_names(split, uses) for split in self.tables}
        chunks = {
            split: table.load({own: uses[name] for name, own in names[split].items()})
            for split, table in self.settled(uses).items()
        }
        self.number_rows({split: chunk.height for split, chunk in chunks.items()})
        stacked = StackedChunk(chunks, names)
        stacked.numbering = self.numbering
        return stacked

    def head(self, names: Sequence[str]) -> dict[str, pl.Series]:
        """Of the first table, for the columns whose types can be stacked."""
        heads = {}
        for split, table in self.tables.items():
            own = self.own_names(split, names)
            found = table.head(list(own.values()))
            heads[split] = {name: found[own[name]] for name in own if own[name] in found}

        def dtype(split: str, name: str) -> pl.DataType:
            table = self.tables[split]
            if isinstance(table, TextFile):
                return table.file.schema[self._spellings[split][name]]
            return heads[split][name].dtype

        def stacks(name: str) -> bool:
            if not all(name in head for head in heads.values()):
                return False
            together = all(isinstance(table, TextFile) for table in self.tables.values())
            common = None if together else shared_type([dtype(split, name) for split in heads])
            if common != pl.Datetime:
                return together or common is not None
            with suppress(InputError):  # text beside times stacks only if it holds times too
                return bool([widened(head[name], common) for head in heads.values()])
            return False

        return {name: head for name, head in heads["train"].items() if stacks(name)}

    def settled(self, uses: Uses) -> dict[str, Source]:
        """The tables, with the text files read as one, so that a cell means the same in each."""
        tables = dict(self.tables)
        files = {split: table for split, table in tables.items() if isinstance(table, TextFile)}
        if not files:
            return tables
        from baselift.data.files.reader import Share, read_together

        shares = [
            Share(table.file, self.own_names(split, uses), f"the {split} file {table.path.name}")
            for split, table in files.items()
        ]
        read, notices = read_together(shares, uses)
        self.notices = (*self._known_notices, *notices)
        for split, (frame, origin) in zip(files, read):
            tables[split] = InMemory(PolarsChunk(frame), frame.columns)
            self._origins[split] = origin
        return tables

    def number_rows(self, heights: Mapping[str, int]) -> None:
        """Called once every table's height is known."""
        origins = []
        for split, height in heights.items():
            if not height:
                raise InputError(f"The {split} table has no rows. Give it rows, or leave it out.")
            origins.append(self._origins.get(split, Origin(height, name=f"the {split} table")))
        self.numbering = Numbering(origins)


def open_tables(data: Any, tables: Mapping[str, Any], options: FileOptions) -> Source:
    """One table, or `train`, `val` and `test`."""
    given = {split: table for split, table in tables.items() if table is not None}
    if data is not None and given:
        raise InputError("Give either one table, or train= with val= and test=, but not both.")
    if data is not None:
        return open_source(data, options)
    if "train" not in given or len(given) < 2:
        raise InputError("Give one table, or train= together with val= or test=.")
    return Stacked({split: open_source(table, options) for split, table in given.items()})


def open_source(data: Any, options: FileOptions) -> Source:
    from baselift.data.lazy import Distributed, Lazy

    library = type(data).__module__.partition(".")[0]
    if isinstance(data, str | os.PathLike):
        return _open_path(Path(data).expanduser(), options)
    if isinstance(data, pl.DataFrame):
        return InMemory(PolarsChunk(data), data.columns)
    if isinstance(data, pl.LazyFrame):
        return Lazy(data)
    if is_pandas(data) and hasattr(data, "columns"):
        return InMemory(PandasChunk(data), data.columns.tolist())
    if library.startswith("dask") and hasattr(data, "columns"):
        return Distributed(data)
    if library == "pyarrow" and hasattr(data, "column_names"):
        columns = dict(zip(data.column_names, data.columns))
        return InMemory(ArraysChunk(columns, data.num_rows), data.column_names)
    if isinstance(data, Mapping):
        return _open_arrays({str(name): values for name, values in data.items()})
    raise InputError(
        f"Cannot read a {type(data).__name__} as a table. "
        "Give a pandas, Polars or Arrow table, a dict of arrays, or a path."
    )


def _open_arrays(columns: dict[str, Any]) -> Source:
    for name, values in columns.items():
        if (
            isinstance(values, str)
            or not hasattr(values, "__len__")
            or getattr(values, "ndim", 1) != 1
        ):
            raise InputError(f"Column {name!r} is not a flat array. Give one value for each row.")
    heights = {len(values): name for name, values in columns.items()}
    if len(heights) != 1:
        found = ", ".join(f"{name!r} has {height:,}" for height, name in heights.items())
        raise InputError(f"All columns must have the same length, but {found or 'none is given'}.")
    return InMemory(ArraysChunk(columns, next(iter(heights))), columns)


def _open_path(path: Path, options: FileOptions) -> Source:
    from baselift.data import delta, folders
    from baselift.data.lazy import Lazy
    from baselift.data.parquet import Parquet

    if path.exists() and not path.is_dir():
        is_parquet = path.suffix.lower() in folders.PARQUET_SUFFIXES
        return Parquet([path], {}) if is_parquet else TextFile(path, options)
    if delta.is_delta(path):
        return Lazy(delta.current_version(path), f"the Delta table {str(path)!r}")
    base, files = folders.parquet_files(path)
    files = delta.current_files(files)
    return Parquet(files, folders.folder_keys(base, files))
