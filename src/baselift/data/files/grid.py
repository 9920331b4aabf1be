"""A fast check that every line of a delimited file has the same number of cells.

It works on one bit for each byte, 64 bytes to a word.
"""

from __future__ import annotations

import numpy as np

from baselift.arrays import Array
from baselift.data.files.text import BLOCK_BYTES, Content

_ONE = np.uint64(1)


def is_grid(content: Content, start: int, separator: str, width: int, height: int) -> bool:
    """Whether the bytes from `start` on hold `height` rows of `width` cells, and blank lines."""
    data, gaps = np.frombuffer(content, np.uint8), width - 1
    found = in_whole_lines = 0
    quoted = False
    while start < len(data):
        block = data[start : start + BLOCK_BYTES]
        marks, ends = _bits(block == ord(separator)), np.flatnonzero(block == ord("\n"))
        words, below = ends >> 6, (_ONE << (ends & 63).view(np.uint64)) - _ONE
        if quoted or content.find(b'"', start, start + len(block)) >= 0:
            inside = _inside_quotes(_bits(block == ord('"')), quoted)
            marks &= ~inside
            true_end = inside[words] & (below + _ONE) == 0
            words, below, quoted = words[true_end], below[true_end], bool(inside[-1] >> 63)
        running = np.concatenate([[found], np.bitwise_count(marks)], dtype=np.int64).cumsum()
        so_far = running[words] + np.bitwise_count(marks[words] & below)
        by_line = np.diff(so_far, prepend=in_whole_lines)
        if ((by_line != gaps) & (by_line != 0)).any():
            return False
        found, in_whole_lines = int(running[-1]), in_whole_lines + int(by_line.sum())
        start += len(block)
    return not quoted and found == gaps * height and found - in_whole_lines in (0, gaps)


def _bits(mask: Array) -> Array:
    packed = np.packbits(mask, bitorder="little")
    return np.append(packed, np.zeros(-len(packed) % 8, np.uint8)).view("<u8")


def _inside_quotes(quotes: Array, quoted: bool) -> Array:
    """The bits that follow an odd number of quotes."""
    for shift in (1, 2, 4, 8, 16, 32):
        quotes ^= quotes << np.uint64(shift)
    odd = quotes >> 63
    odd_before = np.bitwise_xor.accumulate(odd) ^ odd ^ np.uint64(quoted)
    return quotes ^ -odd_before
