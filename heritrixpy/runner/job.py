"""The job runner, behind `crawl`, the service, Spider, `batch fetch` and a cluster node.

A pause is the end of a run, and resuming is a new one. So is the way out of a full disk or a
failed write. There is thus one way to stop and one way to start, and a crash tests both.
"""

import dataclasses
import errno
import gc
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    closing,
    suppress,
)
from functools import partial
from pathlib import Path

from msgspec import DecodeError
from msgspec.structs import replace
from twisted.internet import defer
from twisted.internet.defer import Deferred, DeferredLock
from twisted.logger import Logger

from heritrixpy.engine.assembly import Hooks, assemble
from heritrixpy.engine.crawl import Crawl
from heritrixpy.engine.loop import RAN_OUT, Ending
from heritrixpy.engine.runtime import Runtime
from heritrixpy.frontier.interface import Queues
from heritrixpy.frontier.local import LocalFrontier
from heritrixpy.frontier.progress import Progress, with_findings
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
from heritrixpy.job.uploads import upload_status
from heritrixpy.process.parts import check_parts
from heritrixpy.reports.registry import write_reports
from heritrixpy.reports.why import why
from heritrixpy.runner import webhook
from heritrixpy.runner.actions import ActionTaker
from heritrixpy.runner.courier import Courier
from heritrixpy.runner.leftovers import finish_output, is_cut_short
from heritrixpy.runner.owner import Owner
from heritrixpy.runner.state import ACTIVE, ENDED, StateMachine
from heritrixpy.runner.watch import (
    Watch,
    check_room,
    has_room_again,
    is_worth_retrying,
    retry_pause,
)
from heritrixpy.settings.schema import Settings
from heritrixpy.util.errors import CrawlError, UsageError, explain

NO_SEED = "no seed could be fetched"

_PREPARING = "Reading its seeds and state"
_GRACE_SECONDS = 3
_FOREVER = 1e9
_log = Logger(namespace="heritrixpy")


@dataclasses.dataclass(frozen=True)
class Embedding:
    """How a spider or `batch fetch` runs its job.

    An embedded job never pauses itself: a fault ends the run, and the caller gets the error. The
    caller also judges a run in which no seed answered, and a stop writes no reports.
    """

    hooks: Hooks
    grace_seconds: float = _GRACE_SECONDS
    """How long a stop waits for requests under way."""
    before_run: Callable[[Crawl], Awaitable[None]] | None = None
    after_run: Callable[[Crawl, Ending], Awaitable[None]] | None = None


class JobRunner:
    REPEATS_AFTER: tuple[JobState, ...] = (JobState.FINISHED,)
    """After these states, a run that finishes with nothing fetched is no news."""

    def __init__(
        self,
        owner: Owner,
        path: Path,
        locked: Job | None = None,
        resume_if_running: bool = False,
        embedding: Embedding | None = None,
    ) -> None:
        """`locked` is the job, if the caller holds its lock for as long as the runner lives."""
        self.owner, self.path, self.name = owner, path, locked.name if locked else path.name
        self.machine = StateMachine(
            owner,
            path,
            self.name,
            self._on_change,
            is_fresh=bool(locked),
            resume_if_running=resume_if_running,
        )
        self.events = self.machine.events
        self.courier = Courier(
            owner, path, self.machine, self.has_ended, self._finish_output, self.announce
        )
        self.tell: Callable[[str], object] | None = None
        """Shows a message to whoever is watching the job, as at a terminal."""
        self.crawl: Crawl | None = None
        self.error: Exception | None = None
        """The error that ended the last run, if any."""
        self.was_already_finished = False
        """The last run found the job finished, and fetched nothing."""
        self.is_deleted = False
        self.hooks = dataclasses.replace(
            embedding.hooks if embedding else Hooks(),
            on_alert=partial(self.announce, alert=True),
            on_archives_closed=self.courier.on_archives_closed,
        )
        self._embedding = embedding
        self._reactor = owner.runtime.reactor
        self._job = locked
        self._cached_job: Job | None = None
        """Kept over a pause, since a long list of seeds is slow to read."""
        self._lock, self._copying = DeferredLock(), DeferredLock()
        self._is_reporting = False
        self._settings = Settings()
        self._progress = Progress()
        """The last figures that could be read."""
        self._done_at_launch: int | None = None
        self._faults = 0
        """Runs in a row that a fault has ended, with nothing gained in between."""
        self.actions = ActionTaker(self)
        if not embedding:
            self.actions.follow_state()

    @property
    def status(self) -> JobStatus:
        return self.machine.status

    @property
    def state(self) -> JobState:
        return self.machine.state

    @property
    def holds_place(self) -> bool:
        """Whether it counts towards max-running. One that paused itself will go on by itself."""
        return self.state in (JobState.RUNNING, JobState.PAUSING) or self.machine.is_retrying

    def has_ended(self) -> bool:
        """Whether the last run is over, and its reports are written."""
        return self.state in ENDED and not self._is_reporting

    async def _finish_output(self) -> None:
        if await self.owner.pool(is_cut_short, self.path):
            async with self.changing() as (job, crawl):
                if not crawl:
                    await self.owner.pool(finish_output, job, self.state.title())

    async def stats(self) -> Stats:
        upload = None
        if not self.crawl or self.crawl.context.config.base.upload.to:
            upload = await self.owner.pool(upload_status, self.path)
        collection = self.owner.collection_of(self.name)
        stats = replace(await self._crawl_stats(), upload=upload, collection=collection)
        is_queued = stats.state == JobState.QUEUED
        return replace(stats, status=self.owner.why_queued()) if is_queued else stats

    async def _crawl_stats(self) -> Stats:
        if crawl := self.crawl:
            fetching, hosts = crawl.context.fetcher.connections.held(), len(crawl.loop.visits)
            progress, checked = crawl.crawl_stats.progress(), JobPaths(self.path).qa
            if checked.exists():
                progress = await self.owner.pool(with_findings, progress, checked)
            status = (
                self.status
                if crawl.crawl_stats.has_begun
                else replace(self.status, message=_PREPARING)
            )
            return stats_of(self.name, status, progress, fetching=fetching, active_hosts=hosts)
        try:
            progress = self._progress = await self.owner.pool(read_progress, self.path)
            stored = await self.owner.pool(read_status, self.path)
        except (CrawlError, DecodeError) as error:
            return stats_of(self.name, JobStatus(JobState.FAILED, str(error)), Progress())
        except OSError as error:  # Raising it would hide the other jobs from a list of them.
            unread = f"its figures could not be read ({explain(error)})"
            message = "; ".join(filter(None, (self.status.message, unread)))
            return stats_of(self.name, replace(self.status, message=message), self._progress)
        if not self._job:
            self.machine.adopt(stored)
        status = (
            replace(self.status, message=_PREPARING) if self.machine.is_running else self.status
        )
        return stats_of(self.name, status, progress)

    async def _prepare_start(self, checkpoint: str) -> None:
        if checkpoint:
            async with self._copying, self._lock:
                if self.machine.is_running:
                    raise CrawlError(f"{self.name} is running; pause or stop it first")
                async with self._locked() as job:
                    name = await self.owner.pool(go_back, job, checkpoint)
            self.machine.forget_last_run()
            self.events.write(f"Went back to checkpoint {name}")
        await self.machine.until(lambda: not (self.machine.desired_state or self._is_reporting))
        self._check_present()

    async def start_paused(self, checkpoint: str = "") -> Stats:
        """Queues the seeds of a job that is not active, and fetches nothing until `resume`."""
        await self._prepare_start(checkpoint)
        async with self.opened():
            pass
        if self.state not in (*ACTIVE, JobState.QUEUED):
            self.machine.become(JobState.PAUSED, "at its start")
        return await self._settled()

    async def start(self, checkpoint: str = "") -> Stats:
        await self._prepare_start(checkpoint)
        if self.state == JobState.PAUSED and (self.holds_place or self.owner.has_free_place()):
            self.launch()
        elif self.state not in (JobState.RUNNING, JobState.QUEUED):
            self.machine.become(JobState.QUEUED)
            self.owner.schedule()
        # Nothing starts a foreground crawl again by itself, so its start need not be stored.
        await (self.machine.flushed() if self._job else self.machine.confirm())
        return await self.stats()

    async def start_in_turn(self) -> None:
        """Like `start`, but a collection's run waits for the one under way."""
        await self.start()

    async def resume(self) -> Stats:
        if self.state not in ACTIVE:
            raise CrawlError(f"{self.name} is {self.state}, not paused; use start")
        return await self.start()

    def _check_present(self) -> None:
        if self.machine.is_leaving or self.is_deleted:
            raise CrawlError(
                f"{self.name} has been deleted"
                if self.is_deleted
                else "the service is shutting down"
            )

    async def pause(self) -> Stats:
        """ClusterJob overrides `pause`, `stop` and `checkpoint`, but not their `_here` forms."""
        return await self.pause_here()

    async def pause_here(self) -> Stats:
        self._check_present()
        if self.state not in ACTIVE:
            raise CrawlError(f"{self.name} is {self.state}, so there is nothing to pause")
        if not self.machine.is_running:
            self.machine.become(JobState.PAUSED)
        elif not self.machine.desired_state:
            self.machine.request_pause()
            self._end_crawl()
        return await self._settled()

    async def stop(self) -> Stats:
        return await self.stop_here()

    async def stop_here(self) -> Stats:
        self.request_stop()
        return await self._settled()

    def request_stop(self) -> None:
        """Begins to stop the job in this process, without waiting."""
        if self.machine.is_running:
            self.machine.request_stop()
            self._end_crawl()
        elif self.state in (JobState.QUEUED, JobState.PAUSED):
            self.machine.become(JobState.STOPPED, Ending.STOPPED)

    async def run_once(self, stop: Deferred[None]) -> None:
        """Runs an embedded job until it ends or `stop` fires. Raises the error that ended it."""
        self.launch()
        stop.addCallback(lambda _: self.interrupt())
        await self.machine.until(lambda: not self.machine.is_running)
        if isinstance(self.error, OSError) and self.error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise CrawlError(f"{explain(self.error)}; make room, and run it again") from self.error
        if self.error:
            raise self.error
        upload = (await self.wait_for_upload()).upload
        if upload and upload.problem and not stop.called:
            raise CrawlError(f"{upload.problem}; to go on: heritrixpy upload {self.path}")

    def interrupt(self) -> None:
        """Stops the job for Ctrl-C, which does not wait for its upload."""
        self.courier.give_up()
        self.request_stop()

    async def wait_for_upload(self) -> Stats:
        """For a command that is about to exit, and so cannot wait out a long outage."""
        await self.courier.finish_upload(self._settings.upload.retry_seconds)
        return await self.stats()

    async def upload_now(self) -> Stats:
        """Tries the upload at once, and raises if that fails."""
        self._check_present()
        if not await self.owner.pool(lambda: Job(self.path).settings.base.upload.to):
            raise UsageError(f"{self.name} has no upload.to; set it to s3://BUCKET/PREFIX")
        await self.machine.until(lambda: not self._is_reporting)
        self.courier.resume(again=True)
        await self.courier.finish_upload()
        stats = await self.stats()
        if stats.upload and stats.upload.problem:
            raise CrawlError(stats.upload.problem)
        return stats

    async def wait(self, timeout: float | None = None) -> Stats:
        ended = self.machine.until(lambda: self.has_ended() or self.machine.is_leaving)
        try:
            await (ended if timeout is None else ended.addTimeout(timeout, self._reactor))
        except defer.TimeoutError:
            raise CrawlError(f"{self.name} is still {self.state}") from None
        if self.state not in ENDED:
            raise CrawlError("the service is shutting down")
        return await self.stats()

    async def leave(self) -> None:
        """Ends the run for a shutdown. The next process continues the job."""
        self.machine.leave()
        self.actions.follow_state()
        self._end_crawl()
        await self.machine.until(lambda: not self.machine.is_running)
        async with self._lock:
            pass
        await self.courier.close()
        await self.machine.drain()

    async def check_can_retire(self) -> None:
        if self.state in (*ACTIVE, JobState.QUEUED):
            raise CrawlError(f"{self.name} is {self.state}; stop it first")
        upload = await self.owner.pool(upload_status, self.path)
        if upload and upload.is_owed and JobPaths(self.path).frontier.exists():
            raise CrawlError(
                f"{self.name} is not yet all on S3; wait for that, "
                "or give it up by clearing its setting upload.to"
            )

    async def retire(self) -> None:
        """Prepares the job for deletion. Waiting and later operations are refused."""
        async with self._copying, self.changing() as (job, _):
            await self.check_can_retire()
            self.is_deleted = True
            await self.courier.close()
            if any(self.path.glob("*/*.open")) and job.paths.frontier.exists():
                with suppress(CrawlError):  # They stay .open, for verify --repair.
                    await self.owner.pool(close_output, job)
        await self.machine.stop_storing()

    async def checkpoint(self) -> Checkpoint:
        return await self.checkpoint_here()

    async def checkpoint_here(self) -> Checkpoint:
        async with self._copying:
            async with self.opened() as crawl:
                snapshot = await crawl.snapshot()
            keep = crawl.context.config.base.checkpoint.keep
            made = await self.owner.pool(write_checkpoint, crawl.job, snapshot, keep)
        self.events.write(f"Checkpoint {made.name}")
        return made

    @asynccontextmanager
    async def changing(self) -> AsyncIterator[tuple[Job, Crawl | None]]:
        """Yields the locked job, and its crawl if one is running. That cannot end meanwhile."""
        async with self._lock:
            if self.crawl and not self.crawl.loop.is_over:
                with self.crawl.loop.held():
                    yield self.crawl.job, self.crawl
            else:
                await self.machine.until(lambda: not self.crawl)
                async with self._locked() as job:
                    yield job, None

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[Crawl]:
        """Yields the running crawl, or else one that is assembled but fetches nothing."""
        async with self.changing() as (job, crawl):
            if crawl:
                yield crawl
            else:
                async with self.assembled(job) as crawl:
                    await crawl.updater.catch_up(job.seeds)
                    yield crawl

    async def change(self, job: Job, changes: Changes) -> None:
        """Writes changes to the job's files. `job` comes from `changing` or `opened`."""
        if any(path == ("cluster", "redis") and value for path, value in changes.settings):
            raise UsageError("only a new job can join a cluster; add one with --redis")
        await self.owner.pool(job.change, changes, check_parts)

    async def propagate(self) -> None:
        """Returns once a change holds wherever the job runs."""

    async def refresh_if_due(self) -> None:
        """Like `refresh`, for queries that come often and can do with an older state."""

    async def refresh(self) -> None:
        """Updates the state that the job's reports are made from."""

    async def why(self, url: str) -> Why:
        return await self.owner.pool(lambda: why(Job(self.path), url))

    async def nodes(self) -> list[NodeRow]:
        return []

    @asynccontextmanager
    async def queues(self) -> AsyncIterator[Queues]:
        """Yields the job's queues, on a separate read-only connection."""
        if not (path := JobPaths(self.path).frontier).exists():
            raise CrawlError(f"{self.name} has not been started, so it has no queues yet")
        frontier = await LocalFrontier.open(path, self.owner.pool, writable=False)
        try:
            yield frontier
        finally:
            await frontier.close()

    def assembled(self, job: Job) -> AbstractAsyncContextManager[Crawl]:
        if job.settings.base.cluster.redis and not self._embedding:
            raise CrawlError(f"{job.paths.settings} has gained cluster.redis; restart the service")
        return assemble(job, self.owner.runtime, self.hooks)

    @asynccontextmanager
    async def _locked(self) -> AsyncIterator[Job]:
        if self._job:
            yield self._job
            return
        if self.is_deleted:
            raise CrawlError(f"{self.name} has been deleted")
        job: Job = self._cached_job if self._cached_job else await self.owner.pool(Job, self.path)
        await self.owner.pool(job.lock)
        self._cached_job = job if self.state in ACTIVE else None
        try:
            yield job
        finally:
            job.unlock()

    def launch(self) -> None:
        self.error, self.was_already_finished, self._done_at_launch = None, False, None
        self.machine.begin_run()
        self.machine.in_background(self._supervise())

    async def _supervise(self) -> None:
        machine, will_retry = self.machine, False
        try:
            state, message = await self.run()
            self._faults = 0
        except Exception as error:
            self.error = error
            self._faults += 1
            will_retry = not self._embedding and is_worth_retrying(error, self._faults)
            state, message = JobState.PAUSED if will_retry else JobState.FAILED, explain(error)
            if not (self._embedding or isinstance(error, CrawlError | OSError)):
                _log.failure("{job} failed", job=self.name)
        if not self._embedding:
            gc.collect()  # A run's parts refer to each other, and the collector seldom runs.
        if will_retry and not machine.desired_state:
            is_news = self._faults == 1
            if is_news:
                self.events.write(f"Paused: {message}", alert=True)
            machine.pause_to_retry(message, retry_pause(self._faults), self._has_room, self.launch)
        else:
            has_failed = state == JobState.FAILED and not machine.is_leaving
            is_news = has_failed or (state == JobState.FINISHED and not self.was_already_finished)
            machine.end_run(state, message)
        if is_news and (url := self._settings.notify.webhook or self.owner.webhook):
            machine.in_background(self._call_webhook(url))

    async def run(self) -> tuple[JobState, str]:
        """Assembles and runs the crawl. Returns the job's next state, and its message."""
        try:
            async with AsyncExitStack() as stack:
                async with self._lock:
                    job = await stack.enter_async_context(self._locked())
                    self._settings = await self.owner.pool(lambda: job.settings.base)
                    await self.owner.pool(
                        check_room, self.path, self._settings.engine.min_free_bytes
                    )
                    await self.courier.owe()
                    crawl = self.crawl = await stack.enter_async_context(self.assembled(job))
                self.machine.notify()
                self.courier.on_archives_closed()  # By an earlier run, or by its repair.
                if self._done_at_launch is None:
                    self._done_at_launch = _urls_done(crawl)
                ending = await self._run_watched(crawl)
        finally:
            self.crawl = None
        if ending == Ending.PAUSED:
            return JobState.PAUSED, ""
        await self.courier.finish_checksums(
            lambda: ending == Ending.STOPPED or self.machine.desired_state
        )
        if ending == Ending.STOPPED:
            return JobState.STOPPED, ending
        if ending in RAN_OUT and not (crawl.crawl_stats.got_anywhere or self._embedding):
            return JobState.FAILED, NO_SEED
        self.was_already_finished = (
            self.machine.previous_state in self.REPEATS_AFTER
            and 0 < self._done_at_launch == _urls_done(crawl)
        )
        return JobState.FINISHED, ending

    async def _run_watched(self, crawl: Crawl) -> Ending:
        embedding = self._embedding
        if embedding and embedding.before_run:
            await embedding.before_run(crawl)
        if not embedding:
            await self.actions.take_before_run(crawl)
        self._end_crawl()
        watch = Watch(
            crawl, self.owner.pool, lambda: self.machine.in_background(self._timed_checkpoint())
        )
        before = crawl.crawl_stats.total("succeeded").urls
        try:
            ending = await watch.over(crawl.run(self.tell or self.events.write))
        finally:
            self._settings, self._progress = crawl.context.config.base, crawl.crawl_stats.progress()
            if crawl.crawl_stats.total("succeeded").urls > before:
                self._faults = 0
        if embedding and embedding.after_run:
            await embedding.after_run(crawl, ending)
        return ending

    def _end_crawl(self) -> None:
        """Passes a requested pause or stop on to the crawl, if there is one yet."""
        desired_state = self.machine.desired_state
        if self.crawl and desired_state == JobState.PAUSED:
            self.crawl.stop(_FOREVER, Ending.PAUSED)
        elif self.crawl and desired_state:
            self.crawl.stop(self._embedding.grace_seconds if self._embedding else _GRACE_SECONDS)

    async def _has_room(self) -> bool:
        least = self._settings.engine.min_free_bytes
        return await self.owner.pool(has_room_again, self.path, least, self.error)

    async def _timed_checkpoint(self) -> None:
        try:
            if not self._copying.locked:
                await self.checkpoint_when_due()
        except (CrawlError, OSError) as error:
            self.events.write(f"A checkpoint failed: {explain(error)}", alert=True)

    async def checkpoint_when_due(self) -> None:
        await self.checkpoint()

    def _on_change(self, state: JobState) -> None:
        if not self._embedding:
            self.actions.follow_state()
        if state not in ACTIVE:
            self._cached_job = None
        if state == JobState.STOPPED and not self._embedding:
            self._is_reporting = True
            self.machine.in_background(self.report_after_stop())
        elif state in ENDED:
            self.courier.resume()

    async def report_after_stop(self) -> None:
        """A run that ends by itself writes its own reports."""
        try:
            async with self._copying:
                await self.owner.pool(write_reports, self.path, Ending.STOPPED)
        except (CrawlError, OSError) as error:
            self.events.write(f"The reports failed: {explain(error)}", alert=True)
        finally:
            self._is_reporting = False
            self.courier.resume()
            self.machine.notify()

    def announce(self, text: str, alert: bool = False) -> None:
        """Logs an event, and shows it to whoever is watching the job."""
        self.events.write(text, alert)
        if self.tell:
            self.tell(text)

    async def _call_webhook(self, url: str) -> None:
        stats = await self.stats()
        if problem := await webhook.post(self._reactor, url, stats, self._settings.network):
            await self.events.write(f"The webhook failed: {problem}", alert=True)

    async def _settled(self) -> Stats:
        await self.machine.until(lambda: not self.machine.desired_state)
        await self.machine.confirm()
        return await self.stats()


def _urls_done(crawl: Crawl) -> int:
    return sum(crawl.crawl_stats.total(it).urls for it in ("succeeded", "failed", "disregarded"))


@asynccontextmanager
async def embedded(job: Job, runtime: Runtime, embedding: Embedding) -> AsyncIterator[JobRunner]:
    """Yields a runner for a locked job, ready for `run_once`."""
    with closing(Owner(runtime)) as owner:
        runner = JobRunner(owner, job.path, job, embedding=embedding)
        try:
            yield runner
        finally:
            await runner.leave()
