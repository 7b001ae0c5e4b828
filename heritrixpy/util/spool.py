"""Byte strings that move to a scratch file when they grow, so that memory stays flat."""

import os
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import IO

from msgspec import Struct

MAX_IN_MEMORY = 512 * 1024
_BLOCK = 1024 * 1024
# A file that it fails to delete goes with its scratch directory.
_deleter = ThreadPoolExecutor(1, "discard")


class Spooled(Struct, frozen=True, array_like=True, gc=False):
    """A byte string that is stored in a scratch file, because it is large."""

    path: str
    size: int


Blob = bytes | Spooled


def size_of(blob: Blob) -> int:
    return blob.size if isinstance(blob, Spooled) else len(blob)


class Spool:
    """Its writes block. The reactor uses `fetch/download.py` instead."""

    def __init__(self, directory: str) -> None:
        self.size = 0
        self._directory = directory
        self._pieces: list[bytes] = []
        self._file: IO[bytes] | None = None

    def write(self, data: bytes) -> None:
        self.size += len(data)
        if self._file:
            self._file.write(data)
            return
        self._pieces.append(data)
        if self.size > MAX_IN_MEMORY:
            self._file = tempfile.NamedTemporaryFile(dir=self._directory, delete=False)  # noqa: SIM115
            self._file.writelines(self._pieces)
            self._pieces.clear()

    def finish(self) -> Blob:
        """Returns what was written. The caller must `discard` it."""
        if not self._file:
            return b"".join(self._pieces)
        self._file.close()
        return Spooled(self._file.name, self.size)


def blocks(blob: Blob) -> Iterator[bytes]:
    if isinstance(blob, bytes):
        yield blob
        return
    with open(blob.path, "rb", buffering=0) as file:
        while block := file.read(_BLOCK):
            yield block


def discard(blob: Blob) -> None:
    """Returns at once. Deleting a large file can take seconds, so a thread does it."""
    if isinstance(blob, Spooled):
        _deleter.submit(os.unlink, blob.path)


def wait_for_discards() -> None:
    """Blocks until the files that have been discarded so far have given their room back."""
    _deleter.submit(int).result()
