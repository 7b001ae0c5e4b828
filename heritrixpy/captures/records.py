"""Reading a capture's records back from its archive, which may still be growing."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain, takewhile
from pathlib import Path

from heritrixpy.archive.files import INVALID, OPEN
from heritrixpy.archive.places import is_stored, open_archive, uploaded
from heritrixpy.archive.reader import Damage, Record, read_records
from heritrixpy.archive.warc import replay_limits_in
from heritrixpy.captures.capture import StoredCapture
from heritrixpy.http.codings import first
from heritrixpy.http.payload import dechunked
from heritrixpy.http.recorded import Recorded
from heritrixpy.model import Capture
from heritrixpy.util.errors import CrawlError, UnreadableRecord

_BLOCK = 1 << 20
_FRAMING_HEADERS = ("transfer-encoding", "content-length")


class MissingOriginal(UnreadableRecord):
    """A revisit cannot be opened, since its original was not found."""


@dataclass(frozen=True)
class StoredResponse:
    """An open capture. Its body can be read once, by one of `body`, `payload` and `buffered`."""

    status: int
    headers: dict[str, str]
    """By lower-case name."""
    body: Iterator[bytes]
    """As it was transferred: still chunked and content-encoded."""
    chunked: bool = False
    truncated: str = ""
    """The WARC-Truncated reason, if the fetch was cut short."""
    replay_limits: tuple[int, int] | None = None
    """For a stream's manifest under a cap: the most pixels and bandwidth that are archived."""

    def payload(self) -> Iterator[bytes]:
        """Streams the body without chunk framing."""
        return dechunked(self.body) if self.chunked else self.body

    def buffered(self, most: int) -> Capture:
        """Reads up to `most` bytes of the body into memory, for `http.payload.decoded`."""
        body = first(self.body, most)
        return Capture(self.status, 0, 0, "", body, headers=self.headers, chunked=self.chunked)


def _paths(file: str) -> Iterator[Path]:
    """The names that an archive may have now. A crawl may close it between two tries."""
    closed = file.removesuffix(OPEN).removesuffix(INVALID)
    return map(Path, (file, closed + OPEN, closed + INVALID, closed))


def _missing(file: str) -> UnreadableRecord:
    entry = uploaded(Path(file))
    return UnreadableRecord(f"{entry.url if entry else file} is missing; put it back")


def present_path(file: str) -> Path | None:
    return next(filter(is_stored, _paths(file)), None)


def is_file_present(file: str) -> bool:
    return present_path(file) is not None


def is_present(capture: StoredCapture) -> bool:
    """Whether the capture's archive is where it was."""
    return is_file_present(capture.file)


def read_bytes(file: str, start: int, length: int) -> Iterator[bytes]:
    """Streams a part of an archive as it is stored."""
    for path in _paths(file):
        with suppress(FileNotFoundError), open_archive(path) as stream:
            stream.seek(start)
            while length:
                if not (block := stream.read(min(_BLOCK, length))):
                    raise CrawlError(f"{path} became shorter while it was being read; try again")
                length -= len(block)
                yield block
            return
    raise _missing(file)


@contextmanager
def open_at(file: str, offset: int, url: str) -> Iterator[Iterator[Record]]:
    """Gives the record of `url` that was written at `offset`, and then all that follow it."""
    for path in _paths(file):
        with closing(read_records(path, offset)) as records:  # type: ignore[type-var]
            try:
                record = next(records, None)
            except FileNotFoundError:
                continue
            if not record or record.url != url:
                raise Damage(path, offset, "the record that was written there is gone")
            yield chain([record], records)
            return
    raise _missing(file)


@contextmanager
def open_records(capture: StoredCapture) -> Iterator[Iterator[Record]]:
    """Gives the capture's record, and then the request and metadata records that follow it."""
    with open_at(capture.file, capture.offset, capture.url) as records:
        yield chain([next(records)], _companions(records, capture.url))


def _companions(records: Iterator[Record], url: str) -> Iterator[Record]:
    with suppress(Damage):  # What follows may be the unfinished end of a growing file.
        yield from takewhile(lambda it: it.url == url and not it.is_capture, records)


def _checked_blocks(record: Record) -> Iterator[bytes]:
    """Streams the content, and raises Damage at its end if the length or checksum is wrong."""
    yield from record.blocks()
    record.finish()


def response_in(record: Record) -> StoredResponse:
    blocks, truncated = _checked_blocks(record), record.fields.get("warc-truncated", "")
    if not record.is_http:
        headers = {name: record.fields.get(name, "") for name in ("content-type", "content-length")}
        return StoredResponse(200, headers, blocks, truncated=truncated)
    recorded = Recorded(blocks)
    return StoredResponse(
        recorded.status,
        recorded.headers,
        recorded.body(),
        recorded.chunked,
        truncated,
        replay_limits_in(record.fields),
    )


def with_payload_of(revisit: StoredResponse, original: StoredResponse) -> StoredResponse:
    """A revisit's own head, with its original's body and the headers that frame it."""
    headers = {
        name: value
        for name, value in revisit.headers.items()
        if name not in _FRAMING_HEADERS or name in original.headers
    }
    headers |= {it: original.headers[it] for it in _FRAMING_HEADERS if it in original.headers}
    return replace(
        original, status=revisit.status, headers=headers, replay_limits=revisit.replay_limits
    )


@contextmanager
def open_response(
    capture: StoredCapture, original: StoredCapture | None
) -> Iterator[StoredResponse]:
    """Opens a capture. A revisit gets its original's body, and the headers that frame it."""
    if capture.needs_original and not original:
        raise MissingOriginal(
            f"{capture.url} is a revisit, and the crawl that has its payload is not here; "
            "name that crawl too"
        )
    with ExitStack() as stack:

        def read(it: StoredCapture) -> StoredResponse:
            return response_in(next(stack.enter_context(open_records(it))))

        if not capture.is_revisit:
            yield read(capture)
        elif not capture.has_own_head:
            yield read(original or capture)
        else:
            own = read(capture)
            stored = read(original) if original else StoredResponse(0, {}, iter(()))
            yield with_payload_of(own, stored)


def read_metadata(capture: StoredCapture) -> list[tuple[str, str]]:
    """Returns the fields of the capture's metadata record, if it has one."""
    with open_records(capture) as records:
        for record in records:
            if record.kind == "metadata":
                lines = b"".join(record.blocks()).decode(errors="replace").split("\r\n")
                return [line.partition(": ")[::2] for line in lines]
    return []


def raw_records(capture: StoredCapture) -> Iterator[bytes]:
    """Streams the capture's record and its companions, byte for byte."""
    with open_records(capture) as records:
        length = sum(record.finish() for record in records)
    return read_bytes(capture.file, capture.offset, length)
