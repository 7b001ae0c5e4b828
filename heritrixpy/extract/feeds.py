"""Where RSS, Atom, sitemaps, their extensions and XSLT name other files.

Elements are known by their local names in lower case, since feeds often declare the wrong
namespace or none. XHTML elements are written out again for the HTML extractor to read.
"""

import html
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from heritrixpy.extract.document import Document, Links
from heritrixpy.extract.html import add_markup_links
from heritrixpy.extract.targets import declared_base, resolved, with_scheme
from heritrixpy.model import Hop
from heritrixpy.util.regexes import lazy_regex

_URL_ELEMENTS = {
    **dict.fromkeys(("loc", "content_loc", "thumbnail_loc", "player_loc"), Hop.SITEMAP),
    **dict.fromkeys(("link", "uri", "url", "comments", "commentrss"), Hop.LINK),
    **dict.fromkeys(("icon", "logo"), Hop.EMBED),
}
# These often hold a name or a number instead.
_MAYBE_URL_ELEMENTS = {
    **dict.fromkeys(("guid", "docs", "source", "license", "relation", "backlink"), Hop.LINK),
    **dict.fromkeys(("origlink", "new-feed-url"), Hop.LINK),
    **dict.fromkeys(("image", "thumbnail", "enclosure", "origenclosurelink"), Hop.EMBED),
    "gallery_loc": Hop.SITEMAP,
}
_URL_ATTRIBUTES = frozenset(
    {"href", "url", "src", "uri", "about", "resource", "img", "feedurl", "xmlurl", "htmlurl"}
)
_EMBEDDING_ELEMENTS = frozenset(
    {"enclosure", "content", "thumbnail", "image", "img", "icon", "logo", "embed", "subtitle"}
    | {"transcript", "chapters", "trailer", "import", "include"}
)
_EMBEDDING_RELATIONS = frozenset({"enclosure", "icon", "logo", "image", "stylesheet"})
# These name an address to post to, or a term.
_UNFETCHED_RELATIONS = frozenset({"hub", "edit", "edit-media", "service.post", "service.edit"})
_UNFETCHED_ELEMENTS = frozenset({"collection", "category"})
_RSS_1_RESOURCES = frozenset({"channel", "item", "li", "image", "enclosure", "license"})
_HOLD_MARKUP = frozenset({"description", "encoded", "summary", "content", "body", "subtitle"})
_ITEMS = frozenset({"item", "entry"})
_SITEMAP_ROOTS = frozenset({"urlset", "sitemapindex"})
_XHTML, _XSLT = "{http://www.w3.org/1999/xhtml}", "{http://www.w3.org/1999/XSL/Transform}"
_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"

_FULL_URL = lazy_regex(r"https?://\S|/\S++\Z", re.I)
_RELATIVE = lazy_regex(r"(?![\w+.-]++:|//).")
_PATH = lazy_regex(r"[/?]|\.html?\Z")
_WORDS = lazy_regex(r"[^/\s:]*+\s(?!.*\.\w{2,5}\Z)", re.S)
_NO_URL = lazy_regex(r"#|(?:tag|urn):|[^{]*+\{[^{}]*+\}")
_ESCAPED_TWICE = lazy_regex(r"&(?:amp|#0*38);")
_STYLESHEET = lazy_regex(r"""href\s*=\s*["']([^"']*)""")


def _local(name: str) -> str:
    return name.rpartition("}")[2].rpartition(":")[2].lower()


@dataclass(slots=True)
class _Element:
    name: str
    base: str
    attributes: dict[str, str]
    is_markup: bool = False
    """Whether it is HTML, as opposed to an element of the feed."""
    holds_markup: bool = False
    is_leaf: bool = True
    text: list[str] = field(default_factory=list)
    """What stands before its first child."""


def _attribute_hop(element: _Element, parent: _Element, attribute: str) -> str | None:
    name, attributes = element.name, element.attributes
    relations = attributes.get("rel", "").lower().rpartition("/")[2].split()
    if name in _UNFETCHED_ELEMENTS or not _UNFETCHED_RELATIONS.isdisjoint(relations):
        return None
    if attribute in ("about", "resource") and name not in _RSS_1_RESOURCES:
        return None
    if name in ("content", "enclosure") and attributes.get("type") == "text/html":
        return Hop.LINK
    is_embed = (
        attribute == "img"
        or name in _EMBEDDING_ELEMENTS
        or not _EMBEDDING_RELATIONS.isdisjoint(relations)
        or parent.name == "alternateenclosure"
    )
    return Hop.EMBED if is_embed else Hop.LINK


def _text_hop(element: _Element, parent: _Element, text: str) -> str | None:
    name = element.name
    if name == "loc" and parent.name == "sitemap":
        return Hop.INFERRED  # The scope tells a sitemap from a page by this hop.
    if name == "url" and parent.name in _EMBEDDING_ELEMENTS:
        return Hop.EMBED
    if name == "comments" and text.isdigit():
        return None  # An extension's element of this name counts them.
    if name == "guid" and "ispermalink" in element.attributes:
        # Some feeds claim it for a mere number.
        is_claimed = element.attributes["ispermalink"].strip().lower() != "false"
        return Hop.LINK if is_claimed and _PATH.search(text) else None
    if name in _MAYBE_URL_ELEMENTS and _FULL_URL.match(text):
        return _MAYBE_URL_ELEMENTS[name]
    return _URL_ELEMENTS.get(name)


class FeedReader:
    """An lxml parser target, so that no tree is built for a sitemap of 50,000 URLs."""

    def __init__(self, document: Document, links: Links) -> None:
        self._document, self._links = document, links
        self._open = [_Element("", links.base, {})]
        self._markup: dict[str, list[str]] = {}
        """The pieces of the HTML that is being read, by their base."""
        self._item_page = ""
        self._item_references: dict[str, str] = {}
        """The relative references in the HTML of the item that is being read, with contexts."""
        self._link_hop: str = Hop.LINK
        self._is_xslt = False

    @property
    def is_finished(self) -> bool:
        return len(self._open) == 1

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        parent, name = self._open[-1], _local(tag)
        named = {_local(key): value for key, value in attributes.items()} if attributes else {}
        element = _Element(name, parent.base, named)
        if "base" in named and _XML_BASE in attributes:
            element.base = declared_base(attributes[_XML_BASE], parent.base)
        if parent.is_leaf and parent.holds_markup:
            self._write_text(parent, "".join(parent.text))
        parent.is_leaf = False
        self._open.append(element)
        if tag.startswith(_XSLT):
            self._start_instruction(element, parent)
        elif parent.holds_markup or (tag.startswith(_XHTML) and name != "link"):
            element.is_markup = element.holds_markup = True
            # In XSLT, braces hold an expression.
            known = (it for it in named.items() if not (self._is_xslt and "{" in it[1]))
            written = (f' {key}="{html.escape(value)}"' for key, value in known)
            self._write(element, f"<{name}{''.join(written)}>")
        else:
            # Media RSS has a <content> too, whose children are not HTML.
            is_media = "mrss" in tag or tag.startswith("media:") or "url" in named
            element.holds_markup = name in _HOLD_MARKUP and not (is_media and name == "content")
            if name in _SITEMAP_ROOTS:
                self._link_hop = Hop.SITEMAP
            self._add_attributes(element, parent)

    def data(self, text: str) -> None:
        element = self._open[-1]
        if element.is_leaf:
            element.text.append(text)
        elif element.holds_markup:
            self._write_text(element, text)

    def end(self, tag: str) -> None:
        element = self._open.pop()
        parent = self._open[-1]
        text = "".join(element.text).strip()
        if element.is_markup:
            self._write_text(element, text if element.is_leaf else "")
            self._write(element, f"</{element.name}>")
        elif "<" in text:
            kind = element.attributes.get("type", "text" if element.name == "title" else "html")
            if kind.lower() not in ("text", "text/plain") and element.is_leaf:
                self._write(element, text)
        elif text and (hop := _text_hop(element, parent, text)):
            self._add(text, element.base, hop, element.name)
            if element.name in ("link", "guid"):
                self._offer_page(text, element, parent)
        if self._markup and not parent.holds_markup:
            self._add_markup()
        if element.name in _ITEMS:
            self._end_item()

    def pi(self, target: str, text: str) -> None:
        if target == "xml-stylesheet" and (href := _STYLESHEET.search(text)):
            self._add(href[1], self._open[0].base, Hop.EMBED, target)

    def close(self) -> None:
        pass

    def _start_instruction(self, element: _Element, parent: _Element) -> None:
        """An XSLT template's output is HTML, which is shown at the address of the styled file."""
        self._is_xslt = True
        if element.name in ("import", "include"):
            self._add_attributes(element, parent)
        elif element.name == "template" and self._document.uri.hops.endswith(Hop.EMBED):
            element.base = self._document.uri.via or element.base
        element.holds_markup = parent.holds_markup or element.name == "template"

    def _write(self, element: _Element, text: str) -> None:
        self._markup.setdefault(element.base, []).append(text)

    def _write_text(self, element: _Element, text: str) -> None:
        """Text in an HTML element is only text, but a feed's element may mix in escaped HTML."""
        is_raw = element.name in ("script", "style")
        self._write(element, html.escape(text) if element.is_markup and not is_raw else text)

    def _add_attributes(self, element: _Element, parent: _Element) -> None:
        for name, value in element.attributes.items():
            if name in _URL_ATTRIBUTES and (hop := _attribute_hop(element, parent, name)):
                self._add(value.strip(), element.base, hop, f"{element.name}/@{name}")
        if element.name == "link" and element.attributes.get("rel", "alternate") == "alternate":
            self._offer_page(element.attributes.get("href", ""), element, parent)

    def _offer_page(self, reference: str, element: _Element, parent: _Element) -> None:
        """An item's page is its link, or else its guid."""
        if reference and parent.name in _ITEMS and (element.name == "link" or not self._item_page):
            self._item_page = declared_base(reference, element.base)

    def _end_item(self) -> None:
        """An item's HTML is often copied from its page, so its references may be relative to that.

        The standards resolve them against the feed, but many feed readers use the page.
        """
        if self._item_page:
            for reference, context in self._item_references.items():
                self._links.add(resolved(reference, self._item_page), Hop.GUESS, context)
        self._item_page, self._item_references = "", {}

    def _add(self, reference: str, base: str, hop: str, context: str) -> None:
        if not reference or _NO_URL.match(reference) or _WORDS.match(reference):
            return
        reference = with_scheme(_ESCAPED_TWICE.sub("&", reference))
        if base != self._links.base:
            reference = resolved(reference, base)
        self._links.add(reference, self._link_hop if hop == Hop.LINK else hop, context)

    def _add_markup(self) -> None:
        for base, pieces in self._markup.items():
            inner = Links(base, self._links.most)
            add_markup_links(self._document, "".join(pieces), inner)
            self._links.dropped += inner.dropped
            for (reference, hop), context in inner.found.items():
                self._links.add(resolved(reference, inner.base), hop, context)
                if inner.base == self._links.base and _RELATIVE.match(reference):
                    self._item_references[reference] = context
        self._markup.clear()
