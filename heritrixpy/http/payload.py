"""The payload of a capture, and its decoded copy. The capture itself is never changed."""

from base64 import b32encode
from collections.abc import Iterable, Iterator
from hashlib import sha1

from heritrixpy.http.codings import MAX_LAYERS, first, undo
from heritrixpy.http.response import Dechunker, tokens
from heritrixpy.model import Capture
from heritrixpy.util.spool import blocks

# A decoder may need a whole block before it gives anything, and zstd's are the largest.
_SLACK = 256 * 1024


def payload(capture: Capture) -> Iterator[bytes]:
    """The body without chunk framing, which is what WARC 1.1 digests."""
    return dechunked(blocks(capture.body)) if capture.chunked else blocks(capture.body)


def dechunked(body: Iterable[bytes]) -> Iterator[bytes]:
    pieces: list[bytes] = []
    dechunker = Dechunker(pieces.append)
    for block in body:
        dechunker.feed(block)
        yield b"".join(pieces)
        pieces.clear()
    dechunker.finish()
    yield from pieces


def codings_of(capture: Capture) -> list[str]:
    """A capture's transfer and content codings, in the order in which to undo them."""
    if not capture.chunked and "content-encoding" not in capture.headers:
        return []
    names = tokens(capture.headers.get("content-encoding", ""))
    if capture.chunked:
        names += tokens(capture.headers["transfer-encoding"])
    return [name for name in reversed(names) if name != "chunked"]


def decoded(capture: Capture, most: int) -> bytes:
    """Decode up to `most` bytes. Damage ends the output; a wrongly declared coding is ignored."""
    codings = codings_of(capture)
    if not (codings or capture.chunked) and isinstance(capture.body, bytes):
        return capture.body[:most]
    data = first(payload(capture), most + _SLACK)
    *outer, last = codings[:MAX_LAYERS] or [""]
    for coding in outer:
        data = undo(coding, data, most + _SLACK)
    content = undo(last, data, most)
    return content[:most] if len(content) > most else content  # A slice would not be Partial.


def digest(pieces: Iterable[bytes]) -> str:
    hasher = sha1(usedforsecurity=False)
    for piece in pieces:
        hasher.update(piece)
    return "sha1:" + b32encode(hasher.digest()).decode()
