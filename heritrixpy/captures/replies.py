"""An archived response as a browser is to get it."""

from collections.abc import Iterator

from heritrixpy.browser.messages import Reply
from heritrixpy.captures.capture import StoredCapture
from heritrixpy.captures.records import StoredResponse
from heritrixpy.captures.store import Captures
from heritrixpy.http.payload import decoded

_MOST_BYTES = 100_000_000
_MOST_IN_A_RANGE = 4_000_000
# The cookies are the crawl's to keep, and in the archive they may be masked.
_LEFT_OUT = ("content-encoding", "content-length", "transfer-encoding", "connection", "set-cookie")


def _part(pieces: Iterator[bytes], first: int, last: int) -> bytes:
    part, at = [], 0
    for piece in pieces:
        part.append(piece[max(0, first - at) : last + 1 - at])
        at += len(piece)
        if at > last:
            break
    return b"".join(part)


def _size(response: StoredResponse) -> int | None:
    """That of a body which can be cut into ranges as it is read."""
    declared = response.headers.get("content-length", "")
    is_plain = not (response.chunked or response.headers.get("content-encoding"))
    return int(declared) if is_plain and declared.isascii() and declared.isdigit() else None


def reply_from(
    captures: Captures, capture: StoredCapture, wanted: tuple[int, int | None] | None = None
) -> Reply:
    """`wanted` is a range, which is cut from the whole body. A long one is answered in part."""
    with captures.open(capture) as response:
        headers = {name: it for name, it in response.headers.items() if name not in _LEFT_OUT}
        wanted = wanted if response.status == 200 else None
        size = _size(response) if wanted else None
        if size is None:
            body = bytes(decoded(response.buffered(_MOST_BYTES), _MOST_BYTES))
            size, pieces = len(body), iter([body])
        else:
            pieces = response.body
        if not wanted:
            return Reply(response.status, headers, b"".join(pieces))
        first, last = wanted[0], size - 1 if wanted[1] is None else wanted[1]
        if not (body := _part(pieces, first, min(last, first + _MOST_IN_A_RANGE - 1))):
            return Reply(416, headers | {"content-range": f"bytes */{size}"}, b"")
        place = f"bytes {first}-{first + len(body) - 1}/{size}"
        return Reply(206, headers | {"content-range": place}, body)
