"""Write, then acknowledge.

A URL is done only when its records and its crawl.log line are synced, and one transaction has
marked it done, stored its outlinks and the counters, and noted each file's length. A restart
cuts the files back to those lengths, so whatever was not acknowledged leaves no trace.
"""

import time
from collections.abc import Awaitable, Callable, Iterator

from msgspec import msgpack

from heritrixpy.archive.format import Fields
from heritrixpy.dedup.repeats import PAYLOAD_METADATA, choose
from heritrixpy.engine.transaction import PendingCommit
from heritrixpy.frontier.counts import SEED_METADATA, count_results, count_trap, is_cut_off
from heritrixpy.frontier.interface import JOB_METADATA, Batch, Frontier, UrlCount
from heritrixpy.job.output import OFFSETS, Output, OutputOffsets
from heritrixpy.logs import journal
from heritrixpy.model import CrawlURI, Hop, Rejection, Result
from heritrixpy.settings.schema import ArchiveSettings
from heritrixpy.util.threads import Offload

Review = Callable[[list[Result]], Awaitable[list[Result]]]
"""Sees each commit's results first. The URL of a result that it leaves out stays queued."""


class Committer:
    def __init__(
        self, frontier: Frontier, output: Output, thread: Offload, review: Review | None = None
    ) -> None:
        self._review = review
        self._frontier = frontier
        self._output = output
        self._thread = thread

    async def commit(
        self, pending: PendingCommit, settings: ArchiveSettings, about: Fields
    ) -> None:
        """Writes and syncs the output, and then commits the frontier. Only one may run at a time.

        After a failure the output must be opened again.
        """
        batch = pending.batch
        if self._review and pending.results:
            pending.results = await self._review(pending.results)
        if keys := [result.payload_key for result in pending.results if result.payload_key]:
            stored = await self._frontier.metadata(PAYLOAD_METADATA, keys)
            await self._thread(choose, pending.results, stored, batch, settings)
        await self._thread(_gather_outlinks, pending)
        unseen = await self._frontier.unseen([uri.key for uri in batch.discovered])
        await self._count_traps(batch, unseen)
        offsets = await self._thread(self._write, pending, unseen, settings, about)
        await self._frontier.commit(batch)
        if any(each.full for each in offsets.archives.values()):
            await self._thread(self._output.publish)

    async def _count_traps(self, batch: Batch, queued: set[bytes]) -> None:
        """Counts the links that traps cut off, unless the crawl has the URL by another link."""
        cut = {it.key: it for it in batch.rejections if is_cut_off(it) and it.key not in queued}
        lost = await self._frontier.unseen(list(cut)) if cut else set()
        for link in cut.values():
            if link.key in lost:
                count_trap(batch.counts, link.rule, link.url)

    def _write(
        self, pending: PendingCommit, unseen: set[bytes], settings: ArchiveSettings, about: Fields
    ) -> OutputOffsets:
        batch = pending.batch
        batch.discovered = [uri for uri in batch.discovered if uri.key in unseen]
        pending.lines[journal.JOURNAL] += _journal_lines(pending)
        for name, lines in pending.lines.items():
            self._output.log(name, lines)
        batch.finished += self._output.write(pending.results, time.time(), settings, about)
        if pending.closes_archives:
            self._output.roll_over()
        for place, more in count_results(pending.results).items():
            given = batch.counts.get(place, UrlCount())
            batch.counts[place] = UrlCount(
                given.urls + more.urls, given.bytes + more.bytes, more.example
            )
        offsets = self._output.sync()
        batch.metadata[JOB_METADATA, OFFSETS] = msgpack.encode(offsets)
        return offsets


def _journal_lines(pending: PendingCommit) -> list[str]:
    """Puts a page's links before its outcome, so a torn journal has no page without its links."""
    batch = pending.batch
    return [
        *(journal.event_line(journal.QUEUED, uri) for uri in batch.discovered + batch.forced),
        *(journal.event_line(journal.REQUEUED, uri) for uri in batch.retried),
        *(journal.event_line(journal.DISREGARDED, uri) for uri in batch.dropped),
        *(journal.outcome_lines(result.outcome) for result in pending.results),
    ]


def _outlinks(pending: PendingCommit) -> Iterator[CrawlURI]:
    for result in pending.results:
        page = result.outcome.uri
        for link in result.outlinks:
            if link.rejected_by:
                hops = page.hops + link.hop
                rejection = Rejection(
                    link.url,
                    link.key,
                    hops,
                    page.url,
                    link.rejected_by,
                    page.source,
                    link.is_wanted,
                )
                pending.batch.rejections.append(rejection)
            else:
                if link.hop != Hop.GUESS:
                    pending.batch.confirmed.append(link.key)
                yield page.leading_to(
                    link.url,
                    link.key,
                    link.hop,
                    link.seed,
                    result.base,
                    link.guessed_in,
                    link.embedding,
                    result.standing,
                )


def _gather_outlinks(pending: PendingCommit) -> None:
    first: dict[bytes, CrawlURI] = {}
    for uri in (*pending.batch.discovered, *_outlinks(pending)):
        first.setdefault(uri.key, uri)
        if uri.seed:
            pending.batch.metadata[SEED_METADATA, uri.url] = uri.key
    for result in pending.results:
        # A robots.txt skips the queue, so it is still unseen.
        first.pop(result.outcome.uri.key, None)
    pending.batch.discovered = list(first.values())
