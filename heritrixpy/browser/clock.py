"""Runs a page's clock, and tells when the page is quiet.

The page lives on Chromium's virtual time, which stands still unless it is given a budget, and also
while the page waits for a request. So its time-outs do not fire while the source is slow, and its
long timers cost no real time. Drawing, workers and media take real time, and are waited for apart.
"""

from contextlib import suppress
from typing import Any

from twisted.internet import defer
from twisted.internet.defer import Deferred
from twisted.internet.task import deferLater

from heritrixpy.browser.devtools import DevToolsError
from heritrixpy.browser.tab import Tab
from heritrixpy.browser.traffic import Traffic
from heritrixpy.browser.usage import Usage, usage_of
from heritrixpy.util.threads import Reactor

# In seconds of the page's time:
_FIRST_SLICE = 0.1
_CAUTIOUS_SLICE = 0.5
"""The most that runs at once when Chromium would not stop the clock for every request."""
_LONGEST_TIMER = 60

# In real seconds:
_SAMPLE_INTERVAL = 0.02
_STALL = 0.1
_LONGEST_STALL = 2
_LONGEST_DRAWING = 2
_CPU_FOR_OTHERS = 3
"""The CPU time that threads other than workers get to finish their work."""
_FOR_LONG_TIMERS = 2

_WORKER_THREADS = (b"DedicatedWorker", b"SharedWorker", b"ServiceWorker")
_MOST_TASKS_IN_A_ROW = 500
"""After these the clock moves on, even though the page still has tasks that are due."""


class Clock:
    def __init__(self, reactor: Reactor, tab: Tab, traffic: Traffic, timeout: float) -> None:
        self._reactor = reactor
        self._tab = tab
        self._traffic = traffic
        self._is_forced = False
        self._for_workers = timeout / 3
        self._cpu_for_others: float = _CPU_FOR_OTHERS

    async def settle(self, quiet: float, most: float, is_thorough: bool = False) -> bool:
        """Runs the clock until `quiet` seconds bring no new request. False if `most` pass first.

        With `is_thorough`, it also waits for Chromium's other threads.
        """
        calm = passed = 0.0
        while calm < quiet and passed < most:
            before = self._traffic.distinct
            seconds = min(max(_FIRST_SLICE, 2 * calm), quiet - calm)
            await self.draw()
            if is_thorough:  # What other threads report reaches the page only as its clock runs.
                await self._rest()
            await self.run(seconds)
            passed, calm = passed + seconds, calm + seconds + 1e-9
            if self._traffic.distinct != before:
                calm = 0
        return calm >= quiet

    async def run_long_timers(self) -> None:
        """Runs the clock on for a minute, unless the page's timers make that costly."""
        deadline, before = self._traffic.own_seconds + _FOR_LONG_TIMERS, self._traffic.distinct
        passed = 0.0
        while passed < _LONGEST_TIMER and self._traffic.own_seconds < deadline:
            seconds = _CAUTIOUS_SLICE if self._is_cautious else 5
            await self.run(seconds)
            passed += seconds
        if self._traffic.distinct != before:
            await self.settle(1, 5, is_thorough=True)

    async def draw(self) -> None:
        """Waits for a frame, which delivers scroll events, animation callbacks and observers."""
        await self._traffic.answered()
        drawn = self._tab.evaluate("heritrixpy.drawn()", self._tab.main_frame)
        await self._within(_LONGEST_DRAWING, Deferred.fromCoroutine(drawn))

    @property
    def _is_cautious(self) -> bool:
        return self._is_forced or bool(self._tab.workers)

    async def run(self, seconds: float) -> None:
        while seconds > 0:
            if self._is_cautious:
                await self._rest()
            self._traffic.release_held()
            await self._traffic.answered()
            part = min(seconds, _CAUTIOUS_SLICE) if self._is_cautious else seconds
            await self._spend(part)
            self._traffic.page_seconds += part
            seconds -= part
        await self._traffic.answered()

    async def _spend(self, seconds: float) -> None:
        policy = "advance" if self._is_forced else "pauseIfNetworkFetchesPending"
        self._grant(policy, seconds)
        stalled = 0.0
        expired = self._tab.budgets_spent + 1
        while self._tab.budgets_spent < expired:
            if await self._within(_STALL, self._tab.next_budget_spent()):
                return
            before = self._traffic.distinct
            if self._traffic.is_waiting:
                await self._traffic.answered()
                stalled = 0
                continue
            # Chromium also stops the clock for a request that will not end by itself: one that
            # is held, or whose body the page does not read.
            is_idle = not await self._working_threads(await usage_of(self._tab.devtools))
            with suppress(DevToolsError):
                await self._tab.call("Runtime.evaluate", expression="0")
            stalled = stalled + _STALL if self._traffic.distinct == before else 0
            is_stuck = stalled >= (2 * _STALL if is_idle else _LONGEST_STALL)
            if is_stuck and self._tab.budgets_spent < expired and not self._traffic.is_waiting:
                self._is_forced, stalled = True, 0
                self._grant("advance", min(seconds, _CAUTIOUS_SLICE))

    def _grant(self, policy: str, seconds: float) -> None:
        self._tab.send(
            "Emulation.setVirtualTimePolicy",
            policy=policy,
            budget=seconds * 1000,
            maxVirtualTimeTaskStarvationCount=_MOST_TASKS_IN_A_ROW,
        )

    async def _rest(self) -> None:
        """Waits, with the clock stopped, until no thread of Chromium has work.

        In some pages the work never ends, so the waiting has a limit for the whole render.
        """
        usage = await usage_of(self._tab.devtools)
        while True:
            await self._traffic.answered()
            started, used = self._traffic.own_seconds, usage.cpu_seconds
            if not (threads := await self._working_threads(usage)) and not self._traffic.is_waiting:
                return
            await deferLater(self._reactor, _SAMPLE_INTERVAL)
            usage = await usage_of(self._tab.devtools)
            if any(it.startswith(_WORKER_THREADS) for it in threads):
                self._for_workers -= self._traffic.own_seconds - started
                left = self._for_workers
            else:
                self._cpu_for_others -= max(usage.cpu_seconds - used, _SAMPLE_INTERVAL / 10)
                left = self._cpu_for_others
            if left <= 0:
                return

    async def _working_threads(self, usage: Usage) -> list[bytes]:
        for _ in range(2):  # One sample may fall between two threads' turns.
            await deferLater(self._reactor, _SAMPLE_INTERVAL / 4)
            if threads := usage.working_threads():
                return threads
        return []

    async def _within(self, seconds: float, result: Deferred[Any]) -> bool:
        with suppress(defer.TimeoutError, DevToolsError):
            await result.addTimeout(seconds, self._reactor)
            return True
        return False
