"""An HTTP request read back from an archive."""

import re
from collections.abc import Iterator

from heritrixpy.http.payload import dechunked
from heritrixpy.http.response import MAX_HEAD_BYTES, parse_headers, tokens
from heritrixpy.model import Capture

_HEAD_END = re.compile(rb"\n\r?\n")


def sent_headers(capture: Capture) -> dict[str, str]:
    """By lower-case name. The value of a secret one is masked."""
    return RecordedRequest(iter([capture.request])).headers


class RecordedRequest:
    """Reads the head at once. A request whose head has no end has no body."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        start = b""
        while not (end := _HEAD_END.search(start)) and len(start) <= MAX_HEAD_BYTES:
            if (block := next(blocks, None)) is None:
                break
            start += block
        length = end.end() if end else len(start)
        first, *lines = start[:length].decode("latin-1").lstrip().split("\n")
        self.method = first.partition(" ")[0].upper()
        self.headers = parse_headers(lines)
        self.chunked = "chunked" in tokens(self.headers.get("transfer-encoding", ""))
        self._start = start[length:]
        self._rest = blocks

    def body(self) -> Iterator[bytes]:
        """As it was transferred. It can be read once."""
        yield self._start
        yield from self._rest

    def payload(self) -> Iterator[bytes]:
        return dechunked(self.body()) if self.chunked else self.body()
