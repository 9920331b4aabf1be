"""One name written in several ways: yes and TRUE, or "North" and "north "."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from baselift.data.files.cells import Rows, cell
from baselift.errors import InputError

_YES = {"yes", "y", "true", "1"}
_NO = {"no", "n", "false", "0"}
_SPLITS = {"train", "val", "valid", "validation", "test"}


def folded(names: pl.Series) -> pl.Series:
    return (
        names.str.normalize("NFC").str.replace_all(r"\s+", " ").str.strip_chars().str.to_lowercase()
    )


def is_yes_no(names: pl.Series) -> bool:
    """Whether distinct names are all ways to say yes or no, and not all digits."""
    if len(names) > 40:
        return False
    words = {name.strip().lower() for name in names}
    return words <= _YES | _NO and not words <= {"0", "1"}


def one_yes_no(columns: Sequence[pl.Series], names: pl.Series) -> list[pl.Series]:
    """Booleans if the columns say only true and false, else one spelling for each answer."""
    words = {name: name.strip().lower() for name in names}
    is_yes = {name: word in _YES for name, word in words.items()}
    if set(words.values()) <= {"true", "false", "0", "1"}:
        return [column.replace_strict(is_yes, default=None) for column in columns]
    if len({name.strip() for name in names}) == len(set(is_yes.values())):
        return [column.str.strip_chars() for column in columns]
    spelling = {name: "yes" if yes else "no" for name, yes in is_yes.items()}
    return [column.replace(spelling) for column in columns]


def one_spelling(
    columns: Sequence[pl.Series], names: pl.Series, choice: str | None, rows: Rows
) -> list[pl.Series]:
    """Text columns, with the distinct `names` that differ in case or spacing merged or kept."""
    composed = names.str.normalize("NFC")
    if not composed.equals(names):  # é as one character or as two looks the same to everyone
        columns, names = [column.str.normalize("NFC") for column in columns], composed.unique()
    stripped = names.str.strip_chars()
    keys = folded(names)
    if keys.n_unique() == len(names):
        return [*columns] if stripped.equals(names) else [c.str.strip_chars() for c in columns]
    if choice == "keep":
        return [*columns]
    if choice is None and not (len(names) < 40 and set(keys) <= _SPLITS):
        raise _alike(columns, keys.filter(keys.is_duplicated()).min(), rows)
    counts = pl.concat(columns).drop_nulls().alias("name").value_counts()
    counts = counts.sort("count", "name", descending=[True, False])
    commonest = pl.col("name").first().over("key").str.strip_chars()
    merged = counts.with_columns(key=folded(counts["name"])).select(commonest).to_series()
    return [column.replace(counts["name"], merged) for column in columns]


def _alike(columns: Sequence[pl.Series], key: object, rows: Rows) -> InputError:
    places: dict[str, str] = {}
    for column in columns:
        for name in column.filter(folded(column) == key).unique(maintain_order=True)[:2]:
            places.setdefault(name, f"{column.name!r} has {cell(column, column == name, rows)}")
    first, second, *_ = places.values()
    return InputError(
        f"Column {first} and column {second}, which differ only in case or spacing. "
        "Set `spellings` to 'merge' if they are the same, or to 'keep' if they are not."
    )
