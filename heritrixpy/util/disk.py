"""Files that outlast a power cut. Every durable write of ours goes through here."""

import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO

from heritrixpy.util.drafts import draft_of
from heritrixpy.util.spool import Blob, blocks, size_of

_UNSUPPORTED = (errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, errno.ENOTTY)


def sync(descriptor: int) -> None:
    """On macOS, fsync leaves the data in the drive's cache. Some file systems offer no more."""
    if full := getattr(fcntl, "F_FULLFSYNC", None):
        try:
            fcntl.fcntl(descriptor, full)
            return
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
    os.fsync(descriptor)


def sync_directory(path: Path) -> None:
    """A new or renamed file is durable only once its directory is."""
    sync_path(path)


def sync_path(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        sync(descriptor)
    finally:
        os.close(descriptor)


def make_directory(path: Path, private: bool = False) -> None:
    if not path.is_dir():
        make_directory(path.parent)
        path.mkdir(0o700 if private else 0o777, exist_ok=True)
        sync_directory(path.parent)


def make_private(path: Path) -> None:
    """Takes all access from other users: to a file, or to a directory and whatever it holds."""
    with suppress(FileNotFoundError):
        about = path.stat()
        try:
            if about.st_mode & 0o077:
                path.chmod(about.st_mode & 0o700)
        except OSError as error:
            # A file system that has no modes, such as FAT, refuses even the owner.
            if about.st_uid != os.geteuid() or error.errno not in (errno.EPERM, *_UNSUPPORTED):
                raise
        for inner in path.iterdir() if path.is_dir() else ():
            if not inner.is_symlink():
                make_private(inner)


def create_private(path: Path) -> None:
    """An empty file that no other user has ever been able to open."""
    path.unlink(missing_ok=True)
    path.touch(0o600)


def rename(old: Path, new: Path) -> None:
    os.replace(old, new)
    sync_directory(new.parent)


def replace_file(path: Path, content: bytes, private: bool = False) -> None:
    """After a crash, the file is either as it was or whole. Only we can read a private one."""
    with draft_of(path, private=private) as draft:
        with closing(AppendFile(draft, keep=0)) as file:
            file.append(content)
            file.sync()
        rename(draft, path)


def overwrite(path: Path, content: bytes) -> None:
    """Replaces a small text file's content where it is, which needs no room on most disks.

    A disk writes a sector whole, so a crash leaves the old text or the new, if that fits in one.
    """
    with open(path, "r+b", buffering=0) as file:
        file.write(content.ljust(os.fstat(file.fileno()).st_size))
        sync(file.fileno())


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[IO[bytes]]:
    """`replace_file` for content that comes in pieces. A device or a pipe is simply written to."""
    if path.exists() and not path.is_file():
        with open(path, "wb") as file:
            yield file
        return
    path = path.resolve()
    try:
        with draft_of(path, private=private) as draft:
            with open(draft, "wb") as file:
                yield file
                file.flush()
                sync(file.fileno())
            rename(draft, path)
    except OSError as error:
        error.filename = error.filename or str(path)
        raise


class AppendFile:
    """A file that only grows. Opening it cuts off whatever follows its first `keep` bytes."""

    def __init__(self, path: Path, keep: int) -> None:
        self.path = path
        self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        self._buffer: list[bytes] = []
        size = os.fstat(self._descriptor).st_size
        self.length = min(size, keep)
        self._unsynced = size > keep
        if size > keep:
            os.ftruncate(self._descriptor, keep)
        if not size:
            sync_directory(path.parent)

    def append(self, blob: Blob) -> None:
        self.length += size_of(blob)
        self._unsynced = True
        if isinstance(blob, bytes):
            self._buffer.append(blob)
            return
        self._flush()
        for block in blocks(blob):
            self._write(block)

    def sync(self) -> None:
        if self._unsynced:
            self._flush()
            sync(self._descriptor)
            self._unsynced = False

    def close(self) -> None:
        """What was not synced is dropped."""
        os.close(self._descriptor)

    def _flush(self) -> None:
        data, self._buffer = b"".join(self._buffer), []
        self._write(data)

    def _write(self, data: bytes) -> None:
        rest = memoryview(data)
        try:
            while rest:
                rest = rest[os.write(self._descriptor, rest) :]
        except OSError as error:
            error.filename = str(self.path)
            raise
