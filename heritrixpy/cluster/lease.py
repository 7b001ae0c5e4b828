"""A node's right to hold hosts, for one run.

Redis ends a lease by its own clock. The node counts from before it asked for the last renewal,
and stops well short of the end, so it has always let go before another can take over.
"""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from math import ceil, inf
from typing import Any

from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.interfaces import IDelayedCall
from twisted.internet.task import deferLater

from heritrixpy.cluster.errors import LeaseLost
from heritrixpy.cluster.servers import Servers, together
from heritrixpy.util.errors import CrawlError

_USED_PART = 0.8
_RENEWALS = 6
_LONGEST_SILENCE = 1.0


@dataclass
class NodeLoad:
    """What the others need to know of a node to share out hosts, and to tell when all is done."""

    capacity: int = 1_000_000
    is_busy: bool = False
    """The node may be about to queue URLs."""
    revision: int = 0


@dataclass
class Offset:
    """Bounds on how far this node's clock is ahead of a server's."""

    least: float = -inf
    most: float = inf

    def narrow(self, asked: float, theirs: float, answered: float) -> None:
        least, most = asked - theirs, answered - theirs
        if least > self.most or most < self.least:  # One of the clocks has drifted or jumped.
            self.least, self.most = least, most
        self.least, self.most = max(self.least, least), min(self.most, most)

    @property
    def likely(self) -> float:
        """0, unless the clocks are known to differ."""
        return min(max(0.0, self.least), self.most) if self.least <= self.most else 0.0


class NodeLease:
    def __init__(self, servers: Servers, node: str, seconds: float) -> None:
        self.node = node
        self.epoch = secrets.token_hex(8)
        self.offsets = [Offset() for _ in servers.links]
        self.load: Callable[[], NodeLoad] = NodeLoad
        self.on_loss: Callable[[CrawlError], object] = lambda error: None
        self._servers = servers
        self._clock = servers.clock
        self.seconds = seconds
        self._until = self._wall_until = 0.0
        self.loss: CrawlError | None = None
        self._has_ended = False
        self._deadline: IDelayedCall | None = None
        self._renewing: Deferred[None] | None = None

    @property
    def is_valid(self) -> bool:
        """The reactor's clock stands still while the machine is suspended."""
        return self._clock.seconds() < self._until and time.time() < self._wall_until

    def check(self) -> None:
        if not self.is_valid:
            raise self.loss or LeaseLost()

    def holder(self) -> dict[str, Any]:
        """Describes this lease and its node for the Lua scripts."""
        load = self.load()
        load.capacity = ceil(load.capacity / len(self._servers.links))
        return {"node": self.node, "epoch": self.epoch, "seconds": self.seconds, **asdict(load)}

    async def take(self) -> None:
        await self._renew("join")
        self._renewing = Deferred.fromCoroutine(self._keep())

    async def give_up(self, frees_hosts: bool) -> None:
        is_valid = self.is_valid
        self._end()
        if is_valid and frees_hosts:
            with suppress(CrawlError):  # Then it runs out.
                await self._servers.each("leave", self.holder())

    async def _renew(self, operation: str) -> None:
        asked, wall = self._clock.seconds(), time.time()

        async def renew(place: int) -> None:
            theirs = await self._servers.links[place].call(operation, self.holder())
            self.offsets[place].narrow(asked, theirs, self._clock.seconds())

        await together(map(renew, range(len(self.offsets))))
        if self._has_ended:
            raise self.loss or LeaseLost()
        span = self.seconds * _USED_PART
        self._until, self._wall_until = asked + span, wall + span
        if self._deadline:
            self._deadline.cancel()
        left = max(0, self._until - self._clock.seconds())
        self._deadline = self._clock.callLater(left, self._lose, LeaseLost())

    async def _keep(self) -> None:
        try:
            while True:
                await deferLater(self._clock, min(self.seconds / _RENEWALS, _LONGEST_SILENCE))
                self.check()
                await self._renew("renew")
        except CrawlError as error:
            self._renewing = None
            self._lose(error)
        except CancelledError:
            pass

    def _lose(self, error: CrawlError) -> None:
        if not self._has_ended:
            self._end(error)
            self.on_loss(error)
            self._servers.close()

    def _end(self, error: CrawlError | None = None) -> None:
        self.loss, self._until, self._has_ended = self.loss or error, 0.0, True
        if self._deadline and self._deadline.active():
            self._deadline.cancel()
        if self._renewing:
            self._renewing.cancel()
