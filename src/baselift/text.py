"""Numbers and users' names as people should read them."""

from __future__ import annotations

import math


def printable(text: str) -> str:
    """Text with its control characters spelt out, so that it cannot forge a line or a colour."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def number(value: float | None, signed: bool = False) -> str:
    """Four significant digits, and no exponent in the range that people read."""
    if value is None or not math.isfinite(value):
        return "-"
    value = float(f"{value:.12g}")  # the order of a sum changes no digit
    sign, size = "+" if signed else "", abs(value)
    if size and not 1e-4 <= size < 1e15:
        return f"{value:{sign}.3e}"
    if size >= 1000 or value == round(value):
        return f"{value + 0.0:{sign},.0f}"
    return f"{value:{sign}.{3 - math.floor(math.log10(size))}f}"


def against(first: float, second: float) -> str:
    """Two scores, with enough digits to tell them apart."""
    texts, digits = (number(first), number(second)), 4
    while texts[0] == texts[1] and (digits := digits + 1) <= 8:
        if f"{first:.{digits}g}" != f"{second:.{digits}g}":
            texts = f"{first:,.{digits}g}", f"{second:,.{digits}g}"
    return " against ".join(texts)


def counted(count: float, one: str, many: str | None = None) -> str:
    return f"{count:,.0f} {one if count == 1 else many or one + 's'}"
