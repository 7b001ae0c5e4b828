"""Links in sitemaps, RSS and Atom feeds, and SVG images."""

import re
from collections.abc import Mapping

from lxml import etree
from w3lib.encoding import html_to_unicode

from heritrixpy.extract.css import add_css_links
from heritrixpy.extract.document import BuiltInExtractor, Document, Links
from heritrixpy.http.codings import GZIP, MAX_LAYERS, undo
from heritrixpy.model import Hop

# A licence or a generator's notes may come before the root element.
_SNIFFED_BYTES = 16_384
_ROOT = re.compile(rb"<(?:\w++:)?(?:urlset|sitemapindex|rss|feed|RDF|svg)[\s>]|<\?xml-stylesheet")
_OPENS_AS_XML = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*+(?:<\?xml\s[^>]*+>\s*+(?=<))?+<(?!!doctype html|html)", re.I
)
_DECLARATION = re.compile(
    r"(?:(?!<(?:urlset|sitemapindex|rss|feed|svg)).){0,4096}?<\?xml\s[^>]*+>|\s*", re.S
)
# libxml2 recovers from a bare & by dropping text, which would make a wrong URL.
_BARE_AMPERSAND = re.compile(
    r"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!(?:amp|lt|gt|quot|apos|#\w+);)", re.S
)
_STYLESHEET = re.compile(r"""href\s*=\s*["']([^"']*)""")

_URL_ELEMENTS = {
    **dict.fromkeys(("loc", "content_loc", "thumbnail_loc", "player_loc"), Hop.SITEMAP),
    **dict.fromkeys(("link", "comments"), Hop.LINK),
    **dict.fromkeys(("url", "icon", "logo"), Hop.EMBED),
}
_URL_ATTRIBUTES = {
    **dict.fromkeys((("link", "href"), ("a", "href"), ("content", "src")), Hop.LINK),
    **dict.fromkeys((("enclosure", "url"), ("content", "url"), ("thumbnail", "url")), Hop.EMBED),
    **dict.fromkeys((("image", "href"), ("use", "href"), ("script", "href")), Hop.EMBED),
}


def _local(name: str) -> str:
    return name.rpartition("}")[2].rpartition(":")[2]


class _Reader:
    """An lxml parser target, so that no tree is built for a sitemap of 50,000 URLs."""

    def __init__(self, links: Links) -> None:
        self._links = links
        self._text: list[str] = []
        self._is_leaf = False

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        tag = _local(tag)
        self._text, self._is_leaf = [], True
        for name, value in attributes.items():
            hop = _URL_ATTRIBUTES.get((tag, _local(name)))
            if hop and value.partition("#")[0]:
                # Without entity resolution, libxml2 hands &amp; over in this form.
                self._links.add(value.replace("&#38;", "&"), hop, f"{tag}/@{_local(name)}")

    def data(self, text: str) -> None:
        self._text.append(text)

    def end(self, tag: str) -> None:
        tag = _local(tag)
        text = "".join(self._text).strip() if self._is_leaf else ""
        self._text, self._is_leaf = [], False
        if text and tag in _URL_ELEMENTS:
            self._links.add(text, _URL_ELEMENTS[tag], tag)
        elif tag == "style":
            add_css_links(text, self._links, "style")

    def pi(self, target: str, text: str) -> None:
        if target == "xml-stylesheet" and (href := _STYLESHEET.search(text)):
            self._links.add(href[1], Hop.EMBED, target)

    def close(self) -> None:
        pass


def _gunzipped(content: bytes, most: int) -> bytes:
    """Unpack a gzipped sitemap, even if the server has gzipped it a second time."""
    for _ in range(MAX_LAYERS):
        if content.startswith(GZIP):
            content = undo("gzip", content, most)
    return content


def _is_text_sitemap(document: Document, start: bytes) -> bool:
    listed = document.uri.hops.rstrip(Hop.REDIRECT).endswith(Hop.PREREQUISITE + Hop.SITEMAP)
    return listed and start.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"http")


def _accepts(document: Document) -> object:
    start = document.start
    is_xml = document.mime.endswith(("/xml", "rss+xml", "atom+xml"))
    if is_xml or start.startswith(GZIP):
        start = _gunzipped(document.read(_SNIFFED_BYTES), _SNIFFED_BYTES)
        if start.startswith(GZIP) and start != document.read(_SNIFFED_BYTES):
            document.note("extract-too-deep")
        start = html_to_unicode("text/xml; charset=utf-8", start)[1].encode()
    # A script's warnings may come before the XML that it prints.
    opens_well = is_xml or _OPENS_AS_XML.match(start)
    is_known_xml = opens_well and _ROOT.search(start)
    return is_known_xml or _is_text_sitemap(document, start)


def _extract(document: Document, links: Links) -> None:
    content = document.capped(_gunzipped(document.body, document.settings.max_bytes + 1))
    _, text = html_to_unicode(document.content_type, content)
    if _is_text_sitemap(document, content[:2048]):
        for line in text.splitlines():
            links.add(line, Hop.SITEMAP, "sitemap")
        return
    text = _BARE_AMPERSAND.sub(lambda it: it[1] or "&amp;", _DECLARATION.sub("", text, count=1))
    parser = etree.XMLParser(  # type: ignore[call-overload]
        target=_Reader(links), recover=True, resolve_entities=False, huge_tree=True
    )
    try:
        etree.fromstring(text.encode(), parser)
    except etree.XMLSyntaxError:
        document.note("extract-unreadable")


EXTRACTOR = BuiltInExtractor(_accepts, _extract)
