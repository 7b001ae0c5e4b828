"""`index`, `dedup` and `merge`."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from heritrixpy.batch.crawldb import CrawlDb
from heritrixpy.batch.datum import SUCCESSES, DatumState
from heritrixpy.batch.linkdb import LinkDb
from heritrixpy.batch.segment import Segment
from heritrixpy.captures.pages import Pages
from heritrixpy.search.entries import entry_of
from heritrixpy.search.index import Manifest, SearchEntry, SearchIndex, write_manifest
from heritrixpy.util.files import locked, new_directory
from heritrixpy.util.progress import ProgressListener
from heritrixpy.util.tempdb import TempDatabase

# A page whose latest fetch failed, or that updatedb has not seen yet, is still worth finding.
_WORTH_FINDING = (*SUCCESSES, DatumState.DB_UNFETCHED)


def _entries(pages: Pages, segment: str, crawldb: CrawlDb, linkdb: LinkDb) -> Iterator[SearchEntry]:
    for page in pages.after():
        datum = crawldb.get(page.url) if page.indexable else None
        if datum and datum.status in _WORTH_FINDING:
            anchors = (anchor for _, anchor in linkdb.inlinks(page.url))
            yield entry_of(page, pages.text(page.url), segment, datum.score, anchors)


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
                    entries = _entries(pages, segment.name, crawldb, linkdb)
                    for entry in listener.counting(entries, "pages indexed", 10):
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
