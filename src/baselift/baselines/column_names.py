"""Which class, or which target, a column's name says that it holds."""

from __future__ import annotations

import re
from collections.abc import Sequence
from os.path import commonprefix
from typing import Any

from baselift.data.task import spelling

# A number keeps its sign and its decimals; a capital after a small letter starts a word.
_WORD = re.compile(r"(?:(?<![^\W_])-)?\d+(?:\.\d+)?|[^\W\d_]+|[<>=+]")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")

Words = tuple[str, ...]


def _words(text: str) -> Words:
    words = _WORD.findall(_HUMP.sub(" ", text).casefold())
    return tuple(word.removesuffix(".0") for word in words)


def _spellings(label: Any) -> set[str]:
    return {spelling(label), str(label)}


def named_in(names: Sequence[Any] | None, labels: Sequence[Any]) -> list[int | None]:
    """For each column, the place in `labels` of the one that it names, if there is just one."""
    texts = [spelling(name) for name in names or ()]
    # pandas and Polars number the columns of a frame that was given no names.
    if all(text in (str(at), f"column_{at}") for at, text in enumerate(texts)):
        return [None] * len(texts)
    places = _by_difference(texts, labels) or _by_words(texts, labels)
    return places if follows_names(places) else _by_short_forms(texts, labels) or places


def follows_names(places: Sequence[int | None]) -> bool:
    return bool(places) and None not in places and len(set(places)) == len(places)


def _by_difference(texts: list[str], labels: Sequence[Any]) -> list[int | None] | None:
    """Columns that differ only in a label, as v1_p0 and v1_p1 do."""
    start = len(commonprefix(texts))  # noqa: RUF071
    end = len(commonprefix([text[::-1] for text in texts]))  # noqa: RUF071
    for fold in (str, str.casefold):
        known = {fold(own): at for at, label in enumerate(labels) for own in _spellings(label)}
        for left in range(start + 1):
            for right in range(end + 1):
                places = [known.get(fold(text[left : len(text) - right])) for text in texts]
                if len(places) == len(labels) and follows_names(places):
                    return places
    return None


def _by_short_forms(texts: list[str], labels: Sequence[Any]) -> list[int | None] | None:
    """As pos stands for positive, and setosa for Iris-setosa."""
    words = [_words(spelling(label)) for label in labels]

    def place(text: str) -> int | None:
        starts = (word for word in _words(text) if len(word) > 2 and word.isalpha())
        fits = (
            {at for at, own in enumerate(words) for w in own if w.startswith(s)} for s in starts
        )
        found = {min(places) for places in fits if len(places) == 1}
        return min(found) if len(found) == 1 else None

    places = list(map(place, texts))
    return places if len(places) == len(labels) and follows_names(places) else None


def _by_words(texts: list[str], labels: Sequence[Any]) -> list[int | None]:
    known: dict[Words, set[int]] = {}
    for at, label in enumerate(labels):
        for own in _spellings(label):
            known.setdefault(_words(own), set()).add(at)

    def held(words: Words) -> set[int]:
        ends = range(len(words) + 1)
        spans = [(i, j) for j in ends for i in range(j) if words[i:j] in known]
        # "very low" holds "low" too, but names only the longer.
        whole = [(i, j) for i, j in spans if sum(a <= i and j <= b for a, b in spans) == 1]
        return {at for i, j in whole for at in known[words[i:j]]}

    found = [held(_words(text)) for text in texts]
    return [min(places) if len(places) == 1 else None for places in found]
