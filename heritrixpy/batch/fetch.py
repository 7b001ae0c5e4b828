"""Fetching a segment: the one crawl loop, on a frontier that holds a fetchlist and nothing more."""

from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from pathlib import Path
from typing import Any

from twisted.internet.defer import succeed

from heritrixpy.batch.crawldb import Fetchlist, private_addresses
from heritrixpy.batch.segment import Segment
from heritrixpy.engine.assembly import Hooks, assemble
from heritrixpy.engine.crawl import Crawl
from heritrixpy.engine.runtime import Runtime
from heritrixpy.frontier.interface import JOB_METADATA, Batch
from heritrixpy.frontier.local import LocalFrontier
from heritrixpy.frontier.store import Store
from heritrixpy.job.directory import Changes, Job
from heritrixpy.model import CrawlURI
from heritrixpy.settings.parse import KeyPath
from heritrixpy.urls.seen_keys import SeenKeys
from heritrixpy.util.errors import UsageError
from heritrixpy.util.files import chunks
from heritrixpy.util.progress import ProgressListener

LOADED = "fetchlist"
"""The note that says that the whole fetchlist has been queued."""

# The filters have had their say, and every spelling in the fetchlist needs its own result.
SEGMENT_SETTINGS: list[tuple[KeyPath, Any]] = [
    (("scope", "default-rules"), False),
    (("scope", "rules"), [{"rule": "accept"}]),
    (("scope", "seed-redirects"), False),
    (("frontier", "canonicalize"), []),
]
key_in_segment = SeenKeys([])


class FetchlistFrontier(LocalFrontier):
    """Outlinks wait for `parse` and `updatedb`, so to the loop none is new."""

    def unseen(self, keys: list[bytes]) -> Awaitable[set[bytes]]:
        return succeed(set())

    def commit(self, batch: Batch) -> Awaitable[None]:
        batch.discovered, batch.rejections = [], []
        return super().commit(batch)


@contextmanager
def segment_job(path: Path, changes: Changes, seed_hosts: list[str]) -> Iterator[Job]:
    """Locked, with its settings in place."""
    job = Job(path)
    trusted = sorted({it for host in seed_hosts for it in private_addresses(host)})
    settings = SEGMENT_SETTINGS + changes.settings
    changes = Changes(settings, networks=[*trusted, *changes.networks])
    job.check(changes)
    job.lock()
    try:
        job.change(changes)
        yield job
    finally:
        job.unlock()


def _load(job: Job, listener: ProgressListener) -> None:
    """After a crash it starts again, and the seen-set drops what was queued before."""
    with closing(Store(job.paths.frontier, writable=True)) as store:
        if LOADED in store.metadata(JOB_METADATA):
            return
        with Fetchlist.reading(job.path) as fetchlist:
            records = listener.counting(fetchlist.select("ORDER BY score DESC"), "URLs queued")
            for page in chunks(records, 20_000):
                uris = [CrawlURI(it.url, key_in_segment(it.url), seed=it.seed) for it in page]
                store.commit(Batch(now=0, discovered=uris))
        store.commit(Batch(now=0, metadata={(JOB_METADATA, LOADED): b"loaded"}))


@asynccontextmanager
async def fetching(
    segment: Segment, changes: Changes, runtime: Runtime, listener: ProgressListener
) -> AsyncIterator[Crawl]:
    """The segment's crawl, ready to run or to go on."""
    if not segment.is_generated:
        raise UsageError(
            f"{segment.path} has no fetchlist; to go on with a job, use heritrixpy crawl --job"
        )
    with segment_job(segment.path, changes, segment.seed_hosts()) as job:
        with closing(runtime.thread("fetchlist")) as thread:
            await thread(_load, job, listener)
        # A later round tries the failures again.
        hooks = Hooks(open_frontier=FetchlistFrontier.open, retries_dead_seeds=False)
        async with assemble(job, runtime, hooks) as crawl:
            yield crawl
