"""The one place where a job's parts are put together, and taken apart again."""

import shutil
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, closing
from pathlib import Path

from msgspec import msgpack

from heritrixpy.dedup.recrawl import load_earlier_job
from heritrixpy.dedup.revalidation import Revalidation
from heritrixpy.dedup.setup import processor_settings
from heritrixpy.engine.commit import Committer
from heritrixpy.engine.connectivity import ConnectivityCheck
from heritrixpy.engine.context import CrawlContext, Spent
from heritrixpy.engine.jars import Jars
from heritrixpy.engine.loop import LIMITS, RAN_OUT, Ending, Loop
from heritrixpy.engine.recovery import recover
from heritrixpy.engine.runtime import Runtime, within_reach
from heritrixpy.engine.stats import CrawlStats
from heritrixpy.engine.updater import FAILURES_RESET, FrontierUpdater
from heritrixpy.fetch.fetcher import Fetcher
from heritrixpy.frontier.census import take_census
from heritrixpy.frontier.interface import JOB_METADATA, PREFIX_METADATA, Frontier, FrontierSnapshot
from heritrixpy.frontier.local import LocalFrontier
from heritrixpy.frontier.progress import Census
from heritrixpy.frontier.store import Store
from heritrixpy.job.directory import CANONICALIZE, Job, canonicalization
from heritrixpy.job.output import OFFSETS, Output, OutputOffsets
from heritrixpy.job.paths import JobPaths
from heritrixpy.logs.lines import Warn, ignore
from heritrixpy.model import CrawlURI
from heritrixpy.process.parts import DEDUPLICATOR, check_parts
from heritrixpy.process.workers import Workers
from heritrixpy.reports.registry import write_reports
from heritrixpy.settings.paths import located
from heritrixpy.util.threads import Offload

OpenFrontier = Callable[[Path, Offload], Awaitable[Frontier]]

_IMPORTS = "earlier-imports"


class Crawl:
    """One run of a job."""

    def __init__(
        self,
        job: Job,
        frontier: Frontier,
        context: CrawlContext,
        loop: Loop,
        crawl_stats: CrawlStats,
    ) -> None:
        self.job = job
        self.frontier = frontier
        self.context = context
        self.loop = loop
        self.crawl_stats = crawl_stats
        self.updater = FrontierUpdater(loop, frontier)

    async def run(self, tell: Warn = ignore) -> Ending:
        crawl_stats = self.crawl_stats
        self.context.workers.warm_up()
        await self.updater.catch_up(self.job.seeds)
        # A job that got nowhere is tried afresh: its operator has likely put something right.
        if crawl_stats.ending in RAN_OUT and not crawl_stats.got_anywhere:
            await self.updater.reset_host_failures()
            await self.updater.retry(None, lambda outcome: outcome.cause)
        await recover(self.job, self.loop, self.frontier, tell)
        await self._queue_earlier_imports()
        crawl_stats.begin(self.context.config.base.engine.progress_seconds)
        ending = crawl_stats.ending = await self.loop.run()
        crawl_stats.limit = LIMITS.get(ending, "")
        await crawl_stats.log_progress(fetching=0, active_hosts=0, due=True)
        crawl_stats.event(
            f"{'PAUSED' if ending == Ending.PAUSED else 'ENDED'} - {ending}", running=False
        )
        async with self.loop.commit_lock():
            await self._close_archives()
        if self.loop.peers:
            await self.loop.peers.sum_up()
        # A wide crawl's reports take a while, and whoever interrupted it is waiting.
        if ending not in (Ending.PAUSED, Ending.STOPPED):
            crawl_stats.keep_census(await self.context.thread(_census, self.job.path))
            async with self.loop.commit_lock():
                await self.loop.commit()
            await self.context.thread(write_reports, self.job.path)
        return ending

    async def _queue_earlier_imports(self) -> None:
        """A recrawl covers what was imported into the earlier job, since no link may lead there."""
        rules = self.context.config
        if not rules.base.dedup.since or await self.frontier.metadata(JOB_METADATA, [_IMPORTS]):
            return
        earlier = JobPaths(located(rules.base.dedup.since, self.job.path)).frontier
        urls = await self.context.thread(_imported_urls, earlier) if earlier.exists() else []
        uris = (CrawlURI(url, rules.key(url), source=url) for url in urls)
        await self.updater.queue(uri for uri in uris if not rules.rejected_by(uri))
        self.context.committer.pending.batch.metadata[JOB_METADATA, _IMPORTS] = b"queued"

    def stop(self, grace: float, ending: Ending = Ending.STOPPED) -> None:
        self.loop.stop(ending, grace)

    async def snapshot(self) -> FrontierSnapshot:
        """Every record that it knows of is in a closed archive."""
        async with self.loop.commit_lock():
            self.crawl_stats.note("CHECKPOINTING TO checkpoints")
            await self._close_archives()
            return await self.frontier.snapshot()

    async def _close_archives(self) -> None:
        self.context.committer.pending.roll_over = True
        await self.loop.commit()

    async def reload(self) -> None:
        """Take up the job's settings and seeds as they are now."""
        context, job = self.context, self.job
        rules = await context.thread(job.config, context.widened[:])
        for prefix in context.widened:  # A seed may have redirected meanwhile.
            rules.scope.prefixes.add(prefix)
        context.config, context.fetcher.network.settings = rules, within_reach(rules.base.network)
        context.workers.configure(rules.settings, rules.scope)
        self.crawl_stats.interval = rules.base.engine.progress_seconds
        self.loop.recall()
        # What the old rules have rejected can be judged again only once it is stored.
        await context.workers.catch_up()
        async with self.loop.commit_lock():
            await self.loop.commit()
        await self.updater.catch_up(job.seeds)


def _census(job: Path) -> Census:
    with closing(Store(JobPaths(job).summary)) as store:
        return take_census(store)


def _imported_urls(state: Path) -> list[str]:
    with closing(Store(state)) as store:
        return [uri.url for uri in store.imported()]


def _empty(scratch: Path) -> None:
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(0o700, exist_ok=True)


@asynccontextmanager
async def assemble(
    job: Job, runtime: Runtime, open_frontier: OpenFrontier = LocalFrontier.open
) -> AsyncIterator[Crawl]:
    """The job must be locked. Whatever an earlier run left uncommitted is undone first."""
    clock, scratch = runtime.reactor, str(job.paths.scratch)
    async with AsyncExitStack() as stack:
        thread = stack.enter_context(closing(runtime.thread("commit")))
        helper = stack.enter_context(closing(runtime.thread("parse")))
        frontier = await open_frontier(job.paths.frontier, thread)
        stack.push_async_callback(frontier.close)

        notes = await frontier.metadata(JOB_METADATA)
        offsets = msgpack.decode(notes[OFFSETS], type=OutputOffsets) if OFFSETS in notes else None
        output = stack.enter_context(closing(await thread(Output, job.path, offsets)))
        committer = Committer(frontier, output, thread)
        await thread(_empty, job.paths.scratch)
        stack.push_async_callback(thread, _empty, job.paths.scratch)

        widened = list(await frontier.metadata(PREFIX_METADATA))
        rules = await helper(job.config, widened)
        await helper(check_parts, job.path, rules.settings)
        await helper(load_earlier_job, job.path, rules.settings)
        base, jars, crawl_stats = (
            rules.base,
            Jars(frontier),
            await CrawlStats.load(clock, frontier, committer),
        )
        await jars.load_cookie_file(
            await helper(job.cookies), rules.own_sites, committer.pending.batch
        )
        failures_reset_at = (
            msgpack.decode(notes[FAILURES_RESET]) if FAILURES_RESET in notes else 0.0
        )

        count = base.engine.workers or runtime.default_workers()
        workers = Workers(clock, runtime.spawn, count, scratch, lambda error: loop.fail(error))
        stack.callback(workers.close)
        fetcher = Fetcher(
            clock,
            stack.enter_context(closing(runtime.network(within_reach(base.network), scratch))),
            stack.enter_context(closing(runtime.names(base.dns))),
            runtime.turns,
            has_room=lambda fetching: loop.has_room(fetching),
            on_cookies=jars.changed,
        )
        spent = Spent(crawl_stats.total("documents").urls, crawl_stats.total("succeeded").bytes)
        connectivity = ConnectivityCheck(clock, fetcher, notes)
        context = CrawlContext(
            clock,
            rules,
            fetcher,
            connectivity,
            workers,
            committer,
            helper,
            spent,
            widened,
            failures_reset_at,
        )
        if base.dedup.is_on:
            workers.processors[DEDUPLICATOR] = processor_settings(job.path, base.dedup)
        if base.dedup.is_on and base.dedup.since:
            context.revalidation = await helper(Revalidation, job.path, helper)
            stack.push_async_callback(context.revalidation.close)
        loop: Loop = Loop(context, frontier, jars, crawl_stats)
        workers.configure(rules.settings, rules.scope)
        if clock.seconds() < crawl_stats.times.last:  # It has been set back since.
            await frontier.reconsider()
        committer.pending.batch.metadata[JOB_METADATA, CANONICALIZE] = canonicalization(
            rules.settings
        )
        # The marks must be stored before any file grows, or a crash would disown them.
        await loop.commit()
        yield Crawl(job, frontier, context, loop, crawl_stats)
