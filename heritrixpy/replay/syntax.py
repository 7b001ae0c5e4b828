"""Responses that browsers accept and ReplayWeb.page shows blank or with their chunk sizes.

That viewer needs CRLF line ends, at least one header, and chunk lines with nothing but a size.
"""

import re

from heritrixpy.http.recorded import Recorded
from heritrixpy.http.response import tokens

_LINE_END = re.compile(rb"\r?\n")
_BARE_LF = re.compile(rb"(?<!\r)\n")
_ANY_CHUNK = re.compile(rb"[ \t]*[0-9a-fA-F]{1,16}[ \t]*(?:;[^\n]*)?\r?\n")
_PLAIN_CHUNK = re.compile(rb"[0-9a-fA-F]+\r\n")
_CODING = b"transfer-encoding"


def is_only_chunked(response: Recorded) -> bool:
    """Whether the response is chunked and has no other transfer coding."""
    codings = set(tokens(response.headers.get(_CODING.decode(), "")))
    return response.chunked and codings <= {"chunked", "identity"}


def is_irregular(response: Recorded, start: bytes) -> bool:
    """Whether the viewer would misread the response. `start` is the start of its body."""
    if not response.head:
        return False
    if not response.headers or _BARE_LF.search(response.head):
        return True
    if not is_only_chunked(response):
        return False
    has_odd_chunks = bool(_ANY_CHUNK.match(start)) and not _PLAIN_CHUNK.match(start)
    return has_odd_chunks or response.headers[_CODING.decode()] != "chunked"


def regular_head(response: Recorded, mime: str, is_chunked: bool) -> bytes:
    """Rewrites the head in regular syntax. `mime` is the type for a head with no headers."""
    lines = [it for it in _LINE_END.split(response.head) if it]
    if not response.headers:
        lines[1:] = [f"Content-Type: {mime}".encode()]
    if is_only_chunked(response) or is_chunked != response.chunked:
        lines = [it for it in lines if not it.lower().startswith((_CODING, b"content-length"))]
        if is_chunked:
            lines.append(b"Transfer-Encoding: chunked")
    return b"\r\n".join([*lines, b"", b""])
