"""Gets a rendered page the responses that other nodes have archived. See lua/wants.lua.

Redis does not know which node has a URL. So a want goes to all of them, and each answers with the
response or says that it has none. `relay.py` is the side that answers.
"""

import secrets
from collections import OrderedDict
from contextlib import suppress

from msgspec import Struct, msgpack
from twisted.internet.defer import Deferred, DeferredSemaphore
from twisted.internet.task import deferLater
from twisted.python.failure import Failure

from heritrixpy.cluster.frontier import RedisFrontier
from heritrixpy.cluster.lease import NodeLease
from heritrixpy.engine.page_requests import Answer, ByteRange
from heritrixpy.model import NODE_MISSING, CrawlURI
from heritrixpy.util.errors import CrawlError

_AT_ONCE = 8
_POLL_SECONDS = 0.03
_SLOWEST_POLL_SECONDS = 0.5
_OVERDUE_SECONDS = 120
"""A node that keeps its lease and still does not answer is waited for this much longer."""
_CACHE_BYTES = 64_000_000
_ENTRY_BYTES = 2000


class Want(Struct, frozen=True, array_like=True):
    key: bytes
    range: ByteRange
    logged: float
    """When its latest outcome was logged, if Redis knows. A gap may have several outcomes."""


def _weight(answer: Answer) -> int:
    return _ENTRY_BYTES + (len(answer.reply.body) if answer.reply else 0)


class Responses:
    def __init__(self, frontier: RedisFrontier, lease: NodeLease) -> None:
        self._frontier, self._lease = frontier, lease
        self._first, self._clock = frontier.servers.first, frontier.servers.clock
        self._turns = DeferredSemaphore(_AT_ONCE)
        self._waiters: dict[Want, list[Deferred[Answer]]] = {}
        self._cache: OrderedDict[Want, Answer] = OrderedDict()
        self._cached_bytes = 0
        self._absent_since: dict[bytes, float] = {}

    async def answer_to(self, uri: CrawlURI, range: ByteRange) -> Answer:
        history = await self._frontier.history(uri.key)
        if history.queued or not history.seen:
            return Answer()
        if not (latest := history.elsewhere) and history.outcomes:
            return Answer(history.outcomes[-1])
        if latest and not latest.has_capture:
            return Answer(latest)
        want = Want(uri.key, range, latest.logged if latest else 0)
        if want in self._cache:
            self._cache.move_to_end(want)
            return self._cache[want]
        # The pages that want it share one wait, which outlasts any of them that is closed.
        is_new, waiters = want not in self._waiters, self._waiters.setdefault(want, [])
        waiter: Deferred[Answer] = Deferred(waiters.remove)
        waiters.append(waiter)
        if is_new:
            self._turns.run(self._ask, want, uri.url).addBoth(self._hand_out, want)
        return await waiter

    def _hand_out(self, result: Answer | Failure, want: Want) -> None:
        if isinstance(result, Answer) and result.finished:
            self._cache[want] = result
            self._cached_bytes += _weight(result)
            while self._cached_bytes > _CACHE_BYTES:
                self._cached_bytes -= _weight(self._cache.popitem(last=False)[1])
        waiters = self._waiters.pop(want)
        while waiters:
            waiters.pop(0).callback(result)

    async def _ask(self, want: Want, url: str) -> Answer:
        id, began = secrets.token_hex(8), self._clock.seconds()
        while True:
            self._lease.check()
            reply, running, absent = await self._first.call(
                "want", self._lease.holder(), id, msgpack.encode(want)
            )
            if reply:
                return msgpack.decode(reply, type=Answer)
            now, patience = self._clock.seconds(), self._lease.seconds
            for node in running:
                self._absent_since.pop(node, None)
            # A node that has stopped may be about to start again. It is waited for only once.
            awaited = [
                it for it in absent if now < self._absent_since.setdefault(it, now) + patience
            ]
            is_overdue = now > began + 2 * patience + _OVERDUE_SECONDS
            if is_overdue or not (running or awaited):
                break
            pause = min(max(_POLL_SECONDS, (now - began) / 4), _SLOWEST_POLL_SECONDS)
            await deferLater(self._clock, pause)
        with suppress(CrawlError):  # Then it goes with the lease.
            await self._first.call("unwant", id)
        if not (silent := running + absent):
            return Answer()
        nodes = b" or ".join(sorted(silent)[:3]).decode()
        return Answer(cause=NODE_MISSING, detail=f"node {nodes} did not hand over {url}")
