"""Counts the lines of a growing crawl.log that pass a filter, a bounded stretch at a time."""

from pathlib import Path
from typing import NamedTuple

from heritrixpy.logs.line_filter import LineFilter

_BLOCK = 1 << 18
_WITNESS_BYTES = 400


class Tally(NamedTuple):
    lines: int = 0
    offset: int = 0
    witness: bytes = b""
    """What came before `offset`. A crash or a checkpoint cuts the log back, and it then differs."""
    is_whole: bool = False


def count_on(path: Path, wanted: LineFilter, tally: Tally, most_bytes: int) -> Tally:
    with open(path, "rb") as file:
        file.seek(tally.offset - len(tally.witness))
        if file.read(len(tally.witness)) != tally.witness:
            tally = Tally()
        lines, offset, witness, _ = tally
        file.seek(offset)
        size, stop = path.stat().st_size, offset + most_bytes
        while offset < min(size, stop):
            block = file.read(_BLOCK) + file.readline()
            is_last = not block.endswith(b"\n")
            if block := block[: block.rfind(b"\n") + 1]:
                lines += block.count(b"\n") if wanted.takes_all else len(wanted.matching(block))
                offset, witness = offset + len(block), block[-_WITNESS_BYTES:]
            if is_last:
                return Tally(lines, offset, witness, True)
    return Tally(lines, offset, witness, offset >= size)
