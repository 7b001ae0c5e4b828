"""Shares a limited number of connections between hosts, so that silent ones cannot take them all.

A request that has begun is never cut short to make room. So requests wait in lanes, by how their
host has been answering, and each lane is sure of a share. A lane may borrow what the others do not
use, but leaves a connection free for each of them, and what the quick hosts have lately needed.
"""

from collections import Counter, OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

from twisted.internet.defer import Deferred

from heritrixpy.policy.standing import Lane
from heritrixpy.util.text import counted
from heritrixpy.util.threads import Reactor

_SHARES = {
    Lane.QUICK: 0.54,
    Lane.FIRST_PAGES: 0.16,
    Lane.SLOW: 0.10,
    Lane.UNTRIED: 0.08,
    Lane.LOOK_UP: 0.06,
    Lane.SILENT: 0.06,
}
_REMEMBERED_SECONDS = 30
_STALLED_SECONDS = 10


@dataclass(slots=True, eq=False)
class Slot:
    """One request's right to a connection, or its place in the line for one."""

    lane: Lane
    limit: Callable[[], int]
    """The most connections that its job allows at once."""
    cohort: float = 0.0
    """Within a lane, the cohort that holds the fewest connections is served first."""
    answered_at: float = 0.0
    order: int = 0
    is_granted: bool = False
    turn: Deferred[None] | None = None
    """Fires when the slot is granted. It is None if that was at once."""


class Connections:
    def __init__(
        self, clock: Reactor, spares_from: int, has_room: Callable[[int], bool] | None = None
    ) -> None:
        """`has_room` gets the number of granted slots, and may hold all requests back.

        Under a lower limit than `spares_from`, no connection is left free for an idle lane.
        """
        self._spares_from = spares_from
        self._clock = clock
        self._has_room = has_room
        self._total = 0
        self._held = dict.fromkeys(_SHARES, 0)
        self._held_by: Counter[tuple[Lane, float]] = Counter()
        self._lines: dict[Lane, dict[float, OrderedDict[Slot, None]]] = {}
        self._orders = count(1)
        self._quick_peak = 0
        self._quick_peak_at = self._quick_moved_at = 0.0
        self._will_serve = False

    def held(self) -> int:
        return self._total

    @property
    def is_idle(self) -> bool:
        return not (self._total or self._lines)

    def take(self, slot: Slot, ahead: bool = False) -> Slot:
        """Grants the slot, or sets its `turn`. `ahead` puts it at the front of its line."""
        if not self._lines and self._may_start(slot):
            self._start(slot)
            return slot
        if slot.lane is Lane.QUICK and Lane.QUICK not in self._lines:
            self._quick_moved_at = self._clock.seconds()
        slot.turn = Deferred(lambda _: self._leave_line(slot))
        slot.order = -next(self._orders) if ahead else next(self._orders)
        self._join_line(slot).move_to_end(slot, last=not ahead)
        self.review()
        return slot

    def give_back(self, slot: Slot) -> None:
        """Does nothing for a slot whose wait was cancelled."""
        if slot.is_granted:
            self._count(slot, -1)
            self.review()

    def review(self) -> None:
        """Serves the lines on the next reactor turn, once the caller has made its changes."""
        if self._lines and not self._will_serve:
            self._will_serve = True
            self._clock.callLater(0, self._serve)

    def explain(self, slot: Slot) -> str:
        """Says what keeps a slot waiting."""
        limit, waiting = slot.limit(), sum(map(len, self._lines.get(slot.lane, {}).values()))
        if self._total < limit and self._has_room and not self._has_room(self._total):
            return "the workers and the disk must catch up first, or a limit of the job is near"
        most = max(self._held, key=self._held.__getitem__)
        return (
            f"{self._total} of {limit} are in use, {self._held[most]} of them for {most.value}, "
            f"and the line for {slot.lane.value} has {counted(waiting, 'host')}"
        )

    def _may_start(self, slot: Slot) -> bool:
        limit, lane = slot.limit(), slot.lane
        free = limit - self._total
        if free <= 0 or (self._has_room and not self._has_room(self._total)):
            return False
        if lane is Lane.QUICK:
            return True
        spare = int(limit >= self._spares_from)
        is_recent = self._clock.seconds() - self._quick_peak_at < _REMEMBERED_SECONDS
        needed = (self._quick_peak if is_recent else self._held[Lane.QUICK]) + spare
        free -= max(0, min(needed, int(_SHARES[Lane.QUICK] * limit)) - self._held[Lane.QUICK])
        if self._held[lane] >= _SHARES[lane] * limit:
            others = (it for it in _SHARES if it not in (lane, Lane.QUICK, Lane.SILENT))
            free -= spare * sum(self._held[it] < int(_SHARES[it] * limit) for it in others)
        return free > 0

    def _start(self, slot: Slot) -> None:
        slot.is_granted = True
        self._count(slot, 1)
        if slot.lane is Lane.QUICK:
            now = self._quick_moved_at = self._clock.seconds()
            needed = self._held[Lane.QUICK] + len(self._lines.get(Lane.QUICK, {}).get(0.0, ()))
            if needed >= self._quick_peak or now - self._quick_peak_at > _REMEMBERED_SECONDS:
                self._quick_peak, self._quick_peak_at = needed, now

    def _count(self, slot: Slot, change: int) -> None:
        self._total += change
        self._held[slot.lane] += change
        key = slot.lane, slot.cohort
        if held := self._held_by.pop(key, 0) + change:
            self._held_by[key] = held

    def _serve(self) -> None:
        self._will_serve = False
        if self._clock.seconds() - self._quick_moved_at > _STALLED_SECONDS:
            self._doubt_quick_hosts()
        while ready := [it for it in map(self._first_in, self._lines) if self._may_start(it)]:
            slot = min(ready, key=lambda it: (self._held[it.lane] / _SHARES[it.lane], it.order))
            self._leave_line(slot)
            self._start(slot)
            assert slot.turn
            slot.turn.callback(None)

    def _first_in(self, lane: Lane) -> Slot:
        lines = self._lines[lane]
        cohort = min(lines, key=lambda it: (self._held_by[lane, it], -it))
        return next(iter(lines[cohort]))

    def _doubt_quick_hosts(self) -> None:
        """Moves the quick lane's hosts to another, since many of its kind have gone silent at once.

        Those that answered last go first, as they are the likeliest to be up.
        """
        waiting = [slot for line in self._lines.pop(Lane.QUICK, {}).values() for slot in line]
        for slot in sorted(waiting, key=lambda it: -it.answered_at):
            slot.lane, slot.cohort = Lane.FIRST_PAGES, self._quick_moved_at
            self._join_line(slot)

    def _join_line(self, slot: Slot) -> OrderedDict[Slot, None]:
        line = self._lines.setdefault(slot.lane, {}).setdefault(slot.cohort, OrderedDict())
        line[slot] = None
        return line

    def _leave_line(self, slot: Slot) -> None:
        lines = self._lines[slot.lane]
        del lines[slot.cohort][slot]
        if not lines[slot.cohort]:
            del lines[slot.cohort]
        if not lines:
            del self._lines[slot.lane]
