"""Finding the row of column names, below any titles."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from baselift.errors import InputError

_VALUE = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?|\d+[-/.]\d+[-/.]\d+.*")
_ISO_MONTH = re.compile(r"(19|20)\d\d-\d\d($|-\d\d($|[ T]))")
_OF_THE_ROW = re.compile(r"(?i)(^|[\W_])(id|index|row)$")
_MEASURED = re.compile(r"-\d+|-?\d*[.,]\d+")
_FRACTION = re.compile(r"-?\d+\.\d+")


def find_header(where: str, records: Sequence[Sequence[str]], header_row: int | None) -> int:
    """The position of the header among the first records of a file."""
    filled = [sum(1 for value in record if value.strip()) for record in records]
    if not any(filled):
        raise InputError(f"{where} is empty.")
    if header_row is not None:
        if header_row > len(records) or not filled[header_row - 1]:
            raise InputError(f"`header_row` is {header_row}, but that row of {where} is empty.")
        return header_row - 1
    counts = sorted(count for count in filled if count)
    usual = counts[len(counts) // 2]
    # The header may leave one column unnamed, as pandas does with its index.
    wide = [at for at, count in enumerate(filled) if count >= max(usual - 1, min(usual, 2), 1)]
    header = wide[0]
    for below in wide[1:]:
        if not _is_title(records[header], records[below], filled[header] < filled[below]):
            break
        header = below
    if _has_values(records[header]) and not _has_words(records[header]):
        raise InputError(
            f"Row {header + 1} of {where} holds values where the column names should be. "
            "Add a row of names, or set `header_row`."
        )
    return header


def has_row_names(header: Sequence[str], body: Sequence[Sequence[str]], sure: bool) -> bool:
    """Whether each row begins with a name of its own, which R gives no cell in the header."""
    width = len(header)
    rows = [record for record in body if "".join(record).strip()]
    longer = [record for record in rows if len(record) == width + 1]
    if len(longer) <= 0.9 * len(rows) or not any(record[-1].strip() for record in longer):
        return False
    if _OF_THE_ROW.search(header[0].strip()):
        # The first cell may be that id itself, unless the second holds ids.
        second = {record[1].strip() for record in longer}
        if len(second) <= 2 or any(_MEASURED.fullmatch(value) for value in second):
            return False
    names = {record[0].strip() for record in longer} - {""}
    has_points = any(_FRACTION.fullmatch(value) for record in longer for value in record)
    # Other numbers are as likely an id, under a header that lacks its last name.
    first = longer[0][0].strip()
    like_names = first in ("0", "1") or not _VALUE.fullmatch(first)
    return len(names) == len(longer) and (sure or (has_points and like_names))


def column_names(
    where: str, header: Sequence[str], row: int, below: Sequence[Sequence[str]] = ()
) -> dict[str, int]:
    """The position of each named column. Unnamed ones are left out, but for an index of dates."""
    names = [" ".join(name.split()) for name in header]
    first = next((record[0] for record in below if record and record[0]), "")
    if names[:1] == [""] and "index" not in names and _ISO_MONTH.match(first):
        names[0] = "index"
    for name, count in Counter(names).items():
        if name and count > 1:
            raise InputError(
                f"{where} has {count} columns named {name!r} in row {row}. Rename all but one, "
                "or set `header_row` if that row is not the header."
            )
    return {name: position for position, name in enumerate(names) if name}


def _is_title(record: Sequence[str], below: Sequence[str], narrower: bool) -> bool:
    """Whether a wide row, such as "Exported,2024-01-31", stands above a better header."""
    if _has_values(below):
        return False
    labelled = record[0].rstrip().endswith(":")
    return labelled or (narrower and bool(record[0].strip())) or _has_values(record)


def _has_values(record: Sequence[str]) -> bool:
    return any(_VALUE.fullmatch(value.strip()) for value in record)


def _has_words(record: Sequence[str]) -> bool:
    return any(value.strip() and not _VALUE.fullmatch(value.strip()) for value in record)
