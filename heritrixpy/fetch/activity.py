"""What one host's coroutine is doing or waiting for."""

from collections.abc import Awaitable, Callable
from math import inf
from typing import TypeVar

from twisted.internet.defer import CancelledError, Deferred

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
        self.is_needed = False
        """Its next URL is an embed or the target of a redirect, which a page is waiting for."""
        self.began = inf
        """When the request that is under way began."""
        self.cut: Callable[[], None] | None = None
        """Ends that request, and leaves its URL queued."""
        self.was_silent = False
        self.until: float | None = None
        self.dismissed = False
        self.requests = 0
        self.timed, self.seconds = 0, 0.0
        """The requests that have ended, and their time, since these were last counted."""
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
        took = self._clock.seconds() - began
        self.timed += 1
        self.seconds += took
        self.standing.note(took, was_answered)
        if self.standing.lane is Lane.SILENT:
            self.added_at, self.was_silent = 0.0, True

    def dismiss(self) -> None:
        self.dismissed = True
        if self._wait:
            self._wait.cancel()

    def check(self) -> None:
        if self.dismissed:
            raise CancelledError
