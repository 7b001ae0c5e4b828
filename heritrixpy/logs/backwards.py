"""Reads a crawl.log backwards, a bounded number of bytes at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from heritrixpy.logs.line_filter import LineFilter

MOST_BYTES = 64 << 20
_MOST_TAIL_BYTES = 16 << 20
_BLOCK = 1 << 18


def _blocks(file: BinaryIO, end: int) -> Iterator[tuple[int, bytes]]:
    """Runs of whole lines before `end`, last first, each with its offset."""
    size = _BLOCK
    while end:
        start = file.seek(max(0, end - size))
        block = file.read(end - start)
        first = block.find(b"\n") + 1 if start else 0
        lines = block[first : block.rfind(b"\n") + 1]
        if lines or not start or size >= MOST_BYTES:
            yield start + first, lines
            end, size = start + first, _BLOCK
        else:
            size *= 2


def last_lines(
    path: Path, wanted: LineFilter, count: int, before: int | None
) -> tuple[list[bytes], int]:
    """The wanted lines, newest first, and the offset to go on from, which is 0 at the end."""
    found = []
    with open(path, "rb") as file:
        size = file.seek(0, 2)
        end = size if before is None else min(before, size)
        for start, block in _blocks(file, end):
            if numbers := wanted.matching(block):
                lines = block.split(b"\n")
                for number in reversed(numbers):
                    found.append(lines[number])
                    if len(found) == count:
                        return found, start + sum(map(len, lines[:number])) + number
            if end - start >= MOST_BYTES:
                return found, start
    return found, 0


def tail(path: Path, count: int, after: int | None) -> tuple[list[bytes], int]:
    """Returns the last `count` lines, or those from the offset `after` on, and their end."""
    with open(path, "rb") as file:
        start = end = file.seek(0, 2)
        if after is None:
            found = 0
            for offset, block in _blocks(file, end):
                start, found = offset, found + block.count(b"\n")
                if found >= count:
                    break
        else:
            start = min(after, end)  # A crash may have cut the log back.
            end = min(end, start + _MOST_TAIL_BYTES)
        file.seek(start)
        *lines, unfinished = file.read(end - start).split(b"\n")
    return lines[max(0, len(lines) - count) :] if after is None else lines, end - len(unfinished)
