"""Reading a crawldb or a crawl job as a crawldb, and several of them as one."""

import heapq
from base64 import b32decode
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

from msgspec.structs import replace

from heritrixpy.batch.crawldb import Brief, CrawlDb, brief, key_of, seed_hosts_of
from heritrixpy.batch.datum import Datum, DatumState, merged
from heritrixpy.batch.filters import UrlFilters
from heritrixpy.batch.properties import Properties
from heritrixpy.batch.schedule import result_of, updated
from heritrixpy.batch.segment import Segment, queued
from heritrixpy.captures.jobs import capture_of, has_state, outcomes
from heritrixpy.captures.store import Captures
from heritrixpy.frontier.interface import JOB_METADATA
from heritrixpy.frontier.progress import times_in
from heritrixpy.model import CrawlURI, FetchStatus, Outcome, disposition
from heritrixpy.util.progress import ProgressListener


def payload_signature(outcome: Outcome) -> bytes:
    """Returns the payload's SHA-1, which a job knows without reading its archives."""
    return b32decode(outcome.digest.partition(":")[2])


def unfetched(uri: CrawlURI, due: int, properties: Properties) -> Datum:
    score = properties.injected_score if uri.seed else 0.0
    return Datum(uri.url, DatumState.DB_UNFETCHED, due, properties.interval, score, seed=uri.seed)


def _was_passed_over(outcome: Outcome) -> bool:
    """Whether the job chose not to fetch the URL, which is no failure of the host's."""
    return (
        disposition(outcome.status) == "disregarded" and outcome.status != FetchStatus.ROBOTS_FORBID
    )


def _records_of(job: Segment, properties: Properties) -> Iterator[Datum]:
    with job.state() as store, Captures([job.path]) as captures:
        began = int(times_in(store.metadata(JOB_METADATA)).began * 1000)
        for uri in queued(store):
            yield replace(unfetched(uri, began, properties), retries=uri.attempts)
        for _, finished in outcomes(store):
            outcome = finished.outcome
            if outcome.uri.is_prerequisite:
                continue
            if _was_passed_over(outcome):
                yield unfetched(outcome.uri, began, properties)
                continue
            before, signature = unfetched(outcome.uri, 0, properties), payload_signature(outcome)
            mime = ""
            if outcome.is_duplicate:
                revisit = capture_of(job.path, finished)
                if revisit.original_url == revisit.url:
                    before.signature = signature
                if outcome.status == 304 and (original := captures.original(revisit)):
                    mime = original.mime
            yield updated(before, result_of(finished, signature, mime), properties)


@contextmanager
def open_crawldb(
    path: Path, properties: Properties, listener: ProgressListener
) -> Iterator[CrawlDb]:
    """Opens a crawldb for reading. A job is first converted into a temporary one."""
    if CrawlDb.is_in(path) or not has_state(path):
        with CrawlDb.reading(path) as crawldb:
            yield crawldb
        return
    job = Segment(path)
    with CrawlDb.scratch() as crawldb:
        crawldb.put(listener.counting(_records_of(job, properties), f"URLs read from {path}"))
        crawldb.trust(job.seed_hosts())
        yield crawldb


def _merged_records(crawldbs: Sequence[CrawlDb]) -> Iterator[Datum]:
    """Yields each URL's merged record, with a host's URLs together."""
    if len(crawldbs) == 1:
        return crawldbs[0].select()
    ordered = heapq.merge(*(it.select() for it in crawldbs), key=lambda it: key_of(it.url))
    return (merged(versions) for _, versions in groupby(ordered, key=lambda it: it.url))


def briefs(crawldbs: Sequence[CrawlDb]) -> Iterator[Brief]:
    return crawldbs[0].briefs() if len(crawldbs) == 1 else map(brief, _merged_records(crawldbs))


def look_up(crawldbs: Sequence[CrawlDb], url: str) -> Datum | None:
    versions = [datum for crawldb in crawldbs if (datum := crawldb.get(url))]
    return merged(versions) if versions else None


def _filtered(records: Iterable[Datum], url_filters: UrlFilters) -> Iterator[Datum]:
    for datum in records:
        if url := url_filters(datum.url):
            datum.url = url
            yield datum


def merge_into(
    out: CrawlDb, crawldbs: Sequence[CrawlDb], url_filters: UrlFilters, listener: ProgressListener
) -> None:
    records = _filtered(listener.counting(_merged_records(crawldbs), "URLs merged"), url_filters)
    if url_filters.rewrites is None:
        out.put(records)
    else:
        out.put_merging(records, merged)
    out.trust(seed_hosts_of(crawldbs))
