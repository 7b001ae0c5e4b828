"""The runner of a job that is a node of a cluster. Its operations act on the whole crawl.

Each one changes the commands in Redis, which the other nodes follow, and then does here what it
would do to a job on its own. `stop_here` and a shutdown concern this node alone.
"""

import math
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing, suppress
from math import inf
from pathlib import Path

from msgspec.structs import replace
from twisted.internet.defer import Deferred
from twisted.internet.task import deferLater

from heritrixpy.cluster import commands
from heritrixpy.cluster.agreement import is_shared
from heritrixpy.cluster.commands import Presence
from heritrixpy.cluster.follower import Follower
from heritrixpy.cluster.overview import write_overview
from heritrixpy.cluster.reader import Reader
from heritrixpy.cluster.why import why_in_cluster
from heritrixpy.engine.crawl import Crawl
from heritrixpy.frontier.interface import JOB_METADATA, Queues
from heritrixpy.frontier.progress import Times, times_in
from heritrixpy.frontier.store import Store
from heritrixpy.job.directory import Changes, Job
from heritrixpy.job.paths import JobPaths
from heritrixpy.job.status import Checkpoint, JobState, NodeRow, Stats, Why, stats_of
from heritrixpy.process.parts import check_parts
from heritrixpy.runner.job import JobRunner
from heritrixpy.runner.owner import Owner
from heritrixpy.runner.state import ACTIVE, ENDED
from heritrixpy.util.errors import CrawlError, DamagedState, UsageError, explain

_POLL_SECONDS = 0.1
_SPREAD_SECONDS = 120
_LEAVE_SECONDS = 3


class ClusterJob(JobRunner):
    # The cluster may have finished without this node.
    REPEATS_AFTER = (JobState.CREATED, *ENDED)

    def __init__(
        self, owner: Owner, path: Path, locked: Job | None = None, resume_if_running: bool = False
    ) -> None:
        super().__init__(owner, path, locked, resume_if_running)
        self._refresh_due = 0.0
        self._is_overview_stale = False
        """The node was stopped while paused, so its overview is as old as the pause."""
        self._follower = Follower(self)

    def assembled(self, job: Job) -> AbstractAsyncContextManager[Crawl]:
        return self._follower.assembled(job)

    async def run(self) -> tuple[JobState, str]:
        return await self._follower.through_outages(super().run)

    async def leave(self) -> None:
        """A Redis that does not answer delays the shutdown by a few seconds at most."""
        left = Deferred.fromCoroutine(super().leave())
        await self.machine.until(lambda: not self.machine.is_running)
        timeout = self._reactor.callLater(_LEAVE_SECONDS, self._follower.hang_up)
        await left
        if timeout.active():
            timeout.cancel()

    @property
    def holds_place(self) -> bool:
        """A paused node keeps its place, since another node may resume it."""
        return self.state in ACTIVE

    @property
    def _has_joined(self) -> bool:
        return JobPaths(self.path).node_info.exists()

    async def _await_others(
        self, is_there: Callable[[Presence], object], seconds: float = inf
    ) -> None:
        """Waits until `is_there` holds for each other node that has not stopped or gone silent."""
        deadline = self._reactor.seconds() + seconds
        async with self._follower.connected() as servers:
            while not self.machine.is_leaving:
                live = [it for it in await commands.nodes(servers.first) if it.is_live]
                late = {it.node for it in live if not is_there(it.said)} - {
                    self._follower.node_info.node
                }
                if not late:
                    return
                if self._reactor.seconds() > deadline:
                    raise CrawlError(
                        f"the change is made, but node {min(late)} has yet to take it up; "
                        "see its alerts"
                    )
                await deferLater(self._reactor, _POLL_SECONDS)

    async def stats(self) -> Stats:
        stats = await super().stats()
        if self._follower.outage:
            return replace(stats, status=self._follower.outage)
        if not self.crawl and self.state in ACTIVE and self._follower.servers:
            with suppress(CrawlError):
                progress = await Reader(self._follower.servers).progress()
                stats = replace(stats_of(self.name, self.status, progress), upload=stats.upload)
        others = [it.said for it in self._follower.others if stats.state == JobState.RUNNING]
        return replace(
            stats,
            fetching=stats.fetching + sum(it.fetching for it in others),
            active_hosts=stats.active_hosts + sum(it.active_hosts for it in others),
        )

    async def start(self, checkpoint: str = "") -> Stats:
        """A node that joins a paused crawl is paused too. One that is paused resumes them all."""
        if checkpoint and await self.owner.pool(self._times) is not None:
            raise UsageError(
                "a cluster goes back by restoring its Redis snapshots, and a node needs "
                "--checkpoint only if its own state is damaged"
            )
        if self.state not in ACTIVE:
            self._follower.restart_cluster_on_joining()
        elif self.state != JobState.RUNNING and self._has_joined:
            await self._follower.command(JobState.RUNNING)
        return await super().start(checkpoint)

    async def pause(self) -> Stats:
        if self.state not in ACTIVE:
            return await self.pause_here()
        await self.machine.until(
            lambda: self.crawl or self._follower.outage or not self.machine.is_running
        )
        await self._follower.command(JobState.PAUSED)
        await self.pause_here()
        # Or `nodes` would say "pausing" until this one next reports in.
        await self._follower.report_now()
        await self._await_others(
            lambda it: it.state == JobState.PAUSED or self.state != JobState.PAUSED
        )
        return await self.stats()

    async def stop(self) -> Stats:
        if self.state not in ACTIVE or not self._has_joined:
            return await self.stop_here()
        try:
            await self._follower.command(JobState.STOPPED)
        except (CrawlError, OSError) as error:
            await self.stop_here()
            raise CrawlError(f"only this node has stopped: {explain(error)}") from None
        return await self.stop_here()

    def request_stop(self) -> None:
        self._is_overview_stale |= self.state == JobState.PAUSED
        super().request_stop()

    async def report_after_stop(self) -> None:
        is_stale, self._is_overview_stale = self._is_overview_stale, False
        try:
            if is_stale:
                await self._write_overview()
        except (CrawlError, OSError) as error:
            self.events.write(f"The reports are as of the pause: {explain(error)}", alert=True)
        finally:
            await super().report_after_stop()

    async def checkpoint(self) -> Checkpoint:
        number = await self._follower.command_checkpoint()
        made = await self.checkpoint_here()
        await self._await_others(lambda it: it.checkpoints >= number)
        return made

    async def checkpoint_when_due(self) -> None:
        """Each node's timer comes due, and one checkpoint serves them all."""
        async with self._follower.connected() as servers:
            spacing = self._follower.settings.checkpoint.interval_seconds * 0.9
            is_ours = await servers.first.call("take_checkpoint_turn", spacing)
        if is_ours:
            await self.checkpoint()

    async def change(self, job: Job, changes: Changes) -> None:
        concerns_all = changes.seeds.lines() or any(is_shared(path) for path, _ in changes.settings)
        if self._has_joined and concerns_all:
            async with self._follower.connected() as servers:
                await self._follower.agree(servers, job, changes)
        else:
            await self.owner.pool(job.change, changes, check_parts)

    async def propagate(self) -> None:
        revision = self._follower.node_info.revision
        if self._follower.servers:
            await self._await_others(lambda it: it.revision >= revision, _SPREAD_SECONDS)

    def _times(self) -> Times | None:
        """Returns None if the node's own state is missing or damaged."""
        with suppress(DamagedState):
            if JobPaths(self.path).frontier.exists():
                with closing(Store(JobPaths(self.path).frontier)) as store:
                    return times_in(store.metadata(JOB_METADATA))
        return None

    async def refresh(self) -> None:
        if self.state in ACTIVE:
            await self._write_overview()

    async def refresh_if_due(self) -> None:
        """Uses at most 5% of the time that passes."""
        began = self._reactor.seconds()
        if began >= self._refresh_due:
            self._refresh_due = math.inf
            try:
                with suppress(CrawlError):  # While Redis is down, the last copy will do.
                    await self.refresh()
            finally:
                now = self._reactor.seconds()
                self._refresh_due = now + max(1, (now - began) * 20)

    async def _write_overview(self) -> None:
        if times := await self.owner.pool(self._times):
            async with self._follower.connected() as servers:
                await write_overview(servers, self.path, times, self.owner.pool)

    @asynccontextmanager
    async def queues(self) -> AsyncIterator[Queues]:
        async with self._follower.connected() as servers:
            yield Reader(servers)

    async def why(self, url: str) -> Why:
        pool = self.owner.pool
        return await why_in_cluster(self._reactor, await pool(Job, self.path), url, pool)

    async def nodes(self) -> list[NodeRow]:
        async with self._follower.connected() as servers:
            nodes = await commands.nodes(servers.first)
        return [
            NodeRow(
                node=it.node,
                place=it.said.place,
                state="lost" if it.is_lost else it.said.state,
                documents=it.documents,
                urls_per_second=it.said.urls_per_second if it.is_live else 0,
                active_hosts=it.said.active_hosts if it.is_live else 0,
                fetching=it.said.fetching if it.is_live else 0,
                silent_seconds=round(it.silent_seconds, 1),
            )
            for it in sorted(nodes, key=lambda it: it.said.place)
        ]
