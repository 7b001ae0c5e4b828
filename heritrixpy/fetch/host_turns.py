"""The turns that all the jobs of a process take at a host or an address."""

from typing import NamedTuple

from heritrixpy.fetch.activity import Activity
from heritrixpy.fetch.connections import Connections
from heritrixpy.util.semaphores import Semaphores
from heritrixpy.util.threads import Reactor


class _LastRequest(NamedTuple):
    ended: float
    until: float
    asker: object


class HostTurns:
    """One request at a time to a host, and a pause after it, whichever job or queue is asking.

    Between the requests of two jobs, the longer of their pauses applies.
    """

    def __init__(self, clock: Reactor) -> None:
        self._clock = clock
        self._turns = Semaphores(clock, lambda held: not held)
        self._last: dict[str, _LastRequest] = {}
        self._sweep_at = 1000
        self._longest_pause = 0.0
        self.addresses: dict[str, Connections] = {}
        """The connections to each IP address that is in use."""

    async def begin(self, host: str, asker: object, activity: Activity, pause: float) -> None:
        """Waits for the host. Skips a pause that `asker` set, since that caller has waited."""
        self._longest_pause = max(pause, self._longest_pause)
        if turn := self._turns.take(host):
            await activity.wait(turn, "another request to the host")
        last = self._last.get(host)
        if not last or (asker is not None and last.asker is asker):
            return
        if (until := max(last.until, last.ended + pause)) > self._clock.seconds():
            try:
                await activity.sleep(until, "the pause after another request to the host")
            except BaseException:
                self._turns.give_back(host)
                raise

    def paused_until(self, host: str) -> float:
        last = self._last.get(host)
        return last.until if last else 0.0

    def end(self, host: str, asker: object, pause: float) -> None:
        self.hold(host, asker, pause)
        self._turns.give_back(host)

    def step_aside(self, host: str) -> None:
        """Gives the turn back without having made a request."""
        self._turns.give_back(host)

    def hold(self, host: str, asker: object, pause: float) -> None:
        now, last = self._clock.seconds(), self._last.get(host)
        if last and last.asker is not asker and last.until > now + pause:
            return
        self._last[host] = _LastRequest(now, now + pause, asker)
        if len(self._last) > self._sweep_at:
            self._last = {
                name: it
                for name, it in self._last.items()
                if max(it.until, it.ended + self._longest_pause) > now
            }
            self._sweep_at = 1000 + 2 * len(self._last)
