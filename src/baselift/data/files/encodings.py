"""Files of one table whose letters do not agree, since one was read in the wrong code page."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from baselift.errors import InputError


def check_letters(
    name: str, guessed: Sequence[tuple[str, pl.Series]], known: Sequence[tuple[str, pl.Series]]
) -> None:
    """Both hold the title of a file and its part of a text column, by whether it is Unicode."""
    for title, column in guessed:
        own = _beyond_ascii(column)
        for other_title, other_column in known:
            other = _beyond_ascii(other_column)
            recurring = own.n_unique() + other.n_unique() <= 0.5 * (len(own) + len(other))
            ours, theirs = (
                a.filter(~a.is_in(b.implode())) for a, b in ((own, other), (other, own))
            )
            if len(ours) and len(theirs) and recurring and _clash(ours, theirs, len(own)):
                raise InputError(
                    f"Column {name!r} has {ours[0]!r} in {title}, which is not UTF-8, and "
                    f"{theirs[0]!r} in {other_title}. Its names with such letters do not match. "
                    "Set `encoding` to that of the first, such as 'cp1251', or to 'cp1252' if it "
                    "was read correctly."
                )


def _clash(ours: pl.Series, theirs: pl.Series, count: int) -> bool:
    """No name is shared or, since code pages share some letters, two differ only in such."""
    first, second = (
        names.unique().str.replace_all(r"[^\x00-\x7f]", "?") for names in (ours, theirs)
    )
    return len(ours) == count or first.is_in(second.implode()).any()


def _beyond_ascii(column: pl.Series) -> pl.Series:
    column = column.alias("")
    return column.filter(column.str.len_bytes() > column.str.len_chars())
