"""Output that appears whole or not at all, and text files that are read a line at a time."""

import errno
import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import webencodings

from heritrixpy.util import disk
from heritrixpy.util.drafts import draft_of, is_being_drafted, sweep
from heritrixpy.util.errors import CrawlError, UsageError
from heritrixpy.util.lock import Lock

T = TypeVar("T")

_LONGEST_LINE = 4_000_000


def _busy(path: Path) -> str:
    return f"another command is writing {path}; wait until it has ended"


@contextmanager
def locked(directory: Path, wait: bool = False) -> Iterator[None]:
    """Keeps other commands from writing `directory`, and removes the drafts of killed ones."""
    if not directory.is_dir():
        code = errno.ENOTDIR if directory.exists() else errno.ENOENT
        raise OSError(code, os.strerror(code), str(directory))
    lock = Lock(directory, _busy(directory), wait)
    try:
        sweep(directory)
        yield
    finally:
        lock.release()


def visible(directory: Path) -> list[Path]:
    """As in Hadoop, names that start with a dot or an underscore do not count."""
    return sorted(it for it in directory.iterdir() if not it.name.startswith((".", "_")))


def refuse_existing(path: Path) -> None:
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise UsageError(f"{path} exists already; remove it, or give another name")


def sync_tree(directory: Path) -> None:
    for path in [*directory.rglob("*"), directory]:
        disk.sync_path(path)


@contextmanager
def new_directory(path: Path) -> Iterator[Path]:
    """Yields a hidden directory, which is renamed to `path` on success."""
    refuse_existing(path)
    final = path.resolve()
    disk.make_directory(final.parent)
    if is_being_drafted(final):
        raise CrawlError(_busy(path))
    with draft_of(final, is_directory=True) as draft:
        yield draft
        sync_tree(draft)
        refuse_existing(path)  # Another command may have begun at the same moment.
        disk.rename(draft, final)


def input_files(path: Path) -> list[Path]:
    """The file itself, or the files in a directory."""
    if not path.exists():
        raise UsageError(f"{path} does not exist")
    return [it for it in visible(path) if it.is_file()] if path.is_dir() else [path]


def _decoded(blocks: Iterator[bytes]) -> Any:
    return webencodings.iter_decode(blocks, "utf-8")[0]


def text_lines(path: Path) -> Iterator[str]:
    newlines, rest = io.IncrementalNewlineDecoder(None, translate=True), ""
    with open(path, "rb") as file:
        for text in _decoded(iter(partial(file.read, 1 << 16), b"")):
            *lines, rest = (rest + newlines.decode(text)).split("\n")
            yield from lines
            if len(rest) > _LONGEST_LINE:
                raise UsageError(f"{path} has a line of over {_LONGEST_LINE:,} characters")
    if rest:
        yield rest


def chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk
