"""What a page says, in no format yet. HTML, Markdown and PNG each render this."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any, ClassVar, Literal

from baselift.text import printable
from baselift.views.charts import Plot, RowChart

Tone = Literal["good", "doubt", "bad", "plain"]

# With these limits, and those on each table and chart, a page stays small whatever the data.
_LONGEST_NAME, _LONGEST_TEXT, _MOST_ITEMS = 72, 800, 30


@dataclass(frozen=True)
class Paragraph:
    kind: ClassVar[str] = "paragraph"
    text: str


@dataclass(frozen=True)
class Bullets:
    kind: ClassVar[str] = "bullets"
    items: list[str]


@dataclass(frozen=True)
class Term:
    name: str
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Terms:
    kind: ClassVar[str] = "terms"
    terms: list[Term]


@dataclass(frozen=True)
class Cell:
    text: str
    tone: Tone = "plain"
    note: str = ""
    strong: bool = False


@dataclass(frozen=True)
class Table:
    kind: ClassVar[str] = "table"
    header: list[str]
    rows: list[list[Cell]]
    numeric: Sequence[int] = ()  # the columns that align right


Block = Paragraph | Bullets | Terms | Table | RowChart | Plot


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block]
    detail: bool = False  # folded away where room is short
    decisive: bool = False  # moved to the top where the reader is about to merge


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    note: str = ""
    tone: Tone = "plain"


@dataclass(frozen=True, kw_only=True)
class Document:
    subject: str
    question: str = ""
    badge: str  # the answer to it, in a word or two
    tone: Tone
    headline: str
    lead: list[str]
    caution: str = ""
    tiles: list[Tile] = field(default_factory=list)
    sections: list[Section]
    footer: str = ""


def section(title: str, *blocks: Block | None, detail: bool = False) -> Section:
    """A section of those blocks that are there. One that has none is dropped from the page."""
    return Section(title, [block for block in blocks if block], detail)


def bullets(items: Sequence[str]) -> Bullets | None:
    kept = list(items[:_MOST_ITEMS])
    if len(items) > len(kept):
        kept.append(left_out(len(items) - len(kept)))
    return Bullets(kept) if kept else None


def terms(entries: Sequence[Term]) -> Terms | None:
    kept = list(entries[:_MOST_ITEMS])
    if len(entries) > len(kept):
        kept.append(Term("…", left_out(len(entries) - len(kept))))
    return Terms(kept) if kept else None


def left_out(count: int, what: str = "more") -> str:
    return f"Not shown: {count:,} {what}. The JSON file has all."


def shortened(text: str, longest: int = _LONGEST_NAME) -> str:
    """The middle goes, since long names tend to differ at their ends."""
    if len(text) <= longest:
        return text
    tail = longest // 3
    return f"{text[: longest - tail - 1]}…{text[-tail:]}"


def finished(document: Document, names: Iterable[str]) -> Document:
    """Without empty sections, control characters or endless text.

    Long `names` are cut wherever they stand, so that the sentence around them survives.
    """
    short: dict[str, str] = {}
    for name in sorted({n for n in names if len(n) > _LONGEST_NAME}, key=lambda n: (-len(n), n)):
        cut = shortened(name)
        short[name] = f"{cut} ({len(short) + 1})" if cut in short.values() else cut

    def tidy(value: Any) -> Any:
        if isinstance(value, str):
            for name, cut in short.items():
                value = value.replace(name, cut)
            return shortened(printable(value), _LONGEST_TEXT)
        if isinstance(value, list):
            return [tidy(entry) for entry in value]
        if is_dataclass(value) and not isinstance(value, type):
            return replace(value, **{f.name: tidy(getattr(value, f.name)) for f in fields(value)})
        return value

    return tidy(replace(document, sections=[s for s in document.sections if s.blocks]))
