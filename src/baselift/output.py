"""Writing a file whole or not at all."""

from __future__ import annotations

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from baselift.errors import InputError


class Withheld(type(Path())):  # type: ignore[misc]
    """A folder that a benchmark file names beyond its own. Nothing is read or written there."""

    def __repr__(self) -> str:
        return repr(Path(self))


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has finished."""
    target = Path(path).expanduser().resolve()
    scratch = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {str(path)!r}: it is not a regular file. Name a file.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            if target.exists():
                scratch.chmod(target.stat().st_mode)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"Cannot write {str(path)!r}: {cause}. Choose another path.") from error


def write_text(path: str | Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
