"""One client's login and calls, whichever protocol it speaks."""

import hmac
from collections.abc import Callable
from typing import Any, Self

from twisted.internet.defer import CancelledError
from twisted.logger import Logger

from heritrixpy.control.operations import OPERATIONS
from heritrixpy.service.home import Service
from heritrixpy.util.arguments import checked
from heritrixpy.util.errors import CrawlError, explain

_log = Logger(namespace="heritrixpy")


READ_ONLY = {
    *("jobs", "stats", "wait", "nodes", "checkpoints", "alerts", "report", "reports", "tail"),
    *("history", "top", "hosts", "seeds", "gaps", "crawl-log", "queues", "queued", "why"),
    *("compare", "collections", "runs", "show-run", "launches", "figures", "growth"),
    *("review", "review-seeds", "review-pages", "review-page", "review-missing"),
    *("replay", "replay-state"),
}
"""What a read-only token may call. No query that shows settings or screenshots, or starts work."""


class NotAllowed(CrawlError):
    """A read-only token has asked for more."""


class ControlSession:
    def __init__(self, service: Service, token: str | None) -> None:
        """With no `token`, the socket's permissions have already vouched for the client."""
        self.service = service
        self.is_trusted = token is None
        self._token = token
        self._was_denied = False
        self._is_current: Callable[[], object] | None = None
        """Set for a read-only token. It tells whether that still holds."""

    @classmethod
    def read_only(cls, service: Service, is_current: Callable[[], object]) -> Self:
        session = cls(service, None)
        session._is_current = is_current
        return session

    @property
    def is_read_only(self) -> bool:
        return self._is_current is not None

    def log_in(self, token: bytes) -> bool:
        """Checks the token. A client gets one try, even if it sends several at once."""
        is_right = self._token is None or hmac.compare_digest(token, self._token.encode())
        self._is_current = None if is_right else lambda: self.service.tokens.name_of(token)
        self._was_denied |= not (is_right or self.service.tokens.name_of(token))
        self.is_trusted = not self._was_denied
        return self.is_trusted

    async def call(self, name: str, given: object) -> Any:
        """Runs an operation. Any error is raised as a CrawlError."""
        assert self.is_trusted
        if self._is_current:
            if not self._is_current():
                raise NotAllowed("this token has been revoked, or is wrong")
            if name not in READ_ONLY:
                raise NotAllowed(f"this token is read-only, and cannot use {name}")
        try:
            return await checked(OPERATIONS[name], given).run(self.service)
        except CrawlError:
            raise
        except Exception as error:
            if not isinstance(error, OSError | CancelledError):
                _log.failure("{name} failed", name=name)
            raise CrawlError(explain(error)) from error
