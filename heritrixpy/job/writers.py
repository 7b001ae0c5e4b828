"""Whether another program is writing a file. Heritrix and others take no lock that would tell."""

import fcntl
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

QUIET_SECONDS = 2.0


def _is_open_for_writing(path: Path) -> bool:
    if sys.platform == "linux":
        # The kernel refuses a read lease while any process has the file open for writing, even
        # one of another user or in another container. Only the file's owner may ask for one.
        with open(path, "rb") as file, suppress(OSError):
            # The default signal for a broken lease would end this process.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            try:
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:
                return True
            return False
    if not (lsof := shutil.which("lsof")):
        return False
    listed = subprocess.run([lsof, "-nPw", "-Fa", "--", path], capture_output=True, check=False)
    return not {b"aw", b"au"}.isdisjoint(listed.stdout.split())


def _state(path: Path) -> tuple[int, float] | None:
    """Returns None if the file's writer has closed and renamed it."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_size, status.st_mtime


def being_written(paths: list[Path]) -> list[Path]:
    """A writer may be on another machine, or open the file anew for each record.

    So files that have only just changed are also watched for a moment.
    """
    if held := [it for it in paths if _is_open_for_writing(it)]:
        return held
    before = {it: _state(it) for it in paths}
    if any(it and time.time() - it[1] < 60 for it in before.values()):
        time.sleep(QUIET_SECONDS)
    return [it for it in paths if _state(it) != before[it] or _is_open_for_writing(it)]
