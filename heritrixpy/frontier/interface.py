"""What the crawl loop asks of a frontier.

Every call is asynchronous and takes a batch, so that the store may be across a network. A host
is held by one loop at a time. A URL that was taken stays queued until a commit finishes it, so
whatever a dead loop had in hand is simply taken again.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from pathlib import Path
from typing import Protocol, TypeVar

from msgspec import Struct, field

from heritrixpy.frontier.renders import RenderChanges, RenderQueue
from heritrixpy.model import (
    CrawlURI,
    Finished,
    Outcome,
    Rejection,
)

T = TypeVar("T")

JOB_METADATA = "job"
"""The kind of the metadata that is about the job as a whole."""
SESSION_METADATA = "session"
"""By site: the cookies of a login. A frontier keeps these on the machine that wrote them."""


class Lease(Struct, frozen=True):
    host: str
    state: bytes
    """The host's state as it was last committed. Only the loop decodes it."""
    abandoned: bool = False
    """Its last holder died, and may have asked the host for something a moment ago."""
    shift: float = 0.0
    """Seconds to add to the state's times, if another machine's clock wrote them."""
    added_at: float = 0.0
    """When the operator added the host, if that has put it ahead of the others."""


class HostUpdate(Struct, frozen=True):
    host: str
    state: bytes
    snooze_until: float | None
    """When the host may get its next request. None retires it until `reconsider`.

    Minus a lease's `added_at` keeps the host ahead of the others.
    """
    is_favoured: bool = False
    """The host can be claimed without waiting for those that are not. See `Frontier.claim`."""


class UrlCount(Struct, array_like=True, gc=False):
    urls: int = 0
    bytes: int = 0
    example: str = ""
    """The first one is kept, until one comes with a count that does not grow."""


class Batch(Struct, kw_only=True):
    """One commit: all of it is stored, or none."""

    now: float
    finished: list[Finished] = []
    """They leave their queue, count as seen, and become their URL's latest outcome."""
    retried: list[CrawlURI] = []
    """They leave their place in the queue, and join it again at the back."""
    dropped: list[CrawlURI] = []
    """They leave their queue without an outcome."""
    discovered: list[CrawlURI] = []
    """Queued unless seen."""
    forced: list[CrawlURI] = []
    """Queued unless they are queued already."""
    confirmed: list[bytes] = []
    """The keys of real links. A queued guess with one of these keys counts as a link."""
    abandoned: list[CrawlURI] = []
    """Guesses that leave their queue and the seen-set. A confirmed one is queued as a link."""
    rejections: list[Rejection] = []
    rejudged: list[Rejection] = []
    """They replace their URLs' stored rejections, whatever their precedence."""
    hosts: list[HostUpdate] = []
    added: list[str] = []
    """Hosts that the operator has just added. They are favoured, and due before all others."""
    metadata: dict[tuple[str, str], bytes] = {}
    """By kind and name. A value replaces the stored one, and an empty value removes it."""
    counts: dict[tuple[str, str], UrlCount] = {}
    """By kind and name. They are added to the stored counts."""
    renders: RenderChanges = field(default_factory=RenderChanges)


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
    elsewhere: Finished | None = None
    """The latest outcome, if it is another node's. A cluster has it only for seeds and gaps."""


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
    def claim(self, most: int, due_by: float, favoured: bool = False) -> Awaitable[list[Lease]]:
        """Claims the hosts that have URLs queued and have been due the longest.

        With `favoured`, it passes over all but the favoured hosts.
        """

    def take(
        self, wanted: dict[str, int], segments: Mapping[str, int] = {}
    ) -> Awaitable[dict[str, list[CrawlURI]]]:
        """Returns more URLs for claimed hosts, best rank first, that this lease has not had yet.

        A host's segments come on top of that: as many again, unless `segments` says how many.
        """

    def release(self, hosts: list[str]) -> Awaitable[None]: ...

    def unseen(self, keys: list[bytes]) -> Awaitable[set[bytes]]: ...

    def commit(self, batch: Batch) -> Awaitable[None]: ...

    def reconsider(self, only_retired: bool = False) -> Awaitable[None]:
        """Makes hosts due now, retired ones too, since what held them back may have changed."""

    def frontier_counts(self) -> Awaitable[FrontierCounts]: ...

    def depths(self) -> Awaitable[Depths]: ...

    def metadata(
        self, kind: str, names: list[str] | None = None
    ) -> Awaitable[dict[str, bytes]]: ...

    def counts(self, kind: str) -> Awaitable[dict[str, UrlCount]]: ...

    def own_counts(self, kind: str) -> Awaitable[dict[str, UrlCount]]:
        """This machine's share of the counts."""

    def soonest(self, most: int) -> Awaitable[list[Queue]]:
        """Returns the unclaimed queues that are due first. Retired ones come last."""

    def outcomes(
        self, after: int, most: int, cause: str | None = None
    ) -> Awaitable[list[tuple[int, Finished]]]:
        """A page of the latest outcomes of URLs that are not queued again, with their numbers."""

    def problems(self, cause: str | None = None) -> AsyncIterator[list[Outcome]]:
        """Yields pages of the latest outcomes that have a cause, with other nodes' gaps if any."""

    def rejections(
        self, after: bytes, most: int, rules: tuple[str, ...] = ()
    ) -> Awaitable[list[Rejection]]:
        """A page of the rejected links that were never queued, by key.

        Given the beginnings of some `rules`, it skips most links that no such rule has rejected.
        """

    def history(self, key: bytes) -> Awaitable[History]: ...

    def queue_of(self, host: str) -> Awaitable[Queue]: ...

    def queued_links(self, host: str, keys: list[bytes]) -> Awaitable[list[CrawlURI]]:
        """Those of the keys that are in the host's queue with the rank of a link."""

    def renders(self, work: Callable[[RenderQueue], T]) -> Awaitable[T]:
        """Runs `work` on this machine's render queue."""

    def snapshot(self) -> Awaitable[FrontierSnapshot]:
        """Returns quickly. Later commits do not wait for the snapshot to be written."""

    def close(self) -> Awaitable[None]: ...


PREFIX_METADATA = "prefix"
