"""The lines of a log as it is found: plain or gzipped, rotated, or cut off by a crash."""

import gzip
import re
import zlib
from collections.abc import Callable, Iterator
from io import BufferedIOBase, BufferedReader, IncrementalNewlineDecoder
from pathlib import Path

import webencodings

from heritrixpy.util.errors import CrawlError

Warn = Callable[[str], object]

_BLOCK = 64 * 1024
_LONGEST_LINE = 4_000_000
# Heritrix 1 adds .00001 at a checkpoint, Heritrix 3 .cp00001-TIME, and logrotate .1 or -DATE.
_ROTATED = r"(?:\.\d+|\.cp\d+-\d+|-\d{8,})(?:\.gz)?"


def ignore(message: str) -> None:
    pass


def generations(path: Path) -> list[Path]:
    """The rotated files beside a log, and then the log itself, even if it has been gzipped."""
    zipped = path.with_name(f"{path.name}.gz")
    name = zipped.name if zipped.exists() and not path.exists() else path.name
    # recover-20270104.gz is more likely another crawl's journal than a part of recover.gz.
    stem = name.removesuffix(".gz") if name.endswith(".log.gz") else name
    is_rotated = re.compile(re.escape(stem) + _ROTATED).fullmatch
    rotated = sorted(other for other in path.parent.glob("*") if is_rotated(other.name))
    current = path.with_name(name)
    return rotated if rotated and not current.exists() else [*rotated, current]


def find_log(path: Path, *names: str) -> list[Path]:
    """The files of a log. `path` is the log, or the directory of its job or of its logs."""
    if not path.is_dir():
        return generations(path)
    for directory in (path / "logs", path, path / "latest" / "logs"):
        for name in names:
            if (found := generations(directory / name))[0].exists():
                return found
    raise CrawlError(f"{path} holds no {names[0]}; give the file itself")


def _blocks(file: BufferedReader, stop: int | None) -> Iterator[bytes]:
    is_zipped = file.peek(2).startswith(b"\x1f\x8b")
    source: BufferedIOBase = gzip.GzipFile(fileobj=file) if is_zipped else file
    left = float("inf") if stop is None or is_zipped else stop
    while left and (block := source.read1(int(min(_BLOCK, left)))):
        left -= len(block)
        yield block


def read_lines(
    path: Path, stop: int | None = None, warn: Warn = ignore
) -> Iterator[tuple[str, bool]]:
    """Yields each line, and whether it is complete. A plain file is read up to `stop`."""
    rest, decoder = "", webencodings.IncrementalDecoder("utf-8")
    newlines = IncrementalNewlineDecoder(None, translate=True)
    with open(path, "rb") as file:
        try:
            for block in _blocks(file, stop):
                *lines, rest = (rest + newlines.decode(decoder.decode(block))).split("\n")
                for line in lines:
                    yield line, True
                if len(rest) > _LONGEST_LINE:
                    raise CrawlError(
                        f"{path} has a line of over {_LONGEST_LINE:,} bytes; is it a log?"
                    )
        except EOFError:
            warn(f"{path} is cut off; it is read up to its last whole line")
        except (gzip.BadGzipFile, zlib.error):
            warn(f"{path} is damaged; it is read up to the damage")
        else:
            if rest:
                yield rest, False
