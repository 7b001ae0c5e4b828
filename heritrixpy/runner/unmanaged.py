"""One run of a job that no service manages: a spider's, or a segment's.

It keeps the same watch on the disk, and has the same checkpoints and webhook. It cannot pause, so a
disk that is nearly full ends it with an error, and the same command goes on later.
"""

import errno
from contextlib import closing

from twisted.internet.defer import Deferred

from heritrixpy.engine.crawl import Crawl
from heritrixpy.engine.loop import Ending
from heritrixpy.engine.runtime import Runtime
from heritrixpy.job.checkpoints import write_checkpoint
from heritrixpy.job.events import Events
from heritrixpy.job.status import JobState, JobStatus, stats_of
from heritrixpy.runner import webhook
from heritrixpy.runner.watch import Watch, check_room
from heritrixpy.util.errors import CrawlError, explain
from heritrixpy.util.threads import Offload


class _Run:
    def __init__(self, crawl: Crawl, thread: Offload) -> None:
        self._crawl, self._thread = crawl, thread
        self._settings = crawl.context.config.base
        self._events = Events(crawl.job.path, thread)
        self._copying: Deferred[None] | None = None

    async def run(self) -> Ending:
        crawl = self._crawl
        try:
            await self._thread(check_room, crawl.job.path, self._settings.engine.min_free_bytes)
            ending = await Watch(crawl, self._thread, self._begin_checkpoint).over(crawl.run())
        except (CrawlError, OSError) as error:
            await self._notify(JobState.FAILED, explain(error))
            if isinstance(error, OSError) and error.errno == errno.ENOSPC:
                raise CrawlError(f"{explain(error)}; make room, and run it again") from error
            raise
        finally:
            if self._copying:
                await self._copying
        if ending != Ending.STOPPED:
            await self._notify(JobState.FINISHED, ending)
        return ending

    def _begin_checkpoint(self) -> None:
        if not self._copying or self._copying.called:
            self._copying = Deferred.fromCoroutine(self._checkpoint())

    async def _checkpoint(self) -> None:
        crawl, keep = self._crawl, self._settings.checkpoint.keep
        try:
            made = await self._thread(write_checkpoint, crawl.job, await crawl.snapshot(), keep)
        except (CrawlError, OSError) as error:
            await self._events.write(f"A checkpoint failed: {explain(error)}", alert=True)
        else:
            await self._events.write(f"Checkpoint {made.name}")

    async def _notify(self, state: JobState, message: str) -> None:
        crawl, url = self._crawl, self._settings.notify.webhook
        stats = stats_of(crawl.job.name, JobStatus(state, message), crawl.crawl_stats.progress())
        if url and (
            problem := await webhook.post(crawl.context.clock, url, stats, self._settings.network)
        ):
            await self._events.write(f"The webhook failed: {problem}", alert=True)


async def run_unmanaged(crawl: Crawl, runtime: Runtime) -> Ending:
    with closing(runtime.thread("watch", 2)) as thread:
        return await _Run(crawl, thread).run()
