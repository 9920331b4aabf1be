"""One name written in several ways: yes and TRUE, or "North" and "north "."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from baselift.data.files.cells import Rows, cell
from baselift.data.splits import SPLIT_WORDS
from baselift.errors import InputError

_YES = {"yes", "y", "true", "1"}
_NO = {"no", "n", "false", "0"}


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
    """Each answer in its commonest spelling, typed as a file that had only that one would be."""
    is_yes = {name: name.strip().lower() in _YES for name in names}
    ranked = list(is_yes)
    if len(ranked) > len(set(is_yes.values())):
        # The first column decides, so that a prediction does not rename its target's classes.
        ranked = [name for column in columns for name in _commonest_first(column)]
    spelling = {is_yes[name]: name.strip() for name in reversed(ranked)}
    words = {word.lower() for word in spelling.values()}
    if words <= {"true", "false", "0", "1"}:
        dtype = pl.Int64 if words <= {"0", "1"} else pl.Boolean
        return [column.replace_strict(is_yes, default=None).cast(dtype) for column in columns]
    changes = {name: spelling[yes] for name, yes in is_yes.items() if name != spelling[yes]}
    return [column.replace(changes) if changes else column for column in columns]


def _commonest_first(column: pl.Series) -> pl.Series:
    counts = column.drop_nulls().alias("name").value_counts()
    return counts.sort("count", "name", descending=[True, False])["name"]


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
    if choice is None and not (len(names) < 40 and set(keys) <= set(SPLIT_WORDS)):
        raise _alike(columns, keys.filter(keys.is_duplicated()).min(), rows)
    ranked = _commonest_first(pl.concat(columns))
    commonest = pl.col("name").first().over("key").str.strip_chars()
    merged = ranked.to_frame().with_columns(key=folded(ranked)).select(commonest).to_series()
    return [column.replace(ranked, merged) for column in columns]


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
