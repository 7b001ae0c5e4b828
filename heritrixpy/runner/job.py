"""One job under management: its state, and the runs that it has.

A pause is the end of a run, and resuming is a new one. So is the way out of a full disk or a
failed write. There is thus one way to stop and one way to start, and a crash tests both.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from twisted.internet import defer
from twisted.internet.defer import Deferred, DeferredLock
from twisted.internet.interfaces import IDelayedCall
from twisted.logger import Logger

from heritrixpy.engine.assembly import Hooks, assemble
from heritrixpy.engine.crawl import Crawl
from heritrixpy.engine.loop import RAN_OUT, Ending
from heritrixpy.frontier.interface import Queues
from heritrixpy.frontier.local import LocalFrontier
from heritrixpy.frontier.progress import Progress
from heritrixpy.job.checkpoints import close_output, go_back, write_checkpoint
from heritrixpy.job.directory import Changes, Job
from heritrixpy.job.paths import JobPaths
from heritrixpy.job.status import (
    Checkpoint,
    JobState,
    JobStatus,
    NodeRow,
    Stats,
    Why,
    read_progress,
    read_status,
    stats_of,
)
from heritrixpy.reports.registry import write_reports
from heritrixpy.reports.why import why
from heritrixpy.runner import webhook
from heritrixpy.runner.state import ACTIVE as ACTIVE
from heritrixpy.runner.state import ENDED as ENDED
from heritrixpy.runner.state import Owner as Owner
from heritrixpy.runner.state import StateKeeper
from heritrixpy.runner.watch import Watch, check_room, is_worth_retrying, retry_pause
from heritrixpy.settings.schema import NetworkSettings, Settings
from heritrixpy.util.errors import CrawlError, UsageError, explain

NO_SEED = "no seed could be fetched"

_PREPARING = "Reading its seeds and state"
_GRACE_SECONDS = 3
_FOREVER = 1e9
_log = Logger(namespace="heritrixpy")


class JobRunner(StateKeeper):
    def __init__(
        self, owner: Owner, path: Path, locked: Job | None = None, runs_on: bool = False
    ) -> None:
        """`locked` is the job, if the caller holds its lock for good."""
        super().__init__(owner, path, locked.name if locked else path.name, not locked, runs_on)
        self.tell: Callable[[str], object] = self.events.write
        """Where a run says what it is doing before it crawls."""
        self.crawl: Crawl | None = None
        self.is_deleted = False
        self.refresh_due = 0.0
        """Until this time, browsing makes do with the last `refresh`."""
        self.refusal: UsageError | None = None
        """Why its cluster would not have it, if that is how its last run failed."""
        self._hooks = Hooks(on_alert=partial(self.events.write, alert=True))
        self._job = locked
        self._known: Job | None = None
        """Kept over a pause, since a long list of seeds is slow to read."""
        self._lock, self._copying = DeferredLock(), DeferredLock()
        self._is_running = self._is_leaving = self._is_reporting = False
        self._wish: tuple[float, Ending] | None = None
        self._webhook, self._room_wanted, self._network = "", 0, NetworkSettings()
        self._faults = 0
        """Runs in a row that a fault has ended, with nothing gained in between."""
        self._retry: IDelayedCall | None = None

    async def stats(self) -> Stats:
        if crawl := self.crawl:
            fetching, hosts = crawl.context.fetcher.connections.held(), len(crawl.loop.visits)
            progress = crawl.crawl_stats.progress()
            status = (
                self.status
                if crawl.crawl_stats.has_begun
                else replace(self.status, message=_PREPARING)
            )
            return stats_of(self.name, status, progress, fetching=fetching, active_hosts=hosts)
        try:
            progress = await self._owner.pool(read_progress, self.path)
            stored = await self._owner.pool(read_status, self.path)
        except CrawlError as error:
            return stats_of(self.name, JobStatus(JobState.FAILED, str(error)), Progress())
        is_idle = self.state in (JobState.CREATED, *ENDED) and not self._job
        if is_idle and stored.state in ENDED and stored.since > self.status.since:
            self.status = stored  # A foreground crawl has run it.
        status = replace(self.status, message=_PREPARING) if self._is_running else self.status
        return stats_of(self.name, status, progress)

    async def start(self, checkpoint: str = "") -> Stats:
        if checkpoint:
            async with self._copying, self._lock:
                if self._is_running:
                    raise CrawlError(f"{self.name} is running; pause or stop it first")
                async with self._locked() as job:
                    name = await self._owner.pool(go_back, job, checkpoint)
            self.events.write(f"Went back to checkpoint {name}")
        await self._until(lambda: not (self._wish or self._is_reporting))
        self._check_present()
        if self.state == JobState.PAUSED:
            await self.launch()
        elif self.state not in (JobState.RUNNING, JobState.QUEUED):
            stored = self._become(JobState.QUEUED)
            self._owner.schedule()
            await stored
        return await self.stats()

    async def resume(self) -> Stats:
        if self.state not in ACTIVE:
            raise CrawlError(f"{self.name} is {self.state}, not paused; use start")
        return await self.start()

    def _check_present(self) -> None:
        if self._is_leaving or self.is_deleted:
            raise CrawlError(
                f"{self.name} has been deleted"
                if self.is_deleted
                else "the service is shutting down"
            )

    async def pause(self) -> Stats:
        self._check_present()
        if self.state not in ACTIVE:
            raise CrawlError(f"{self.name} is {self.state}, so there is nothing to pause")
        if self._is_running and not self._wish:
            self._become(JobState.PAUSING)
            self._end_run(_FOREVER, Ending.PAUSED)
        elif not self._is_running:
            self._become(JobState.PAUSED)
        return await self._settled()

    async def stop(self) -> Stats:
        return await self.withdraw()

    async def withdraw(self) -> Stats:
        """Stop it here. Were it one node of a cluster, the others would go on."""
        if self._is_running:
            # Stored first, so that a crash while it drains does not start it again.
            self._store(JobStatus(JobState.STOPPED, Ending.STOPPED, self._clock.seconds()))
            self._end_run(_GRACE_SECONDS, Ending.STOPPED)
        elif self.state in (JobState.QUEUED, JobState.PAUSED):
            self._become(JobState.STOPPED, Ending.STOPPED)
        return await self._settled()

    async def wait(self, timeout: float | None = None) -> Stats:
        ended = self._until(
            lambda: (self.state in ENDED and not self._is_reporting) or self._is_leaving
        )
        try:
            await (ended if timeout is None else ended.addTimeout(timeout, self._clock))
        except defer.TimeoutError:
            raise CrawlError(f"{self.name} is still {self.state}") from None
        if self.state not in ENDED:
            raise CrawlError("the service is shutting down")
        return await self.stats()

    async def leave(self) -> None:
        """The process is ending. What is stored stays, so the job goes on as it was."""
        self._is_leaving = True
        self._cancel_retry()
        if self._is_running:
            self._end_run(_GRACE_SECONDS, Ending.STOPPED)
        self._notify()
        await self._until(lambda: not self._is_running)
        async with self._lock:
            pass
        await defer.DeferredList(list(self._chores))
        await self._owner.thread(lambda: None)

    async def retire(self) -> None:
        """From now on nothing touches its directory, and whatever was waiting to is refused."""
        async with self._copying, self.changing() as (job, _):
            if self.state in (*ACTIVE, JobState.QUEUED):
                raise CrawlError(f"{self.name} is {self.state}; stop it first")
            self.is_deleted = True
            if any(self.path.glob("*/*.open")) and job.paths.frontier.exists():
                with suppress(CrawlError):  # They stay .open, for verify --repair.
                    await self._owner.pool(close_output, job)
        await self._owner.thread(lambda: None)

    async def checkpoint(self) -> Checkpoint:
        async with self._copying:
            async with self.opened() as crawl:
                snapshot = await crawl.snapshot()
            keep = crawl.context.config.base.checkpoint.keep
            made = await self._owner.pool(write_checkpoint, crawl.job, snapshot, keep)
        self.events.write(f"Checkpoint {made.name}")
        return made

    @asynccontextmanager
    async def changing(self) -> AsyncIterator[tuple[Job, Crawl | None]]:
        """The locked job, and its run if it has one, which meanwhile cannot end."""
        async with self._lock:
            if self.crawl and not self.crawl.loop.is_over:
                with self.crawl.loop.held():
                    yield self.crawl.job, self.crawl
            else:
                await self._until(lambda: not self.crawl)
                async with self._locked() as job:
                    yield job, None

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[Crawl]:
        """Its run, or failing that, one that is put together but fetches nothing."""
        async with self.changing() as (job, crawl):
            if crawl:
                yield crawl
            else:
                async with self._assembled(job) as crawl:
                    await crawl.updater.catch_up(job.seeds)
                    yield crawl

    async def change(self, job: Job, changes: Changes) -> None:
        """`job` comes from `changing` or `opened`."""
        if any(path == ("cluster", "redis") and value for path, value in changes.settings):
            raise UsageError("only a new job can join a cluster; add one with --redis")
        await self._owner.pool(job.change, changes)

    async def spread(self) -> None:
        """Returns once a change holds wherever the job runs."""

    async def refresh(self) -> None:
        """Brings up to date the state that its reports are made from."""

    async def why(self, url: str) -> Why:
        return await self._owner.pool(lambda: why(Job(self.path), url))

    async def nodes(self) -> list[NodeRow]:
        return []

    @asynccontextmanager
    async def queues(self) -> AsyncIterator[Queues]:
        """Through a connection of their own."""
        if not (path := JobPaths(self.path).frontier).exists():
            raise CrawlError(f"{self.name} has not been started, so it has no queues yet")
        frontier = await LocalFrontier.open(path, self._owner.pool, writable=False)
        try:
            yield frontier
        finally:
            await frontier.close()

    def _assembled(self, job: Job) -> AbstractAsyncContextManager[Crawl]:
        if job.settings.base.cluster.redis:
            raise CrawlError(f"{job.paths.settings} has gained cluster.redis; restart the service")
        return assemble(job, self._owner.runtime, self._hooks)

    @asynccontextmanager
    async def _locked(self) -> AsyncIterator[Job]:
        if self._job:
            yield self._job
            return
        if self.is_deleted:
            raise CrawlError(f"{self.name} has been deleted")
        job: Job = self._known if self._known else await self._owner.pool(Job, self.path)
        await self._owner.pool(job.lock)
        self._known = job if self.state in ACTIVE else None
        try:
            yield job
        finally:
            job.unlock()

    def launch(self) -> Deferred[None]:
        self._is_running = True
        stored = self._become(JobState.RUNNING)
        self._chore(self._supervise())
        return stored

    async def _supervise(self) -> None:
        is_fault = False
        try:
            state, message = await self._run()
            self._faults = 0
        except Exception as error:
            self._faults += 1
            is_fault = is_worth_retrying(error, self._faults)
            state, message = JobState.PAUSED if is_fault else JobState.FAILED, explain(error)
            if not isinstance(error, CrawlError | OSError):
                _log.failure("{job} failed", job=self.name)
        wish, self._wish = self._wish, None
        self.crawl, self._is_running = None, False
        if self._is_leaving and state != JobState.FINISHED:
            self._notify()
            return
        if is_fault and not wish:
            self._pause_itself(message)
        elif wish and state == JobState.PAUSED:
            is_stop = wish[1] == Ending.STOPPED
            self._become(
                JobState.STOPPED if is_stop else state, message or Ending.STOPPED * is_stop
            )
        else:
            self._become(state, message)
        is_news = (
            self._faults == 1 if self._retry else self.state in (JobState.FINISHED, JobState.FAILED)
        )
        if is_news and (url := self._webhook or self._owner.webhook):
            self._chore(self._call_webhook(url))

    async def _run(self) -> tuple[JobState, str]:
        async with AsyncExitStack() as stack:
            async with self._lock:
                job = await stack.enter_async_context(self._locked())
                self._adopt(job.settings.base)
                await self._owner.pool(check_room, self.path, self._room_wanted)
                crawl = await stack.enter_async_context(self._assembled(job))
                self.crawl = crawl
            if self._wish:
                crawl.stop(*self._wish)
            watch = Watch(
                crawl, self._owner.pool, lambda: self._chore(self._checkpoint_by_itself())
            )
            before = crawl.crawl_stats.total("succeeded").urls
            try:
                ending = await watch.over(crawl.run(self.tell))
            finally:
                self._adopt(crawl.context.config.base)
                if crawl.crawl_stats.total("succeeded").urls > before:
                    self._faults = 0
        if ending in (Ending.PAUSED, Ending.STOPPED):
            return (JobState.PAUSED, "") if ending == Ending.PAUSED else (JobState.STOPPED, ending)
        has_failed = ending in RAN_OUT and not crawl.crawl_stats.got_anywhere
        return (JobState.FAILED, NO_SEED) if has_failed else (JobState.FINISHED, ending)

    def _adopt(self, settings: Settings) -> None:
        self._webhook, self._room_wanted = settings.notify.webhook, settings.engine.min_free_bytes
        self._network = settings.network

    def _end_run(self, grace: float, ending: Ending) -> None:
        self._wish = grace, ending
        if self.crawl:
            self.crawl.stop(grace, ending)

    def _pause_itself(self, reason: str) -> None:
        """What is stored still says that it runs, so it tries again after a restart too."""
        self.status = JobStatus(
            JobState.PAUSED, f"{reason}; it goes on by itself once it can", self._clock.seconds()
        )
        if self._faults == 1:
            self.events.write(f"Paused: {reason}", alert=True)
        self._retry = self._clock.callLater(
            retry_pause(self._faults), lambda: self._chore(self._try_again())
        )
        self._notify()

    async def _try_again(self) -> None:
        due = self._retry
        try:
            await self._owner.pool(check_room, self.path, self._room_wanted * 3 // 2)
        except OSError:
            if self._retry is due:
                self._retry = self._clock.callLater(
                    retry_pause(1), lambda: self._chore(self._try_again())
                )
        else:
            if self._retry is due:
                self.launch()

    def _cancel_retry(self) -> None:
        if self._retry and self._retry.active():
            self._retry.cancel()
        self._retry = None

    async def _checkpoint_by_itself(self) -> None:
        try:
            if not self._copying.locked:
                await self._checkpoint_when_due()
        except (CrawlError, OSError) as error:
            self.events.write(f"A checkpoint failed: {explain(error)}", alert=True)

    async def _checkpoint_when_due(self) -> None:
        await self.checkpoint()

    async def _report(self) -> None:
        try:
            async with self._copying:
                await self._owner.pool(write_reports, self.path, Ending.STOPPED)
        except (CrawlError, OSError) as error:
            self.events.write(f"The reports failed: {explain(error)}", alert=True)
        finally:
            self._is_reporting = False
            self._notify()

    async def _call_webhook(self, url: str) -> None:
        if problem := await webhook.post(self._clock, url, await self.stats(), self._network):
            await self.events.write(f"The webhook failed: {problem}", alert=True)

    def _become(self, state: JobState, message: str = "") -> Deferred[None]:
        self._cancel_retry()
        self._known = self._known if state in ACTIVE else None
        self._is_reporting |= state == JobState.STOPPED
        stored = super()._become(state, message)
        if state == JobState.STOPPED:
            self._chore(self._report())
        return stored

    async def _settled(self) -> Stats:
        await self._until(lambda: not self._wish)
        await self._owner.thread(lambda: None)  # By now its status is stored.
        return await self.stats()
