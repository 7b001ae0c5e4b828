"""The record that pywb is given for a capture: one plain response, whatever the archive holds.

A revisit has its original's body, an ARC record is a WARC record, and the body is neither chunked
nor compressed. pywb cannot undo zstd or stacked codings, and cuts a range only from a body whose
head gives its length.
"""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from http.client import responses
from itertools import chain, islice
from typing import NamedTuple

from heritrixpy.archive import warc
from heritrixpy.archive.reader import iso_of_digits
from heritrixpy.captures.records import StoredResponse, open_response
from heritrixpy.extract.streams.extractor import reader_of
from heritrixpy.extract.streams.playable import Captured, playable
from heritrixpy.http.payload import codings_of, decoded
from heritrixpy.model import Capture
from heritrixpy.policy.renditions import Limits
from heritrixpy.replay.index import Entry, ReplayIndex
from heritrixpy.replay.ranges import cut, range_asked, range_sent
from heritrixpy.urls.parse import is_http
from heritrixpy.urls.replay_key import replay_key
from heritrixpy.util.errors import CrawlError
from heritrixpy.util.spool import size_of

_MOST_DECODED = 100_000_000
_MOST_HEADERS = 85
"""Python's HTTP client refuses a response with 100, and pywb adds some."""
_SMALL = 1 << 20
_MOST_JOINED = 2000
_LARGEST_MANIFEST = 32_000_000
_NEEDED = ("content-type", "content-encoding", "content-range", "location")
_FRAMING = ("content-length", "transfer-encoding")
# A browser would obey these: keep a cookie for every port of the host, contact the live web, ask
# for a password, or let an archived worker or another site into the whole replay origin. A digest
# would not be that of a body that has been decoded or rewritten.
_DISARMED = re.compile(
    "set-cookie2?|clear-site-data|refresh|report-to|reporting-endpoints|nel|speculation-rules|"
    "(?:www|proxy)-authenticate|service-worker-allowed|access-control-.*|cross-origin-.*|"
    "memento-datetime|(?:content-|repr-|unencoded-)?digest"
)
_HINT = re.compile(r"rel\s*=[^;,]*(?:pre(?:connect|fetch|load|render)|dictionary)", re.I)
_NAME = re.compile(r"[!#-'*+.0-9a-z^-`|~-]+")
_CONTROL = re.compile(r"[\x00-\x08\n-\x1f\x7f]")
_KEPT_AS = "x-archive-orig-"


class Plain(NamedTuple):
    status: int
    headers: dict[str, str]
    size: int
    body: Iterator[bytes]
    start: bytes = b""
    """The first bytes of the body."""
    limits: Limits | None = None
    """Those of a manifest of which a cap has left renditions out."""


def _open(entry: Entry) -> AbstractContextManager[StoredResponse]:
    return open_response(entry.capture, entry.original)


def _disarmed(headers: dict[str, str]) -> dict[str, str]:
    kept = {}
    for name, value in sorted(headers.items(), key=lambda it: it[0] not in _NEEDED):
        is_active = _DISARMED.fullmatch(name) or (name == "link" and _HINT.search(value))
        if name not in _FRAMING and _NAME.fullmatch(name):
            kept[_KEPT_AS + name if is_active else name] = _CONTROL.sub(" ", value)
    return dict(islice(kept.items(), _MOST_HEADERS))


def _sized(entry: Entry, response: StoredResponse) -> tuple[int, Iterator[bytes], bytes]:
    """Returns the body's size, the body, and its first bytes."""
    pieces, size, rest = [], 0, response.payload()
    for piece in rest:
        pieces.append(piece)
        if (size := size + len(piece)) > _SMALL:
            break
    start = b"".join(pieces)
    body = chain([start], rest)
    if size <= _SMALL:
        return size, body, start
    declared = response.headers.get("content-length", "")
    is_told = declared.isascii() and declared.isdigit() and not entry.capture.is_arc
    if is_told and not (response.chunked or response.truncated):
        return int(declared), body, start
    with _open(entry) as again:
        return sum(map(len, again.payload())), body, start


def _decoded(entry: Entry) -> bytes | None:
    """None for a body that is too large to decode in memory."""
    with _open(entry) as response:
        stored = response.buffered(_MOST_DECODED + 1)
    body = decoded(stored, _MOST_DECODED + 1)
    return body if max(len(body), size_of(stored.body)) <= _MOST_DECODED else None


def _is_coded(response: StoredResponse) -> bool:
    head = Capture(
        response.status, 0, 0, "", b"", headers=response.headers, chunked=response.chunked
    )
    return response.status != 206 and bool(codings_of(head))


@contextmanager
def _whole(entry: Entry) -> Iterator[Plain]:
    with _open(entry) as response:
        headers = _disarmed(response.headers)
        if not response.headers and entry.shown.mime:  # As in HTTP/0.9.
            headers["content-type"] = entry.shown.mime
        # The service worker that would keep to these gets no WARC fields from pywb.
        limits = Limits(*response.replay_limits) if response.replay_limits else None
        if _is_coded(response) and (body := _decoded(entry)) is not None:
            if coding := headers.pop("content-encoding", ""):
                headers[_KEPT_AS + "content-encoding"] = coding
            yield Plain(response.status, headers, len(body), iter([body]), body, limits)
        else:
            yield Plain(response.status, headers, *_sized(entry, response), limits)


def _for_player(index: ReplayIndex, entry: Entry, whole: Plain, prefix: str) -> Plain | None:
    """None unless it is a stream's manifest."""
    own = entry.capture
    if whole.status != 200 or whole.size > _LARGEST_MANIFEST or not reader_of(whole.start):
        return None

    def is_archived(url: str) -> bool:
        return any(it.shown.status < 400 for it in index.select("WHERE key = ?", replay_key(url)))

    def others() -> Iterator[Captured]:
        clauses = """WHERE key = ?1 AND url = ?2 AND place = ?3 AND captures.id != ?4
            AND successor IS NULL ORDER BY abs(seconds - ?5) LIMIT ?6"""
        values = own.key, own.url, entry.place, entry.id, own.seconds, _MOST_JOINED
        for it in list(index.select(clauses, *values)):
            with suppress(CrawlError):
                if it.shown.status == 200:
                    yield _decoded(it) or b"", it.capture.seconds

    captured = b"".join(whole.body), own.seconds
    body = playable(own.url, captured, others(), is_archived, whole.limits, prefix)
    return whole._replace(size=len(body), body=iter([body]))


def _part(it: Plain, start: int, first: int, last: int, total: int | None) -> Plain:
    """Cuts a range from a body that begins at byte `start` of the resource."""
    last = min(last, start + it.size - 1)
    if last < first:
        return Plain(416, {"content-range": f"bytes */{total or 0}"}, 0, iter(()))
    headers = it.headers | {"content-range": f"bytes {first}-{last}/{total or '*'}"}
    return Plain(206, headers, last - first + 1, cut(it.body, first - start, last - first + 1))


@contextmanager
def open_plain(
    index: ReplayIndex, entry: Entry, wanted: str = "", prefix: str | None = None
) -> Iterator[Plain]:
    """Opens the response to a request whose Range header is `wanted`.

    Unless `prefix` is None, a stream's manifest is made `playable` with it.
    """
    with ExitStack() as stack:
        whole = stack.enter_context(_whole(entry))
        if prefix is not None and (manifest := _for_player(index, entry, whole, prefix)):
            yield manifest  # Whole, since pywb would not cut down a range of it.
            return
        sent = range_sent(whole.headers) if whole.status == 206 else None
        if not sent:
            asked = range_asked(wanted, whole.size) if whole.status == 200 else None
            yield _part(whole, 0, *asked, whole.size) if asked else whole
            return
        total = sent[2]
        asked = range_asked(wanted, total or 1 << 62)
        first, last = asked or (0, (total or 1 << 62) - 1)
        part = index.part_with(entry, first) or (None if asked else entry)
        if not (part and part.range):
            raise CrawlError(f"only parts of it were captured, and byte {first:,} is in none")
        if part.id != entry.id:
            whole = stack.enter_context(_whole(part))
        if asked:
            yield _part(whole, part.range[0], first, last, total)
        elif whole.size == total:
            del whole.headers["content-range"]
            yield whole._replace(status=200)
        else:
            yield whole


def record_of(entry: Entry, response: Plain) -> tuple[int, Iterator[bytes]]:
    """The size and the bytes of an uncompressed WARC record."""
    url, status = entry.capture.url, response.status
    fields = [("WARC-Target-URI", url), ("WARC-Date", iso_of_digits(entry.capture.time))]
    if is_http(url.lower()):
        lines = [f"HTTP/1.1 {status} {responses.get(status, 'Unknown')}"]
        lines += [f"{name.title()}: {value}" for name, value in response.headers.items()]
        lines += [f"Content-Length: {response.size}", "", ""]
        start = "\r\n".join(lines).encode("latin-1", "replace")
        head = warc.head_of("response", fields, warc.HTTP_RESPONSE, len(start) + response.size)
        head += start
    else:
        mime = response.headers.get("content-type") or "application/octet-stream"
        head = warc.head_of("resource", fields, mime, response.size)
    body = cut(response.body, 0, response.size)
    return len(head) + response.size + len(warc.END), chain([head], body, [warc.END])
