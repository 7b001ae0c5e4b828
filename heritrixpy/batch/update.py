"""`updatedb`: applying a segment's results and links to the crawldb.

A record notes the last fetch that was applied to it, and a page's links count only along with its
result. So nothing counts twice, even in a copy of a segment or in a merged one.
"""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass

from msgspec.structs import replace

from heritrixpy.batch.crawldb import CrawlDb, Fetchlist
from heritrixpy.batch.datum import Datum, DatumState, merged, now
from heritrixpy.batch.filters import UrlFilters
from heritrixpy.batch.properties import Properties
from heritrixpy.batch.schedule import result_of, updated
from heritrixpy.batch.segment import Segment, queued
from heritrixpy.batch.sources import payload_signature, unfetched
from heritrixpy.captures.pages import Pages, ParsedPage
from heritrixpy.urls.parse import host_of
from heritrixpy.util.files import chunks
from heritrixpy.util.progress import ProgressListener

_PENDING_MOST = 200_000


@dataclass
class UpdateCounts:
    applied: int = 0
    repeated: int = 0
    """Results no newer than what the crawldb had."""
    added: int = 0
    removed: int = 0


def shares(page: ParsedPage, score: float, properties: Properties) -> Iterable[tuple[str, float]]:
    """Divides a page's score evenly among its outlinks, as OPIC does."""
    each, host = score / max(1, len(page.outlinks)), host_of(page.url)
    if properties.internal_share == properties.external_share:
        return dict.fromkeys(page.outlinks, each * properties.internal_share).items()
    return [
        (
            url,
            each
            * (properties.internal_share if host_of(url) == host else properties.external_share),
        )
        for url in page.outlinks
    ]


class Updater:
    def __init__(
        self,
        crawldb: CrawlDb,
        properties: Properties,
        url_filters: UrlFilters,
        listener: ProgressListener,
    ) -> None:
        self.counts = UpdateCounts()
        self._crawldb = crawldb
        self._properties = properties
        self._url_filters = url_filters
        self._listener = listener
        self._records: dict[str, Datum] = {}
        self._shares: defaultdict[str, float] = defaultdict(float)

    def apply(self, segment: Segment) -> None:
        """Applies the results and links of a parsed segment."""
        with ExitStack() as stack:
            pages = stack.enter_context(Pages.reading(segment.pages))
            fetchlist = None
            if segment.is_generated:
                fetchlist = stack.enter_context(Fetchlist.reading(segment.path))
            for page in self._listener.counting(pages.after(), "results applied", 100):
                self._apply(page, fetchlist.get(page.url) if fetchlist else None)
                if len(self._shares) + 10 * len(self._records) > _PENDING_MOST:
                    self._flush()
        self._flush()
        self._crawldb.trust(segment.seed_hosts())

    def add_queued(self, job: Segment) -> None:
        """Adds what a crawl job has yet to fetch, such as seeds that no page links to."""
        with job.state() as store:
            moment = now()
            records = (
                replace(unfetched(uri, moment, self._properties), url=url)
                for uri in queued(store)
                if (url := self._url_filters(uri.url))
            )
            self.counts.added += self._crawldb.put(records, replace=False)

    def _apply(self, page: ParsedPage, listed: Datum | None) -> None:
        properties, outcome = self._properties, page.finished.outcome
        if not (url := self._url_filters(page.url)):
            return
        old = self._records.get(url) or self._crawldb.get(url)
        if outcome.uri.is_prerequisite and not listed:
            # A robots.txt that nobody asked for has no record and no score, but names sitemaps.
            self._credit(page, 0.0)
            return
        if not old and not properties.additions:
            return
        # A revisit whose original is not here has only its payload digest to go by.
        signature = page.signature or (payload_signature(outcome) if outcome.status == 200 else b"")
        if old and old.signature == payload_signature(outcome):
            signature = old.signature  # The record came from a job, which signs with SHA-1.
        result = result_of(page.finished, signature, page.mime)
        if old and result.fetch_time <= old.attempted:
            self.counts.repeated += 1
            return
        self.counts.applied += 1
        self.counts.added += not old
        old = old or replace(listed or unfetched(outcome.uri, 0, properties), url=url)
        new = self._records[url] = updated(old, result, properties)
        if new.signature == signature and page.signature:
            new.signature = page.signature
        # A job has no fetchlist, so its page passes on what it has been given up to now.
        self._credit(page, listed.score if listed else old.score + self._shares.get(url, 0.0))

    def _credit(self, page: ParsedPage, score: float) -> None:
        for target, share in shares(page, score, self._properties):
            if url := self._url_filters(target):
                self._shares[url] += share

    def _flush(self) -> None:
        fresh = (now(), self._properties.interval) if self._properties.additions else None
        self._crawldb.put(self._records.values())
        self.counts.added += self._crawldb.credit(self._shares, fresh)
        self._records.clear()
        self._shares.clear()

    def sweep(self) -> None:
        """Filters, normalizes and purges the crawldb, in a pass over all of it."""
        crawldb = self._crawldb
        if self._properties.purge_gone:
            purged = crawldb.run("DELETE FROM urls WHERE status = ?", [DatumState.DB_GONE])
            self.counts.removed += purged.rowcount
        if self._url_filters == UrlFilters():
            return
        with CrawlDb.scratch() as changing:
            records = self._listener.counting(crawldb.select(), "URLs filtered")
            changing.put(it for it in records if self._url_filters(it.url) != it.url)
            for chunk in chunks(changing.select(), 10_000):
                crawldb.delete(it.url for it in chunk)
            for chunk in chunks(changing.select(), 10_000):
                kept = [replace(it, url=url) for it in chunk if (url := self._url_filters(it.url))]
                crawldb.put_merging(kept, merged)
                self.counts.removed += len(chunk) - len(kept)
