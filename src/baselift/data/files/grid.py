"""A fast check that every line of a delimited file has the same number of cells."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from baselift.data.files.text import BLOCK_BYTES, Content

# One long row and one short row cancel in a count. Files of the size that people edit by hand are
# therefore checked line by line, and larger ones block by block, which is six times as fast.
_LINE_BY_LINE_BYTES = 4 * 2**20


def is_grid(content: Content, start: int, separator: str, width: int, height: int) -> bool:
    """Whether the bytes from `start` on hold `height` rows of `width` cells, and blank lines."""
    gaps = width - 1
    if _count(content, start, separator, gaps, mind_quotes=False) == gaps * height:
        return True
    return _count(content, start, separator, gaps, mind_quotes=True) == gaps * height


def _count(content: Content, start: int, separator: str, gaps: int, mind_quotes: bool) -> int:
    """The number of separators, or -1 once they do not make whole rows."""
    data = np.frombuffer(content, np.uint8)
    found, quoted = 0, False
    while start < len(data):
        end = content.find(b"\n", start + BLOCK_BYTES) + 1 or len(data)
        block, start = data[start:end], end
        marks = block == ord(separator)
        outside: NDArray[np.bool_] | bool = True
        if mind_quotes:
            outside, quoted = _outside_quotes(block, quoted)
            marks &= outside
        if gaps and len(data) <= _LINE_BY_LINE_BYTES:
            ends = np.flatnonzero((block == ord("\n")) & outside)
            if ((found + np.searchsorted(np.flatnonzero(marks), ends)) % gaps).any():
                return -1
        found += int(np.count_nonzero(marks))
        if gaps and not quoted and found % gaps:
            return -1
    return -1 if quoted else found


def _outside_quotes(block: NDArray[np.uint8], quoted: bool) -> tuple[NDArray[np.bool_], bool]:
    """Which bytes are outside quotes, and whether the block ends inside them."""
    lengths = np.diff(np.flatnonzero(block == ord('"')), prepend=0, append=len(block))
    outside = np.arange(len(lengths)) % 2 == quoted
    return np.repeat(outside, lengths), not outside[-1]
