"""The temporary folder that holds all that one Chromium writes."""

import os
import shutil
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from heritrixpy.util.errors import CrawlError
from heritrixpy.util.lock import Lock

_PREFIX = "heritrixpy-chromium-"


def _place(uid: int) -> Path:
    """The folder for temporary files, unless it is root's own and Chromium could not enter it."""
    place = Path(tempfile.gettempdir()).resolve()
    is_open = all(it.stat().st_mode & stat.S_IXOTH for it in (place, *place.parents))
    return place if is_open or uid == os.geteuid() else Path("/tmp")


def _clear_abandoned(place: Path) -> None:
    # A folder is locked before it gets its `home`, so one that is still being made is not listed.
    for home in place.glob(f"{_PREFIX}*/home"):
        with suppress(OSError, CrawlError):
            if home.parent.lstat().st_uid == os.geteuid():
                lock = Lock(home.parent, "in use")
                shutil.rmtree(home.parent, ignore_errors=True)
                lock.release()


class Profile:
    """Only the given user can read `home`. Making one clears those that killed processes left."""

    def __init__(self, uid: int, gid: int) -> None:
        place = _place(uid)
        _clear_abandoned(place)
        self._folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=place))
        self._lock = Lock(self._folder, "in use", wait=True)
        self.home = self._folder / "home"
        self.home.mkdir(0o700)
        if uid != os.geteuid():
            self._folder.chmod(0o711)
            os.chown(self.home, uid, gid)

    def remove(self) -> None:
        for _ in range(3):  # A process that is being killed may still add a file.
            shutil.rmtree(self._folder, ignore_errors=True)
        self._lock.release()
