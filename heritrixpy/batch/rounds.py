"""The rounds of `batch crawl`, in a work directory that holds a crawldb and its segments."""

from collections.abc import Iterator
from pathlib import Path

from heritrixpy.batch.crawldb import CrawlDb
from heritrixpy.batch.datum import DatumState
from heritrixpy.batch.filters import UrlFilters
from heritrixpy.batch.generate import Choice, generate
from heritrixpy.batch.properties import Properties
from heritrixpy.batch.segment import Segment
from heritrixpy.util.files import visible
from heritrixpy.util.progress import ProgressListener


def rounds(
    work: Path,
    depth: int,
    top: int | None,
    properties: Properties,
    url_filters: UrlFilters,
    listener: ProgressListener,
) -> Iterator[Segment]:
    """Yields each round's segment, which the caller must fetch and apply before the next.

    An interrupted crawl goes on with the last segment that it generated.
    """
    segments = work / "segments"
    begun = visible(segments) if segments.exists() else []
    for number in range(max(len(begun), 1), depth + 1):
        if number > len(begun):
            with CrawlDb.reading(work / "crawldb") as db:
                begun += generate(db, segments, Choice(top=top), properties, url_filters, listener)
        if number > len(begun):
            listener.say("No more URLs are due")
            return
        listener.say(f"Round {number} of {depth}")
        yield Segment(begun[number - 1])


def count_unfetched(crawldb: Path) -> tuple[int, int]:
    """Returns how many URLs are unfetched, and how many of those have failed."""
    with CrawlDb.reading(crawldb) as db:
        query = "SELECT count(*), total(retries > 0) FROM urls WHERE status = ?"
        unfetched, failed = db.run(query, [DatumState.DB_UNFETCHED]).fetchone()
    return unfetched, int(failed)
