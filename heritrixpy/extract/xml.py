"""Recognizes and parses sitemaps, RSS and Atom feeds, and the XSLT that styles them."""

import re

from lxml import etree
from w3lib.encoding import html_to_unicode, read_bom

from heritrixpy.extract.document import BuiltInExtractor, Document, Links
from heritrixpy.extract.feeds import FeedReader
from heritrixpy.extract.svg import is_svg
from heritrixpy.extract.xml_repair import repaired
from heritrixpy.http.codings import GZIP, MAX_LAYERS, undo
from heritrixpy.model import Hop
from heritrixpy.urls.parse import target_of
from heritrixpy.util.regexes import lazy_regex

# A licence or a generator's notes may come before the root element.
_SNIFFED_BYTES = 16_384
_XML_TYPES = ("/xml", "/xsl", "rss+xml", "atom+xml", "rdf+xml", "xslt+xml")
_ROOT_NAME = r"(?:\w++:)?(?:urlset|sitemapindex|rss|feed|RDF|opml)|xsl:(?:stylesheet|transform)"
_ROOT = lazy_regex(
    rf"<(?:{_ROOT_NAME})[\s>]|<!DOCTYPE (?:rss|rdf:RDF)"
    r"|<\?xml-stylesheet|<entry\s[^<>]*/2005/Atom".encode(),
)
_CUT_IN_ROOT_TAG = lazy_regex(rf"<(?:{_ROOT_NAME})\s[^<>]*+\Z")
_OPENS_AS_XML = lazy_regex(
    rb"(?:\xef\xbb\xbf)?\s*+(?:<\?xml\s[^>]*+>\s*+(?=<))?+<(?!!doctype html|html)", re.I
)
_AFTER_NOTICE = lazy_regex(rb"<\?xml\s[^<>]*+>\s*+<(?:urlset|sitemapindex|rss|feed)[\s>]")
_DECLARATION = lazy_regex(r"\s*+(?:<\?xml\s[^<>]*+>)?")
_URL_LINE = lazy_regex(r"\s*+https?://[^<>]++", re.I)
_LISTED = lazy_regex(r"^[ \t]*+((?:https?://|/)[^\t\r\n<>]++)", re.I | re.M)


class _Ignorer:
    """A parser target that takes no events."""

    def close(self) -> None:
        pass


def gunzipped(content: bytes, most: int) -> bytes:
    """Unpack a gzipped sitemap, even if the server has gzipped it a second time."""
    for _ in range(MAX_LAYERS):
        if content.startswith(GZIP):
            content = undo("gzip", content, most)
    return content


def _start(document: Document, is_xml: bool) -> bytes:
    """The first bytes, unpacked and in UTF-8."""
    start = document.start
    if is_xml or start.startswith(GZIP) or read_bom(start)[0]:
        start = gunzipped(document.read(_SNIFFED_BYTES), _SNIFFED_BYTES)
        if start.startswith(GZIP) and start != document.read(_SNIFFED_BYTES):
            document.note("extract-too-deep")
        return html_to_unicode("text/xml; charset=utf-8", start)[1].encode()
    return start


def _is_text_sitemap(document: Document, start: bytes) -> bool:
    """A list of URLs is a sitemap if it was named as one, is a seed, or has that in its name."""
    hops = document.uri.hops.replace(Hop.REDIRECT, "")
    is_named = hops.endswith((Hop.PREREQUISITE + Hop.SITEMAP, Hop.INFERRED))
    is_linked = hops and not hops.endswith((Hop.SITEMAP, Hop.INFERRED))
    if (is_linked and "sitemap" not in target_of(document.url).lower()) or b"<" in start[:2048]:
        return False
    lines = start[:2048].decode(errors="replace").splitlines()
    lines = [it for it in lines if it.strip() and not it.startswith("#")]
    if is_named:
        return any(map(_URL_LINE.fullmatch, lines))
    # The last line may be cut.
    return bool(lines) and all(map(_URL_LINE.fullmatch, lines[:-1] or lines))


def _accepts(document: Document) -> object:
    is_xml = document.mime.endswith(_XML_TYPES)
    start = _start(document, is_xml)
    # A script's warnings may come before the XML that it prints.
    is_known_xml = _ROOT.search(start) if is_xml or _OPENS_AS_XML.match(start) else None
    if is_known_xml:
        return not is_svg(document)
    return _AFTER_NOTICE.search(start) or _is_text_sitemap(document, start)


def _parse(text: str, target: object, recover: bool) -> bool:
    """Returns whether the text is well-formed. Entities are never read from other files."""
    parser = etree.XMLParser(  # type: ignore[call-overload]
        target=target, recover=recover, resolve_entities="internal", huge_tree=True
    )
    try:
        etree.fromstring(text.encode(errors="replace"), parser)
    except etree.XMLSyntaxError:
        return False
    # With an outside DTD, as in RSS 0.91, libxml2 drops an unknown entity and only warns.
    return not any(it.type_name == "WAR_UNDECLARED_ENTITY" for it in parser.error_log)


def _extract(document: Document, links: Links) -> None:
    content = document.capped(gunzipped(document.body, document.settings.max_bytes + 1))
    is_cut = not {"extract-too-large", "extract-unreadable"}.isdisjoint(document.notes)
    _, text = html_to_unicode(document.content_type, content)
    if _is_text_sitemap(document, text[:2048].encode(errors="replace")):
        text = text.replace("\r", "\n")
        for line in _LISTED.finditer(text.rpartition("\n")[0] if is_cut else text):
            links.add(line[1], Hop.SITEMAP, "sitemap")
        return
    text = _DECLARATION.sub("", text, count=1)
    is_whole = True
    if not _parse(text, _Ignorer(), recover=False):
        # The repair drops the file's own entities.
        is_whole = "<!ENTITY" not in text and not _CUT_IN_ROOT_TAG.search(text)
        text, unclosed = repaired(text)
        is_whole &= not any(re.fullmatch(_ROOT_NAME, name) for name in unclosed)
    reader = FeedReader(document, links)
    # Recovery lets a prefix go undeclared.
    is_read = _parse(text, reader, recover=True) and reader.is_finished
    if not (is_read and is_whole) and not is_cut:
        document.note("extract-unreadable")


EXTRACTOR = BuiltInExtractor(_accepts, _extract)
