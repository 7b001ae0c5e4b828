"""Write, then acknowledge.

A URL is done only when its records and its crawl.log line are synced, and one transaction has
marked it done, stored its outlinks and the counters, and noted each file's length. A restart
cuts the files back to those lengths, so whatever was not acknowledged leaves no trace.
"""

import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator

from msgspec import msgpack

from heritrixpy.archive.format import Fields
from heritrixpy.dedup.repeats import PAYLOAD_METADATA, choose
from heritrixpy.frontier.counts import SEED_METADATA, count_results, count_trap, is_cut_off
from heritrixpy.frontier.interface import JOB_METADATA, Batch, Frontier, UrlCount
from heritrixpy.job.output import OFFSETS, Output, OutputOffsets
from heritrixpy.logs import journal
from heritrixpy.model import CrawlURI, Hop, Rejection, Result
from heritrixpy.settings.schema import ArchiveSettings
from heritrixpy.util.spool import MAX_IN_MEMORY, size_of
from heritrixpy.util.threads import Offload

_RESULT_WEIGHT = 2000
_OUTLINK_WEIGHT = 400
_FULL_WEIGHT = 16_000_000


class Pending:
    """All that the next commit will store."""

    def __init__(self) -> None:
        self.batch = Batch(now=0)
        self.results: list[Result] = []
        self.lines: defaultdict[str, list[str]] = defaultdict(list)
        """More for the logs, by log."""
        self.roll_over = False
        self.weight = 0

    def add(self, result: Result) -> None:
        self.results.append(result)
        self.weight += _RESULT_WEIGHT + _OUTLINK_WEIGHT * len(result.outlinks)
        self.weight += len(result.revisit_template) + len(result.page)
        for records in result.records.values():
            self.weight += min(size_of(records), MAX_IN_MEMORY)

    def __bool__(self) -> bool:
        return bool(self.results or self.lines or self.roll_over or self.batch != Batch(now=0))


class Committer:
    def __init__(self, frontier: Frontier, output: Output, thread: Offload) -> None:
        self.pending = Pending()
        self.review: Callable[[list[Result]], Awaitable[list[Result]]] | None = None
        """Sees each commit's results first. The URL of one that it leaves out stays queued."""
        self._frontier = frontier
        self._output = output
        self._thread = thread

    @property
    def full(self) -> bool:
        return self.pending.weight > _FULL_WEIGHT

    @property
    def congested(self) -> bool:
        return self.pending.weight > 2 * _FULL_WEIGHT

    def cut(self, now: float) -> Pending:
        pending, self.pending = self.pending, Pending()
        pending.batch.now = now
        return pending

    async def commit(self, pending: Pending, settings: ArchiveSettings, about: Fields) -> None:
        """Only one may run at a time. If it fails, the output must be opened anew."""
        batch = pending.batch
        if self.review and pending.results:
            pending.results = await self.review(pending.results)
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
        """A link to a URL that the crawl has anyway costs nothing."""
        cut = {it.key: it for it in batch.rejections if is_cut_off(it) and it.key not in queued}
        lost = await self._frontier.unseen(list(cut)) if cut else set()
        for link in cut.values():
            if link.key in lost:
                count_trap(batch.counts, link.rule, link.url)

    def _write(
        self, pending: Pending, unseen: set[bytes], settings: ArchiveSettings, about: Fields
    ) -> OutputOffsets:
        batch = pending.batch
        batch.discovered = [uri for uri in batch.discovered if uri.key in unseen]
        pending.lines[journal.JOURNAL] += _journal_lines(pending)
        for name, lines in pending.lines.items():
            self._output.log(name, lines)
        batch.finished += self._output.write(pending.results, time.time(), settings, about)
        if pending.roll_over:
            self._output.roll_over()
        for place, more in count_results(pending.results).items():
            given = batch.counts.get(place, UrlCount())
            batch.counts[place] = UrlCount(
                given.urls + more.urls, given.bytes + more.bytes, more.example
            )
        offsets = self._output.sync()
        batch.metadata[JOB_METADATA, OFFSETS] = msgpack.encode(offsets)
        return offsets


def _journal_lines(pending: Pending) -> list[str]:
    """Links come before their page's end, so a torn journal has no page without its links."""
    batch = pending.batch
    return [
        *(journal.event_line(journal.QUEUED, uri) for uri in batch.discovered + batch.forced),
        *(journal.event_line(journal.REQUEUED, uri) for uri in batch.retried),
        *(journal.event_line(journal.DISREGARDED, uri) for uri in batch.dropped),
        *(journal.outcome_lines(result.outcome) for result in pending.results),
    ]


def _outlinks(pending: Pending) -> Iterator[CrawlURI]:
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
                yield page.leading_to(link.url, link.key, link.hop, link.seed)


def _gather_outlinks(pending: Pending) -> None:
    first: dict[bytes, CrawlURI] = {}
    for uri in (*pending.batch.discovered, *_outlinks(pending)):
        first.setdefault(uri.key, uri)
        if uri.seed:
            pending.batch.metadata[SEED_METADATA, uri.url] = uri.key
    for result in pending.results:
        first.pop(result.outcome.uri.key, None)  # A robots.txt is not seen until this commit.
    pending.batch.discovered = list(first.values())
