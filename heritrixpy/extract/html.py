"""Links in HTML.

libxml2 stops at a bad byte, and its trees drop what is nested deeply or follows </html>. So the
page is decoded here, and parsed as UTF-8 into a target that builds no tree.
"""

import fnmatch
import re
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache

from lxml import etree
from w3lib.encoding import html_to_unicode

from heritrixpy.extract.css import add_css_links
from heritrixpy.extract.document import UNKNOWN_TYPES, BuiltInExtractor, Document, Links
from heritrixpy.extract.http import hop_for_relation, refresh_target
from heritrixpy.extract.script import add_script_links
from heritrixpy.extract.thin import HREFS, LINKLESS, thinned
from heritrixpy.model import Hop
from heritrixpy.urls.parse import BadURL, is_http, normalize, origin_of

# Unmatched end tags under deep nesting cost libxml2 quadratic time.
MAX_DEPTH = 10_000
_MAX_FRAME_DEPTH = 3

_LOOKS_LIKE_HTML = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*<(?:!--|(?:!doctype html|html|head|body|script|iframe|h1|div|font"
    rb"|table|a|style|title|b|br|p)[\s>])",
    re.I,
)
_XHTML = re.compile(rb"<html\s[^<>]*/1999/xhtml")
_SRCSET_URL = re.compile(r"[\s,]*(\S+)", re.A)
_SRCSET_DESCRIPTORS = re.compile(r"(?:[^,(]|\([^)]*\)?)*+")
_LAZY_URL = re.compile(r"\s*+[^\s{}<>./]*+[./][^\s{}<>]*+\s*+")

_SVG = re.compile(r"<svg[\s>](?:[^<]++|<(?!/svg))*+")

_HOPS = {
    (tag, attribute): hop
    for hop, attribute, tags in [
        (Hop.LINK, "href", "a area"),
        (Hop.LINK, "xlink:href", "a"),
        (Hop.LINK, "cite", "blockquote del ins q"),
        (Hop.LINK, "longdesc", "frame iframe img"),
        (Hop.EMBED, "src", "audio bgsound embed frame iframe image img input script"),
        (Hop.EMBED, "src", "source track video amp-img"),
        (Hop.EMBED, "href", "image script use"),
        (Hop.EMBED, "xlink:href", "image script use"),
        (Hop.EMBED, "background", "body table td th tr"),
        (Hop.EMBED, "data", "object"),
        (Hop.EMBED, "lowsrc", "img"),
        (Hop.EMBED, "poster", "video"),
    ]
    for tag in tags.split()
}
_RAW_TEXT = frozenset({"script", "style", "iframe", "noframes", "noembed"})
_SPECIAL = _RAW_TEXT | {"base", "form", "link", "meta", "param"}
_LINKLESS = frozenset({*LINKLESS, "content", "http-equiv"})
_SHARED_MEDIA = frozenset({"og:image", "og:audio", "og:video", "twitter:image"})


def srcset_urls(text: str) -> Iterator[str]:
    """The URLs in a srcset, by WHATWG's algorithm, in which a URL may hold commas."""
    at = 0
    while (candidate := _SRCSET_URL.match(text, at)) and candidate[1].strip(","):
        yield candidate[1].rstrip(",")
        at = candidate.end()
        if not candidate[1].endswith(","):
            descriptors = _SRCSET_DESCRIPTORS.match(text, at)
            at = descriptors.end() if descriptors else at


@lru_cache(maxsize=32)
def _any_of(globs: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(fnmatch.translate(glob.lower()) for glob in globs) or "(?!)")


def _without_svg_titles(page: str) -> str:
    """Remove SVG titles: libxml2 reads them as text up to a </title>, which may be missing."""
    if "<svg" not in page:
        return page
    return _SVG.sub(lambda svg: svg[0].replace("<title", "<desc"), page)


class _TooDeep(Exception):
    pass


class _Reader:
    """An lxml parser target. It is reused, so a process reads one page at a time."""

    def __init__(self, frame_depth: int) -> None:
        self._frame_depth = frame_depth
        self._text: list[str] = []
        self.data = self._text.append
        self._parser = etree.HTMLParser(  # type: ignore[call-overload]
            target=self, encoding="utf-8", huge_tree=True
        )

    def read(self, text: str, document: Document, links: Links) -> None:
        self._document, self._links = document, links
        self._lazy = _any_of(tuple(document.settings.lazy_attributes))
        self._depth, self._raw_tag = 0, ""
        self._has_base, self.has_icon = self._frame_depth > 0, False
        try:
            if text := thinned(_without_svg_titles(text)):
                etree.fromstring(text.encode(errors="replace"), self._parser)
        except _TooDeep:
            document.note("extract-too-deep")
        finally:
            self._text.clear()
            del self._document, self._links

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise _TooDeep
        if tag in _SPECIAL:
            self._special(tag, attributes)
        if attributes:
            for name, value in attributes.items():
                if value and name not in _LINKLESS:
                    self._attribute(tag, name, value)

    def end(self, tag: str) -> None:
        self._depth -= 1
        if tag == self._raw_tag:
            self._raw_tag = ""
            text = "".join(self._text)
            if tag == "style":
                add_css_links(text, self._links, "style")
            elif tag == "script":
                self._script(text, "script")
            else:
                self._markup(text)

    def close(self) -> None:
        pass

    def _attribute(self, tag: str, name: str, value: str) -> None:
        context = f"{tag}/@{name}"
        if hop := _HOPS.get((tag, name)):
            if value[:11].lower() == "javascript:":
                self._script(value, context)
            elif value[0] != "#":
                self._links.add(value, hop, context)
        elif name == HREFS:
            for href in value.split(" "):
                self._links.add(href, Hop.LINK, "a/@href")
        elif name == "style":
            add_css_links(value, self._links, context)
        elif name.startswith("on"):
            self._script(value, context)
        elif name == "srcdoc":
            self._markup(value)
        elif name in ("srcset", "imagesrcset") or (
            name.endswith("srcset") and self._lazy.match(name)
        ):
            for url in srcset_urls(value):
                self._links.add(url, Hop.EMBED, context)
        elif self._lazy.match(name):
            if "url(" in value:
                add_css_links(value, self._links, context)
            elif _LAZY_URL.fullmatch(value):
                self._links.add(value, Hop.EMBED, context)

    def _special(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag in _RAW_TEXT:
            self._raw_tag = tag
            self._text.clear()
        elif tag == "link":
            rel, href = attributes.get("rel", ""), attributes.get("href")
            self.has_icon |= "icon" in rel.lower().split()
            if href and (hop := hop_for_relation(rel)):
                self._links.add(href, hop, "link/@href")
        elif tag == "meta":
            self._meta(attributes)
        elif tag == "base":
            self._base(attributes.get("href"))
        elif tag == "form":
            action = attributes.get("action")
            if action and attributes.get("method", "get").lower() == "get":
                self._links.add(action, Hop.LINK, "form/@action")
        elif attributes.get("name", "").lower() in ("movie", "src", "filename", "url"):
            self._links.add(attributes.get("value", ""), Hop.EMBED, "param/@value")

    def _meta(self, attributes: Mapping[str, str]) -> None:
        content = attributes.get("content", "")
        name = (attributes.get("name") or attributes.get("property", "")).strip().lower()
        if attributes.get("http-equiv", "").lower() == "refresh":
            if target := refresh_target(content):
                self._links.add(target, Hop.REDIRECT, "meta/@content")
        elif name in _SHARED_MEDIA:
            self._links.add(content, Hop.LINK, "meta/@content")
        elif "no" in content.lower():
            robots = self._document.robots
            robots[name] = f"{robots.get(name, '')},{content.lower()}"[-1000:]

    def _base(self, href: str | None) -> None:
        if href is None or self._has_base:
            return
        self._has_base = True
        try:
            base = normalize(href, self._links.base, self._links.charset)
        except BadURL:
            return
        if is_http(base):
            self._links.base = base

    def _script(self, source: str, context: str) -> None:
        if self._document.settings.guess:
            add_script_links(source, self._links, context)

    def _markup(self, text: str) -> None:
        """Read the markup inside a frame element, which the parser delivers as text."""
        if "<" in text and self._frame_depth >= _MAX_FRAME_DEPTH:
            self._document.note("extract-too-deep")
        elif "<" in text:
            _reader(self._frame_depth + 1).read(text, self._document, self._links)


# Setting a parser up takes as long as reading a page with it.
_reader = cache(_Reader)


def _accepts(document: Document) -> object:
    if document.mime in ("text/html", "application/xhtml+xml"):
        return True
    if document.mime in UNKNOWN_TYPES:
        return _LOOKS_LIKE_HTML.match(document.start) or _XHTML.search(document.start)
    return document.mime.endswith("/xml") and _XHTML.search(document.start)


def _extract(document: Document, links: Links) -> None:
    uri = document.uri
    links.charset, text = html_to_unicode(document.content_type, document.body, url=uri.url)
    document.charset = links.charset
    reader = _reader(0)
    reader.read(text, document, links)
    # Browsers request the favicon without a link. Add it once for each entry to a site.
    root = origin_of(uri.url) + "/"
    if not reader.has_icon and document.status == 200 and (uri.seed or uri.url == root):
        links.add(root + "favicon.ico", Hop.INFERRED, "favicon")


EXTRACTOR = BuiltInExtractor(_accepts, _extract)
