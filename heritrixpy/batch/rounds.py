"""`batch crawl`: all the steps, in a work directory that holds a crawldb and its segments."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from heritrixpy.batch.crawldb import CrawlDb
from heritrixpy.batch.datum import DatumState
from heritrixpy.batch.filters import OPEN, UrlFilters
from heritrixpy.batch.generate import Choice, generate
from heritrixpy.batch.parse import is_parsed
from heritrixpy.batch.run import (
    BatchRun,
    dedup_indexes,
    index_into,
    inject_into,
    invert_into,
    merge_indexes,
    parse_segment,
    update_from,
)
from heritrixpy.batch.segment import Segment, find_segments
from heritrixpy.util import disk
from heritrixpy.util.errors import CrawlError
from heritrixpy.util.files import locked, visible
from heritrixpy.util.text import counted


@contextmanager
def whole_crawl(
    run: BatchRun, work: Path, final: Path, seeds: Path, url_filters: UrlFilters
) -> Iterator[None]:
    """Injects before the caller's rounds. After them it indexes, and renames `work` to `final`."""
    disk.make_directory(work)
    with locked(work):
        if not inject_into(run, work / "crawldb", seeds, url_filters):
            raise CrawlError("the filters rejected every URL, so there is nothing to fetch")
        yield
        segments = find_segments([], [work / "segments"])
        invert_into(run, work / "linkdb", segments, OPEN)
        for stale in (work / "index", work / "indexes"):
            shutil.rmtree(stale, ignore_errors=True)
        index_into(run, work / "indexes", work / "crawldb", work / "linkdb", segments)
        dedup_indexes(run, (work / "indexes",))
        merge_indexes(run, work / "index", (work / "indexes",))
        _say_what_is_unfetched(run, work / "crawldb", final)
        disk.rename(work, final.resolve())


def rounds(
    run: BatchRun, work: Path, depth: int, top: int | None, url_filters: UrlFilters
) -> Iterator[Segment]:
    """Yields each round's segment for the caller to fetch, and then parses and applies it.

    Between two fetches nothing else is on the reactor, so these steps may block it. An
    interrupted crawl goes on with the last segment that it generated.
    """
    segments = work / "segments"
    begun = visible(segments) if segments.exists() else []
    for number in range(max(len(begun), 1), depth + 1):
        if number > len(begun):
            with CrawlDb.reading(work / "crawldb") as db:
                begun += generate(db, segments, Choice(top=top), run.rules, url_filters, run)
        if number > len(begun):
            run.say("No more URLs are due")
            return
        run.say(f"Round {number} of {depth}")
        segment = Segment(begun[number - 1])
        yield segment
        if not is_parsed(segment):
            parse_segment(run, segment, url_filters)
        update_from(run, work / "crawldb", [segment], OPEN)


def _say_what_is_unfetched(run: BatchRun, crawldb: Path, final: Path) -> None:
    with CrawlDb.reading(crawldb) as db:
        query = "SELECT count(*), count(nullif(retries, 0)) FROM urls WHERE status = ?"
        left, failed = db.run(query, [DatumState.DB_UNFETCHED]).fetchone()
    if not left:
        return
    causes, advice = f"{failed:,} failed", "Once they are due, try them again"
    if left > failed:
        causes += f", and {left - failed:,} beyond -depth, -topN or another limit"
        advice = "Raise the limit, or go on"
    run.say(
        f"The crawl is incomplete, with {counted(left, 'URL')} unfetched: {causes}. "
        f"{advice} with generate {final}/crawldb {final}/segments"
    )
