"""Each thing that has a limit, at a large size and at ten times that."""

import gzip
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

from heritrixpy.extract.links import extract
from heritrixpy.extract.processor import Response
from heritrixpy.http.response import ResponseParser
from heritrixpy.model import Capture, CrawlURI
from heritrixpy.policy import robots
from heritrixpy.settings.schema import ExtractSettings

Work = Callable[[], int]
"""Returns how many things it found, to show that it did not stop early."""

PACKET = 1400


def numbered(pattern: bytes, count: int) -> bytes:
    return b"".join(pattern % number for number in range(count))


def parse(wire: bytes) -> ResponseParser:
    parser = ResponseParser()
    for at in range(0, len(wire), PACKET):
        parser.feed(wire[at : at + PACKET])
    return parser


def headers(count: int) -> Work:
    wire = b"HTTP/1.1 200 OK\r\n" + numbered(b"X-%d: value\r\n", count) + b"\r\n"
    return lambda: len(parse(wire).headers)


def chunks(count: int) -> Work:
    head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
    wire = head + b"5\r\nhello\r\n" * count + b"0\r\n\r\n"
    return lambda: count * parse(wire).done


def links_in(body: bytes, mime: str = "text/html", coding: str = "") -> int:
    fields = {"content-type": mime, "content-encoding": coding}
    uri = CrawlURI(f"http://a.example/{time.monotonic_ns()}/", b"", "L")  # No cache knows it.
    capture = Capture(200, 0, 0, "", body, headers=fields)
    return len(Response(uri, capture, ExtractSettings(), extract).links)


def decoded_size(count: int) -> Work:
    body = gzip.compress(b"<p>" + b"word " * (count // 5) + b"<a href=end>", 1)
    return lambda: count * links_in(body, coding="gzip")


def nesting(count: int) -> Work:
    body = b"<div>" * count + b"<a href=end>"
    return lambda: count * links_in(body)


def url_length(count: int) -> Work:
    body = numbered(b"<a href=%d" + b"x" * count + b">", 500)
    return lambda: count * (links_in(body) == 500)


def document(mime: str, start: bytes, pattern: bytes, count: int) -> Work:
    return partial(links_in, start + numbered(pattern, count), mime)


def robots_rules(count: int) -> Work:
    content = b"User-agent: *\n" + numbered(b"Disallow: /a/%d*.pdf\n", count)
    return lambda: len(robots.parse(content, "heritrixpy").rules)


CASES: dict[str, tuple[int, Callable[[int], Work]]] = {
    "header lines": (5000, headers),
    "chunks": (10_000, chunks),
    "decoded bytes": (6_000_000, decoded_size),
    "open elements": (60_000, nesting),
    "characters in a URL": (800, url_length),
    "links in a page": (10_000, partial(document, "text/html", b"", b"<p><a href=%d>x</a>")),
    "links in a style sheet": (2000, partial(document, "text/css", b"", b"a { b: url(%d) }")),
    "strings in a script": (2000, partial(document, "text/javascript", b"", b'f("%d.png");')),
    "URLs in a sitemap": (
        5000,
        partial(document, "text/xml", b"<urlset>", b"<url><loc>%d</loc></url>"),
    ),
    "robots.txt rules": (4000, robots_rules),
}


def measure(name: str, count: int, work: Work, rounds: int) -> tuple[float, int]:
    """The least CPU time, and the peak of what Python allocates. The parsers' own is not seen."""
    times = []
    for _ in range(rounds):
        began = time.process_time()
        if work() != count:
            raise SystemExit(f"{name}: not all of {count:,} were read")
        times.append(time.process_time() - began)
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(times), peak


def run(directory: Path, rounds: int) -> None:
    print(f"{'':33}{'CPU ms':>8}{'at 10x':>8}{'ratio':>7}{'MB':>8}{'at 10x':>8}{'ratio':>7}")
    for name, (count, make) in CASES.items():
        (cpu, peak), (more_cpu, more_peak) = (
            measure(name, size, make(size), rounds) for size in (count, 10 * count)
        )
        print(
            f"{count:>9,} {name:23}{cpu * 1000:8.1f}{more_cpu * 1000:8.1f}{more_cpu / cpu:7.1f}"
            f"{peak / 1e6:8.1f}{more_peak / 1e6:8.1f}{more_peak / peak:7.1f}",
            flush=True,
        )
