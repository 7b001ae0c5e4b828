"""What the crawl loop asks of a frontier.

Every call is asynchronous and takes a batch, so that the store may be across a network. A host
is held by one loop at a time. A URL that was taken stays queued until a commit finishes it, so
whatever a dead loop had in hand is simply taken again.
"""

from collections.abc import AsyncIterator, Awaitable
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from heritrixpy.model import (
    CrawlURI,
    Finished,
    Outcome,
    Rejection,
)

JOB_METADATA = "job"
"""The kind of the few notes that are about the job as a whole."""
SESSION_METADATA = "session"
"""By site: the cookies of a login. A frontier keeps these on the machine that wrote them."""


class Lease(Struct, frozen=True):
    host: str
    state: bytes
    """As it was last committed. Only the loop reads it."""
    abandoned: bool = False
    """Its last holder died, and may have asked the host for something a moment ago."""
    shift: float = 0.0
    """Puts the times in its state on this machine's clock, if another machine wrote them."""


class HostUpdate(Struct, frozen=True):
    host: str
    state: bytes
    snooze_until: float | None
    """When it may be asked again. None retires it until `reconsider`."""


class UrlCount(Struct, array_like=True, gc=False):
    urls: int = 0
    bytes: int = 0
    example: str = ""
    """The first one given is kept."""


class Batch(Struct, kw_only=True):
    """One commit: all of it is stored, or none."""

    now: float
    finished: list[Finished] = []
    """They leave their queue, count as seen, and become their URL's latest outcome."""
    retried: list[CrawlURI] = []
    """They leave the place that their ticket names, and queue up again."""
    dropped: list[CrawlURI] = []
    """They leave their queue without an outcome."""
    discovered: list[CrawlURI] = []
    """Queued unless seen."""
    forced: list[CrawlURI] = []
    """Queued unless they are queued already."""
    confirmed: list[bytes] = []
    """The keys of real links. A queued guess with one of them is a guess no more."""
    abandoned: list[CrawlURI] = []
    """Guesses that leave their queue as never seen. One that was confirmed queues up as a link."""
    rejections: list[Rejection] = []
    hosts: list[HostUpdate] = []
    metadata: dict[tuple[str, str], bytes] = {}
    """By kind and name. They replace what was noted, and an empty one removes it."""
    counts: dict[tuple[str, str], UrlCount] = {}
    """By kind and name. They add to what was tallied."""


class FrontierCounts(Struct, frozen=True):
    discovered: int = 0
    queued: int = 0
    retired: int = 0
    """Of the queued URLs, those on retired hosts."""
    next_due: float | None = None
    """When the first host that could be claimed is due."""


class Queue(Struct, frozen=True):
    host: str
    length: int
    snooze_until: float | None
    state: bytes


class Depths(Struct, frozen=True):
    queues: int
    longest: int


class History(Struct, frozen=True):
    """All that is known of one seen-key."""

    seen: bool
    outcomes: list[Finished]
    """Oldest first."""
    queued: bool
    rejection: Rejection | None


class FrontierSnapshot(Protocol):
    """The frontier at one moment. Its methods block."""

    def write(self, path: Path) -> None: ...

    def close(self) -> None: ...


class Queues(Protocol):
    def queues(self, after: str, most: int) -> Awaitable[list[Queue]]:
        """A page of the hosts that have URLs queued, by name."""

    def queued(self, host: str, after: int, most: int) -> Awaitable[list[CrawlURI]]:
        """A page of a host's queue, by ticket, taken URLs included."""


class Frontier(Queues, Protocol):
    def claim(self, most: int, due_by: float) -> Awaitable[list[Lease]]:
        """Hold the hosts that have URLs queued and have been due the longest."""

    def take(self, wanted: dict[str, int]) -> Awaitable[dict[str, list[CrawlURI]]]:
        """For held hosts, up to so many URLs not yet taken under this lease, best rank first."""

    def release(self, hosts: list[str]) -> Awaitable[None]: ...

    def unseen(self, keys: list[bytes]) -> Awaitable[set[bytes]]: ...

    def commit(self, batch: Batch) -> Awaitable[None]: ...

    def reconsider(self, only_retired: bool = False) -> Awaitable[None]:
        """Make hosts due, retired ones too, since what held them back may have changed."""

    def frontier_counts(self) -> Awaitable[FrontierCounts]: ...

    def depths(self) -> Awaitable[Depths]: ...

    def metadata(
        self, kind: str, names: list[str] | None = None
    ) -> Awaitable[dict[str, bytes]]: ...

    def counts(self, kind: str) -> Awaitable[dict[str, UrlCount]]: ...

    def soonest(self, most: int) -> Awaitable[list[Queue]]:
        """Of the hosts with URLs queued that nobody holds, those due first. Retired ones last."""

    def outcomes(
        self, after: int, most: int, cause: str | None = None
    ) -> Awaitable[list[tuple[int, Finished]]]:
        """A page of the latest outcomes of URLs that are not queued again, with their numbers."""

    def problems(self, cause: str | None = None) -> AsyncIterator[list[Outcome]]:
        """Pages of those that have a cause. In a cluster, other nodes' gaps are among them."""

    def rejections(self, after: bytes, most: int) -> Awaitable[list[Rejection]]:
        """A page of the rejected links that were never queued, by key."""

    def history(self, key: bytes) -> Awaitable[History]: ...

    def snapshot(self) -> Awaitable[FrontierSnapshot]:
        """Quick, and later commits do not wait for it to be written."""

    def close(self) -> Awaitable[None]: ...


PREFIX_METADATA = "prefix"
