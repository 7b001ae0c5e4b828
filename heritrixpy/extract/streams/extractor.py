"""Recognizes a playlist or a manifest by its content, whatever its type and its name."""

import re
from collections.abc import Callable

from w3lib.encoding import read_bom

from heritrixpy.extract.document import BuiltInExtractor, Document, Links
from heritrixpy.extract.streams import dash, hls, live
from heritrixpy.extract.streams.listing import Listing, Manifest, Refused
from heritrixpy.extract.xml import gunzipped
from heritrixpy.http.codings import GZIP
from heritrixpy.model import NOT_MEDIA
from heritrixpy.util.regexes import lazy_regex

NAME = "streams"
MANIFEST = "manifest"
"""The annotation of a playlist or a manifest that has been read."""

_SNIFFED_BYTES = 65_536
_PACKED = (GZIP, b"\xff\xfe", b"\xfe\xff")
_PROLOG = r"(?:\s++|<\?[^<>]*+>|<!--.*?-->|<!DOCTYPE[^\[>]*+(?:\[[^\]]*+\])?>)*+"
_ROOT = r"<(?:\w++:)?MPD[\s>]"
# A prolog that is cut off by the end of the first bytes may yet lead to the root.
_MAY_BE_ONE = lazy_regex(
    rf"(?:\xef\xbb\xbf)?{_PROLOG}(?:#EXTM3U|{_ROOT}|<!--)|\x1f\x8b|\xff\xfe|\xfe\xff".encode(), re.S
)
_HLS = lazy_regex(r"\s*+#EXTM3U")
_HLS_ONLY = lazy_regex(r"#EXT-X-(?!VERSION)")
_DASH = lazy_regex(_PROLOG + _ROOT, re.S)
_PAGE = lazy_regex(rb"(?:\xef\xbb\xbf)?\s*+<(?:!doctype html|html|head|body)\b", re.I)

Reader = Callable[[Manifest, Listing], None]


def text_of(content: bytes) -> str:
    charset, mark = read_bom(content)
    return content[len(mark or b"") :].decode(charset or "utf-8", "replace")


def _reader_for(start: str, is_listed: bool = False) -> Reader | None:
    """A list of songs or of stations starts like an HLS playlist, and may have a tag or two."""
    if _HLS.match(start):
        is_hls = is_listed or _HLS_ONLY.search(start)
        return hls.read if is_hls and "#EXTINF:-1" not in start else None
    return dash.read if _DASH.match(start) else None


def reader_of(body: bytes) -> Reader | None:
    """Next to all other bodies fail the first, quick test."""
    return _reader_for(text_of(body[:_SNIFFED_BYTES])) if _MAY_BE_ONE.match(body, 0, 2048) else None


def _reader(document: Document) -> Reader | None:
    if document.status != 200 or not _MAY_BE_ONE.match(document.start):
        return None
    start = gunzipped(document.read(_SNIFFED_BYTES), _SNIFFED_BYTES)
    return _reader_for(text_of(start), is_listed=bool(document.uri.stream))


def is_of_stream(document: Document) -> object:
    return document.uri.stream or _reader(document)


def _extract(document: Document, links: Links) -> None:
    part = document.uri.stream
    read = _reader(document) if not part or part.is_manifest else None
    if not read:
        if part and document.status == 200 and (part.is_manifest or _PAGE.match(document.start)):
            document.note(NOT_MEDIA)
        return
    document.note(MANIFEST)
    document.base = document.uri.loaded_by
    text = text_of(document.capped(gunzipped(document.body, document.settings.max_bytes + 1)))
    if any(it.endswith("Trunc") or it.startswith("extract-") for it in document.notes):
        # Its last line may be half a URL, and the missing end does not make it live.
        text = text.rpartition("\n")[0] + "\n#EXT-X-ENDLIST"
    label = "" if document.start.startswith(_PACKED) else document.content_type.partition(";")[0]
    manifest = Manifest(document.url, text, label, document.video, document.fetched_at, part)
    links.listing = listing_of(manifest, read)
    for cause in links.listing.causes:
        document.note(cause)


def listing_of(manifest: Manifest, read: Reader) -> Listing:
    listing = Listing(manifest.settings.max_segments)
    try:
        read(manifest, listing)
    except Refused as refusal:
        return Listing(0, causes=[str(refusal)])
    live.follow(manifest, listing)
    listing.left_out = {url: it for url, it in listing.left_out.items() if url not in listing.parts}
    return listing


EXTRACTOR = BuiltInExtractor(is_of_stream, _extract)
