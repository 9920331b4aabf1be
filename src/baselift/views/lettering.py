"""Fitting users' text into a picture: finding fonts that have its letters, and breaking lines."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

_MAIN = "DejaVu Sans"  # comes with Matplotlib
_FALLBACKS = (
    "Noto Sans CJK JP",
    "Noto Sans CJK SC",
    "Noto Sans Devanagari",
    "Noto Sans Thai",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Nirmala UI",
    "WenQuanYi Zen Hei",
)
_POINTS_IN_AN_INCH = 72


@cache
def _letters(family: str) -> frozenset[int]:
    """Those of both weights, since any text may be set in bold."""
    paths = (
        font_manager.findfont(FontProperties(family=[family], weight=w)) for w in ("normal", "bold")
    )
    return frozenset.intersection(
        *(frozenset(font_manager.get_font(p).get_charmap()) for p in paths)
    )


@dataclass(frozen=True)
class Lettering:
    families: list[str]

    @classmethod
    def of(cls, text: str) -> Lettering:
        """The main font, and whichever installed fonts add letters that `text` needs."""
        installed = {font.name for font in font_manager.fontManager.ttflist}
        families, missing = [_MAIN], set(map(ord, text)) - _letters(_MAIN)
        for family in _FALLBACKS:
            if missing and family in installed and missing & _letters(family):
                families.append(family)
                missing -= _letters(family)
        return cls(families)

    def font(self, size: float, bold: bool = False) -> FontProperties:
        return FontProperties(family=self.families, size=size, weight="bold" if bold else "normal")

    def legible(self, text: str) -> str:
        """A letter that no font has is spelt as its code, since empty boxes all look alike."""
        return "".join(
            char if any(ord(char) in _letters(f) for f in self.families) else ascii(char)[1:-1]
            for char in text
        )

    def wrapped(self, text: str, inches: float, size: float, bold: bool = False) -> list[str]:
        """Lines that fit the width. A word breaks only if it is wider than a line."""
        lines, used = [""], 0.0
        for word in re.findall(r"\S+ *", self.legible(text)):
            widths = [_width(char, tuple(self.families), bold) * size for char in word]
            if lines[-1] and used + sum(widths[: len(word.rstrip())]) > inches:
                lines, used = [*lines, ""], 0.0
            for char, width in zip(word, widths):
                if used + width > inches and char != " ":
                    lines, used = [*lines, ""], 0.0
                lines[-1] += char
                used += width
        return [line.rstrip() for line in lines if line]


@cache
def _width(char: str, families: tuple[str, ...], bold: bool) -> float:
    """In inches for each point of size. Between two bars, a letter's side bearings count too."""
    font = Lettering(list(families)).font(1, bold)
    with_it, without = (
        text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
        for text in (f"|{char}|", "||")
    )
    return (with_it - without) / _POINTS_IN_AN_INCH
