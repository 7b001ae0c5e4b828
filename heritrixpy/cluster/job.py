"""The operations of a job that is a node. They act on the whole crawl.

Each changes the orders in Redis, which the other nodes follow, and then does here what it would do
to a job on its own. Only `withdraw`, and the end of the process, concern this node alone.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing, suppress
from math import inf

from msgspec.structs import replace
from twisted.internet.task import deferLater

from heritrixpy.cluster import commands
from heritrixpy.cluster.agreement import is_shared
from heritrixpy.cluster.commands import Presence
from heritrixpy.cluster.follower import Follower
from heritrixpy.cluster.overview import write_overview
from heritrixpy.cluster.reader import Reader
from heritrixpy.cluster.why import why_in_cluster
from heritrixpy.frontier.interface import JOB_METADATA, Queues
from heritrixpy.frontier.progress import Times, times_in
from heritrixpy.frontier.store import Store
from heritrixpy.job.directory import Changes, Job
from heritrixpy.job.paths import JobPaths
from heritrixpy.job.status import Checkpoint, JobState, NodeRow, Stats, Why, stats_of
from heritrixpy.runner.state import ACTIVE
from heritrixpy.util.errors import CrawlError, DamagedState, UsageError, explain

_POLL_SECONDS = 0.1
_SPREAD_SECONDS = 120


class NodeJob(Follower):
    _has_missed_the_end = False
    """It was stopped between runs, so its overview is as old as its pause."""

    @property
    def _has_joined(self) -> bool:
        return JobPaths(self.path).node_info.exists()

    async def _order(self, state: JobState) -> None:
        async with self._connected() as servers:
            await commands.wish(servers.first, state)

    async def _await_others(
        self, is_there: Callable[[Presence], object], seconds: float = inf
    ) -> None:
        """Those that stop or fall silent are not waited for."""
        deadline = self._clock.seconds() + seconds
        async with self._connected() as servers:
            while not self._is_leaving:
                live = [it for it in await commands.nodes(servers.first) if it.is_live]
                late = {it.node for it in live if not is_there(it.said)} - {self._node_info.node}
                if not late:
                    return
                if self._clock.seconds() > deadline:
                    raise CrawlError(
                        f"the change is made, but node {min(late)} has yet to take it up; "
                        "see its alerts"
                    )
                await deferLater(self._clock, _POLL_SECONDS)

    async def stats(self) -> Stats:
        stats = await super().stats()
        if self._outage:
            return replace(stats, status=self._outage)
        if not self.crawl and self.state in ACTIVE and self._servers:
            with suppress(CrawlError):
                stats = stats_of(self.name, self.status, await Reader(self._servers).progress())
        others = [it.said for it in self._others if stats.state == JobState.RUNNING]
        return replace(
            stats,
            fetching=stats.fetching + sum(it.fetching for it in others),
            active_hosts=stats.active_hosts + sum(it.active_hosts for it in others),
        )

    async def start(self, checkpoint: str = "") -> Stats:
        """A node that joins a paused crawl is paused too. One that is paused resumes them all."""
        if checkpoint and await self._owner.pool(self._times) is not None:
            raise UsageError(
                "a cluster goes back by restoring its Redis snapshots, and a node needs "
                "--checkpoint only if its own state is damaged"
            )
        if self.state not in ACTIVE:
            self._is_started_by_hand = True
        elif self.state != JobState.RUNNING and self._has_joined:
            async with self._ordering:
                await self._order(JobState.RUNNING)
        return await super().start(checkpoint)

    async def pause(self) -> Stats:
        if self.state not in ACTIVE:
            return await super().pause()
        await self._until(lambda: self.crawl or self._outage or not self._is_running)
        async with self._ordering:
            await self._order(JobState.PAUSED)
        await super().pause()
        # Or `nodes` would say "pausing" until this one next reports in.
        async with self._connected() as servers, self._ordering:
            await commands.attend(servers.first, self._node_info.node, self._presence())
        await self._await_others(
            lambda it: it.state == JobState.PAUSED or self.state != JobState.PAUSED
        )
        return await self.stats()

    async def stop(self) -> Stats:
        if self.state not in ACTIVE or not self._has_joined:
            return await self.withdraw()
        try:
            async with self._ordering:
                self._is_started_by_hand = False
                await self._order(JobState.STOPPED)
        except (CrawlError, OSError) as error:
            await self.withdraw()
            raise CrawlError(f"only this node has stopped: {explain(error)}") from None
        return await self.withdraw()

    async def withdraw(self) -> Stats:
        self._has_missed_the_end |= self.state == JobState.PAUSED
        return await super().withdraw()

    async def _report(self) -> None:
        is_stale, self._has_missed_the_end = self._has_missed_the_end, False
        try:
            if is_stale:
                await self._write_overview()
        except (CrawlError, OSError) as error:
            self.events.write(f"The reports are as of the pause: {explain(error)}", alert=True)
        finally:
            await super()._report()

    async def checkpoint(self) -> Checkpoint:
        async with self._connected() as servers:
            # First, so that whatever the snapshots count as done is in an archive that gets closed.
            await commands.save_snapshots(servers)
            async with self._ordering:
                number = self._checkpoints = await servers.first.call("checkpoint")
        made = await super().checkpoint()
        await self._await_others(lambda it: it.checkpoints >= number)
        return made

    async def _checkpoint_when_due(self) -> None:
        """Each node's timer comes due, and one checkpoint serves them all."""
        async with self._connected() as servers:
            spacing = self._settings.checkpoint.interval_seconds * 0.9
            is_ours = await servers.first.call("take_checkpoint_turn", spacing)
        if is_ours:
            await self.checkpoint()

    async def change(self, job: Job, changes: Changes) -> None:
        concerns_all = changes.seeds.lines() or any(is_shared(path) for path, _ in changes.settings)
        if self._has_joined and concerns_all:
            async with self._connected() as servers:
                await self._agree(servers, job, changes)
        else:
            await self._owner.pool(job.change, changes)

    async def spread(self) -> None:
        revision = self._node_info.revision
        if self._servers:
            await self._await_others(lambda it: it.revision >= revision, _SPREAD_SECONDS)

    def _times(self) -> Times | None:
        """None if its own state is missing or damaged."""
        with suppress(DamagedState):
            if JobPaths(self.path).frontier.exists():
                with closing(Store(JobPaths(self.path).frontier)) as store:
                    return times_in(store.metadata(JOB_METADATA))
        return None

    async def refresh(self) -> None:
        if self.state in ACTIVE:
            await self._write_overview()

    async def _write_overview(self) -> None:
        if times := await self._owner.pool(self._times):
            async with self._connected() as servers:
                await write_overview(servers, self.path, times, self._owner.pool)

    @asynccontextmanager
    async def queues(self) -> AsyncIterator[Queues]:
        async with self._connected() as servers:
            yield Reader(servers)

    async def why(self, url: str) -> Why:
        pool = self._owner.pool
        return await why_in_cluster(self._clock, await pool(Job, self.path), url, pool)

    async def nodes(self) -> list[NodeRow]:
        async with self._connected() as servers:
            nodes = await commands.nodes(servers.first)
        return [
            NodeRow(
                node=it.node,
                place=it.said.place,
                state="lost" if it.is_lost else it.said.state,
                documents=it.documents,
                urls_per_second=it.said.urls_per_second * it.is_live,
                active_hosts=it.said.active_hosts * it.is_live,
                fetching=it.said.fetching * it.is_live,
                silent_seconds=round(it.silent_seconds, 1),
            )
            for it in sorted(nodes, key=lambda it: it.said.place)
        ]
