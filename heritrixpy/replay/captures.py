"""What an index needs to know of each capture in an archive file."""

from collections import deque
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from msgspec import Struct

from heritrixpy.archive.reader import Record, read_whole_records
from heritrixpy.archive.warc import ORIGINAL_TYPE, guessed_type
from heritrixpy.dedup.processor import starts_like_a_chunk
from heritrixpy.extract.document import media_type
from heritrixpy.http.payload import dechunked, digest
from heritrixpy.http.recorded import Recorded
from heritrixpy.http.recorded_request import RecordedRequest
from heritrixpy.job.files import Archive
from heritrixpy.logs.lines import Warn
from heritrixpy.replay.requests import Query, query_of, with_query
from heritrixpy.replay.syntax import is_irregular
from heritrixpy.urls.parse import is_http
from heritrixpy.urls.replay_key import replay_key

_PAGE_TYPES = ("text/html", "application/xhtml+xml")
_SEED_FIELD = b"seed:"
_EMPTY = digest([]).removeprefix("sha1:")
_MOST_WAITING = 256
"""How many other captures may stand between one and its request record."""


class IndexedCapture(Struct):
    key: str
    time: str
    url: str
    kind: str
    mime: str
    status: int
    digest: str
    file: str
    offset: int
    length: int
    source: int
    """The number of the archive that it was read from."""
    source_offset: int
    is_arc: bool
    is_page: bool
    is_headless: bool
    """An HTTP/0.9 response."""
    is_irregular: bool
    """In a way that ReplayWeb.page misreads."""
    is_chunked: bool
    looks_chunked: bool
    """Its body starts like a chunk, whatever its head says."""
    is_borrowed: bool = False
    """An earlier crawl's, which is here only as the original of a revisit."""
    method: str = ""
    """Unless it is GET."""
    request_body: str = ""
    original_url: str = ""
    """Set if it replays only with another record's payload."""
    original_time: str = ""


class _Request(NamedTuple):
    method: str
    query: Query


class _Half(NamedTuple):
    """A capture or a request, and what ties it to the other."""

    value: IndexedCapture | _Request
    url: str
    id: str | None
    concurrent: str | None


def capture_in(record: Record, file: str, source: int) -> IndexedCapture:
    fields, url = record.fields, record.url
    is_headless = is_odd = is_chunked = looks_chunked = False
    if record.kind == "resource":
        status, mime, payload = 200, media_type(fields), record.blocks()
    else:
        response = Recorded(record.blocks())
        status, mime, body = response.status, media_type(response.headers), response.body()
        start = next(body) or next(body, b"")
        body = chain([start], body)
        payload = dechunked(body) if response.chunked else body
        is_headless = record.kind == "response" and status == 200 and not response.head
        is_odd, is_chunked = is_irregular(response, start), response.chunked
        looks_chunked = starts_like_a_chunk(start)
        if record.kind == "response" and status == 200 and not response.headers:
            mime = guessed_type(url, start)
    is_revisit = record.kind == "revisit"
    declared = fields.get("warc-payload-digest") or ("" if is_revisit else digest(payload))
    shown = mime if status == 200 else fields.get(ORIGINAL_TYPE.lower())
    capture = IndexedCapture(
        *(replay_key(url), record.timestamp, url, record.kind, mime, status),
        *(declared.removeprefix("sha1:"), file, record.offset, record.finish()),
        *(source, record.offset, record.format == "arc"),
        is_page=shown in _PAGE_TYPES and is_http(url.lower()),
        is_headless=is_headless,
        is_irregular=is_odd,
        is_chunked=is_chunked,
        looks_chunked=looks_chunked,
    )
    # Replay tools need no payload for a redirect. A 304 stands for its original's head too.
    is_redirect = 300 <= status < 400 and status != 304
    if is_revisit and not is_redirect and (capture.digest != _EMPTY or status in (0, 304)):
        capture.original_url, capture.original_time = record.refers_to
    return capture


def _is_replayable(record: Record) -> bool:
    if record.kind != "resource":
        return record.is_http
    is_about_the_crawl = media_type(record.fields) in ("application/warc-fields", "text/dns")
    return bool(record.url) and not is_about_the_crawl


def _marks_a_seed(record: Record) -> bool:
    start = next(record.blocks(), b"")
    return start.startswith(_SEED_FIELD) or b"\n" + _SEED_FIELD in start


def _partner(half: _Half, waiting: deque[_Half], last: _Half | None) -> _Half | None:
    """Either record may name the other. If neither names any, they are neighbours."""
    for other in reversed(waiting):
        if other.url != half.url:
            continue
        if half.concurrent or other.concurrent:
            is_named = half.id and half.id == other.concurrent
            if is_named or (other.id and other.id == half.concurrent):
                return other
        elif other is last:
            return other
    return None


def _answering(capture: IndexedCapture, request: _Request) -> IndexedCapture:
    if request.method not in ("GET", ""):
        capture.key = replay_key(with_query(capture.url, request.method, request.query.for_key))
        capture.method, capture.request_body = request.method, request.query.for_viewer
        capture.is_page = False
    return capture


class Reading:
    """One archive's captures, each keyed by its request, and not quite in the file's order."""

    def __init__(self, archive: Archive, number: int, warn: Warn) -> None:
        self.seeds: set[str] = set()
        self.has_records = False
        self._archive, self._number, self._warn = archive, number, warn

    def _read(self, record: Record) -> _Half | None:
        value: IndexedCapture | _Request | None = None
        if _is_replayable(record):
            value = capture_in(record, self._archive.name, self._number)
        elif record.kind == "request":
            request = RecordedRequest(record.blocks())
            value = _Request(request.method, query_of(request))
        elif record.kind == "metadata" and _marks_a_seed(record):
            self.seeds.add(record.url)
        record.finish()
        self.has_records = True
        ids = (record.fields.get(it) for it in ("warc-record-id", "warc-concurrent-to"))
        return _Half(value, record.url, *ids) if value else None

    def __iter__(self) -> Iterator[IndexedCapture]:
        archive, last = self._archive, None
        captures, requests = deque[_Half](), deque[_Half]()
        for half in read_whole_records(archive.path, archive.committed, self._read, self._warn):
            is_request = isinstance(half.value, _Request)
            own, others = (requests, captures) if is_request else (captures, requests)
            if other := _partner(half, others, last):
                others.remove(other)
                capture, request = (other, half) if is_request else (half, other)
                assert isinstance(capture.value, IndexedCapture) and isinstance(
                    request.value, _Request
                )
                yield _answering(capture.value, request.value)
            else:
                own.append(half)
                if len(own) > _MOST_WAITING and isinstance(
                    alone := own.popleft().value, IndexedCapture
                ):
                    yield alone
            last = half
        yield from (it.value for it in captures if isinstance(it.value, IndexedCapture))
