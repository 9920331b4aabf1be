"""From a path to UTF-8 bytes."""

from __future__ import annotations

import gzip
import mmap
import zlib
from pathlib import Path

import numpy as np

from baselift.errors import InputError

MAX_UNPACKED_BYTES = 4 * 2**30
BLOCK_BYTES = 2**18  # small enough to stay in the processor's cache between NumPy calls
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]

Content = bytes | mmap.mmap


def utf8_content(path: Path, encoding: str | None) -> tuple[Content, bool]:
    """The file's text, and whether its code page is a guess. UTF-8 comes mapped, not copied."""
    with path.open("rb") as file:
        content: Content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    if content[:2] == b"\x1f\x8b":
        content = _gunzip(path)
    given, encoding = encoding, _encoding(path, content, encoding)
    if encoding in ("utf-8", "utf-8-sig"):
        return content, False
    try:
        return str(content, encoding).encode(), not (given or encoding.startswith("utf"))
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Try a name like 'cp1250'.") from None
    except UnicodeError as error:
        raise undecodable(path, error) from None


def decoded(path: Path, content: Content) -> str:
    try:
        return str(content, "utf-8-sig")
    except UnicodeError as error:
        raise undecodable(path, error) from None


def undecodable(path: Path, error: UnicodeError) -> InputError:
    where = ""
    if isinstance(error, UnicodeDecodeError):
        line = error.object[: error.start].count(b"\n") + 1
        where = f" {error.encoding} in line {line}"
    return InputError(
        f"{path.name} is not valid{where or ' text'}. It is cut short, mixes encodings or uses "
        "another one: set `encoding`, or save it again as UTF-8."
    )


def _gunzip(path: Path) -> bytes:
    try:
        with gzip.open(path) as file:
            # Measured first and kept nowhere, so that a refusal costs no memory.
            if file.seek(MAX_UNPACKED_BYTES + 1) > MAX_UNPACKED_BYTES:
                raise InputError(
                    f"{path.name} unpacks to more than {MAX_UNPACKED_BYTES / 2**30:g} GiB, the "
                    "limit for gzip. Unpack it first, or convert it to Parquet."
                )
            file.seek(0)
            return file.read()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path.name} is a damaged or incomplete gzip file: {error}.") from None


def _encoding(path: Path, content: Content, given: str | None) -> str:
    """The given encoding is not for a file that is plainly UTF-8, as another split's may be."""
    evidence = _beyond_ascii(content)
    if not evidence:
        return given or "utf-8"
    if given and content[:2] in (b"\xff\xfe", b"\xfe\xff") and "32" not in given:
        return "utf-16"
    if given:
        is_utf8 = b"\0" not in evidence and evidence.decode(errors="ignore").encode() == evidence
        return "utf-8" if is_utf8 else given
    import chardet

    encoding = chardet.detect(
        evidence, max_bytes=len(evidence), include_encodings=ENCODINGS, compat_names=False
    )["encoding"]
    if encoding is None:
        raise InputError(
            f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252. If it is text, set "
            "`encoding`; if it is a workbook or Parquet, give it the matching file ending."
        )
    return encoding


def _beyond_ascii(content: Content) -> bytes:
    """The first block that says anything about the encoding, ending on a whole character."""
    signed = np.frombuffer(content, np.int8)
    for start in range(0, len(content), BLOCK_BYTES):
        end = start + BLOCK_BYTES
        if signed[start:end].min() <= 0:
            while end < min(len(content), start + 2 * BLOCK_BYTES) and signed[end] < 0:
                end += 2
            return content[start:end]
    return b""
