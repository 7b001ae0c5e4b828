"""Links in HTTP headers: Location, Refresh and Link."""

import re
from functools import lru_cache
from urllib.parse import quote_from_bytes

from heritrixpy.extract.document import BuiltInExtractor, Document, Links
from heritrixpy.model import Destination, Hop
from heritrixpy.urls.parse import BadURL, is_http, normalize
from heritrixpy.util.regexes import lazy_regex

# WHATWG HTML, "shared declarative refresh steps".
_REFRESH = lazy_regex(r"\s*[\d.]+(?=[\s;,])\s*[;,]?\s*(?:url\s*=\s*)?(.*)", re.I | re.S | re.A)
_LINK = lazy_regex(r'<([^<>]*)>((?:[^<"]|"[^"]*")*+)')
_REL = lazy_regex(r'\brel\s*=\s*(?:"([^"]*)"|([^\s;,]*))', re.I)
_HIGH_BYTES = lazy_regex(r"[\x80-\xff]+")

_EMBEDDED = frozenset({"stylesheet", "preload", "modulepreload", "manifest"})
_NOT_DOCUMENTS = frozenset({"dns-prefetch", "preconnect", "pingback", "webmention"})


def refresh_target(content: str) -> str:
    match = _REFRESH.fullmatch(content)
    target = match[1] if match else ""
    if target.startswith(("'", '"')):
        return target[1:].partition(target[0])[0]
    return target


@lru_cache(maxsize=256)
def hop_for_relation(rel: str) -> str | None:
    """How a <link> or Link header with this rel is followed, if at all."""
    relations = rel.lower().split()
    if any(name in _EMBEDDED or "icon" in name for name in relations):
        return Hop.EMBED
    return Hop.LINK if _NOT_DOCUMENTS.isdisjoint(relations) else None


def destination_of(rel: str, kind: str = "") -> str:
    """What a <link> or Link header with this rel and "as" embeds, if its type follows from it."""
    relations = rel.lower().split()
    if "stylesheet" in relations:
        return Destination.STYLE
    if "modulepreload" in relations:
        return Destination.MODULE
    if "manifest" in relations:
        return Destination.MANIFEST
    return kind if kind in (Destination.STYLE, Destination.SCRIPT) else ""


def _header(headers: dict[str, str], name: str) -> str:
    """A header's value with non-ASCII bytes percent-encoded, as browsers request them."""
    value = headers.get(name, "")
    return _HIGH_BYTES.sub(lambda high: quote_from_bytes(high[0].encode("latin-1")), value)


def location(status: int, headers: dict[str, str]) -> str:
    """Where a response redirects to, unresolved."""
    return _header(headers, "location").partition("\n")[0] if 300 <= status < 400 else ""


def redirect_target(url: str, status: int, headers: dict[str, str]) -> str:
    """The resolved URL that a response redirects to, or "" if it cannot be fetched."""
    try:
        reference = location(status, headers)
        target = normalize(reference, url) if reference else ""
    except BadURL:
        return ""
    return target if is_http(target) else ""


def _accepts(document: Document) -> bool:
    headers = document.headers
    return "location" in headers or "refresh" in headers or "link" in headers


def _extract(document: Document, links: Links) -> None:
    if target := location(document.status, document.headers):
        links.add(target, Hop.REDIRECT, "Location:")
    if target := refresh_target(_header(document.headers, "refresh").partition("\n")[0]):
        links.add(target, Hop.REDIRECT, "Refresh:")
    for target, parameters in _LINK.findall(_header(document.headers, "link")):
        rel = _REL.search(parameters)
        relations = (rel[1] or rel[2] or "") if rel else ""
        if hop := hop_for_relation(relations):
            links.add(target, hop, "Link:")
            if destination := destination_of(relations):
                links.mark(target, destination)


EXTRACTOR = BuiltInExtractor(_accepts, _extract)
