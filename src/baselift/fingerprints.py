"""SHA-256 digests of all that decides a result."""

from __future__ import annotations

import hashlib
import json
import types
from collections.abc import Mapping
from dataclasses import dataclass, is_dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from baselift import __version__
from baselift.arrays import pick, tally
from baselift.baselines.interpret import as_raw
from baselift.data.chunks import Chunk, as_floats, is_pandas, kind_of
from baselift.data.files.options import FileOptions
from baselift.data.keys import Key
from baselift.data.sampling import in_one_piece
from baselift.engines.plan import scan, together
from baselift.failures import Failure, attempt
from baselift.metrics.custom import CustomMetric
from baselift.metrics.scorers import without_scorer
from baselift.models.anatomy import is_estimator
from baselift.preparation import Table
from baselift.settings import Settings

# These change where or how the work is done, but not its result.
_INCIDENTAL = {"engine", "cache", "plot_dir", "fingerprint", *FileOptions.model_fields} - {
    "date_order"
}
# These say what is being judged; the rest say how.
_CONTESTANTS = {"predictions", "previous"}
_ONLY_SHOWN = {"metrics", "by"}  # more columns and segments do not make another benchmark


@dataclass(frozen=True)
class Fingerprints:
    run: str
    benchmark: str
    data: str
    complete: bool  # false if a function is involved, which may depend on anything


def _digest(*parts: Any) -> str:
    digest = hashlib.sha256()
    for part in parts:
        view = (
            memoryview(part.encode()) if isinstance(part, str) else np.ascontiguousarray(part).data
        )
        digest.update(view.nbytes.to_bytes(8, "little"))
        digest.update(view)
    return digest.hexdigest()


def _of_key(key: Key) -> str:
    """By the text of each row, however the levels happen to be numbered."""
    names = key.levels.to_list()
    used = np.flatnonzero(tally(key.codes, key.size)).tolist()
    used.sort(key=lambda code: (names[code] is None, names[code]))
    rank = np.zeros(key.size, dtype=np.uint8 if len(used) <= 256 else np.uint32)
    rank[used] = np.arange(len(used))
    return _digest("text", json.dumps([names[code] for code in used]), pick(rank, key.codes))


def _of_column(column: pl.Series) -> str:
    kind = kind_of(column.dtype)
    if kind == "text":
        return _of_key(Key.of(column))
    if kind == "time":
        zone = getattr(column.dtype, "time_zone", None)
        return _digest(f"time {zone}", column.dt.epoch("us").fill_null(-(2**63)).to_numpy())
    if kind == "other":
        return _digest(repr(column.to_list()))
    values = as_floats(column)
    if kind == "integer" and (np.abs(values) >= 2**53).any():
        return _of_key(Key.of(column.cast(pl.String)))
    # pandas holds integers with gaps as floats, so all numbers are hashed as floats.
    missing = np.isnan(values)
    return _digest(
        "flag" if kind == "flag" else "number",
        np.where(missing, np.nan, values) if missing.any() else values,
    )


class _Describer:
    """Settings as JSON, with digests in place of arrays, estimators and functions."""

    complete = True

    def __call__(self, value: Any) -> Any:
        if value is None or isinstance(value, str | bool | int | float):
            return value
        if isinstance(value, Mapping):
            return [[str(key), self(entry)] for key, entry in value.items()]
        if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 2):
            return [self(entry) for entry in value]
        if isinstance(value, set | frozenset):
            return sorted(map(repr, value))
        if isinstance(value, np.generic | np.ndarray) and not value.ndim:
            return self(value.item())
        if isinstance(value, CustomMetric):
            return self._metric(value)
        if is_dataclass(value) and type(value).__module__.startswith("baselift"):
            return [type(value).__name__, self(vars(value))]
        if isinstance(value, partial):
            return self([value.func, value.args, value.keywords])
        if isinstance(value, types.CodeType):
            return self([value.co_code.hex(), value.co_consts, value.co_names])
        if isinstance(value, types.FunctionType):
            return self._function(value)
        if isinstance(value, np.ndarray | pl.Series | pl.DataFrame) or is_pandas(value):
            raw = as_raw(value, "A prediction")
            return [self(raw.names), *map(_of_column, raw.columns)]
        return self._object(value)

    def _metric(self, metric: CustomMetric) -> Any:
        """Stored histories know a function by these fields, and with `takes` filled in."""
        fields = vars(metric) | {"takes": metric.takes or "labels"}
        if not metric.own_labels:
            del fields["own_labels"]
        return ["CustomMetric", self(fields)]

    def _function(self, function: types.FunctionType) -> Any:
        name = f"{function.__module__}.{function.__qualname__}"
        if name.startswith("sklearn."):
            return name
        self.complete = False
        cells = [
            attempt(lambda cell: cell.cell_contents, cell) for cell in function.__closure__ or ()
        ]
        read = [function.__globals__.get(used) for used in function.__code__.co_names]
        constants = [v for v in (*cells, *read) if isinstance(v, str | int | float | np.ndarray)]
        return [
            name,
            *(attempt(self, v) for v in (function.__code__, function.__defaults__, constants)),
        ]

    def _object(self, value: Any) -> Any:
        import joblib

        kind = type(value)
        # Pickles hold an object's state but not its code, which only a library keeps still.
        libraries = ("sklearn.", "lightgbm.", "xgboost.", "catboost.")
        state = attempt(joblib.hash, value)
        simple = (
            is_estimator(value)
            and kind.__module__.startswith(libraries)
            and not hasattr(value, "steps")
        )
        self.complete &= simple and not isinstance(state, Failure)
        return [kind.__module__, kind.__qualname__, None if isinstance(state, Failure) else state]


def take_fingerprints(table: Table, settings: Settings) -> Fingerprints:
    text = {n for n in table.uses if n == table.roles.split or table.source.kind(n) == "text"}

    def column(name: str, chunk: Chunk) -> list[str]:
        is_key = name in text and chunk.key(name).levels.dtype == pl.String
        return [_of_key(chunk.key(name)) if is_key else _of_column(chunk.column(name))]

    names = list(table.uses)
    engine = in_one_piece(table.engine, names)
    columns = dict(zip(names, engine.run(together(scan(partial(column, name)) for name in names))))
    describe = _Describer()
    chosen = {
        name: getattr(settings, name) for name in sorted(settings.model_fields_set - _INCIDENTAL)
    }
    if (metric := without_scorer(settings.metric)) is not None:
        chosen["metric"] = metric.strip().casefold() if isinstance(metric, str) else metric
    # Defaults are left out, so that adding a setting does not part old runs from new ones.
    stated = {
        name: describe(value)
        for name, value in chosen.items()
        if name == "target" or describe(value) != describe(Settings.model_fields[name].default)
    }

    def of(record: Any) -> str:
        return _digest(json.dumps(record, default=repr))

    benchmark = of(
        {
            name: sorted(value, key=str) if isinstance(chosen[name], dict) else value
            for name, value in stated.items()
            # Saying that there are no series defines no other benchmark than having none.
            if name not in _CONTESTANTS | _ONLY_SHOWN and (name, value) != ("series", [])
        }
    )
    # The same outcomes are the same data, whichever other columns a run happened to read.
    roles = table.roles
    time = [name for name in roles.time if name not in roles.inferred]
    data = of([columns[name] for name in (*roles.targets, roles.split, *time) if name])
    run = of([__version__, stated, columns, [notice.message for notice in table.notices]])
    return Fingerprints(run, benchmark, data, describe.complete)
