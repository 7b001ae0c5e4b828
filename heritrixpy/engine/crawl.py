"""One run of a job: what comes before and after the loop, and what may be asked meanwhile."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from heritrixpy.engine.context import CrawlContext
from heritrixpy.engine.loop import LIMITS, RAN_OUT, Ending, Loop
from heritrixpy.engine.recovery import recover
from heritrixpy.engine.stats import CrawlStats
from heritrixpy.engine.trap_counts import recount_traps
from heritrixpy.engine.updater import FrontierUpdater
from heritrixpy.frontier import host_counts
from heritrixpy.frontier.census import take_census
from heritrixpy.frontier.counts import UrlCounts
from heritrixpy.frontier.interface import JOB_METADATA, Frontier, FrontierSnapshot
from heritrixpy.frontier.progress import Census
from heritrixpy.frontier.store import Store
from heritrixpy.job.browser import browser_setup
from heritrixpy.job.directory import Job
from heritrixpy.job.paths import JobPaths
from heritrixpy.logs.lines import Warn, ignore
from heritrixpy.model import RequestSpec
from heritrixpy.reports.registry import write_reports
from heritrixpy.settings.paths import located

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
        retries_dead_seeds: bool,
        find_browser: Callable[[str], str],
    ) -> None:
        self.job = job
        self.frontier = frontier
        self.context = context
        self.loop = loop
        self.crawl_stats = crawl_stats
        self._retries_dead_seeds = retries_dead_seeds
        self._find_browser = find_browser
        self.updater = FrontierUpdater(loop, frontier)

    async def run(self, tell: Warn = ignore) -> Ending:
        crawl_stats = self.crawl_stats
        self.context.workers.warm_up()
        await self._count_hosts()
        await self.updater.catch_up(self.job.seeds)
        # Retry a job in which no seed answered, since the operator has likely fixed the cause.
        if (
            self._retries_dead_seeds
            and crawl_stats.ending in RAN_OUT
            and not crawl_stats.got_anywhere
        ):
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
        if ending not in (Ending.PAUSED, Ending.STOPPED):
            await recount_traps(self.loop, self.frontier)
        async with self.loop.commit_lock():
            await self._close_archives()
        if self.loop.peers:
            await self.loop.peers.sum_up()
        # Skip the reports on a pause or stop: they are slow, and the operator is waiting.
        if ending not in (Ending.PAUSED, Ending.STOPPED):
            await self._keep_census(with_all_queues=False)
            await self.context.thread(write_reports, self.job.path)
        return ending

    async def _keep_census(self, with_all_queues: bool) -> None:
        census = await self.context.thread(_census, self.job.path, with_all_queues)
        self.crawl_stats.keep_census(census)
        async with self.loop.commit_lock():
            await self.loop.commit()

    async def retake_census(self) -> None:
        """Counts the last run's problems again, if it ended with a count of them."""
        if self.crawl_stats.ending in (*RAN_OUT, *LIMITS):
            # A change of settings may have taken hosts out of retirement, with their queues.
            await self._keep_census(with_all_queues=True)

    async def _count_hosts(self) -> None:
        """Adds the counts by host that an earlier release did not keep."""
        async with self.loop.commit_lock():
            counts = await self.context.thread(_lacking_counts, self.job.paths.frontier)
            self.context.transaction.add_counts(counts)

    async def _queue_earlier_imports(self) -> None:
        """A recrawl covers what was imported into the earlier job, since no link may lead there."""
        config = self.context.config
        if not config.base.dedup.since or await self.frontier.metadata(JOB_METADATA, [_IMPORTS]):
            return
        earlier = JobPaths(located(config.base.dedup.since, self.job.path)).frontier
        urls = await self.context.thread(_imported_urls, earlier) if earlier.exists() else []
        uris = (config.uri_for(RequestSpec(url), source=url) for url in urls)
        await self.updater.queue(uri for uri in uris if not config.rejected_by(uri))
        self.context.transaction.set_metadata(JOB_METADATA, _IMPORTS, b"queued")

    def stop(self, grace: float, ending: Ending = Ending.STOPPED) -> None:
        self.loop.stop(ending, grace)

    async def snapshot(self) -> FrontierSnapshot:
        """Closes the archives and snapshots the frontier, so that the two agree."""
        async with self.loop.commit_lock():
            self.crawl_stats.note("CHECKPOINTING TO checkpoints")
            await self._close_archives()
            return await self.frontier.snapshot()

    async def _close_archives(self) -> None:
        self.context.transaction.close_archives()
        await self.loop.commit()

    async def reload(self) -> None:
        """Take up the job's settings and seeds as they are now."""
        context, job = self.context, self.job
        config = await context.thread(job.config, context.widened[:])
        browser = await context.thread(browser_setup, job.path, config.settings, self._find_browser)
        for prefix in context.widened:  # A seed may have redirected meanwhile.
            config.scope.prefixes.add(prefix)
        context.config, context.browser = config, browser
        self.loop.rendering.restart()
        context.shares.divide()
        context.workers.configure(config.settings, config.scope)
        self.crawl_stats.interval = config.base.engine.progress_seconds
        self.loop.recall()
        # Links that the old config rejected can be judged again only once they are stored.
        await context.workers.catch_up()
        async with self.loop.commit_lock():
            await self.loop.commit()
        await self.updater.catch_up(job.seeds)


def _census(job: Path, with_all_queues: bool) -> Census:
    with closing(Store(JobPaths(job).summary)) as store:
        return take_census(store, with_all_queues)


def _lacking_counts(state: Path) -> UrlCounts:
    with closing(Store(state)) as store:
        return host_counts.lacking(store)


def _imported_urls(state: Path) -> list[str]:
    with closing(Store(state)) as store:
        return [uri.url for uri in store.imported()]
