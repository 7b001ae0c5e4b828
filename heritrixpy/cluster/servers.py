"""A cluster's Redis servers. A host's queue, state and seen-keys are all on one of them."""

import secrets
from collections.abc import AsyncIterator, Coroutine, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar
from zlib import crc32

from twisted.internet.defer import Deferred, DeferredList

from heritrixpy.cluster.link import RedisConnection
from heritrixpy.settings.paths import located
from heritrixpy.settings.schema import Settings
from heritrixpy.urls.seen_keys import CANONICALIZERS
from heritrixpy.util.errors import CrawlError, UsageError
from heritrixpy.util.threads import Reactor

FORMAT_VERSION = 1

T = TypeVar("T")


async def together(calls: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """All have ended before the first failure is raised."""
    ended: list[Any] = await DeferredList(map(Deferred.fromCoroutine, calls), consumeErrors=True)
    for has_succeeded, result in ended:
        if not has_succeeded:
            result.raiseException()
    return [result for _, result in ended]


class Servers:
    def __init__(self, clock: Reactor, settings: Settings) -> None:
        self.clock = clock
        self.name = settings.cluster.name
        self.links = [RedisConnection(clock, url, self.name) for url in settings.cluster.redis]
        self.first = self.links[0]
        """It also has what concerns the crawl as a whole."""
        self.strips_www = "strip-www" in settings.frontier.canonicalize

    def place_of_key(self, key: bytes) -> int:
        return int.from_bytes(key[:4]) % len(self.links)

    def place_of(self, name: str) -> int:
        """For a host, the same as for its URLs' keys, unless strip-www has changed only some."""
        if len(self.links) == 1:
            return 0
        if self.strips_www:
            name = CANONICALIZERS["strip-www"](f"http://{name}/x")[7:-2]
        return crc32(name.encode()) % len(self.links)

    async def each(self, operation: str, *arguments: object) -> list[Any]:
        return await together(link.call(operation, *arguments) for link in self.links)

    async def look_up(self, hash_name: str, fields: dict[int, list[T]]) -> dict[T, bytes]:
        """`fields` are by place. Those that have no value are left out."""
        replies = await together(
            self.links[place].call("get", hash_name, its) for place, its in fields.items()
        )
        return {
            field: value
            for its, values in zip(fields.values(), replies, strict=True)
            for field, value in zip(its, values, strict=True)
            if value
        }

    async def scan(self, hash_name: str) -> AsyncIterator[dict[bytes, bytes]]:
        """A page at a time. A field may come twice."""
        for link in self.links:
            cursor = None
            while cursor != b"0":
                cursor, flat = await link.call("scan", hash_name, cursor or 0)
                yield dict(zip(flat[::2], flat[1::2], strict=True))

    async def identify(self, identity: str) -> None:
        """Without the `identity` of a crawl that it has joined, a node may found one."""
        token, may_found = identity or secrets.token_hex(16), not identity
        for number, link in enumerate(self.links, 1):
            place = f"{number} of {len(self.links)}"
            found = await link.call("introduce", FORMAT_VERSION, may_found and token, place)
            version, its_token, its_place, is_founded = (it and it.decode() for it in found)
            if version and version != str(FORMAT_VERSION):
                raise CrawlError(
                    f"{self.name} at {link.url} has format version {version}, and this heritrixpy "
                    f"reads {FORMAT_VERSION}; use the release that the other nodes have"
                )
            if link is self.first and not identity:
                token, may_found = its_token, not is_founded
            if its_token != token:
                raise link.has_lost_the_crawl()
            if its_place != place:
                raise UsageError(
                    f"{link.url} is server {its_place} of {self.name}, not {place}; "
                    "give every node the same --redis options in the same order"
                )
            link.identity = token
        if may_found:
            await self.first.call("founded")

    async def misgivings(self) -> list[str]:
        """About how the servers are set up. Raises if one of them would drop keys."""
        found = []
        for link in self.links:
            info = await link.info("default")
            if info.get("maxmemory_policy", "").startswith("allkeys"):
                raise CrawlError(
                    f"Redis at {link.url} would drop URLs when it is full; "
                    "set its maxmemory-policy to noeviction"
                )
            if info.get("aof_enabled") == "0":
                found.append(f"Redis at {link.url} has appendonly off, so a restart loses URLs")
        return found

    def close(self) -> None:
        for link in self.links:
            link.close()


@asynccontextmanager
async def connected(
    clock: Reactor, job: Path, settings: Settings, identity: str
) -> AsyncIterator[Servers]:
    servers, ca_file = Servers(clock, settings), settings.cluster.ca_file
    try:
        await together(it.open(located(ca_file, job) if ca_file else None) for it in servers.links)
        await servers.identify(identity)
        yield servers
    finally:
        servers.close()
