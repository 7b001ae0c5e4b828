"""Semaphores whose limit may change at any time."""

from collections import OrderedDict
from collections.abc import Callable

from twisted.internet.defer import Deferred

from heritrixpy.util.threads import Reactor


class Semaphores:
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
