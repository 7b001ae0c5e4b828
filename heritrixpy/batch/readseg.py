"""`readseg`: a segment's parts as Nutch prints them."""

import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing

from msgspec import msgpack
from w3lib.encoding import html_to_unicode

from heritrixpy.batch.crawldb import Fetchlist
from heritrixpy.batch.datum import Datum, DatumState
from heritrixpy.batch.schedule import fetch_time, result_of
from heritrixpy.batch.segment import Segment
from heritrixpy.batch.spelling import fields, record_lines
from heritrixpy.captures.capture import has_content
from heritrixpy.captures.jobs import JobIndex, capture_of, outcomes
from heritrixpy.captures.pages import Pages, ParsedPage
from heritrixpy.captures.records import open_response
from heritrixpy.captures.store import Captures
from heritrixpy.http.payload import decoded
from heritrixpy.model import Finished, RequestSpec
from heritrixpy.util.progress import ProgressListener
from heritrixpy.util.tempdb import TempDatabase
from heritrixpy.util.text import one_line

LIST_HEADER = fields("NAME", "GENERATED", "FETCHER START", "FETCHER END", "FETCHED", "PARSED")
PARTS = {
    "content": ("Content::", "Content::"),
    "generate": ("Crawl Generate::", "CrawlDatum::"),
    "fetch": ("Crawl Fetch::", "CrawlDatum::"),
    "parse": ("Crawl Parse::", "CrawlDatum::"),
    "parsedata": ("ParseData::", "ParseData::"),
    "parsetext": ("ParseText::", "ParseText::"),
}
"""Each part's heading in -get, and in -dump."""

_DUMP_ORDER = ("generate", "fetch", "parse", "content", "parsedata", "parsetext")
_CONTENT_SHOWN = 10_000_000


def _results(segment: Segment) -> Iterator[Finished]:
    """Yields the segment's results, without robots.txt unless the fetchlist has it."""
    with ExitStack() as stack:
        listed = None
        if segment.is_generated:
            listed = stack.enter_context(Fetchlist.reading(segment.path))
        for _, finished in outcomes(stack.enter_context(segment.state())):
            uri = finished.outcome.uri
            if not uri.is_prerequisite or (listed and listed.get(uri.url)):
                yield finished


def listing(segment: Segment, parts: Collection[str]) -> str:
    generated = start = end = fetched = parsed = "?"
    if segment.is_generated and "generate" in parts:
        with Fetchlist.reading(segment.path) as fetchlist:
            generated = str(fetchlist.count())
    if segment.is_fetched and "fetch" in parts:
        count, span = 0, list[int]()
        for moment in map(fetch_time, _results(segment)):
            count, span = count + 1, [min([moment, *span]), max([moment, *span])]
        fetched = str(count)
        if span:
            start, end = (time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(it / 1000)) for it in span)
    if Pages.is_in(segment.pages) and "parsedata" in parts:
        with Pages.reading(segment.pages) as pages:
            parsed = str(sum(page.is_parsed for page in pages.after()))
    return fields(segment.name, generated, start, end, fetched, parsed)


class SegmentReader:
    def __init__(self, segment: Segment, parts: Collection[str], stack: ExitStack) -> None:
        self._segment = segment
        self._parts = parts
        self._captures = stack.enter_context(Captures([segment.path]))
        self._listed = self._pages = None
        if segment.is_generated:
            self._listed = stack.enter_context(Fetchlist.reading(segment.path))
        if Pages.is_in(segment.pages):
            self._pages = stack.enter_context(Pages.reading(segment.pages))

    def get(self, url: str) -> Iterator[str]:
        finished = None
        if self._segment.is_fetched:
            with closing(JobIndex(self._segment.path)) as index:
                finished = next(reversed(index.fetches(RequestSpec(url))), None)
        blocks = self._blocks(url, finished)
        for part, (heading, _) in PARTS.items():
            if lines := blocks.get(part):
                yield from (heading, *lines, "")

    def dump(self, listener: ProgressListener) -> Iterator[str]:
        with closing(TempDatabase("urls (url TEXT PRIMARY KEY, entry BLOB)")) as urls:
            if self._listed and "generate" in self._parts:
                urls.load(
                    "INSERT INTO urls VALUES (?, ?)",
                    ((it.url, None) for it in self._listed.select()),
                )
            for finished in _results(self._segment) if self._segment.is_fetched else ():
                row = finished.outcome.uri.url, msgpack.encode(finished)
                urls.run("INSERT OR REPLACE INTO urls VALUES (?, ?)", *row)
            rows = listener.counting(
                urls.rows("SELECT * FROM urls ORDER BY url"), "URLs dumped", 10
            )
            for number, (url, entry) in enumerate(rows):
                blocks = self._blocks(url, entry and msgpack.decode(entry, type=Finished))
                yield from ("", f"Recno:: {number}", f"URL:: {url}", "")
                for part in _DUMP_ORDER:
                    if lines := blocks.get(part):
                        yield from (PARTS[part][1], *lines, "")

    def _blocks(self, url: str, finished: Finished | None) -> dict[str, list[str]]:
        listed = self._listed.get(url) if self._listed else None
        blocks = {"generate": record_lines(listed)} if listed else {}
        page = self._pages.get(url) if self._pages else None
        if finished:
            result = result_of(finished)
            if listed:
                result.interval, result.score = listed.interval, listed.score
                result.retries, result.metadata = listed.retries, listed.metadata | result.metadata
            blocks["fetch"] = record_lines(result)
            if finished.file and "content" in self._parts:
                blocks["content"] = self._content(finished)
        if self._pages and page and has_content(page.finished.outcome):
            signed = Datum(url, DatumState.SIGNATURE, fetch_time(page.finished), 0)
            signed.signature = page.signature
            blocks["parse"] = record_lines(signed)
            blocks["parsedata"] = _parse_data(page, self._segment.name)
            blocks["parsetext"] = [one_line(self._pages.text(url))]
        return {part: lines for part, lines in blocks.items() if part in self._parts}

    def _content(self, finished: Finished) -> list[str]:
        stored = capture_of(self._segment.path, finished)
        original = self._captures.original(stored)
        is_unresolved = stored.needs_original and not original
        if is_unresolved:  # Its own record still has the headers.
            stored.kind = "response"
        with open_response(stored, original) as response:
            capture = response.buffered(_CONTENT_SHOWN)
        body, url = decoded(capture, _CONTENT_SHOWN), stored.url
        if is_unresolved:
            text = "(a revisit of a capture that is not here)"
        elif b"\0" in body[:2000] and not body.startswith((b"\xff\xfe", b"\xfe\xff")):
            text = f"({finished.outcome.size:,} bytes that are not text)"
        else:
            text = html_to_unicode(capture.headers.get("content-type"), body)[1]
        headers = " ".join(f"{name}={value}" for name, value in capture.headers.items())
        return [
            "Version: -1",
            f"url: {url}",
            f"base: {url}",
            f"contentType: {finished.outcome.mime}",
            one_line(f"metadata: {headers}"),
            "Content:",
            *(fields(*line.split("\t")) for line in text.splitlines()),
        ]


def _parse_data(page: ParsedPage, segment: str) -> list[str]:
    outcome = page.finished.outcome
    lines = [
        "Version: 5",
        f"Status: {f'failed(2,200): {page.problem}' if page.problem else 'success(1,0)'}",
        f"Title: {page.title}",
        f"Outlinks: {len(page.outlinks)}",
        *(f"  outlink: toUrl: {url} anchor: {text}" for url, text in page.outlinks.items()),
        f"Content Metadata: Content-Type={outcome.mime} nutch.segment.name={segment} "
        f"nutch.content.digest={page.signature.hex()}",
        "Parse Metadata: ",
    ]
    return list(map(one_line, lines))
