"""What a CDXJ index and a WACZ need to know of each capture in an archive file."""

from collections.abc import Iterator

from msgspec.structs import astuple

from heritrixpy.archive.reader import Record
from heritrixpy.archive.request_keys import Query, query_of, with_query
from heritrixpy.archive.warc import ORIGINAL_TYPE
from heritrixpy.captures.archives import Scan, describe, exchanges, holds_capture
from heritrixpy.captures.capture import StoredCapture
from heritrixpy.dedup.processor import starts_like_a_chunk
from heritrixpy.http.recorded_request import RecordedRequest
from heritrixpy.job.files import Archive
from heritrixpy.replay.syntax import is_irregular
from heritrixpy.urls.parse import is_http
from heritrixpy.urls.replay_key import replay_key

_PAGE_TYPES = ("text/html", "application/xhtml+xml")
_SEED_FIELD = b"seed:"


class IndexedCapture(StoredCapture):
    key: str
    source: int
    """The number of the archive that it was read from."""
    listed_file: str
    """With the next two, where the index says that the record is: in `file`, or in a copy."""
    listed_offset: int
    length: int
    is_arc: bool
    is_page: bool
    is_headless: bool = False
    """An HTTP/0.9 response."""
    is_irregular: bool = False
    """ReplayWeb.page would misread its syntax."""
    is_chunked: bool = False
    looks_chunked: bool = False
    """Its body starts like a chunk, whatever its head says."""
    is_borrowed: bool = False
    """It is from an earlier crawl, and is here only as the original of a revisit."""
    method: str = ""
    """Empty for GET."""
    request_body: str = ""
    is_superseded: bool = False
    """It has no line in the index."""
    copy_status: int = 0
    """With the next, set for a revisit that is listed as a whole copy, with its payload."""
    copy_mime: str = ""


def capture_in(record: Record, file: str, name: str = "", source: int = 0) -> IndexedCapture:
    """Reads the record to its end. `name` is what the index calls `file`."""
    stored, response, start = describe(record, file)
    shown = stored.mime if stored.status == 200 else record.fields.get(ORIGINAL_TYPE.lower())
    capture = IndexedCapture(  # type: ignore[misc]
        *astuple(stored),
        key=replay_key(stored.url),
        source=source,
        listed_file=name,
        listed_offset=record.offset,
        length=record.finish(),
        is_arc=record.format == "arc",
        is_page=shown in _PAGE_TYPES and is_http(stored.url.lower()),
    )
    if response:
        is_whole = record.kind == "response" and stored.status == 200
        capture.is_headless = is_whole and not response.head
        capture.is_irregular = is_irregular(response, start)
        capture.is_chunked = response.chunked
        capture.looks_chunked = starts_like_a_chunk(start)
    return capture


def _marks_a_seed(record: Record) -> bool:
    start = next(record.blocks(), b"")
    return start.startswith(_SEED_FIELD) or b"\n" + _SEED_FIELD in start


class ArchiveReader:
    """Yields one archive's captures, each keyed by its request, and collects its seeds."""

    def __init__(self, archive: Archive, number: int, scan: Scan) -> None:
        self.seeds: set[str] = set()
        self.end = 0
        """The offset after the last whole record that has been read."""
        self._archive, self._number, self._scan = archive, number, scan

    @property
    def has_records(self) -> bool:
        return bool(self.end)

    def _read_capture(self, record: Record) -> IndexedCapture | None:
        archive, capture = self._archive, None
        if holds_capture(record):
            capture = capture_in(record, str(archive.listed), archive.name, self._number)
        elif record.kind == "metadata" and _marks_a_seed(record):
            self.seeds.add(record.url)
        self.end = record.offset + record.finish()
        return capture

    def _read_request(self, record: Record) -> tuple[str, Query]:
        request = RecordedRequest(record.blocks())
        query = query_of(request)
        self.end = record.offset + record.finish()
        return request.method, query

    def __iter__(self) -> Iterator[IndexedCapture]:
        for capture, request in exchanges(self._scan, self._read_capture, self._read_request):
            method, query = request or ("", Query())
            if method not in ("GET", ""):
                capture.key = replay_key(with_query(capture.url, method, query.for_key))
                capture.method, capture.request_body = method, query.for_viewer
                capture.is_page = False
            yield capture
