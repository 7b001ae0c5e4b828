"""Shares a limited number of connections between hosts, so that silent ones cannot take them all.

Requests wait in lanes, by how their host has been answering, and each lane is sure of a share. A
lane may borrow what the others do not use, but leaves a connection free for each of them, and what
the quick hosts have lately needed.

A host that answered promptly may stop doing so in the middle of a request, which then counts as
slow. Such a request is cut if slow ones hold over half of the connections while others wait. No
other request is ever cut to make room.
"""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

from twisted.internet.defer import Deferred

from heritrixpy.fetch.activity import Activity
from heritrixpy.policy.standing import PROMPT_SECONDS, Lane
from heritrixpy.util.text import counted
from heritrixpy.util.threads import Reactor

_SHARES = {
    Lane.QUICK: 0.54,
    Lane.UNPROVEN: 0.16,
    Lane.SLOW: 0.10,
    Lane.UNTRIED: 0.08,
    Lane.LOOK_UP: 0.06,
    Lane.SILENT: 0.06,
}
_NONE_HELD = dict.fromkeys(_SHARES, 0)
_QUICK = Lane.QUICK
_PROMPT = (Lane.QUICK, Lane.UNPROVEN)
_PATIENT = (Lane.SLOW, Lane.SILENT)
_NEEDED_BY_PAGES = 1.0
"""A cohort that ranks after each one that the operator has added, whose number is its time."""
_REMEMBERED_SECONDS = 30
_CHECK_SECONDS = 0.5


@dataclass(slots=True, eq=False)
class Slot:
    """One request's right to a connection, or its place in the line for one."""

    activity: Activity
    lane: Lane
    limit: Callable[[], int]
    """The most connections that its job allows at once."""
    cohort: float = 0.0
    """Within a lane, the cohort that holds the fewest connections is served first."""
    order: int = 0
    is_overdue: bool = False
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
        self._granted: dict[Slot, None] = {}
        self._held = _NONE_HELD.copy()
        self._held_by: dict[tuple[Lane, float], int] = {}
        self._lines: dict[Lane, dict[float, OrderedDict[Slot, None]]] = {}
        self._orders = count(1)
        self._waiting = self._quick_peak = 0
        self._quick_peak_at = 0.0
        self._will_serve = self._will_check = False

    def held(self) -> int:
        return len(self._granted)

    def wanted(self) -> int:
        return len(self._granted) + self._waiting

    def take(self, slot: Slot, ahead: bool = False) -> Slot:
        """Grants the slot, or sets its `turn`. `ahead` puts it at the front of its line."""
        if slot.lane is not _QUICK:
            slot.cohort = slot.activity.added_at or _NEEDED_BY_PAGES * slot.activity.is_needed
        if not self._lines and self._may_start(slot):
            self._start(slot)
            return slot
        slot.turn = Deferred(lambda _: self._leave_line(slot))
        slot.order = -next(self._orders) if ahead else next(self._orders)
        line = self._lines.setdefault(slot.lane, {}).setdefault(slot.cohort, OrderedDict())
        line[slot] = None
        line.move_to_end(slot, last=not ahead)
        self._waiting += 1
        self.review()
        return slot

    def give_back(self, slot: Slot) -> None:
        """Does nothing for a slot that is not held."""
        if slot in self._granted:
            del self._granted[slot]
            self._count(slot, -1)
            if self._lines:
                self.review()

    def review(self) -> None:
        """Serves the lines on the next reactor turn, once the caller has made its changes."""
        if self._lines and not self._will_serve:
            self._will_serve = True
            self._clock.callLater(0, self._serve)

    def explain(self, slot: Slot) -> str:
        """Says what keeps a slot waiting."""
        limit, waiting = slot.limit(), sum(map(len, self._lines.get(slot.lane, {}).values()))
        if self.held() < limit and self._has_room and not self._has_room(self.held()):
            return "the workers and the disk must catch up first, or a limit of the job is near"
        most = max(self._held, key=self._held.__getitem__)
        return (
            f"{self.held()} of {limit} are in use, {self._held[most]} of them for {most.value}, "
            f"and the line for {slot.lane.value} has {counted(waiting, 'host')}"
        )

    def _may_start(self, slot: Slot) -> bool:
        limit, lane, total = slot.limit(), slot.lane, len(self._granted)
        free = limit - total
        if free <= 0 or (self._has_room and not self._has_room(total)):
            return False
        if lane is _QUICK:
            return True
        spare = int(limit >= self._spares_from)
        is_recent = self._clock.seconds() - self._quick_peak_at < _REMEMBERED_SECONDS
        needed = (self._quick_peak if is_recent else self._held[_QUICK]) + spare
        free -= max(0, min(needed, int(_SHARES[_QUICK] * limit)) - self._held[_QUICK])
        if self._held[lane] >= _SHARES[lane] * limit:
            others = (it for it in _SHARES if it not in (lane, _QUICK, Lane.SILENT))
            free -= spare * sum(self._held[it] < int(_SHARES[it] * limit) for it in others)
        return free > 0

    def _start(self, slot: Slot) -> None:
        self._granted[slot] = None
        self._count(slot, 1)
        if slot.lane is _QUICK:
            now, needed = self._clock.seconds(), self._held[_QUICK]
            if _QUICK in self._lines:
                needed += len(self._lines[_QUICK][0.0])
            if needed >= self._quick_peak or now - self._quick_peak_at > _REMEMBERED_SECONDS:
                self._quick_peak, self._quick_peak_at = needed, now

    def _count(self, slot: Slot, change: int) -> None:
        self._held[slot.lane] += change
        if slot.lane is not _QUICK:
            key = slot.lane, slot.cohort
            if held := self._held_by.pop(key, 0) + change:
                self._held_by[key] = held

    def _serve(self) -> None:
        self._will_serve = False
        while ready := [it for it in map(self._first_in, self._lines) if self._may_start(it)]:
            slot = min(ready, key=lambda it: (self._held[it.lane] / _SHARES[it.lane], it.order))
            self._leave_line(slot)
            self._start(slot)
            assert slot.turn
            slot.turn.callback(None)
        if self._lines and not self._will_check:
            self._will_check = True
            self._clock.callLater(_CHECK_SECONDS, self._check_overdue)

    def _check_overdue(self) -> None:
        self._will_check = False
        due = self._clock.seconds() - PROMPT_SECONDS
        for slot in self._granted:
            if slot.lane in _PROMPT and slot.activity.began < due:
                self._count(slot, -1)
                slot.lane, slot.is_overdue = Lane.SLOW, True
                self._count(slot, 1)
                # What was needed while these were quick says nothing of the others.
                self._quick_peak = min(self._quick_peak, self._held[_QUICK])
        lines = [self._lines[it] for it in self._lines if it not in _PATIENT]
        waiting = sum(len(line) for cohorts in lines for line in cohorts.values())
        # The latest have the least to lose.
        for slot in [it for it in reversed(self._granted) if it.is_overdue][:waiting]:
            activity = slot.activity
            if activity.cut and self._held[Lane.SLOW] > max(1, slot.limit() / 2):
                activity.note(activity.began, was_answered=True)
                activity.cut()
        self.review()

    def _first_in(self, lane: Lane) -> Slot:
        lines = self._lines[lane]
        cohort = min(lines, key=lambda it: (self._held_by.get((lane, it), 0), -it))
        return next(iter(lines[cohort]))

    def _leave_line(self, slot: Slot) -> None:
        lines = self._lines[slot.lane]
        del lines[slot.cohort][slot]
        self._waiting -= 1
        if not lines[slot.cohort]:
            del lines[slot.cohort]
        if not lines:
            del self._lines[slot.lane]
