"""The robots.txt rules of the hosts that are being visited, in a fixed amount of memory.

The frontier has every host's rules. Small ones stay in memory for the whole visit. Large ones share
an allowance, and those that it has no room for are read from the frontier again when needed.
"""

from collections import OrderedDict
from collections.abc import Callable

from twisted.internet.defer import CancelledError, DeferredSemaphore

from heritrixpy.engine.transaction import Transaction
from heritrixpy.fetch.robots import robots_in
from heritrixpy.frontier.host import encode
from heritrixpy.frontier.interface import Batch, Frontier
from heritrixpy.frontier.robots import ROBOTS_METADATA, ByOrigin, decode_robots, repack_robots
from heritrixpy.model import Capture, Failure
from heritrixpy.policy.robots import Robots
from heritrixpy.util.spool import size_of
from heritrixpy.util.threads import Offload

_SMALL = 4000
_ALLOWANCE = 50_000_000
_READS_AT_ONCE = 32
_MOST_UNPARSED = 8_000_000


def _size(rules: ByOrigin) -> int:
    return sum(len(it.rules) for it in rules.values())


class RobotsCache:
    def __init__(
        self,
        frontier: Frontier,
        transaction: Transaction,
        thread: Offload,
        on_fault: Callable[[Exception], None],
    ) -> None:
        self._frontier, self._transaction = frontier, transaction
        self._thread, self._on_fault = thread, on_fault
        self._small: dict[str, ByOrigin] = {}
        self._large: OrderedDict[str, ByOrigin] = OrderedDict()
        self._large_bytes = 0
        self._uncommitted: dict[str, bytes] = {}
        self._reads = DeferredSemaphore(_READS_AT_ONCE)
        self._unparsed_bytes = 0

    async def parse(self, capture: Capture, agent: str) -> Robots | Failure:
        size = size_of(capture.body)
        self._unparsed_bytes += size
        try:
            return await self._thread(robots_in, capture, agent)
        finally:
            self._unparsed_bytes -= size

    @property
    def is_congested(self) -> bool:
        """Files arrive faster than they are parsed, so no request should start."""
        return self._unparsed_bytes > _MOST_UNPARSED

    async def get(self, host: str) -> ByOrigin:
        if host in self._small:
            return self._small[host]
        if host in self._large:
            self._large.move_to_end(host)
            return self._large[host]
        try:
            async with self._reads:
                rules = await self._read(host)
        except CancelledError:
            raise
        except Exception as error:  # The store is at fault, so the URL must stay queued.
            self._on_fault(error)
            raise CancelledError from error
        self._keep(host, rules)
        return rules

    async def _read(self, host: str) -> ByOrigin:
        stored = self._uncommitted.get(host)
        if stored is None:
            stored = (await self._frontier.metadata(ROBOTS_METADATA, [host])).get(host, b"")
        if (rules := decode_robots(stored)) is None:
            rules = await self._thread(repack_robots, stored)
            self.put(host, rules)
        return rules

    def put(self, host: str, rules: ByOrigin) -> None:
        """Replaces a host's rules, as part of the transaction."""
        stored = self._uncommitted[host] = encode(rules)
        self._transaction.set_metadata(ROBOTS_METADATA, host, stored)
        self._keep(host, rules)

    def committed(self, batch: Batch) -> None:
        self._uncommitted = {
            host: stored
            for host, stored in self._uncommitted.items()
            if batch.metadata.get((ROBOTS_METADATA, host)) is not stored
        }

    def forget(self, host: str) -> None:
        """A host that is released may get new rules from another node."""
        self._small.pop(host, None)
        self._large_bytes -= _size(self._large.pop(host, {}))

    def _keep(self, host: str, rules: ByOrigin) -> None:
        self.forget(host)
        if (size := _size(rules)) <= _SMALL:
            self._small[host] = rules
            return
        self._large[host] = rules
        self._large_bytes += size
        while self._large_bytes > _ALLOWANCE:
            self.forget(next(iter(self._large)))
