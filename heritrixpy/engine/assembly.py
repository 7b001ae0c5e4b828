"""The one place where a job's parts are put together, and taken apart again."""

import shutil
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from msgspec import msgpack

from heritrixpy.dedup.recrawl import load_earlier_job
from heritrixpy.dedup.revalidation import Revalidation
from heritrixpy.dedup.setup import processor_settings
from heritrixpy.engine.commit import Committer, Review
from heritrixpy.engine.connectivity import ConnectivityCheck
from heritrixpy.engine.context import CrawlContext, Peers, Spent
from heritrixpy.engine.crawl import Crawl
from heritrixpy.engine.jars import Jars
from heritrixpy.engine.loop import Loop
from heritrixpy.engine.rendering import RenderScheduler
from heritrixpy.engine.robots_cache import RobotsCache
from heritrixpy.engine.runtime import Runtime
from heritrixpy.engine.stats import CrawlStats
from heritrixpy.engine.transaction import Transaction
from heritrixpy.engine.updater import FAILURES_RESET
from heritrixpy.fetch.fetcher import Fetcher
from heritrixpy.frontier.interface import JOB_METADATA, PREFIX_METADATA, Frontier
from heritrixpy.frontier.local import LocalFrontier
from heritrixpy.job.browser import browser_setup
from heritrixpy.job.directory import CANONICALIZE, RENDERS_BY_DEFAULT, Job, canonicalization
from heritrixpy.job.output import OFFSETS, Output, OutputOffsets
from heritrixpy.logs.lines import ignore
from heritrixpy.process.parts import DEDUPLICATOR, check_parts
from heritrixpy.process.workers import Workers
from heritrixpy.settings.schema import Table
from heritrixpy.util.threads import Offload

OpenFrontier = Callable[[Path, Offload], Awaitable[Frontier]]


def _empty(scratch: Path) -> None:
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(0o700, exist_ok=True)


@dataclass(frozen=True)
class Hooks:
    """How a run differs from an ordinary job's. A crawl is not changed once it is assembled."""

    open_frontier: OpenFrontier = LocalFrontier.open
    on_alert: Callable[[str], object] = ignore
    on_archives_closed: Callable[[], object] = bool
    processors: dict[str, Table] = field(default_factory=dict)
    """More processors of our own for the workers, with their settings."""
    review: Review | None = None
    revalidates: bool = True
    """A recrawl may make conditional requests, whose 304 has no body."""
    retries_dead_seeds: bool = True
    """A job in which no seed answered starts over."""
    join: Callable[[Crawl], Peers] | None = None
    """Makes the run a node of a cluster."""


@asynccontextmanager
async def assemble(job: Job, runtime: Runtime, hooks: Hooks | None = None) -> AsyncIterator[Crawl]:
    """Builds one run of a locked job. Whatever an earlier run left uncommitted is undone first."""
    hooks, clock, scratch = hooks or Hooks(), runtime.reactor, str(job.paths.scratch)
    async with AsyncExitStack() as stack:
        thread = stack.enter_context(closing(runtime.thread("commit")))
        helper = stack.enter_context(closing(runtime.thread("parse")))
        frontier = await hooks.open_frontier(job.paths.frontier, thread)
        stack.push_async_callback(frontier.close)

        stored = await frontier.metadata(JOB_METADATA)
        offsets = msgpack.decode(stored[OFFSETS], type=OutputOffsets) if OFFSETS in stored else None
        output = stack.enter_context(closing(await thread(Output, job.path, offsets)))
        await thread(_empty, job.paths.scratch)
        stack.push_async_callback(thread, _empty, job.paths.scratch)

        widened = list(await frontier.metadata(PREFIX_METADATA))
        config = await helper(job.config, widened)
        await helper(check_parts, job.path, config.settings)
        await helper(load_earlier_job, job.path, config.settings)
        browser = await helper(browser_setup, job.path, config.settings, runtime.find_browser)
        base, transaction, jars = config.base, Transaction(), Jars(frontier)
        crawl_stats = await CrawlStats.load(clock, frontier, transaction)
        await jars.load_cookie_file(await helper(job.cookies), config.own_sites, transaction)

        processors, revalidation = dict(hooks.processors), None
        if base.dedup.is_on:
            processors[DEDUPLICATOR] = processor_settings(job.path, base.dedup)
        if base.dedup.is_on and base.dedup.since and hooks.revalidates:
            revalidation = await helper(Revalidation, job.path, config.settings, helper)
            stack.push_async_callback(revalidation.close)
        count = base.engine.workers or runtime.shares.cores
        workers = Workers(clock, runtime.spawn, count, scratch, lambda error: loop.fail(error))
        workers.processors = processors
        stack.callback(workers.close)
        workers.configure(config.settings, config.scope)

        network = runtime.network(base.network, scratch, lambda: context.config.room)
        stack.callback(network.close)
        fetcher = Fetcher(
            clock,
            network,
            stack.enter_context(closing(runtime.names(base.dns))),
            runtime.turns,
            has_room=lambda fetching: loop.has_room(fetching),
            on_cookies=jars.changed,
        )
        context: CrawlContext = CrawlContext(
            clock=clock,
            config=config,
            fetcher=fetcher,
            connectivity=ConnectivityCheck(clock, fetcher, stored),
            workers=workers,
            shares=runtime.shares,
            transaction=transaction,
            robots=RobotsCache(frontier, transaction, helper, lambda error: loop.fail(error)),
            thread=helper,
            spent=Spent(crawl_stats.total("documents").urls, crawl_stats.total("succeeded").bytes),
            widened=widened,
            failures_reset_at=msgpack.decode(stored[FAILURES_RESET])
            if FAILURES_RESET in stored
            else 0,
            browser=browser,
            revalidation=revalidation,
        )
        stack.enter_context(runtime.shares.including(context))
        committer = Committer(frontier, output, thread, hooks.review, hooks.on_archives_closed)
        rendering = partial(
            RenderScheduler, frontier=frontier, jars=jars, job=job.path, spawn=runtime.renderer
        )
        loop: Loop = Loop(
            context, frontier, committer, jars, crawl_stats, hooks.on_alert, rendering
        )
        stack.push_async_callback(loop.rendering.tabs.closed)
        if clock.seconds() < crawl_stats.times.last:  # The clock has been set back since.
            await frontier.reconsider()
        transaction.set_metadata(JOB_METADATA, CANONICALIZE, canonicalization(config.settings))
        if OFFSETS not in stored:
            transaction.set_metadata(JOB_METADATA, RENDERS_BY_DEFAULT, b"yes")
        # The offsets must be stored before any file grows, or recovery could not cut it back.
        await loop.commit()
        crawl = Crawl(
            job,
            frontier,
            context,
            loop,
            crawl_stats,
            hooks.retries_dead_seeds,
            runtime.find_browser,
        )
        if hooks.join:
            peers = loop.peers = hooks.join(crawl)
            network.may_send = peers.may_send
        queued = crawl_stats.frontier_counts.queued
        yield crawl
        # An operation has taken URLs out of the queues of a job that is not running.
        is_idle = not (crawl_stats.has_begun or hooks.join)
        if is_idle and (await frontier.frontier_counts()).queued < queued:
            await crawl.retake_census()
