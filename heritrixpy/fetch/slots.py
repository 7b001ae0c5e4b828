"""What one host's coroutine waits for, and the turns that all jobs take at a host or an address."""

from collections import OrderedDict
from collections.abc import Awaitable, Callable
from typing import NamedTuple, TypeVar

from twisted.internet.defer import CancelledError, Deferred

from heritrixpy.fetch.connections import Connections
from heritrixpy.policy.standing import Lane, Standing
from heritrixpy.util.threads import Reactor

T = TypeVar("T")


class Activity:
    """Tracks what one host's coroutine waits for. `dismiss` cancels a wait, but never a fetch."""

    def __init__(
        self, clock: Reactor, standing: Standing | None = None, added_at: float = 0.0
    ) -> None:
        self.standing = standing or Standing()
        self.added_at = added_at
        """When the operator added the host, if it is still ahead of others for that."""
        self.answered_at = 0.0
        self.was_silent = False
        self.until: float | None = None
        self.dismissed = False
        self.requests = 0
        self._clock = clock
        self._reason: str | Callable[[], str] = ""
        self._wait: Deferred[None] | None = None

    @property
    def waiting_for(self) -> str:
        return self._reason if isinstance(self._reason, str) else self._reason()

    async def wait(
        self, event: Deferred[None], reason: str | Callable[[], str], until: float | None = None
    ) -> None:
        self._reason, self.until, self._wait = reason, until, event
        if self.dismissed:
            event.cancel()
        try:
            await event
        finally:
            self._reason, self.until, self._wait = "", None, None

    async def wait_out(self, event: Awaitable[T], reason: str) -> T:
        """Waits for something that belongs to a request, and so is not cancelled by `dismiss`."""
        self._reason = reason
        try:
            return await event
        finally:
            self._reason = ""

    async def sleep(self, until: float, reason: str) -> None:
        event: Deferred[None] = Deferred(lambda _: timer.cancel())
        timer = self._clock.callLater(max(0, until - self._clock.seconds()), event.callback, None)
        await self.wait(event, reason, until)

    def note(self, began: float, was_answered: bool) -> None:
        """Updates the host's standing when a request has ended."""
        now = self._clock.seconds()
        self.standing.note(now - began, was_answered)
        if was_answered:
            self.answered_at = now
        if self.standing.lane is Lane.SILENT:
            self.added_at, self.was_silent = 0.0, True

    def dismiss(self) -> None:
        self.dismissed = True
        if self._wait:
            self._wait.cancel()

    def check(self) -> None:
        if self.dismissed:
            raise CancelledError


class Slots:
    """A semaphore for each key. `has_room` gets the number of holders, and decides the limit."""

    def __init__(self, clock: Reactor, has_room: Callable[[int], bool]) -> None:
        self._clock = clock
        self._has_room = has_room
        self._held: dict[str, int] = {}
        self._waiters: dict[str, OrderedDict[Deferred[None], None]] = {}
        self._to_serve: set[str] = set()

    def held(self, key: str = "") -> int:
        return self._held.get(key, 0)

    def take(self, key: str = "") -> Deferred[None] | None:
        """Returns None if a slot was free, or else a Deferred."""
        held = self._held.get(key, 0)
        if key not in self._waiters and self._has_room(held):
            self._held[key] = held + 1
            return None
        turn: Deferred[None] = Deferred(lambda turn: self._stop_waiting(key, turn))
        self._waiters.setdefault(key, OrderedDict())[turn] = None
        return turn

    def give_back(self, key: str = "") -> None:
        self._held[key] -= 1
        if not self._held[key]:
            del self._held[key]
        self.review(key)

    def review(self, key: str = "") -> None:
        """Wakes waiters on the next reactor turn, after the caller has made its other changes."""
        if key in self._waiters:
            if not self._to_serve:
                self._clock.callLater(0, self._serve)
            self._to_serve.add(key)

    def _serve(self) -> None:
        keys, self._to_serve = self._to_serve, set()
        for key in keys:
            while key in self._waiters and self._has_room(self.held(key)):
                turn = next(iter(self._waiters[key]))
                self._stop_waiting(key, turn)
                self._held[key] = self.held(key) + 1
                turn.callback(None)

    def _stop_waiting(self, key: str, turn: Deferred[None]) -> None:
        del self._waiters[key][turn]
        if not self._waiters[key]:
            del self._waiters[key]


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
        self._slots = Slots(clock, lambda held: not held)
        self._last: dict[str, _LastRequest] = {}
        self._sweep_at = 1000
        self._longest_pause = 0.0
        self.addresses: dict[str, Connections] = {}
        """The connections to each IP address that is in use."""

    async def begin(self, host: str, asker: object, activity: Activity, pause: float) -> None:
        """Waits for the host. Skips a pause that `asker` set, since that caller has waited."""
        self._longest_pause = max(pause, self._longest_pause)
        if turn := self._slots.take(host):
            await activity.wait(turn, "another request to the host")
        last = self._last.get(host)
        if not last or (asker is not None and last.asker is asker):
            return
        if (until := max(last.until, last.ended + pause)) > self._clock.seconds():
            try:
                await activity.sleep(until, "the pause after another request to the host")
            except BaseException:
                self._slots.give_back(host)
                raise

    def end(self, host: str, asker: object, pause: float) -> None:
        self.hold(host, asker, pause)
        self._slots.give_back(host)

    def step_aside(self, host: str) -> None:
        """Gives the turn back without having made a request."""
        self._slots.give_back(host)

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
