"""The lock that keeps a second process out of a directory. It ends with its holder."""

import fcntl
import os
import time
from pathlib import Path
from typing import IO

from heritrixpy.util.errors import CrawlError


def _locks(file: IO[str], mode: int, after: float = 0) -> bool:
    time.sleep(after)
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class Lock:
    def __init__(self, path: Path, refusal: str) -> None:
        """The holder's number goes at the last {} in `refusal`."""
        self._file = open(path, "a+")  # noqa: SIM115
        # `is_held` takes the lock for an instant, which must not pass for a holder.
        if not any(_locks(self._file, fcntl.LOCK_EX, after=pause) for pause in (0, 0.005, 0.02)):
            self._file.close()
            raise CrawlError((path.read_text().strip() or "unknown").join(refusal.rsplit("{}", 1)))
        self.sign()

    def sign(self) -> None:
        self._file.truncate(0)
        os.write(self._file.fileno(), b"%d\n" % os.getpid())

    def release(self) -> None:
        self._file.close()


def is_held(path: Path) -> bool:
    try:
        with open(path) as file:
            return not _locks(file, fcntl.LOCK_SH)
    except FileNotFoundError:
        return False


def last_holder(path: Path) -> str | None:
    """The number of the process that held it, unless one still does."""
    return None if is_held(path) else path.read_text().strip()
