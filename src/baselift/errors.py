"""The errors that callers catch, and the wording they share."""

from __future__ import annotations

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """The data or the settings cannot be used. The message gives the cause and the fix."""


class TargetError(InputError):
    """The target's own values do not fit. In a suite, the other targets still run."""


class GateError(AssertionError):
    """`Report.require` found that the gate did not pass."""


def unknown(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """An error for a name that does not exist, pointing at the nearest one that does."""
    by_folded = {option.casefold(): option for option in valid}
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded, n=1, cutoff=0.5)
    if nearest:
        return InputError(f"Unknown {kind} {name!r}. Did you mean {by_folded[nearest[0]]!r}?")
    return InputError(f"Unknown {kind} {name!r}. Choose from {listed(by_folded.values(), 20)}.")


def listed(values: Iterable[object], most: int = 6) -> str:
    """The first few values, quoted, for use in a message."""
    values = list(values)
    shown = ", ".join(repr(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"
