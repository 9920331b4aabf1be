"""From a raw table to what a trained model reads."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl
from pydantic import ValidationError

from baselift.baselines.features import Encoder, Scaler
from baselift.data.chunks import Chunk, kind_of
from baselift.data.files.columns import Use
from baselift.data.files.options import FileOptions
from baselift.data.files.spellings import folded, is_yes_no, one_yes_no
from baselift.data.sources import TextFile, find_column, open_source
from baselift.errors import InputError, listed, unknown
from baselift.settings import explained
from baselift.views.log import say

# Category numbers for trees; scaled and one-hot; or the columns themselves, for a pipeline.
Form = Literal["matrix", "dense", "polars", "pandas"]

# These say what values mean, so they hold for a new file too. The others describe one file.
LASTING_OPTIONS = ("date_order", "na_values", "keep_values", "spellings")


@dataclass(frozen=True)
class Inputs:
    kinds: dict[str, str]  # the columns that are read, and what each held in training
    zones: dict[str, str | None]  # of the time columns
    file_options: dict[str, Any]
    encoder: Encoder
    form: Form = "matrix"
    scaler: Scaler | None = None

    @property
    def raw(self) -> bool:
        return self.form in ("polars", "pandas")

    def encode(self, frame: pl.DataFrame) -> Any:
        if self.raw:
            return frame.to_pandas() if self.form == "pandas" else frame
        matrix = self.encoder.matrix(frame)
        return self.scaler.dense(matrix) if self.scaler else matrix

    def read(self, data: Any, file_options: dict[str, Any]) -> pl.DataFrame:
        """The model's columns of any table, with the types that they had in training."""
        options = _checked(self.file_options | file_options)
        source = open_source(data, options)
        found = {name: find_column(name, source.names) for name in self.kinds}
        if missing := [name for name, own in found.items() if own is None]:
            raise InputError(
                f"The table lacks {listed(missing)}, which the model was trained on. "
                "Add the column; where its values are not known, leave them empty."
            )
        names = {name: str(own) for name, own in found.items()}
        # In a new file, a text column may happen to hold nothing but digits.
        text = [own for name, own in names.items() if self.kinds[name] == "text"]
        if isinstance(source, TextFile) and any(source.kind(own) != "text" for own in text):
            source = open_source(data, options.model_copy(update={"text_columns": text}))
        # Read as numbers, a column names the cell that is none, and does not turn into text.
        uses: dict[str, Use] = {
            own: "number"
            if self.kinds[name] in ("integer", "number") and source.kind(own) != "flag"
            else "feature"
            for name, own in names.items()
        }
        chunk = source.load(uses)
        columns = (self._typed(chunk, n, own, options).alias(n) for n, own in names.items())
        return pl.DataFrame([self._as_trained(column, options) for column in columns])

    def _as_trained(self, column: pl.Series, options: FileOptions) -> pl.Series:
        """Text with its levels spelt as in training."""
        levels = self.encoder.levels.get(column.name)
        if levels is None:
            return column
        text = column.cast(pl.String)
        if options.spellings != "keep" and (known := _respellings(text, levels)):
            text = text.replace(known)
            column = text if column.dtype == pl.String else text.cast(pl.Categorical)
        unseen = text.filter(~text.is_in(levels))
        if len(unseen) > text.count() / 2:
            say(
                logging.WARNING,
                f"WARN UNSEEN_LEVELS {len(unseen):,} of the {text.count():,} values of "
                f"{column.name!r} were not seen in training, such as "
                f"{listed(unseen.unique(maintain_order=True)[:3])}. Training had {listed(levels)}.",
            )
        return column

    def _typed(self, chunk: Chunk, name: str, own: str, options: FileOptions) -> pl.Series:
        column, wanted = chunk.column(own), self.kinds[name]
        kind = kind_of(column.dtype)
        if wanted == "time":
            return _as_time(column, self.zones[name], options)
        if kind == wanted or wanted == "other":
            return column
        if wanted == "flag" and kind == "text":
            text = column.cast(pl.String)
            text = text.replace(_respellings(text, ["true", "false"]))
            if text.is_in(["true", "false"]).all():
                return text == "true"
        if wanted != "text":
            return pl.Series(chunk.numbers(own))
        if column.dtype.is_nested():
            raise InputError(
                f"Column {own!r} must hold text, but holds {column.dtype}. Convert it."
            )
        return id_text(column)


def id_text(column: pl.Series) -> pl.Series:
    """As text, with 7.0 as 7: pandas holds whole numbers with gaps as floats."""
    if kind_of(column.dtype) != "number":
        return column if kind_of(column.dtype) == "text" else column.cast(pl.String)
    numbers = column.cast(pl.Float64).fill_nan(None)
    whole = numbers.cast(pl.Int64, strict=False)
    return whole.cast(pl.String).zip_with(
        (whole == numbers).fill_null(False), numbers.cast(pl.String)
    )


def _respellings(text: pl.Series, levels: list[str]) -> dict[str, str]:
    """For each new value that can mean just one of the levels, that level."""
    trained, values = pl.Series(levels), text.drop_nulls().unique()
    values = values.filter(~values.is_in(levels))
    found = _matches(values, folded(values), trained, folded(trained))
    if is_yes_no(trained):
        answers = pl.Series(
            [v for v in values if is_yes_no(pl.Series([v, "yes"]))], dtype=pl.String
        )
        keys, own = one_yes_no([answers, trained], pl.concat([answers, trained]))
        found = _matches(answers, keys, trained, own) | found
    return found


def _matches(
    values: pl.Series, keys: pl.Series, levels: pl.Series, level_keys: pl.Series
) -> dict[str, str]:
    alone = level_keys.is_unique()
    by_key = dict(zip(level_keys.filter(alone), levels.filter(alone)))
    return {value: by_key[key] for value, key in zip(values, keys) if key in by_key}


def _as_time(column: pl.Series, zone: str | None, options: FileOptions) -> pl.Series:
    """Months and hours are read off the clock that training used."""
    if column.null_count() == len(column):
        return pl.Series([None] * len(column), dtype=pl.Datetime("us", zone))
    name = column.name
    if kind_of(column.dtype) == "text":
        from baselift.data.files.periods import parse_stamps

        column = parse_stamps(column.cast(pl.String), options.date_order)
    if kind_of(column.dtype) != "time":
        raise InputError(f"Column {name!r} must hold dates, but holds {column.dtype}. Convert it.")
    if zone and getattr(column.dtype, "time_zone", None):
        return column.dt.convert_time_zone(zone)
    return column.cast(
        pl.Datetime("us") if column.dtype == pl.Date else column.dtype
    ).dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")


def _checked(options: dict[str, Any]) -> FileOptions:
    for name in options.keys() - FileOptions.model_fields.keys():
        raise unknown("file option", name, FileOptions.model_fields)
    try:
        return FileOptions(**options)
    except ValidationError as error:
        raise explained(error) from None
