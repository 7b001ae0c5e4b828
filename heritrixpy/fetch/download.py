"""A body on its way in. A small one stays in memory, and a thread writes a large one to a file."""

import errno
import os
import tempfile
from collections.abc import Callable
from functools import cached_property

from twisted.internet.defer import Deferred, fail
from twisted.python.failure import Failure as Reason

from heritrixpy.fetch.room import (
    BODY_PREFIX,
    Claim,
    Disk,
    Disks,
    RoomSettings,
    RoomTaken,
    TooLarge,
)
from heritrixpy.model import NO_ROOM, Failure, FetchStatus
from heritrixpy.util.spool import MAX_IN_MEMORY, Spooled, discard
from heritrixpy.util.text import byte_size
from heritrixpy.util.threads import Offload

ROOM_TAKEN = Failure(FetchStatus.NO_ROOM, "room-taken", "other large bodies have the disk's room")
"""The request should be repeated later. Until there is room, that costs the server nothing."""

_REMEMBERED_URLS = 10_000
# A quota that has less room than this is full, whatever the response.
_ORDINARY_SIZE = 8_000_000


class Scratch:
    """Where one run keeps its large bodies. `thread` must be a single one, and is closed here."""

    def __init__(
        self,
        directory: str,
        thread: Offload,
        disks: Disks,
        settings: Callable[[], RoomSettings] = RoomSettings,
    ) -> None:
        self.directory = directory
        self.thread = thread
        self.put_off: dict[str, int] = {}
        """By URL, the size to wait for. These bodies gave way to others."""
        self._disks = disks
        self._settings = settings

    @cached_property
    def disk(self) -> Disk:
        """It blocks."""
        return self._disks.of(self.directory)

    def new_claim(self, more_copies: int = 0) -> Claim:
        settings = self._settings()
        return Claim(self.directory, settings, 1 + settings.formats + more_copies)

    def put_off_until(self, url: str, size: int) -> None:
        self.put_off[url] = size
        if len(self.put_off) > _REMEMBERED_URLS:
            del self.put_off[next(iter(self.put_off))]

    def must_wait(self, url: str) -> Deferred[bool]:
        """For a URL in `put_off`: whether the room that it needs is still taken."""
        claim, size = self.new_claim(), self.put_off[url]
        return self.thread(lambda: self.disk.is_taken(claim, size))

    def close(self) -> None:
        self.thread(self._disks.forget, self.directory)
        self.thread.close()


class _File:
    """The thread's part of a download. The file is open only during a write."""

    def __init__(self, scratch: Scratch, claim: Claim, declared: int | None, wish: int) -> None:
        self.declared = declared
        self.is_abandoned = False
        self._scratch = scratch
        self._claim = claim
        self._wish = wish

    def write(self, pieces: list[bytes], may_be_stream: bool) -> None:
        if self.is_abandoned:
            return
        data, claim = b"".join(pieces), self._claim
        try:
            self._reserve(claim.written + len(data), may_be_stream)
            self._append(data)
        except Exception:
            self.remove()  # At once, or the next body would give way to this one.
            raise
        claim.written += len(data)

    def _reserve(self, size: int, may_be_stream: bool) -> None:
        try:
            self._scratch.disk.reserve(self._claim, max(size, self.declared or 0), self._wish)
        except TooLarge:
            if not (self.declared and may_be_stream) or self._claim.written:
                raise
            self.declared = None
            self._reserve(size, may_be_stream)

    def _append(self, data: bytes) -> None:
        claim = self._claim
        try:
            if not claim.path:
                descriptor, claim.path = tempfile.mkstemp(prefix=BODY_PREFIX, dir=claim.directory)
                os.close(descriptor)
            with open(os.open(claim.path, os.O_WRONLY | os.O_APPEND), "wb") as file:
                file.write(data)
        except OSError as error:
            # The free space shows neither a quota nor a limit on a file's size.
            is_over_quota = error.errno == errno.EDQUOT and claim.written > _ORDINARY_SIZE
            if is_over_quota or error.errno == errno.EFBIG:
                size = byte_size(claim.written)
                raise TooLarge(f"its scratch file ended at {size}: {error.strerror}") from None
            error.filename = error.filename or claim.path
            raise

    def keep(self) -> Spooled:
        self._scratch.disk.release(self._claim, is_kept=True)
        return Spooled(self._claim.path, self._claim.written)

    def remove(self) -> None:
        self.is_abandoned, claim = True, self._claim
        if claim.path:
            discard(Spooled(claim.path, claim.written))
        if claim.size:
            self._scratch.disk.release(claim, is_kept=False)


class Download:
    """Holds at most about twice MAX_IN_MEMORY, if the sender is paused while it `is_behind`."""

    declared: int | None = None
    """The body's size, if it is known. Set this and the next two before the first write."""
    may_be_stream = False
    """If the declared size cannot fit, it is not believed. Some endless streams declare one."""
    more_copies = 0
    """How many more times than usual its size is needed on the disk."""

    _file: _File | None = None
    _is_writing = False
    _error: Reason | None = None
    _finished: Deferred[Spooled] | None = None

    def __init__(self, scratch: Scratch, url: str, on_written: Callable[[], None]) -> None:
        """`on_written` is called after each write to the file, unless the download has ended."""
        self.size = 0
        self._scratch = scratch
        self._url = url
        self._on_written = on_written
        self._pieces: list[bytes] = []
        self._buffered = 0

    @property
    def is_behind(self) -> bool:
        return self._buffered > MAX_IN_MEMORY

    @property
    def has_failed(self) -> bool:
        """If so, `finish` gives the reason."""
        return self._error is not None

    def write(self, data: bytes) -> None:
        self._pieces.append(data)
        self.size += len(data)
        self._buffered += len(data)
        if self._buffered > MAX_IN_MEMORY or (
            data and not self._file and (self.declared or 0) > MAX_IN_MEMORY
        ):
            self._flush()

    def finish(self) -> bytes | Deferred[Spooled]:
        """The caller must `discard` a Spooled. See `failure_for` if the Deferred fails."""
        if not self._file:
            return b"".join(self._pieces)
        if self._error:
            return fail(self._error)
        finished = self._finished = Deferred[Spooled]()
        self._flush()
        return finished

    def abandon(self) -> None:
        self._pieces.clear()
        if self._file and not self._file.is_abandoned:
            self._file.is_abandoned = True
            self._scratch.thread(self._file.remove)
        self._file = None

    def _flush(self) -> None:
        if self._is_writing or self._error:
            return
        scratch = self._scratch
        if not self._file:
            claim, wish = scratch.new_claim(self.more_copies), scratch.put_off.pop(self._url, 0)
            self._file = _File(scratch, claim, self.declared, wish)
        pieces, self._pieces, self._buffered, self._is_writing = self._pieces, [], 0, True
        if pieces:
            written = scratch.thread(self._file.write, pieces, self.may_be_stream)
            written.addCallbacks(self._written, self._failed)
        else:
            scratch.thread(self._file.keep).addCallbacks(self._kept, self._failed)

    def _written(self, _: None) -> None:
        self._is_writing = False
        if not self._file:
            return
        self.declared = self._file.declared
        if self._finished or self.is_behind:
            self._flush()
        if not self._finished:
            self._on_written()

    def _kept(self, body: Spooled) -> None:
        if self._file and self._finished:
            self._finished.callback(body)

    def _failed(self, reason: Reason) -> None:
        if not self._file:
            return
        self._error = reason
        if reason.check(RoomTaken):
            # Doubling bounds how often a body of unknown size is begun again.
            self._scratch.put_off_until(self._url, self._file.declared or 2 * self.size)
        if self._finished:
            self._finished.errback(reason)
        else:
            self._on_written()


def failure_for(reason: Reason) -> Failure | Reason:
    """What a fetch gives if its download failed. An error of the disk ends the run instead."""
    if reason.check(TooLarge):
        return Failure(FetchStatus.NO_ROOM, NO_ROOM, str(reason.value))
    return ROOM_TAKEN if reason.check(RoomTaken) else reason
