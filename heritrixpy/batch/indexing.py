"""`index`, `dedup` and `merge`."""

import math
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path

from heritrixpy.batch.crawldb import CrawlDb
from heritrixpy.batch.datum import SUCCESSES, Datum, DatumState
from heritrixpy.batch.linkdb import LinkDb
from heritrixpy.batch.schedule import fetch_time
from heritrixpy.batch.segment import Segment
from heritrixpy.captures.pages import Pages, ParsedPage
from heritrixpy.search.index import Manifest, SearchEntry, SearchIndex, write_manifest
from heritrixpy.util.files import locked, new_directory
from heritrixpy.util.progress import ProgressListener
from heritrixpy.util.tempdb import TempDatabase

_ANCHORS_MOST = 1000
# A page whose latest fetch failed, or that updatedb has not seen yet, is still worth finding.
_WORTH_FINDING = (*SUCCESSES, DatumState.DB_UNFETCHED)


def entry_of(
    page: ParsedPage, pages: Pages, segment: Segment, datum: Datum | None, linkdb: LinkDb
) -> SearchEntry | None:
    if not page.indexable or not datum or datum.status not in _WORTH_FINDING:
        return None
    anchors = (anchor for _, anchor in linkdb.inlinks(page.url) if anchor)
    return SearchEntry(
        page.url,
        page.title,
        segment.name,
        page.signature.hex(),
        boost=math.sqrt(max(0.0, datum.score)),
        tstamp=fetch_time(page.finished),
        anchors=list(islice(anchors, _ANCHORS_MOST)),
        content=pages.text(page.url),
    )


def build(
    out: Path, crawldb: CrawlDb, linkdb: LinkDb, segments: list[Segment], listener: ProgressListener
) -> int:
    """The segments must have been parsed. Returns the number of pages."""
    count, marks = 0, {}
    with new_directory(out) as draft:
        with SearchIndex(draft, create=True).writing() as writer:
            for segment in segments:
                with Pages.reading(segment.pages) as pages:
                    marks[segment.name] = pages.mark
                    for page in listener.counting(pages.after(), "pages indexed", 10):
                        if entry := entry_of(page, pages, segment, crawldb.get(page.url), linkdb):
                            writer.add(entry)
                            count += 1
        write_manifest(draft, Manifest(marks))
    return count


def merge(out: Path, indexes: list[SearchIndex], listener: ProgressListener) -> int:
    with new_directory(out) as draft:
        with SearchIndex(draft, create=True).writing() as writer:
            for index in indexes:
                for _, entry in listener.counting(index.entries(), "pages merged", 10):
                    writer.add(entry)
        marks = {name: mark for it in indexes for name, mark in it.manifest.segments.items()}
        write_manifest(draft, Manifest(marks))
    return sum(it.searcher.num_docs for it in indexes)


def deduplicate(paths: list[Path], by_score: bool, listener: ProgressListener) -> int:
    """Keeps each URL's newest fetch, and then each digest's best URL. Returns how many went."""
    merit = "boost DESC, length(url)" if by_score else "length(url), boost DESC"
    with ExitStack() as stack:
        for path in paths:
            stack.enter_context(locked(path))
        indexes = list(map(SearchIndex, paths))
        table = "pages (source, id, url, digest, boost, tstamp, loses)"
        found = stack.enter_context(closing(TempDatabase(table)))
        for source, index in enumerate(indexes):
            entries = listener.counting(index.entries(), "pages compared", 10)
            rows = ((source, id, it.url, it.digest, it.boost, it.tstamp) for id, it in entries)
            found.load("INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?, 0)", rows)
        for rivals in ("url ORDER BY tstamp DESC", f"digest ORDER BY {merit}, url"):
            found.run(
                "UPDATE pages SET loses = 1 WHERE rowid IN (SELECT rowid FROM "
                f"(SELECT rowid, row_number() OVER (PARTITION BY {rivals}) AS place "
                "FROM pages WHERE NOT loses) WHERE place > 1)"
            )
        writers, count = [stack.enter_context(it.writing()) for it in indexes], 0
        for source, id in found.rows("SELECT source, id FROM pages WHERE loses"):
            writers[source].delete_id(id)
            count += 1
    return count
