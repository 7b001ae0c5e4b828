"""The frontier of one node: queues on Redis, and its own outcomes in its node store.

A commit goes to the node store first, with its plan, and then to the servers. So whatever Redis
counts as done is in some node's committed files, even if that node never runs again. A node that
restarts sends its last plan again. The servers ignore a plan that they have applied, and refuse
one whose hosts have been taken over: then those URLs are archived twice.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec import msgpack
from msgspec.structs import replace
from twisted.internet.task import deferLater

from heritrixpy.cluster.errors import LeaseLost
from heritrixpy.cluster.lease import NodeLease
from heritrixpy.cluster.node_store import NodeStore
from heritrixpy.cluster.plan import Plan, is_shared, plan
from heritrixpy.cluster.reader import Reader, by_place, uris_in
from heritrixpy.cluster.servers import Servers, together
from heritrixpy.engine.loop import LOOK_AHEAD
from heritrixpy.frontier.gaps import gap_in
from heritrixpy.frontier.interface import (
    JOB_METADATA,
    SESSION_METADATA,
    Batch,
    FrontierCounts,
    FrontierSnapshot,
    History,
    Lease,
    T,
    UrlCount,
)
from heritrixpy.frontier.local import LocalFrontier
from heritrixpy.frontier.renders import RenderQueue
from heritrixpy.model import CrawlURI, Finished, Outcome, Rank, Rejection
from heritrixpy.util.threads import Offload

_RANK_SHIFT = 51
_PAGE = 1000
_STILL_SECONDS = 0.05


async def _always() -> bool:
    return True


class RedisFrontier(Reader):
    def __init__(
        self, servers: Servers, lease: NodeLease, node_store: NodeStore, thread: Offload
    ) -> None:
        super().__init__(servers)
        self.catch_up: Callable[[], Awaitable[bool]] = _always
        """Called before claimed hosts or URLs are used. Returns whether to claim more hosts."""
        self.surplus: list[str] = []
        """Hosts to hand to other nodes. `frontier_counts` sets this and the next three."""
        self.is_short = False
        """Other nodes are about to release hosts for this one."""
        self.held_by_others = 0
        self.others_are_busy = False
        self._lease = lease
        self._node_store = node_store
        self._local = LocalFrontier(node_store, thread)
        self._thread = thread
        self._taken: list[dict[str, list[int]]] = [{} for _ in servers.links]
        """By place and held host: for each rank, the last ticket that was handed out."""
        self._sequence = 0
        self._is_in_doubt = False

    @classmethod
    async def open(
        cls, servers: Servers, lease: NodeLease, path: Path, thread: Offload
    ) -> "RedisFrontier":
        node_store = await thread(NodeStore, path, True)
        frontier = cls(servers, lease, node_store, thread)
        try:
            renders = await thread(node_store.last_renders)
            with suppress(LeaseLost):
                await frontier._carry_out(await thread(node_store.last_plan))
                renders = None
            await lease.take()
            if renders:
                await frontier.commit(renders)
        except BaseException:
            await thread(node_store.close)
            raise
        return frontier

    def _offset(self, place: int) -> float:
        return self._lease.offsets[place].likely

    async def claim(self, most: int, due_by: float, favoured: bool = False) -> list[Lease]:
        leases: list[Lease] = []
        for place, link in enumerate(self.servers.links):
            if len(leases) < most:
                its_due_by, ahead = due_by - self._offset(place), self._lease.offsets[place].most
                rows = await link.call(
                    "claim", self._lease.holder(), most - len(leases), its_due_by, favoured
                )
                for name, state, abandoned, writer, offset, wake in rows:
                    host, is_ours = name.decode(), writer.decode() in ("", self._lease.epoch)
                    # Round the time of the last request up, to stay polite.
                    shift = 0.0 if is_ours else ahead - offset
                    added_at = max(0.0, -wake)
                    leases.append(Lease(host, state, abandoned, shift, added_at))
                    self._taken[place][host] = [rank << _RANK_SHIFT for rank in Rank.ALL]
        if leases and not await self.catch_up():
            await self.release([lease.host for lease in leases])
            return []
        return leases

    async def take(
        self, wanted: dict[str, int], segments: Mapping[str, int] = {}
    ) -> dict[str, list[CrawlURI]]:
        found: dict[str, list[CrawlURI]] = {}

        async def take(place: int, hosts: list[str]) -> None:
            taken = self._taken[place]
            wishes = [
                (host, wanted[host], taken[host], segments.get(host, wanted[host]))
                for host in hosts
            ]
            pages = await self.servers.links[place].call("take", wishes)
            for host, page in zip(hosts, pages, strict=True):
                found[host] = uris_in(page)
                for uri in found[host]:
                    taken[host][uri.ticket >> _RANK_SHIFT] = uri.ticket

        await together(take(*it) for it in by_place(wanted, self.servers.place_of).items())
        await self.catch_up()
        return found

    async def release(self, hosts: list[str]) -> None:
        for place, its in by_place(hosts, self.servers.place_of).items():
            await self.servers.links[place].call("release", self._lease.holder(), its)
            for host in its:
                del self._taken[place][host]

    async def commit(self, batch: Batch) -> None:
        self._sequence += 1
        calls = await self._thread(self._enter, batch)
        self._is_in_doubt = True
        await self._carry_out(calls)
        self._is_in_doubt = False

    def _enter(self, batch: Batch) -> Plan:
        def plan_of(entered: Batch) -> Plan:
            calls = plan(self.servers, self._lease, self._sequence, entered)
            self._lease.check()
            return calls

        return self._node_store.enter(batch, self._lease.node, plan_of)

    async def _carry_out(self, calls: Plan) -> None:
        async def send(place: int, arguments: bytes) -> None:
            while not await self.servers.links[place].call_packed("commit", arguments):
                await deferLater(self.servers.clock, _STILL_SECONDS)

        for its in calls.rounds:
            await together(send(*call) for call in its.items())

    async def reconsider(self, only_retired: bool = False) -> None:
        while _PAGE in await self.servers.each("reconsider", only_retired, _PAGE):
            pass

    async def frontier_counts(self) -> FrontierCounts:
        replies = await self._standings()
        # Between two servers' answers, a page on the second may end and leave links on the first.
        while len(replies) > 1 and all(it[b"queued"] == it[b"retired"] for it in replies):
            earlier, replies = replies, await self._standings()
            if [it[b"tickets"] for it in earlier] == [it[b"tickets"] for it in replies]:
                break
        self.is_short = any(it[b"is_short"] for it in replies)
        self.held_by_others = sum(it[b"held_by_others"] for it in replies)
        self.others_are_busy = any(it[b"others_are_busy"] for it in replies)
        self.surplus = [
            host
            for held, it in zip(self._taken, replies, strict=True)
            for host in islice(reversed(held), it[b"surplus"])
        ]
        return self._summed(replies)

    async def _standings(self) -> list[dict[bytes, Any]]:
        due_by = self.servers.clock.seconds() + LOOK_AHEAD
        return await together(
            link.call("standing", self._lease.holder(), due_by - self._offset(place))
            for place, link in enumerate(self.servers.links)
        )

    async def metadata(self, kind: str, names: list[str] | None = None) -> dict[str, bytes]:
        own = (
            await self._local.metadata(kind, names)
            if kind in (JOB_METADATA, SESSION_METADATA)
            else {}
        )
        if kind == SESSION_METADATA:
            return own
        stored = await super().metadata(kind, names)
        return own | {name: value for name, value in stored.items() if is_shared(kind, name)}

    def own_counts(self, kind: str) -> Awaitable[dict[str, UrlCount]]:
        return self._local.counts(kind)

    def outcomes(
        self, after: int, most: int, cause: str | None = None
    ) -> Awaitable[list[tuple[int, Finished]]]:
        return self._local.outcomes(after, most, cause)

    async def problems(self, cause: str | None = None) -> AsyncIterator[list[Outcome]]:
        """Reads the gaps from Redis, since any node may have fetched one again."""
        async for own in self._local.problems(cause):
            yield [it for it in own if not gap_in(it)]
        async for page in self.servers.scan("outcomes"):
            states = await self._seen(list(page))
            done = [entry for key, entry in page.items() if states.get(key) != b"q"]
            outcomes = [msgpack.decode(entry, type=Finished).outcome for entry in done]
            gaps = [it for it in outcomes if gap_in(it)]
            yield [it for it in gaps if cause in (None, it.cause)]

    async def rejections(
        self, after: bytes, most: int, rules: tuple[str, ...] = ()
    ) -> list[Rejection]:
        while page := await self._local.rejections(after, most, rules):
            after, unseen = page[-1].key, await self.unseen([it.key for it in page])
            if unseen:
                return [it for it in page if it.key in unseen]
        return []

    async def history(self, key: bytes) -> History:
        state = (await self._seen([key])).get(key)
        stored = (await self._by_key("outcomes", [key])).get(key) if state == b"d" else None
        latest = msgpack.decode(stored, type=Finished) if stored else None
        own = await self._local.history(key)
        if latest and any(it.logged == latest.logged for it in own.outcomes):
            latest = None
        return replace(own, seen=bool(state), queued=state == b"q", elsewhere=latest)

    async def queued_links(self, host: str, keys: list[bytes]) -> list[CrawlURI]:
        found: list[CrawlURI] = []
        left, after = set(keys), 0
        while left and (page := await self.queued(host, after, _PAGE)):
            after = page[-1].ticket
            found += [uri for uri in page if uri.key in left and uri.rank == Rank.LINK]
            left.difference_update(uri.key for uri in page)
        return found

    async def not_queued(self, keys: list[bytes]) -> list[bytes]:
        states = await self._seen(keys)
        return [key for key in keys if states.get(key) != b"q"]

    def renders(self, work: Callable[[RenderQueue], T]) -> Awaitable[T]:
        return self._local.renders(work)

    def snapshot(self) -> Awaitable[FrontierSnapshot]:
        return self._local.snapshot()

    async def close(self) -> None:
        # An unconfirmed plan can be sent again only while the lease is valid.
        await self._lease.give_up(frees_hosts=not self._is_in_doubt)
        await self._local.close()
