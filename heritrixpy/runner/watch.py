"""Monitors a run's free disk space and checkpoint timer, and decides which faults to retry."""

import errno
import shutil
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.task import deferLater

from heritrixpy.engine.crawl import Crawl
from heritrixpy.engine.loop import Ending
from heritrixpy.fetch.room import DiskFull, kept_free
from heritrixpy.util.errors import OUT_OF_DESCRIPTORS
from heritrixpy.util.threads import Offload

_EVERY_SECONDS = 0.5
_TRIES = 3
_SHORTAGES = (errno.ENOSPC, errno.EDQUOT, *OUT_OF_DESCRIPTORS)
_LASTING = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOENT, errno.ENOTDIR)


def check_room(job: Path, min_free_bytes: int) -> None:
    usage = shutil.disk_usage(job)
    if usage.free < (wanted := kept_free(min_free_bytes, usage.total)):
        raise DiskFull(job, usage.free, wanted)


def has_room_again(job: Path, min_free_bytes: int, error: Exception | None) -> bool:
    """Asks for more than the minimum, so that the job does not pause again at once."""
    try:
        usage = shutil.disk_usage(job)
    except OSError:
        return False
    wanted = error.wanted if isinstance(error, DiskFull) else 0
    return usage.free >= max(wanted, kept_free(min_free_bytes, usage.total) * 3 // 2)


def is_worth_retrying(error: Exception, faults: int) -> bool:
    if not isinstance(error, OSError) or error.errno in _LASTING:
        return False
    return error.errno in _SHORTAGES or faults < _TRIES


def retry_pause(faults: int) -> float:
    return min(2.0 ** min(faults, 9), 60)


class Watch:
    def __init__(self, crawl: Crawl, pool: Offload, checkpoint: Callable[[], None]) -> None:
        self._crawl = crawl
        self._pool = pool
        self._checkpoint = checkpoint
        self._shortage: OSError | None = None

    async def over(self, run: Awaitable[Ending]) -> Ending:
        watching = Deferred.fromCoroutine(self._watch())
        try:
            ending = await run
        finally:
            watching.cancel()
        if self._shortage and ending == Ending.PAUSED:
            raise self._shortage
        return ending

    async def _watch(self) -> None:
        crawl = self._crawl
        last = crawl.crawl_stats.seconds
        with suppress(CancelledError):
            while True:
                await deferLater(crawl.context.clock, _EVERY_SECONDS)
                settings = crawl.context.config.base
                try:
                    await self._pool(check_room, crawl.job.path, settings.engine.min_free_bytes)
                except OSError as error:
                    self._shortage = error
                    crawl.stop(0, Ending.PAUSED)
                    return
                is_due = (
                    0 < settings.checkpoint.interval_seconds <= crawl.crawl_stats.seconds - last
                )
                if is_due and not crawl.loop.ending:
                    last = crawl.crawl_stats.seconds
                    self._checkpoint()
