"""A queued URL as it is stored, in SQLite and in Redis."""

from msgspec import Struct, msgpack
from msgspec.structs import astuple

from heritrixpy.model import CrawlURI, Embedding, PageBase, RequestSpec, Seal, StreamPart
from heritrixpy.urls.parse import origin_of, path_start


class _Entry(Struct, array_like=True, gc=False):
    url: str
    key: bytes
    hops: str
    via: str
    source: str
    seed: bool
    attempts: int
    earlier_cause: str = ""
    spec: RequestSpec | None = None
    base: PageBase | None = None
    guessed_in: str = ""
    embedding: Embedding | None = None
    found_on: int = 0
    browser_headers: dict[str, str] | None = None
    seal: Seal | None = None
    stream: StreamPart | None = None
    is_unscoped: bool = False


_encode = msgpack.Encoder().encode
_decode_entry = msgpack.Decoder(_Entry).decode


def pack_uri(uri: CrawlURI) -> bytes:
    """Encodes a queue entry. Via and source drop the origin if the URL has the same one."""
    cut = path_start(uri.url)
    root = uri.url[: cut + 1]
    via = uri.via[cut:] if uri.via.startswith(root) else uri.via
    source = uri.source[cut:] if uri.source.startswith(root) else uri.source
    fields = uri.url, uri.key, uri.hops, via, source, uri.seed, uri.attempts
    rare = uri.earlier_cause, uri.spec, uri.base, uri.guessed_in, uri.embedding, uri.found_on
    if uri.browser_headers is not None or uri.seal or uri.stream or uri.is_unscoped:
        rarest = uri.browser_headers, uri.seal, uri.stream, uri.is_unscoped
        return _encode((*fields, *rare, *rarest))
    return _encode(fields + rare if any(rare) else fields)


def unpack_uri(ticket: int, entry: bytes) -> CrawlURI:
    url, key, hops, via, source, seed, attempts, *rare = astuple(_decode_entry(entry))
    origin = origin_of(url)
    via = origin + via if via[:1] == "/" else via
    source = origin + source if source[:1] == "/" else source
    return CrawlURI(url, key, hops, via, source, seed, attempts, ticket, None, *rare)
