"""An HTTP request read back from an archive."""

import re
from collections.abc import Iterator

from heritrixpy.http.codings import first
from heritrixpy.http.payload import dechunked
from heritrixpy.http.response import MAX_HEAD_BYTES, parse_headers, tokens
from heritrixpy.model import Capture, RequestSpec

MAX_BODY_BYTES = 16_000_000
"""How much of a request's body is read to tell it from others."""

_RANGE = re.compile(r"bytes=(\d{1,18})-(\d{0,18})", re.A | re.I)
_HEAD_END = re.compile(rb"\n\r?\n")


def sent_headers(capture: Capture) -> dict[str, str]:
    """Returns the request's headers by lower-case name. Secret values are masked."""
    return RecordedRequest(iter([capture.request])).headers


class RecordedRequest:
    """A request whose head is read at once. If the head has no end, there is no body."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        start = b""
        while not (end := _HEAD_END.search(start)) and len(start) <= MAX_HEAD_BYTES:
            if (block := next(blocks, None)) is None:
                break
            start += block
        length = end.end() if end else len(start)
        request_line, *lines = start[:length].decode("latin-1").lstrip().split("\n")
        self.method = request_line.partition(" ")[0].upper()
        self.headers = parse_headers(lines)
        self.chunked = "chunked" in tokens(self.headers.get("transfer-encoding", ""))
        self._start = start[length:]
        self._rest = blocks

    def spec(self, url: str) -> RequestSpec:
        """Reads the rest, and returns the request. A suffix range or a list of ranges is lost."""
        span = _RANGE.fullmatch(self.headers.get("range", ""))
        return RequestSpec(
            url,
            self.method or "GET",
            first(self.payload(), MAX_BODY_BYTES),
            self.headers.get("content-type", ""),
            (int(span[1]), int(span[2]) if span[2] else None) if span else None,
        )

    def body(self) -> Iterator[bytes]:
        """Streams the body as it was transferred. It can be read once."""
        yield self._start
        yield from self._rest

    def payload(self) -> Iterator[bytes]:
        return dechunked(self.body()) if self.chunked else self.body()
