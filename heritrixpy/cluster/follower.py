"""A managed job that is one node of a cluster, and follows the orders that it finds in Redis."""

from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from msgspec.structs import replace
from twisted.internet import defer

from heritrixpy.cluster import commands
from heritrixpy.cluster.agreement import SharedSettings
from heritrixpy.cluster.commands import ClusterCommands, Node, Presence
from heritrixpy.cluster.errors import Outage
from heritrixpy.cluster.member import Member, take_part
from heritrixpy.cluster.node_info import NodeInfo, read_node_info
from heritrixpy.cluster.servers import Servers, connected
from heritrixpy.engine.crawl import Crawl
from heritrixpy.engine.loop import Ending
from heritrixpy.job.directory import Changes, Job
from heritrixpy.job.status import JobState
from heritrixpy.runner.job import JobRunner
from heritrixpy.runner.state import ACTIVE, Owner
from heritrixpy.settings.schema import Settings
from heritrixpy.util.errors import CrawlError, UsageError, explain

_POLL_SECONDS = 0.5
_RATE_SAMPLES = 20
_FAREWELL_SECONDS = 3


class Follower(JobRunner):
    def __init__(
        self, owner: Owner, path: Path, locked: Job | None = None, runs_on: bool = False
    ) -> None:
        super().__init__(owner, path, locked, runs_on)
        self._member: Member | None = None
        self._node_info, self._settings = NodeInfo(), Settings()
        self._servers: Servers | None = None
        """The connections on which it listens for orders. They outlast a run."""
        self._others: list[Node] = []
        self._ordering = defer.DeferredLock()
        """Keeps an order that was heard from undoing a later one that was given here."""
        self._checkpoints: int | None = None
        self._is_attending = self._is_catching_up = self._is_started_by_hand = False
        self._outage = ""
        self._warnings: set[str] = set()
        self._samples: deque[tuple[float, int]] = deque(maxlen=_RATE_SAMPLES)
        if self.state == JobState.PAUSED:
            self._attend()

    async def _read_files(self) -> None:
        def read() -> tuple[Settings, NodeInfo]:
            return Job(self.path).settings.base, read_node_info(self.path)

        self._settings, self._node_info = await self._owner.pool(read)
        if not self._settings.cluster.redis:
            raise UsageError(f"{self.path} is a node of a cluster, so it needs cluster.redis")

    @asynccontextmanager
    async def _connected(self, may_join: bool = False) -> AsyncIterator[Servers]:
        await self._read_files()
        if not (self._node_info.identity or may_join):
            raise CrawlError(f"{self.name} has not joined its cluster yet; start it first")
        async with connected(
            self._clock, self.path, self._settings, self._node_info.identity
        ) as servers:
            yield servers

    async def _agree(self, servers: Servers, job: Job, changes: Changes | None = None) -> NodeInfo:
        self._node_info = await SharedSettings(
            servers, job, self._node_info, self._owner.pool
        ).reach(changes)
        return self._node_info

    @asynccontextmanager
    async def _assembled(self, job: Job) -> AsyncIterator[Crawl]:
        async with self._connected(may_join=True) as servers:
            is_new = not self._node_info.identity
            for misgiving in await servers.misgivings():
                self._warn_once(misgiving)
            node_info = await self._agree(servers, job)
            if self._is_started_by_hand:
                async with self._ordering:
                    await commands.wish(servers.first, JobState.RUNNING, JobState.STOPPED)
                self._is_started_by_hand = False
            async with take_part(
                job, self._owner.runtime, servers, node_info, self._hooks
            ) as member:
                if is_new or self._outage:
                    verb = "Joined" if is_new else "Rejoined"
                    self._say(f"{verb} the cluster {servers.name} as node {node_info.node}")
                    self._set_outage("")
                self._member = member
                self._attend()
                try:
                    yield member.crawl
                finally:
                    self._member = None

    async def _run(self) -> tuple[JobState, str]:
        self.refusal = None
        try:
            return await self._run_through_outages()
        except UsageError as error:
            self.refusal = error
            raise
        finally:
            self._outage = ""

    async def _run_through_outages(self) -> tuple[JobState, str]:
        while True:
            try:
                return await super()._run()
            except Outage as outage:
                if not self._node_info.identity:  # More likely a slip in the URL.
                    raise
                self.crawl, text = None, f"Waiting to rejoin: {outage}"
                if not self._outage:
                    self._say(text, alert=True)
                self._set_outage(text)
            await self._doze(lambda: self._wish)
            if self._wish:
                is_pause = self._wish[1] == Ending.PAUSED
                return (JobState.PAUSED, "") if is_pause else (JobState.STOPPED, Ending.STOPPED)

    def _set_outage(self, text: str) -> None:
        self._outage, self.status = text, replace(self.status, message=text)
        self._notify()

    def _say(self, text: str, alert: bool = False) -> None:
        self.events.write(text, alert)
        if self.tell != self.events.write:
            self.tell(text)

    def _warn_once(self, text: str) -> None:
        if text not in self._warnings:
            self._warnings.add(text)
            self._say(text, alert=True)

    async def _doze(self, until: Callable[[], object]) -> None:
        with suppress(defer.TimeoutError):
            await self._until(until).addTimeout(_POLL_SECONDS, self._clock)

    async def leave(self) -> None:
        def hang_up() -> None:
            if self._servers:
                self._servers.close()

        left = defer.Deferred.fromCoroutine(super().leave())
        await self._until(lambda: not self._is_running)
        patience = self._clock.callLater(_FAREWELL_SECONDS, hang_up)
        await left
        if patience.active():
            patience.cancel()

    def _attend(self) -> None:
        if not self._is_attending:
            self._is_attending = True
            self._chore(self._keep_attending())

    def _is_away(self) -> bool:
        return not self._is_running and (self._is_leaving or self.state not in ACTIVE)

    async def _keep_attending(self) -> None:
        try:
            while not self._is_away():
                # A run meets the same trouble, and tells of it.
                with suppress(CrawlError, OSError):
                    async with self._connected() as self._servers:
                        while await self._report_in(self._servers):
                            await self._doze(self._is_away)
                self._servers, self._others = None, []
                await self._doze(self._is_away)
        finally:
            self._is_attending = False

    async def _report_in(self, servers: Servers) -> bool:
        """Returns whether it will again."""
        async with self._ordering:
            is_away, node = self._is_away(), self._node_info.node
            heard = await commands.attend(servers.first, node, self._presence())
            if is_away:
                return False
            self._follow(heard)
        everyone = await commands.nodes(servers.first)
        self._others = [it for it in everyone if it.is_live and it.node != node]
        self._samples += [
            (self._clock.seconds(), it.documents) for it in everyone if it.node == node
        ]
        return True

    def _presence(self) -> Presence:
        crawl, rate = self.crawl, 0.0
        if crawl and len(self._samples) > 1:
            (then, before), (now, documents) = self._samples[0], self._samples[-1]
            rate = round((documents - before) / (now - then), 2)
        return Presence(
            place=self._node_info.place,
            state=JobState.STOPPED if self._is_away() and self.state in ACTIVE else self.state,
            lease_seconds=self._settings.cluster.lease_seconds,
            revision=self._revision,
            checkpoints=self._checkpoints or 0,
            active_hosts=len(crawl.loop.visits) if crawl else 0,
            fetching=crawl.context.fetcher.connections.held() if crawl else 0,
            urls_per_second=rate,
        )

    @property
    def _revision(self) -> int:
        return self._member.revision if self._member else self._node_info.revision

    def _follow(self, heard: ClusterCommands) -> None:
        if self._checkpoints is None:
            self._checkpoints = heard.checkpoints
        is_stopping = self._wish and self._wish[1] == Ending.STOPPED
        if self.state not in ACTIVE or is_stopping or self._is_leaving or self._is_started_by_hand:
            return
        if heard.wish == JobState.STOPPED:
            self._chore(self._do(self.withdraw()))
        elif heard.wish == JobState.PAUSED and (self.state == JobState.RUNNING or self._retry):
            self._chore(self._do(super().pause()))
        elif heard.wish == JobState.RUNNING and self.state == JobState.PAUSED and not self._retry:
            self.launch()
        is_behind = heard.revision > self._revision or heard.checkpoints > self._checkpoints
        if is_behind and not self._is_catching_up:
            self._is_catching_up = True
            self._chore(self._do(self._catch_up(heard)))

    async def _do(self, work: Awaitable[object]) -> None:
        try:
            await work
        except Outage:
            pass
        except (CrawlError, OSError) as error:
            self._warn_once(f"An order to the cluster failed here: {explain(error)}")

    async def _catch_up(self, heard: ClusterCommands) -> None:
        try:
            if heard.revision > self._revision:
                await self._take_up_changes()
            if heard.checkpoints > (self._checkpoints or 0):
                try:
                    await super().checkpoint()
                finally:
                    self._checkpoints = max(heard.checkpoints, self._checkpoints or 0)
        finally:
            self._is_catching_up = False

    async def _take_up_changes(self) -> None:
        async with self.changing() as (job, crawl):
            member = self._member
            try:
                async with self._connected() as servers:
                    node_info = await self._agree(servers, job)
                if crawl and member:
                    await crawl.reload()
                    member.revision = node_info.revision
            except CrawlError as error:
                if crawl:  # It must not go on by rules that the others have dropped.
                    crawl.loop.fail(error)
                raise
