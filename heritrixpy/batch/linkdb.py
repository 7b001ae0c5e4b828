"""The link database: for each URL, the pages that link to it and the words that they use."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from heritrixpy.batch.filters import OPEN, UrlFilters
from heritrixpy.batch.parse import parse_what_is_new
from heritrixpy.batch.properties import Properties
from heritrixpy.batch.segment import Segment, is_segment
from heritrixpy.captures.pages import Pages
from heritrixpy.urls.parse import host_of
from heritrixpy.util.database import Database
from heritrixpy.util.files import chunks
from heritrixpy.util.progress import SILENT, ProgressListener
from heritrixpy.util.text import counted

Link = tuple[str, str, str]
"""Target, source and anchor."""


class LinkDb(Database):
    KIND, APPLICATION_ID, VERSION = "linkdb", b"HxLd", 1
    SCHEMA = """
        CREATE TABLE links (
            target TEXT, source TEXT, anchor TEXT, PRIMARY KEY (target, source, anchor)
        ) WITHOUT ROWID;
    """

    def __iter__(self) -> Iterator[Link]:
        return self.run("SELECT target, source, anchor FROM links")

    def inlinks(self, url: str) -> Iterator[tuple[str, str]]:
        return self.run("SELECT source, anchor FROM links WHERE target = ?", [url])

    def add(
        self,
        links: Iterable[Link],
        url_filters: UrlFilters,
        most: int,
        listener: ProgressListener = SILENT,
    ) -> int:
        """Returns how many were new. A target keeps the first `most` that it is given, or all."""
        added = dropped = 0
        for chunk in chunks(links, 100_000):
            by_target: defaultdict[str, list[Link]] = defaultdict(list)
            for target, source, anchor in chunk:
                if (target := url_filters(target)) and (source := url_filters(source)):
                    by_target[target].append((target, source, anchor))
            for target, rows in sorted(by_target.items()):
                held = "SELECT count(*) FROM links WHERE target = ?"
                room = len(rows) if most < 0 else most - self.value(held, target)
                while rows and room > 0:
                    some, rows = rows[:room], rows[room:]
                    new = self.run_many("INSERT OR IGNORE INTO links VALUES (?, ?, ?)", some)
                    room, added = room - new.rowcount, added + new.rowcount
                known = "SELECT 1 FROM links WHERE (target, source, anchor) = (?, ?, ?)"
                dropped += sum(not self.value(known, *row) for row in rows)
        if dropped:
            listener.say(f"Dropped {counted(dropped, 'link')} beyond linkdb.max.inlinks = {most}")
        return added


def inverted(
    segment: Segment, rules: Properties, listener: ProgressListener, after: int = 0
) -> Iterator[Link]:
    """Yields the links of a segment, which must have been parsed."""
    longest = None if rules.max_anchor_length < 0 else rules.max_anchor_length
    with Pages.reading(segment.pages) as pages:
        for page in listener.counting(pages.after(after), "pages inverted", 100):
            source = page.url
            host = host_of(source)
            for target, anchor in page.outlinks.items() if page.is_document else ():
                if not (
                    rules.linkdb_ignores_internal
                    if host_of(target) == host
                    else rules.linkdb_ignores_external
                ):
                    yield target, source, anchor[:longest]


@contextmanager
def open_linkdb(path: Path, rules: Properties, listener: ProgressListener) -> Iterator[LinkDb]:
    """Opens a linkdb for reading, or inverts a job's links into a temporary one."""
    is_job = is_segment(path)
    with LinkDb.scratch() if is_job else LinkDb.reading(path) as linkdb:
        if is_job:
            (job,) = parse_what_is_new([Segment(path)], rules, listener)
            linkdb.add(inverted(job, rules, listener), OPEN, rules.max_inlinks, listener)
        yield linkdb
