"""The versions of HTTP, by the name under which a TLS handshake agrees on each (ALPN).

A version only carries messages. The archive and the parser always get them as HTTP/1.1.
"""

from collections.abc import Callable
from typing import Protocol

from heritrixpy.http.request import Request

Write = Callable[[bytes], None]


class HttpVersion(Protocol):
    """The state of one connection. It does no I/O but through the `write` that it is given."""

    def send(self, request: Request, write: Write) -> None: ...

    def receive(self, data: bytes, write: Write) -> bytes:
        """Returns the next bytes of the response as an HTTP/1.1 message."""


class Http11:
    def send(self, request: Request, write: Write) -> None:
        write(request.wire)

    def receive(self, data: bytes, write: Write) -> bytes:
        return data


DEFAULT_VERSION = "http/1.1"
VERSIONS: dict[str, Callable[[], HttpVersion]] = {DEFAULT_VERSION: Http11}
"""The versions that a handshake offers, in order of preference."""
