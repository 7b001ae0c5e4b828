"""An HTTP response read back from an archive, by the parser that reads them from the wire."""

from collections.abc import Iterator
from contextlib import suppress

from heritrixpy.http.payload import dechunked
from heritrixpy.http.response import BadResponse, ResponseParser


class Recorded:
    """A response whose head is read at once. With no usable head, `status` is 0."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        parser, start = ResponseParser(), b""
        with suppress(BadResponse):
            while not parser.status and (block := next(blocks, None)) is not None:
                start += block
                parser.feed(block)
            if not parser.status:
                parser.cut_head()
        self.status, self.head, self.headers = parser.status, parser.head, parser.headers
        self.chunked = parser.chunked
        self._start = start[len(parser.interim) + len(parser.head) :]
        self._rest = blocks

    def body(self) -> Iterator[bytes]:
        """Streams the body as it was transferred. It can be read once."""
        yield self._start
        yield from self._rest

    def payload(self) -> Iterator[bytes]:
        return dechunked(self.body()) if self.chunked else self.body()
