"""Reads a crawl.log backwards, a bounded number of bytes at a time."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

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


def _status_pattern(status: str) -> re.Pattern[bytes]:
    """Matches the status, which follows the Z of a line's time."""
    code = {"": r"\S+", "failed": r"-\d+"}.get(status) or status.replace("x", r"\d")
    return re.compile(f"Z +{code} ".encode())


def last_lines(
    path: Path, text: str, status: str, count: int, before: int | None
) -> tuple[list[bytes], int]:
    """Lines that hold `text` and have `status`, newest first, and the offset to go on from.

    A status is such as 404, 4xx or `failed`. The offset is 0 once the whole log has been read.
    """
    sought, has_status = text.encode(errors="replace").lower(), _status_pattern(status)
    found = []
    with open(path, "rb") as file:
        size = file.seek(0, 2)
        end = size if before is None else min(before, size)
        for start, block in _blocks(file, end):
            if has_status.search(block) and sought in block.lower():
                offset = start + len(block)
                for line in reversed(block.split(b"\n")[:-1]):
                    offset -= len(line) + 1
                    if sought in line.lower() and has_status.match(line, line.find(b"Z")):
                        found.append(line)
                        if len(found) == count:
                            return found, offset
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
