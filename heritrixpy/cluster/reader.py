"""Read-only access to the whole cluster's frontier, without a lease."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from math import inf
from typing import Any, TypeVar

from heritrixpy.cluster.link import unpack
from heritrixpy.cluster.plan import place_of_entry
from heritrixpy.cluster.servers import Servers
from heritrixpy.frontier.counts import CAUSE, TOTAL
from heritrixpy.frontier.entries import unpack_uri
from heritrixpy.frontier.interface import Depths, FrontierCounts, Queue, UrlCount
from heritrixpy.frontier.progress import Progress, summarize
from heritrixpy.model import CrawlURI

T = TypeVar("T")


def by_place(items: Iterable[T], place_of: Callable[[T], int]) -> dict[int, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[place_of(item)].append(item)
    return groups


def uris_in(page: list[bytes]) -> list[CrawlURI]:
    pairs = zip(page[::2], page[1::2], strict=True)
    return [unpack_uri(int(float(ticket)), entry) for entry, ticket in pairs]


def counts_in(pairs: Iterable[tuple[bytes, bytes]]) -> dict[str, UrlCount]:
    rows = ((name, *unpack(value)) for name, value in pairs)
    return {
        name.decode(): UrlCount(urls, size, it.decode()) for name, urls, size, it in rows if urls
    }


class Reader:
    def __init__(self, servers: Servers) -> None:
        self.servers = servers

    def _offset(self, place: int) -> float:
        """Returns the seconds that convert a server's times to this node's clock."""
        return 0.0

    def _seen(self, keys: list[bytes]) -> Awaitable[dict[bytes, bytes]]:
        return self._by_key("seen", keys)

    def _by_key(self, name: str, keys: list[bytes]) -> Awaitable[dict[bytes, bytes]]:
        servers = self.servers
        if servers.strips_www:  # Then a key does not determine its server.
            return servers.look_up(name, dict.fromkeys(range(len(servers.links)), keys))
        return servers.look_up(name, by_place(keys, servers.place_of_key))

    async def unseen(self, keys: list[bytes]) -> set[bytes]:
        return set(keys).difference(await self._seen(keys))

    async def frontier_counts(self) -> FrontierCounts:
        return self._summed(await self.servers.each("standing", False, 0))

    def _summed(self, replies: list[dict[bytes, Any]]) -> FrontierCounts:
        wakes = [
            it[b"next_wake"] + self._offset(place)
            for place, it in enumerate(replies)
            if b"next_wake" in it
        ]
        discovered, queued, retired = (
            sum(it[name] for it in replies) for name in (b"discovered", b"queued", b"retired")
        )
        return FrontierCounts(discovered, queued, retired, min(wakes, default=None))

    async def totals(self) -> tuple[float, dict[str, dict[str, UrlCount]]]:
        """Returns the time that the crawl has run, and the counts behind its stats."""
        seconds, *flat = await self.servers.first.call("totals")
        totals, causes = (counts_in(zip(it[::2], it[1::2], strict=True)) for it in flat)
        return float(seconds), {TOTAL: totals, CAUSE: causes}

    async def progress(self) -> Progress:
        frontier_counts, (seconds, counts) = await self.frontier_counts(), await self.totals()
        return summarize(frontier_counts, counts[TOTAL], counts[CAUSE], seconds)

    async def depths(self) -> Depths:
        counts, lengths = zip(*await self.servers.each("depths"), strict=True)
        return Depths(sum(counts), max(lengths))

    async def metadata(self, kind: str, names: list[str] | None = None) -> dict[str, bytes]:
        if names is not None:
            places = by_place(names, lambda name: place_of_entry(self.servers, kind, name))
            return await self.servers.look_up(f"notes:{kind}", places)
        pages = self.servers.scan(f"notes:{kind}")
        return {name.decode(): value async for page in pages for name, value in page.items()}

    async def counts(self, kind: str) -> dict[str, UrlCount]:
        pages = self.servers.scan(f"tallies:{kind}")
        return counts_in([pair async for page in pages for pair in page.items()])

    async def _queues(self, operation: str, *arguments: object) -> list[Queue]:
        return [
            Queue(
                host.decode(),
                length,
                None if snooze_until is False else snooze_until + self._offset(place),
                state,
            )
            for place, rows in enumerate(await self.servers.each(operation, *arguments))
            for host, length, snooze_until, state in rows
        ]

    async def queues(self, after: str, most: int) -> list[Queue]:
        return sorted(await self._queues("queues", after, most), key=lambda it: it.host)[:most]

    async def queue_of(self, host: str) -> Queue:
        return (await self._queues("described", [host]))[self.servers.place_of(host)]

    async def soonest(self, most: int) -> list[Queue]:
        queues = await self._queues("soonest", most)
        return sorted(queues, key=lambda it: inf if it.snooze_until is None else it.snooze_until)[
            :most
        ]

    async def queued(self, host: str, after: int, most: int) -> list[CrawlURI]:
        link = self.servers.links[self.servers.place_of(host)]
        return uris_in(await link.call("queued", host, after, most))
