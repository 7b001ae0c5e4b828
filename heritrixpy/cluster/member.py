"""One run of a node: the ordinary crawl, on the Redis frontier, and in step with the others."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import replace
from math import ceil
from pathlib import Path

from twisted.internet.defer import Deferred

from heritrixpy.cluster.commands import ClusterCommands, commands_in
from heritrixpy.cluster.errors import Outage
from heritrixpy.cluster.frontier import RedisFrontier
from heritrixpy.cluster.lease import NodeLease, NodeLoad
from heritrixpy.cluster.logins import SharedLogins
from heritrixpy.cluster.node_info import NodeInfo
from heritrixpy.cluster.overview import write_overview
from heritrixpy.cluster.relay import Relay
from heritrixpy.cluster.responses import Responses
from heritrixpy.cluster.servers import Servers
from heritrixpy.engine.assembly import Hooks, assemble
from heritrixpy.engine.crawl import Crawl
from heritrixpy.engine.runtime import Runtime
from heritrixpy.job.directory import Job
from heritrixpy.job.status import JobState
from heritrixpy.util.errors import CrawlError
from heritrixpy.util.threads import Offload

_IDLE_SECONDS = 0.1


class Member:
    """Keeps a run in step with the other nodes. Implements the loop's `Peers`."""

    def __init__(
        self, crawl: Crawl, frontier: RedisFrontier, lease: NodeLease, revision: int
    ) -> None:
        self.crawl = crawl
        self.revision = revision
        """The revision of the settings and seeds that the crawl is using."""
        self._frontier = frontier
        self._first = frontier.servers.first
        self._lease = lease
        self._context, self._loop, self._crawl_stats = crawl.context, crawl.loop, crawl.crawl_stats
        self._commands = ClusterCommands(revision=revision)
        self._prefixes_known = 0
        self._nodes = 1
        self._logins = SharedLogins(frontier)
        self._ceiling = 0
        """The cluster's document count at which this node's reservation is used up."""
        frontier.catch_up = self.catch_up
        crawl.loop.rendering.requests.ask_cluster = Responses(frontier, lease).answer_to
        lease.load, lease.on_loss = self._load, self._drop_everything

    def may_send(self) -> bool:
        """Checks the lease, since a node that froze may see a connection before its timers run."""
        return self._lease.is_valid

    def _load(self) -> NodeLoad:
        loop, has_begun = self._loop, self._crawl_stats.has_begun
        is_crawling = has_begun and not loop.ending and not loop.is_over
        # Any commit of a visit may add a page to the render queue, and Redis must know beforehand.
        may_render = is_crawling and (loop.rendering.is_busy or bool(loop.visits))
        return NodeLoad(
            capacity=self._context.config.base.frontier.active_hosts if is_crawling else 0,
            is_busy=loop.is_held or not has_begun or may_render,
            revision=self.revision,
        )

    def _drop_everything(self, error: CrawlError) -> None:
        self._loop.fail(error)
        for visit in list(self._loop.visits.values()):
            visit.abort()

    async def catch_up(self) -> bool:
        """Reads the commands and new scope prefixes. Returns whether to claim more hosts."""
        reply, prefixes = await self._first.call("news", self._prefixes_known)
        self._commands = commands_in(reply)
        self._prefixes_known += len(prefixes)
        for prefix in set(map(bytes.decode, prefixes)).difference(
            prefixes and self._context.widened
        ):
            self._context.widened.append(prefix)
            self._context.workers.widen(prefix)
        return (
            self._commands.desired_state == JobState.RUNNING
            and self._commands.revision <= self.revision
        )

    def may_fetch(self, fetching: int) -> bool:
        context = self._context
        if (
            context.config.base.limits.max_documents
            and context.spent.documents + fetching >= self._ceiling
        ):
            return False
        return self._lease.is_valid

    async def sync(self) -> bool:
        frontier, loop = self._frontier, self._loop
        for host in frontier.surplus:
            loop.visits[host].dismiss()
        if await self.catch_up() and frontier.is_short and not loop.visits:
            self._context.clock.callLater(_IDLE_SECONDS, loop.request_commit)
        await self.count()
        await self.agree_on_logins()
        if limit := self._context.config.base.limits.max_documents:
            await self._reserve(limit)
        if not loop.ending:
            return frontier.others_are_busy or self._commands.revision > self.revision
        all_are_ending = self._commands.desired_state != JobState.RUNNING or loop.limit_reached()
        return bool(all_are_ending and frontier.held_by_others)

    async def agree_on_logins(self) -> None:
        await self._logins.agree(self._context.config.own_sites, self._context.transaction)

    async def count(self) -> None:
        """Updates the stats, and the counts that limits use, to the whole cluster's totals."""
        crawl_stats, spent = self._crawl_stats, self._context.spent
        seconds, counts = await self._frontier.totals()
        documents, size = crawl_stats.total("documents").urls, crawl_stats.total("succeeded").bytes
        crawl_stats.adopt(seconds, counts)
        theirs = crawl_stats.total("documents").urls - documents
        spent.documents += theirs
        spent.bytes += crawl_stats.total("succeeded").bytes - size
        self._ceiling += theirs

    async def _reserve(self, limit: int) -> None:
        connections, done = (
            self._context.fetcher.connections,
            self._crawl_stats.total("documents").urls,
        )
        begun = self._context.spent.documents - done + connections.held()
        wants_more = bool(self._loop.visits) and not self._loop.ending
        share = ceil((limit - done) / self._nodes) if wants_more else 0
        # Lower the ceiling before Redis offers the surplus to other nodes.
        kept = max(begun, min(self._ceiling - done, begun + share))
        self._ceiling = done + kept
        reserved, self._nodes = await self._first.call(
            "reserve", self._lease.holder(), limit, kept, begun, wants_more
        )
        self._ceiling = done + reserved
        connections.review()

    async def sum_up(self) -> None:
        await write_overview(
            self._frontier.servers,
            self.crawl.job.path,
            self._crawl_stats.times,
            self._context.thread,
        )


@asynccontextmanager
async def take_part(
    job: Job, runtime: Runtime, servers: Servers, node_info: NodeInfo, hooks: Hooks
) -> AsyncIterator[Member]:
    """Assembles a node's run. The job must be locked, and have the cluster's settings."""
    settings = job.settings.base
    servers.strips_www = "strip-www" in settings.frontier.canonicalize
    lease = NodeLease(servers, node_info.node, settings.cluster.lease_seconds)
    lease.load = lambda: NodeLoad(capacity=0, is_busy=True, revision=node_info.revision)

    async def open_frontier(path: Path, thread: Offload) -> RedisFrontier:
        return await RedisFrontier.open(servers, lease, path, thread)

    def join(crawl: Crawl) -> Member:
        assert isinstance(crawl.frontier, RedisFrontier)
        return Member(crawl, crawl.frontier, lease, node_info.revision)

    try:
        async with AsyncExitStack() as stack:
            hooks = replace(hooks, open_frontier=open_frontier, join=join)
            crawl = await stack.enter_async_context(assemble(job, runtime, hooks))
            member = crawl.loop.peers
            assert isinstance(member, Member)
            assert isinstance(crawl.frontier, RedisFrontier)
            await member.count()
            await member.agree_on_logins()
            async with crawl.loop.commit_lock():
                await crawl.loop.commit()
            thread = stack.enter_context(closing(runtime.thread("relay")))
            relay = Relay(crawl.loop, crawl.frontier, node_info.node, job.path, thread)
            stack.push_async_callback(relay.close)
            stack.callback(Deferred.fromCoroutine(relay.run()).cancel)
            yield member
    except Outage as outage:
        raise lease.loss or outage from None  # A lost lease closes the connections too.
