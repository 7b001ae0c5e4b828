"""The batch commands' work on whole databases: each step opens its paths, and returns counts."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import tzinfo
from itertools import chain
from pathlib import Path

from heritrixpy.batch.convert import DumpReader
from heritrixpy.batch.crawldb import CrawlDb
from heritrixpy.batch.datum import Datum, merged
from heritrixpy.batch.filters import UrlFilters
from heritrixpy.batch.generate import Choice, generate
from heritrixpy.batch.hostdb.read import host_limits
from heritrixpy.batch.hostdb.store import HostDb
from heritrixpy.batch.linkdb import LinkDb, inverted, open_linkdb
from heritrixpy.batch.parse import parse_what_is_new
from heritrixpy.batch.properties import Properties
from heritrixpy.batch.segment import Segment
from heritrixpy.batch.sources import merge_into, open_crawldb
from heritrixpy.batch.update import UpdateCounts, Updater
from heritrixpy.util.errors import UsageError
from heritrixpy.util.files import refuse_existing
from heritrixpy.util.progress import ProgressListener


def generate_segments(
    crawldb: Path,
    segments: Path,
    hostdb: Path | None,
    choice: Choice,
    properties: Properties,
    url_filters: UrlFilters,
    listener: ProgressListener,
) -> dict[Path, int]:
    """Returns the new segments with their sizes."""
    with ExitStack() as stack:
        if hostdb:
            hosts = stack.enter_context(HostDb.reading(hostdb))
            choice = replace(choice, limit_for=host_limits(hosts, properties.max_count_expression))
        db = stack.enter_context(
            CrawlDb.writing(crawldb, create=False)
            if properties.generate_locks
            else open_crawldb(crawldb, properties, listener)
        )
        stack.enter_context(db.watched(listener, "choosing URLs"))
        return generate(db, segments, choice, properties, url_filters, listener)


def update_crawldb(
    crawldb: Path,
    segments: list[Segment],
    properties: Properties,
    url_filters: UrlFilters,
    listener: ProgressListener,
) -> UpdateCounts:
    with CrawlDb.writing(crawldb) as db:
        updater = Updater(db, properties, url_filters, listener)
        for segment in parse_what_is_new(segments, properties, listener):
            if properties.additions and not segment.is_generated:
                updater.add_queued(segment)
            updater.apply(segment)
        updater.sweep()
    return updater.counts


def merge_crawldbs(
    out: Path,
    sources: Sequence[Path],
    properties: Properties,
    url_filters: UrlFilters,
    listener: ProgressListener,
) -> int:
    """Returns the number of URLs in the new crawldb."""
    refuse_existing(out)
    with ExitStack() as stack:
        crawldbs = [stack.enter_context(open_crawldb(it, properties, listener)) for it in sources]
        with CrawlDb.writing(out) as db, db.watched(listener, "sorting URLs"):
            merge_into(db, crawldbs, url_filters, listener)
            return db.count()


def convert_dump(dump: Path, out: Path, zone: tzinfo | None, listener: ProgressListener) -> int:
    """Makes a crawldb of Nutch's `readdb -dump`, and returns its number of URLs."""
    refuse_existing(out)
    records = DumpReader(dump, zone, listener)
    with CrawlDb.writing(out) as db:
        db.put_merging(records, merged)
        if not (count := db.count()):
            raise UsageError(f"{dump} holds no record of an http or https URL")
    return count


def write_crawldb(out: Path, records: Iterable[Datum], seed_hosts: list[str]) -> None:
    refuse_existing(out)
    with CrawlDb.writing(out) as db:
        db.put(records)
        db.trust(seed_hosts)


def invert_links(
    linkdb: Path,
    segments: list[Segment],
    properties: Properties,
    url_filters: UrlFilters,
    listener: ProgressListener,
) -> int:
    """Returns how many links were new."""
    added = 0
    with LinkDb.writing(linkdb) as db:
        for segment in parse_what_is_new(segments, properties, listener):
            links = inverted(segment, properties, listener)
            added += db.add(links, url_filters, properties.max_inlinks, listener)
    return added


def merge_linkdbs(
    out: Path,
    sources: Sequence[Path],
    properties: Properties,
    url_filters: UrlFilters,
    listener: ProgressListener,
) -> int:
    """Returns the number of links in the new linkdb."""
    refuse_existing(out)
    with ExitStack() as stack:
        linkdbs = [stack.enter_context(open_linkdb(it, properties, listener)) for it in sources]
        with LinkDb.writing(out) as db:
            links = listener.counting(chain.from_iterable(linkdbs), "links merged")
            return db.add(links, url_filters, properties.max_inlinks, listener)
