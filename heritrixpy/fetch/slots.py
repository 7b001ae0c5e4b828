"""Limits on concurrent requests: by host, by address and in total."""

from collections import OrderedDict
from collections.abc import Callable

from twisted.internet.defer import CancelledError, Deferred

from heritrixpy.util.threads import Reactor


class Activity:
    """Tracks what one host's coroutine waits for. `dismiss` cancels a wait, but never a fetch."""

    def __init__(self, clock: Reactor) -> None:
        self.waiting_for = ""
        self.until: float | None = None
        self.dismissed = False
        self.requests = 0
        self._clock = clock
        self._wait: Deferred[None] | None = None

    async def wait(self, event: Deferred[None], reason: str, until: float | None = None) -> None:
        self.waiting_for, self.until, self._wait = reason, until, event
        if self.dismissed:
            event.cancel()
        try:
            await event
        finally:
            self.waiting_for, self.until, self._wait = "", None, None

    async def sleep(self, until: float, reason: str) -> None:
        event: Deferred[None] = Deferred(lambda _: timer.cancel())
        timer = self._clock.callLater(max(0, until - self._clock.seconds()), event.callback, None)
        await self.wait(event, reason, until)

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

    def take(self, key: str = "", ahead: bool = False) -> Deferred[None] | None:
        """Returns None if a slot was free, or else a Deferred. `ahead` skips the other waiters."""
        held = self._held.get(key, 0)
        if key not in self._waiters and self._has_room(held):
            self._held[key] = held + 1
            return None
        turn: Deferred[None] = Deferred(lambda turn: self._stop_waiting(key, turn))
        waiters = self._waiters.setdefault(key, OrderedDict())
        waiters[turn] = None
        waiters.move_to_end(turn, last=not ahead)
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


class HostTurns:
    """One request at a time to a host, and a pause after it, whichever job or queue is asking."""

    def __init__(self, clock: Reactor) -> None:
        self._clock = clock
        self._slots = Slots(clock, lambda held: not held)
        self._pauses: dict[str, tuple[float, object]] = {}
        self._sweep_at = 1000

    async def begin(self, host: str, asker: object, activity: Activity) -> None:
        """Waits for the host. Skips a pause that `asker` set, since that caller has waited."""
        if turn := self._slots.take(host):
            await activity.wait(turn, "another request to the host")
        until, setter = self._pauses.get(host, (0, None))
        if (asker is None or setter is not asker) and until > self._clock.seconds():
            try:
                await activity.sleep(until, "the pause after another request to the host")
            except BaseException:
                self._slots.give_back(host)
                raise

    def end(self, host: str, asker: object, pause: float) -> None:
        self.hold(host, asker, pause)
        self._slots.give_back(host)

    def hold(self, host: str, asker: object, pause: float) -> None:
        if not pause:
            return
        now = self._clock.seconds()
        self._pauses[host] = now + pause, asker
        if len(self._pauses) > self._sweep_at:
            self._pauses = {key: it for key, it in self._pauses.items() if it[0] > now}
            self._sweep_at = 1000 + 2 * len(self._pauses)
