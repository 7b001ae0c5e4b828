"""The one place where a job's parts are put together, and taken apart again."""

import shutil
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, closing
from pathlib import Path

from msgspec import msgpack

from heritrixpy.dedup.recrawl import take_in
from heritrixpy.dedup.revalidation import Conditions
from heritrixpy.dedup.setup import processor_settings
from heritrixpy.engine.commit import Committer
from heritrixpy.engine.connectivity import Lookout
from heritrixpy.engine.context import Spent, Stage
from heritrixpy.engine.jars import Jars
from heritrixpy.engine.loop import LIMITS, RAN_OUT, Ending, Loop
from heritrixpy.engine.recovery import recover
from heritrixpy.engine.runtime import Machine, within_reach
from heritrixpy.engine.stats import Meter
from heritrixpy.engine.updater import AMNESTY, Intake
from heritrixpy.fetch.fetcher import Fetcher
from heritrixpy.frontier.census import take_census
from heritrixpy.frontier.interface import JOB_NOTE, PREFIX_NOTE, Frontier, Snapshot
from heritrixpy.frontier.local import LocalFrontier
from heritrixpy.frontier.progress import Census, summary_file
from heritrixpy.frontier.store import Store
from heritrixpy.job.directory import CANONICALIZE, Job, canonicalization
from heritrixpy.job.output import MARKS, Output, OutputMarks
from heritrixpy.job.status import state_file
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
        self, job: Job, frontier: Frontier, stage: Stage, loop: Loop, meter: Meter
    ) -> None:
        self.job = job
        self.frontier = frontier
        self.stage = stage
        self.loop = loop
        self.meter = meter
        self.intake = Intake(loop, frontier)

    async def run(self, tell: Warn = ignore) -> Ending:
        meter = self.meter
        self.stage.workers.warm_up()
        await self.intake.catch_up(self.job.seeds)
        # A job that got nowhere is tried afresh: its operator has likely put something right.
        if meter.ending in RAN_OUT and not meter.got_anywhere:
            await self.intake.pardon()
            await self.intake.retry(None, lambda outcome: outcome.cause)
        await recover(self.job, self.loop, self.frontier, tell)
        await self._queue_earlier_imports()
        meter.begin(self.stage.rules.base.engine.progress_seconds)
        ending = meter.ending = await self.loop.run()
        meter.limit = LIMITS.get(ending, "")
        await meter.log_progress(fetching=0, active_hosts=0, due=True)
        meter.event(f"{'PAUSED' if ending == Ending.PAUSED else 'ENDED'} - {ending}", running=False)
        async with self.loop.alone():
            await self._close_archives()
        if self.loop.peers:
            await self.loop.peers.sum_up()
        # A wide crawl's reports take a while, and whoever interrupted it is waiting.
        if ending not in (Ending.PAUSED, Ending.STOPPED):
            meter.keep_census(await self.stage.thread(_census, self.job.path))
            async with self.loop.alone():
                await self.loop.commit()
            await self.stage.thread(write_reports, self.job.path)
        return ending

    async def _queue_earlier_imports(self) -> None:
        """A recrawl covers what was imported into the earlier job, since no link may lead there."""
        rules = self.stage.rules
        if not rules.base.dedup.since or await self.frontier.notes(JOB_NOTE, [_IMPORTS]):
            return
        earlier = state_file(located(rules.base.dedup.since, self.job.path))
        urls = await self.stage.thread(_imported_urls, earlier) if earlier.exists() else []
        uris = (CrawlURI(url, rules.key(url), source=url) for url in urls)
        await self.intake.queue(uri for uri in uris if not rules.objection(uri))
        self.stage.committer.pending.batch.notes[JOB_NOTE, _IMPORTS] = b"queued"

    def stop(self, grace: float, ending: Ending = Ending.STOPPED) -> None:
        self.loop.stop(ending, grace)

    async def snapshot(self) -> Snapshot:
        """Every record that it knows of is in a closed archive."""
        async with self.loop.alone():
            self.meter.note("CHECKPOINTING TO checkpoints")
            await self._close_archives()
            return await self.frontier.snapshot()

    async def _close_archives(self) -> None:
        self.stage.committer.pending.roll_over = True
        await self.loop.commit()

    async def reload(self) -> None:
        """Take up the job's settings and seeds as they are now."""
        stage, job = self.stage, self.job
        rules = await stage.thread(job.rules, stage.widened[:])
        for prefix in stage.widened:  # A seed may have redirected meanwhile.
            rules.scope.prefixes.add(prefix)
        stage.rules, stage.fetcher.network.settings = rules, within_reach(rules.base.network)
        stage.workers.configure(rules.settings, rules.scope)
        self.meter.interval = rules.base.engine.progress_seconds
        self.loop.recall()
        # What the old rules have rejected can be judged again only once it is stored.
        await stage.workers.catch_up()
        async with self.loop.alone():
            await self.loop.commit()
        await self.intake.catch_up(job.seeds)


def _census(job: Path) -> Census:
    with closing(Store(summary_file(job))) as store:
        return take_census(store)


def _imported_urls(state: Path) -> list[str]:
    with closing(Store(state)) as store:
        return [uri.url for uri in store.imported()]


def _empty(scratch: Path) -> None:
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(0o700, exist_ok=True)


@asynccontextmanager
async def assemble(
    job: Job, machine: Machine, open_frontier: OpenFrontier = LocalFrontier.open
) -> AsyncIterator[Crawl]:
    """The job must be locked. Whatever an earlier run left uncommitted is undone first."""
    clock, scratch = machine.reactor, str(job.scratch)
    async with AsyncExitStack() as stack:
        thread = stack.enter_context(closing(machine.thread("commit")))
        helper = stack.enter_context(closing(machine.thread("parse")))
        frontier = await open_frontier(job.state_file, thread)
        stack.push_async_callback(frontier.close)

        notes = await frontier.notes(JOB_NOTE)
        marks = msgpack.decode(notes[MARKS], type=OutputMarks) if MARKS in notes else None
        output = stack.enter_context(closing(await thread(Output, job.path, marks)))
        committer = Committer(frontier, output, thread)
        await thread(_empty, job.scratch)
        stack.push_async_callback(thread, _empty, job.scratch)

        widened = list(await frontier.notes(PREFIX_NOTE))
        rules = await helper(job.rules, widened)
        await helper(check_parts, job.path, rules.settings)
        await helper(take_in, job.path, rules.settings)
        base, jars, meter = rules.base, Jars(frontier), await Meter.load(clock, frontier, committer)
        await jars.take_in(await helper(job.cookies), rules.own_sites, committer.pending.batch)
        amnesty = msgpack.decode(notes[AMNESTY]) if AMNESTY in notes else 0.0

        count = base.engine.workers or machine.default_workers()
        workers = Workers(clock, machine.spawn, count, scratch, lambda error: loop.fail(error))
        stack.callback(workers.close)
        fetcher = Fetcher(
            clock,
            stack.enter_context(closing(machine.network(within_reach(base.network), scratch))),
            stack.enter_context(closing(machine.names(base.dns))),
            machine.turns,
            has_room=lambda fetching: loop.has_room(fetching),
            on_cookies=jars.changed,
        )
        spent = Spent(meter.total("documents").urls, meter.total("succeeded").bytes)
        lookout = Lookout(clock, fetcher, notes)
        stage = Stage(
            clock, rules, fetcher, lookout, workers, committer, helper, spent, widened, amnesty
        )
        if base.dedup.is_on:
            workers.processors[DEDUPLICATOR] = processor_settings(job.path, base.dedup)
        if base.dedup.is_on and base.dedup.since:
            stage.conditions = await helper(Conditions, job.path, helper)
            stack.push_async_callback(stage.conditions.close)
        loop: Loop = Loop(stage, frontier, jars, meter)
        workers.configure(rules.settings, rules.scope)
        if clock.seconds() < meter.times.last:  # It has been set back since.
            await frontier.reconsider()
        committer.pending.batch.notes[JOB_NOTE, CANONICALIZE] = canonicalization(rules.settings)
        # The marks must be stored before any file grows, or a crash would disown them.
        await loop.commit()
        yield Crawl(job, frontier, stage, loop, meter)
