"""The frontier of a crawl on one machine: a store, on a thread of its own."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from pathlib import Path

from heritrixpy.frontier.database import StateDatabase
from heritrixpy.frontier.interface import (
    Batch,
    Depths,
    FrontierCounts,
    FrontierSnapshot,
    History,
    Lease,
    Queue,
    T,
    UrlCount,
)
from heritrixpy.frontier.renders import RenderQueue
from heritrixpy.frontier.store import Store
from heritrixpy.model import CrawlURI, Finished, Outcome, Rejection
from heritrixpy.util.threads import Offload

_PAGE = 5000


class _Snapshot:
    def __init__(self, path: Path) -> None:
        self._database = StateDatabase(path, writable=False)
        self._database.run("BEGIN")
        self._database.run("SELECT * FROM counts")  # The first read fixes the transaction's view.

    def write(self, path: Path) -> None:
        self._database.copy_to(path)

    def close(self) -> None:
        self._database.connection.close()


class LocalFrontier:
    def __init__(self, store: Store, thread: Offload) -> None:
        self._store = store
        self._thread = thread

    @classmethod
    async def open(cls, path: Path, thread: Offload, writable: bool = True) -> "LocalFrontier":
        return cls(await thread(Store, path, writable), thread)

    def claim(self, most: int, due_by: float, favoured: bool = False) -> Awaitable[list[Lease]]:
        return self._thread(self._store.claim, most, due_by, favoured)

    def take(
        self, wanted: dict[str, int], segments: Mapping[str, int] = {}
    ) -> Awaitable[dict[str, list[CrawlURI]]]:
        return self._thread(self._store.take, wanted, segments)

    def release(self, hosts: list[str]) -> Awaitable[None]:
        return self._thread(self._store.release, hosts)

    def unseen(self, keys: list[bytes]) -> Awaitable[set[bytes]]:
        return self._thread(self._store.unseen, keys)

    def commit(self, batch: Batch) -> Awaitable[None]:
        return self._thread(self._store.commit, batch)

    def reconsider(self, only_retired: bool = False) -> Awaitable[None]:
        return self._thread(self._store.reconsider, only_retired)

    def frontier_counts(self) -> Awaitable[FrontierCounts]:
        return self._thread(self._store.frontier_counts)

    def depths(self) -> Awaitable[Depths]:
        return self._thread(self._store.depths)

    def metadata(self, kind: str, names: list[str] | None = None) -> Awaitable[dict[str, bytes]]:
        return self._thread(self._store.metadata, kind, names)

    def counts(self, kind: str) -> Awaitable[dict[str, UrlCount]]:
        return self._thread(self._store.counts, kind)

    def own_counts(self, kind: str) -> Awaitable[dict[str, UrlCount]]:
        return self.counts(kind)

    def queues(self, after: str, most: int) -> Awaitable[list[Queue]]:
        return self._thread(self._store.queues, after, most)

    def soonest(self, most: int) -> Awaitable[list[Queue]]:
        return self._thread(self._store.soonest, most)

    def rejections(
        self, after: bytes, most: int, rules: tuple[str, ...] = ()
    ) -> Awaitable[list[Rejection]]:
        return self._thread(self._store.rejections, after, most, rules)

    def queued(self, host: str, after: int, most: int) -> Awaitable[list[CrawlURI]]:
        return self._thread(self._store.queued, host, after, most)

    def outcomes(
        self, after: int, most: int, cause: str | None = None
    ) -> Awaitable[list[tuple[int, Finished]]]:
        return self._thread(self._store.outcomes, after, most, cause)

    async def problems(self, cause: str | None = None) -> AsyncIterator[list[Outcome]]:
        after = 0
        while page := await self.outcomes(after, _PAGE, cause):
            after = page[-1][0]
            yield [it.outcome for _, it in page if it.outcome.cause]

    def history(self, key: bytes) -> Awaitable[History]:
        return self._thread(self._store.history, key)

    def queue_of(self, host: str) -> Awaitable[Queue]:
        return self._thread(self._store.queue_of, host)

    def queued_links(self, host: str, keys: list[bytes]) -> Awaitable[list[CrawlURI]]:
        return self._thread(self._store.queued_links, host, keys)

    def renders(self, work: Callable[[RenderQueue], T]) -> Awaitable[T]:
        return self._thread(work, self._store.renders)

    def snapshot(self) -> Awaitable[FrontierSnapshot]:
        return self._thread(_Snapshot, self._store.database.path)

    def close(self) -> Awaitable[None]:
        return self._thread(self._store.close)
