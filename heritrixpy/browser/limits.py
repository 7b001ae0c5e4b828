"""Ends a render that takes too much time or memory."""

from collections.abc import Callable

from twisted.internet.task import deferLater

from heritrixpy.browser.devtools import DevTools
from heritrixpy.browser.traffic import Traffic
from heritrixpy.browser.usage import usage_of
from heritrixpy.model import RENDER_OUT_OF_MEMORY, RENDER_TIMEOUT
from heritrixpy.util.threads import Reactor

_INTERVAL = 0.2
_FREE_SHARE = 0.5
"""The share of a core that a page's animations may use while it waits for its source."""


class Limits:
    def __init__(
        self, reactor: Reactor, devtools: DevTools, traffic: Traffic, seconds: float, memory: int
    ) -> None:
        self._reactor = reactor
        self._devtools = devtools
        self._traffic = traffic
        self._seconds = seconds
        self._memory = memory
        self._is_answering = True
        self.is_near_memory_limit = False

    async def enforce(self, session: Callable[[], str]) -> tuple[str, str]:
        """Returns a cause and its detail once a limit is passed."""
        started, busy_seconds = self._traffic.own_seconds, 0.0
        usage = await usage_of(self._devtools)
        baseline = usage.memory
        while self._traffic.own_seconds - started + busy_seconds < self._seconds:
            then, own_then, used = self._reactor.seconds(), self._traffic.own_seconds, usage
            if self._is_answering and self._traffic.is_waiting and self._traffic.has_page:
                self._ping(session())
            await deferLater(self._reactor, _INTERVAL)
            # This has a time limit too, since Chromium itself may hang.
            usage = await usage_of(self._devtools).addTimeout(self._seconds, self._reactor)
            if (memory := usage.memory - baseline) > self._memory:
                return RENDER_OUT_OF_MEMORY, f"the page took more than {self._memory} bytes"
            self.is_near_memory_limit = memory > self._memory / 2
            # Waiting is free, but a script that runs without end meanwhile is charged its CPU time.
            elapsed, own = self._reactor.seconds() - then, self._traffic.own_seconds - own_then
            free = own + (_FREE_SHARE * elapsed if self._is_answering else 0)
            busy_seconds += max(0, min(elapsed, usage.cpu_seconds - used.cpu_seconds) - free)
        return RENDER_TIMEOUT, f"the page took more than {self._seconds:g} seconds"

    def _ping(self, session: str) -> None:
        def answered(_: object) -> None:
            self._is_answering = True

        self._is_answering = False
        self._devtools.call("Runtime.evaluate", session, expression="0").addBoth(answered)
