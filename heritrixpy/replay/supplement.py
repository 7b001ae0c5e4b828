"""A WARC file that is made for one WACZ, of captures that its other files cannot replay.

Those are the originals from earlier crawls, the captures in ARC files, HTTP/0.9 responses that have
no resource record, responses of irregular syntax, revisits whose heads announce another framing
than their originals have, and revisits whose originals are superseded, and so are not in the index.
No copy changes a payload.
"""

import time
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from zipfile import ZIP64_LIMIT

from heritrixpy.archive import warc
from heritrixpy.archive.reader import iso_of_digits
from heritrixpy.captures.capture import StoredCapture
from heritrixpy.captures.originals import find_original
from heritrixpy.captures.records import open_records, read_bytes, response_in
from heritrixpy.http.codings import GZIP
from heritrixpy.http.recorded import Recorded
from heritrixpy.replay.captures import IndexedCapture
from heritrixpy.replay.cdxj import CdxjIndex
from heritrixpy.replay.syntax import is_only_chunked, regular_head
from heritrixpy.util.text import digits14
from heritrixpy.util.version import VERSION

_NEEDED = "is_borrowed OR is_arc OR is_headless OR is_irregular OR copy_status"
_KEPT_FIELDS = (
    "WARC-IP-Address",
    "WARC-Truncated",
    "WARC-Payload-Digest",
    "WARC-Profile",
    "WARC-Refers-To-Target-URI",
    "WARC-Refers-To-Date",
)
_ABOUT = [
    ("software", f"heritrixpy {VERSION}"),
    ("description", "Copies of records from other archive files, which this package needs"),
]


def _mark_revisits(index: CdxjIndex) -> int:
    """Marks for a copy each revisit whose original viewers would not find, or would misread.

    Returns the size of the originals whose payloads go into those copies.
    """
    size = 0

    def mark(it: IndexedCapture, changes: str, *values: object) -> None:
        statement = f"UPDATE captures SET {changes} WHERE (url, time, file, offset) = (?, ?, ?, ?)"
        index.database.run(statement, *values, it.url, it.time, it.file, it.offset)

    for revisit in index.revisits():
        original = None if revisit.is_superseded else find_original(revisit, [index])
        if not isinstance(original, IndexedCapture):
            continue
        if original.is_superseded:
            shown = revisit if revisit.has_own_head else original
            mark(revisit, "copy_status = ?, copy_mime = ?", shown.status, shown.mime)
            size += original.length
        elif (
            revisit.has_own_head
            and original.looks_chunked
            and original.is_chunked != revisit.is_chunked
        ):
            mark(revisit, "is_irregular = 1, is_chunked = NOT is_chunked")
    return size


def _zipped(blocks: Iterable[bytes]) -> Iterator[bytes]:
    compressor = zlib.compressobj(wbits=31)
    yield from map(compressor.compress, blocks)
    yield compressor.flush()


def _copied(capture: IndexedCapture) -> Iterator[bytes]:
    blocks = read_bytes(capture.file, capture.offset, capture.length)
    start = next(blocks)
    blocks = chain([start], blocks)
    return blocks if start.startswith(GZIP) else _zipped(blocks)


def _content(capture: IndexedCapture) -> Iterator[bytes]:
    with open_records(capture) as records:
        blocks = next(records).blocks()
        yield from _regular(capture, blocks) if capture.is_irregular else blocks


def _regular(capture: IndexedCapture, blocks: Iterator[bytes]) -> Iterator[bytes]:
    response = Recorded(blocks)
    yield regular_head(response, capture.mime or "text/plain", capture.is_chunked)
    if capture.is_revisit or not is_only_chunked(response):
        yield from response.body()
        return
    yield from _in_chunks(response.payload())


def _in_chunks(payload: Iterable[bytes]) -> Iterator[bytes]:
    yield from (b"%x\r\n%s\r\n" % (len(it), it) for it in payload if it)
    yield b"0\r\n\r\n"


def _made_whole(revisit: IndexedCapture, original: StoredCapture) -> Iterator[bytes]:
    """A record of the revisit's own URL and date, with its original's payload."""
    shown, head = revisit if revisit.has_own_head else original, b""
    if shown.kind != "resource":
        with open_records(shown) as records:
            head = regular_head(Recorded(next(records).blocks()), shown.mime or "text/plain", True)

    def content() -> Iterator[bytes]:
        with open_records(original) as records:
            payload = response_in(next(records)).payload()
            yield from chain([head], _in_chunks(payload)) if head else payload

    digest = original.digest if ":" in original.digest else f"sha1:{original.digest}"
    fields = [("WARC-Target-URI", revisit.url), ("WARC-Date", iso_of_digits(revisit.time))]
    fields.append(("WARC-Payload-Digest", digest))
    kind, mime = ("response", warc.HTTP_RESPONSE) if head else ("resource", shown.mime)
    start = warc.head_of(kind, fields, mime, sum(map(len, content())))
    return _zipped(chain([start], content(), [warc.END]))


def _converted(capture: IndexedCapture) -> Iterator[bytes]:
    with open_records(capture) as records:
        known = next(records).fields
    if capture.is_arc:
        known["warc-payload-digest"] = f"sha1:{capture.digest}"
    fields = [("WARC-Target-URI", capture.url), ("WARC-Date", iso_of_digits(capture.time))]
    fields += [(name, known.get(name.lower(), "")) for name in _KEPT_FIELDS]
    length = sum(map(len, _content(capture)))
    if capture.is_headless or capture.kind == "resource":
        head = warc.head_of("resource", fields, capture.mime, length)
    else:
        head = warc.head_of(capture.kind, fields, warc.HTTP_RESPONSE, length)
    return _zipped(chain([head], _content(capture), [warc.END]))


class Supplement:
    def __init__(self, index: CdxjIndex) -> None:
        self._index, self._now = index, time.time()
        self.name = f"supplement-{digits14(self._now)}.warc.gz"
        payloads = _mark_revisits(index)
        statement = f"SELECT count(*), total(length) FROM captures WHERE {_NEEDED}"
        count, size = index.database.run(statement)
        self.is_needed = bool(count)
        # With room for new headers, and for compression that is worse than the source's.
        self.may_be_large = 2 * (size + payloads) + 1000 * count > ZIP64_LIMIT // 4

    def _copy(self, capture: IndexedCapture) -> Iterator[bytes]:
        if capture.copy_status and (original := find_original(capture, [self._index])):
            return _made_whole(capture, original)
        is_fit = not (capture.is_arc or capture.is_headless or capture.is_irregular)
        return _copied(capture) if is_fit else _converted(capture)

    def __iter__(self) -> Iterator[bytes]:
        """Yields the file's bytes, and points the index at each copy as it is written."""
        database = self._index.database
        database.run(f"CREATE TABLE copies AS SELECT rowid AS id, * FROM captures WHERE {_NEEDED}")
        header = warc.warcinfo(self.name, self._now, _ABOUT)
        yield header
        end = len(header)
        for number, *row in database.rows("SELECT * FROM copies"):
            capture, start = IndexedCapture(*row), end
            for block in self._copy(capture):
                end += len(block)
                yield block
            statement = """UPDATE captures SET listed_file = ?, listed_offset = ?, length = ?
                WHERE rowid = ?"""
            database.run(statement, self.name, start, end - start, number)
