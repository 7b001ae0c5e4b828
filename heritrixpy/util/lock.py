"""The lock that keeps a second writer out. It ends with its process, so none is ever stale."""

import fcntl
import os
import time
from contextlib import suppress
from pathlib import Path

from heritrixpy.util.errors import CrawlError


def _try_lock(descriptor: int, mode: int, after: float = 0) -> bool:
    time.sleep(after)
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class Lock:
    """Locks a directory, or a lock file, which then holds the process id."""

    _descriptor: int | None = None

    def __init__(self, path: Path, refusal: str, wait: bool = False) -> None:
        """For a lock file, the holder's process id replaces the last {} in `refusal`."""
        is_file = not path.is_dir()
        flags = os.O_RDWR | os.O_CREAT if is_file else os.O_RDONLY
        self._descriptor = descriptor = os.open(path, flags, 0o666)
        if wait:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        # `is_held` takes the lock for an instant, so one failed try does not prove a holder.
        elif not any(_try_lock(descriptor, fcntl.LOCK_EX, pause) for pause in (0, 0.005, 0.02)):
            self.release()
            if is_file:
                refusal = (path.read_text().strip() or "unknown").join(refusal.rsplit("{}", 1))
            raise CrawlError(refusal)
        if is_file:
            self.sign()

    def sign(self) -> None:
        """Writes this process's id to the lock file. On a full disk the lock holds without it."""
        assert self._descriptor is not None
        with suppress(OSError):
            os.ftruncate(self._descriptor, os.pwrite(self._descriptor, b"%d\n" % os.getpid(), 0))

    def release(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)

    __del__ = release


def is_held(path: Path) -> bool:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        return False
    try:
        return not _try_lock(descriptor, fcntl.LOCK_SH)
    finally:
        os.close(descriptor)


def last_holder(path: Path) -> str | None:
    """The id of the process that held the lock, or None if it still does."""
    return None if is_held(path) else path.read_text().strip()
