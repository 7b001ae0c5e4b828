"""Shares a disk's free space among the large bodies of a process's jobs. All of this blocks.

A body is first a scratch file. A worker encodes a record from it for each archive format, the
body is deleted, and the commit copies each record into its archive. So at its peak a body takes
its own size once, and once more for each format.

A download claims that much. Once it has ended, what it still needs is read from the scratch
directories, so no later step has a claim to give back.
"""

import errno
import os
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from heritrixpy.util.spool import wait_for_discards
from heritrixpy.util.text import byte_size

BODY_PREFIX = "body-"

_SMALLEST_SLACK = 1_000_000
# A disk that lacks this much, or an eighth of its size, is full whatever the response.
_ORDINARY_NEED = 500_000_000
# A scratch file that nothing has written to for this long was left by a worker that died.
_STALE_SECONDS = 600
_SLOWEST_BYTES_PER_SECOND = 2_000_000


class RoomSettings(NamedTuple):
    formats: int = 1
    """How many archive formats get a record of each body."""
    min_free_bytes: int = 0


class DiskFull(OSError):
    """The job must pause until the disk has `wanted` bytes free."""

    def __init__(self, place: object, free: int, wanted: int) -> None:
        amounts = f"{byte_size(free)} free, {byte_size(wanted)} wanted"
        super().__init__(errno.ENOSPC, f"the disk is nearly full ({amounts})", str(place))
        self.wanted = wanted


class TooLarge(Exception):
    """The body would not fit even if it had the disk to itself."""


class RoomTaken(Exception):
    """The body may fit once the others have been archived."""


def kept_free(min_free_bytes: int, disk_size: int) -> int:
    """A job pauses while its disk has less room than this."""
    return min(min_free_bytes, disk_size // 20)


@dataclass(eq=False)
class Claim:
    directory: str
    settings: RoomSettings
    copies: int
    """How many times its size the body takes at its peak."""
    size: int = 0
    """The size that the body may grow to."""
    written: int = 0
    path: str = ""

    def owed(self, size: int) -> int:
        return size * self.copies - self.written


class _Survey(NamedTuple):
    """The room on a disk, as one claim sees it."""

    free: int
    total: int
    floor: int
    held: int
    """The bytes in other bodies' scratch files, which will be deleted."""

    @property
    def margin(self) -> int:
        """Above the floor, it leaves room for the pages that are archived meanwhile."""
        return self.floor + max(self.floor // 4, _SMALLEST_SLACK)


class Disk:
    """One file system. Any thread may call its methods."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._claims: set[Claim] = set()
        self._directories: dict[str, RoomSettings] = {}
        self._settling = 0
        """The most that ended downloads can still need. Only a shortage makes it worth counting."""

    def reserve(self, claim: Claim, size: int, wish: int = 0) -> None:
        """Makes sure of room for a body of `size`, and for up to `wish` if there is that much.

        It is called before each write, since the crawl and other programs use the disk too.
        """
        with self._lock:
            self._directories[claim.directory] = claim.settings
            survey, spare = self._spare(claim, max(size, wish))
            if size <= claim.size:  # It has been counted beside the ended downloads already.
                spare += self._settling
            if claim.owed(size) <= spare:
                claim.size = max(size, min(wish, (spare + claim.written) // claim.copies))
                self._claims.add(claim)
                return
        need, most = size * claim.copies, survey.free + survey.held - survey.margin
        if claim.owed(size) <= most:
            raise RoomTaken
        is_ordinary = need <= min(_ORDINARY_NEED, survey.total // 8)
        if is_ordinary or survey.free + survey.held < survey.floor:
            raise DiskFull(claim.directory, survey.free, survey.margin + need * is_ordinary)
        raise TooLarge(
            f"it needs at least {byte_size(need)} for its scratch file and its record, "
            f"and the disk has {byte_size(max(0, most + claim.written))} to spare"
        )

    def is_taken(self, claim: Claim, size: int) -> bool:
        """Whether a body of `size` does not fit now, and other bodies may yet give room back."""
        with self._lock:
            survey, spare = self._spare(claim, size)
            return claim.owed(size) > spare and bool(self._claims or survey.held)

    def release(self, claim: Claim, is_kept: bool) -> None:
        """Ends a download. The file of one that `is_kept` goes on to the workers."""
        with self._lock:
            self._claims.discard(claim)
            self._settling += claim.owed(claim.written) * is_kept

    def forget(self, directory: str) -> None:
        with self._lock:
            self._directories.pop(directory, None)
            self._claims = {it for it in self._claims if it.directory != directory}

    def _spare(self, claim: Claim, size: int) -> tuple[_Survey, int]:
        """Reads the scratch directories only if `size` seems not to fit."""
        others = sum(it.owed(it.size) for it in self._claims if it is not claim)
        survey = self._survey(claim, held=0)
        if claim.owed(size) > survey.free - survey.margin - others - self._settling:
            held = self._count_files(claim)
            wait_for_discards()  # A file's name is gone before its room is free.
            survey = self._survey(claim, held)
        return survey, survey.free - survey.margin - others - self._settling

    def _survey(self, claim: Claim, held: int) -> _Survey:
        usage = shutil.disk_usage(claim.directory)
        least = max(it.min_free_bytes for it in (claim.settings, *self._directories.values()))
        return _Survey(usage.free, usage.total, kept_free(least, usage.total), held)

    def _count_files(self, claim: Claim) -> int:
        """Counts what ended downloads still need. Returns the bytes in the others' files."""
        under_way = {it.path for it in self._claims}
        held, self._settling = sum(it.written for it in self._claims if it is not claim), 0
        for directory, settings in self._directories.items():
            for entry, size in _live_files(directory):
                if entry.path not in under_way:
                    held += size
                    is_body = entry.name.startswith(BODY_PREFIX)
                    self._settling += size * (settings.formats if is_body else 1)
        return held


def _live_files(directory: str) -> Iterator[tuple[os.DirEntry[str], int]]:
    with suppress(FileNotFoundError), os.scandir(directory) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                about = entry.stat()
                lasts = _STALE_SECONDS + about.st_size / _SLOWEST_BYTES_PER_SECOND
                if time.time() - about.st_mtime < lasts:
                    yield entry, about.st_size


class Disks:
    """The file systems that a process's jobs write to."""

    def __init__(self) -> None:
        self._by_device: dict[int, Disk] = {}

    def of(self, directory: str) -> Disk:
        return self._by_device.setdefault(os.stat(directory).st_dev, Disk())

    def forget(self, directory: str) -> None:
        for disk in list(self._by_device.values()):
            disk.forget(directory)
