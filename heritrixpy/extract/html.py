"""Links in HTML, and in the SVG within it."""

import fnmatch
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from itertools import chain
from urllib.parse import unquote

from w3lib.encoding import resolve_encoding

from heritrixpy.extract import dom
from heritrixpy.extract.css import add_css_links
from heritrixpy.extract.document import BuiltInExtractor, Document, Links
from heritrixpy.extract.http import destination_of, hop_for_relation, refresh_target
from heritrixpy.extract.inline_scripts import InlineScripts
from heritrixpy.extract.placeholders import has_placeholder, is_unfilled
from heritrixpy.extract.svg import SVG_EMBEDS, SVG_PAINTS, Element, is_svg, svg_elements
from heritrixpy.extract.values import likely_urls, names_an_embed, srcset_urls
from heritrixpy.model import Destination, Hop, PageBase
from heritrixpy.urls.parse import origin_of
from heritrixpy.util.regexes import lazy_regex

FAVICON = "favicon"
"""The context of the icon that browsers request without a link."""
_MAX_FRAGMENT_DEPTH = 3
_XLINK = "xlink:href"

_HOPS = {
    (tag, attribute): (hop, f"{tag}/@{attribute}".lower())
    for hop, attribute, tags in [
        (Hop.LINK, "href", "a area"),
        (Hop.LINK, _XLINK, "a"),
        (Hop.LINK, "cite", "blockquote del ins q"),
        (Hop.LINK, "longdesc", "frame iframe img"),
        (Hop.EMBED, "src", "audio bgsound embed frame iframe image img input script"),
        (Hop.EMBED, "src", "source track video amp-img"),
        (Hop.EMBED, "href", " ".join(SVG_EMBEDS)),
        (Hop.EMBED, _XLINK, " ".join(SVG_EMBEDS)),
        (Hop.EMBED, "background", "body table tbody td tfoot th thead tr"),
        (Hop.EMBED, "data", "object"),
        (Hop.EMBED, "lowsrc", "img"),
        (Hop.EMBED, "poster", "video"),
    ]
    for tag in tags.split()
}
_URL_ATTRIBUTES = frozenset(attribute for _, attribute in _HOPS)
_SPECIAL = dom.MARKUP_AS_TEXT | {"base", "form", "link", "meta", "option", "param"}
_SPECIAL |= {"animate", "frame", "script", "select", "set", "style", "template"}
_SHARED_MEDIA = frozenset({"twitter:image", "twitter:image:src", "msapplication-tileimage"}) | {
    f"og:{kind}{form}"
    for kind in ("image", "audio", "video")
    for form in ("", ":url", ":secure_url")
}
# Older scripts name their attributes without "data-". A binding such as :src holds an expression.
_OF_A_SCRIPT = lazy_regex(
    r"data-|(?![vx]-|profile)[\w-]*(?:src|srcset|href|url|file|original|hx-get)\Z"
)
_QUOTES_MARKUP = lazy_regex(r"<[a-zA-Z]++\s")
_GOES_TO_VALUE = lazy_regex(
    r"(?:location(?:\.href)?\s*+=|(?:open|assign|replace)\()\s*+[\w.\[\]]{0,80}\.value\b(?!\s*+\+)"
)
_MENU_ITEM = lazy_regex(r"(?![\d#-]++\Z|javascript:)\S++")
_LAZY_URL = lazy_regex(r"\s*+[^\s{}<>./]*+[./][^\s{}<>]*+\s*+")

_Attributes = Mapping[str, str | None]


class _Reader:
    """Reads one tree. `depth` counts the elements and scripts that hold it as text."""

    def __init__(self, document: Document, links: Links, depth: int, is_page: bool) -> None:
        """`is_page` is false for markup that is only quoted, as in a script or a feed."""
        self._document, self._links = document, links
        self._depth, self._is_page, self._is_template = depth, is_page, not is_page
        self._is_pattern = is_unfilled if is_page else has_placeholder
        self._has_base, self.has_icon = depth > 0, False
        self._is_in_menu = False
        """The latest <select> sends the browser to the value of its option."""
        self._templates: list[dom.Node] = []
        self._scripts: list[tuple[Callable[[InlineScripts, str, str], None], str, str]] = []

    def read(self, elements: Iterable[dom.Node | Element]) -> None:
        self._walk(elements)
        self._is_template = self._has_base = True
        self._is_pattern = has_placeholder
        for template in self._templates:  # It grows as templates within templates are found.
            self._walk(dom.elements(template))
        if self._scripts:  # They come last, since <base> may come late.
            quoted = partial(add_markup_links, self._document, depth=self._depth + 1)
            scripts = InlineScripts(self._document, self._links, quoted)
            for read, source, detail in self._scripts:
                read(scripts, source, detail)

    def _walk(self, elements: Iterable[dom.Node | Element]) -> None:
        readers = _attribute_readers(tuple(self._document.settings.lazy_attributes))
        are_unread = readers.unread.issuperset
        for element in elements:
            tag, attributes = element.tag or "", element.attributes
            if attributes and not are_unread(attributes):
                for name in attributes:
                    if (read := readers[name]) and (value := attributes[name]):
                        read(self, tag, name, value)
                    elif read is _Reader.data:
                        self._document.data_attributes.add(name)
            if tag in _SPECIAL:
                self._special(element, tag, attributes)

    def _add(self, reference: str, hop: str, context: str) -> None:
        if not self._is_pattern(reference):
            self._links.add(reference, hop, context)

    def url(self, tag: str, name: str, value: str) -> None:
        if not (known := _HOPS.get((tag, name))):
            if "-" in tag:  # A custom element gives its attributes their meaning.
                self.data(tag, name, value)
        elif value[0] in "jJ \t\n" and value.lstrip()[:11].lower() == "javascript:":
            self._scripts.append((InlineScripts.url, value, known[1]))
        elif value[0] != "#" and not self._is_pattern(value):
            self._links.add(value, known[0], known[1])

    def style(self, tag: str, name: str, value: str) -> None:
        if "(" in value:
            add_css_links(value, self._links, f"{tag}/@{name}")

    def handler(self, tag: str, name: str, value: str) -> None:
        self._document.may_have_scripts = True
        self._scripts.append((InlineScripts.handler, value, f"{tag}/@{name}"))

    def srcdoc(self, tag: str, name: str, value: str) -> None:
        self._markup(value)

    def srcset(self, tag: str, name: str, value: str) -> None:
        for url in srcset_urls(value):
            self._add(url, Hop.EMBED, f"{tag}/@{name}")

    def lazy(self, tag: str, name: str, value: str) -> None:
        if _LAZY_URL.fullmatch(value) and "url(" not in value:
            self._add(value, Hop.EMBED, f"{tag}/@{name}")
        else:
            self.data(tag, name, value)

    def data(self, tag: str, name: str, value: str) -> None:
        """Reads an attribute whose meaning only the page's scripts know."""
        self._document.data_attributes.add(name)
        if "/" not in value and "." not in value and value[:1] not in ("?", "%"):
            return
        if value.startswith(("%7B%22", "%5B%22", "%5B%7B")):  # JSON, percent-encoded.
            value = unquote(value)
        context, start = f"{tag}/@{name}", value.lstrip()[:1]
        if start in "{[":
            self._scripts.append((InlineScripts.data, value, context))
        elif start == "<" or ("<" in value and _QUOTES_MARKUP.search(value)):
            self._scripts.append((InlineScripts.element, value, "text/html"))
        elif "url(" in value:
            add_css_links(value, self._links, context)
        elif self._document.settings.guess:
            for url, hop in likely_urls(value, name, self._links.base):
                self._links.add(url, hop, context)
                if hop == Hop.GUESS and names_an_embed(name):
                    self._links.mark(url, Destination.UNKNOWN)

    def _special(self, element: dom.Node | Element, tag: str, attributes: _Attributes) -> None:
        if tag == "script":
            self._document.may_have_scripts = True
            if src := attributes.get("src") or attributes.get("href") or attributes.get(_XLINK):
                is_module = attributes.get("type") == "module"
                destination = Destination.MODULE if is_module else Destination.SCRIPT
                self._links.mark(src, destination, "utf-8" if is_module else _charset(attributes))
            if source := element.text():
                is_inert = self._is_template or self._depth or "nomodule" in attributes
                read = InlineScripts.inert_element if is_inert else InlineScripts.element
                self._scripts.append((read, source, attributes.get("type") or ""))
        elif tag == "meta":
            self._meta(attributes)
        elif tag == "link":
            rel, href = attributes.get("rel") or "", attributes.get("href")
            self.has_icon |= "icon" in rel.lower().split()
            if href and (hop := hop_for_relation(rel)):
                self._add(href, hop, "link/@href")
                if destination := destination_of(rel, attributes.get("as") or ""):
                    self._links.mark(href, destination, _charset(attributes))
        elif tag == "style":
            add_css_links(element.text(), self._links, "style")
        elif tag == "frame" or tag in dom.MARKUP_AS_TEXT:
            if src := attributes.get("src"):
                self._links.mark(src, Destination.FRAME)
            self._markup(element.text(deep=False))
        elif tag == "template" and isinstance(element, dom.Node) and not element.first_child:
            self._templates += element.template_fragments()
        elif tag in ("animate", "set"):
            self._animation(tag, attributes)
        elif tag == "select":
            is_menu = _GOES_TO_VALUE.search(attributes.get("onchange") or "")
            self._is_in_menu = bool(is_menu) and self._document.settings.guess
        elif tag == "option":
            self._option(attributes.get("value") or "")
        elif tag == "base" and isinstance(element, dom.Node) and not self._has_base:
            self._has_base, links = True, self._links
            links.base = dom.base_of(element.parser, links.base, links.charset)
            self._document.base = PageBase(links.base)
        elif tag == "form":
            action = attributes.get("action")
            if action and (attributes.get("method") or "get").lower() == "get":
                self._add(action, Hop.LINK, "form/@action")
        elif tag == "param":
            name, value = attributes.get("name") or "", attributes.get("value")
            if value and name.lower() in ("movie", "src", "filename", "url"):
                self._add(value, Hop.EMBED, "param/@value")

    def _option(self, value: str) -> None:
        if self._is_in_menu and _MENU_ITEM.fullmatch(value) and "//" not in value:
            self._add(value, Hop.GUESS, "option/@value")
        else:
            self.data("option", "value", value)

    def _animation(self, tag: str, attributes: _Attributes) -> None:
        """Reads the values that SVG's animation gives another element's attribute in turn."""
        is_href = (attributes.get("attributeName") or "").endswith("href")
        for name in ("from", "to", "values"):
            for value in map(str.strip, (attributes.get(name) or "").split(";")):
                if not is_href:
                    self.style(tag, name, value)
                elif value[:1] not in "#":
                    self._add(value, Hop.EMBED, f"{tag}/@{name}")

    def _meta(self, attributes: _Attributes) -> None:
        content = attributes.get("content") or ""
        name = (attributes.get("name") or attributes.get("property") or "").strip().lower()
        if (attributes.get("http-equiv") or "").lower() == "refresh":
            if target := refresh_target(content):
                self._add(target, Hop.LINK if self._is_template else Hop.REDIRECT, "meta/@content")
        elif name in _SHARED_MEDIA:
            self._add(content, Hop.LINK, "meta/@content")
        elif not self._is_template and "no" in content.lower():
            robots = self._document.robots
            robots[name] = f"{robots.get(name, '')},{content.lower()}"[-1000:]

    def _markup(self, text: str) -> None:
        _read_fragment(self._document, text, self._links, self._depth + 1, not self._is_template)


def _charset(attributes: _Attributes) -> str:
    label = attributes.get("charset")
    return (resolve_encoding(label) if label else None) or ""


class _AttributeReaders(dict[str, Callable[[_Reader, str, str, str], None] | None]):
    """The method that reads each attribute. Most attributes have none, and cost one look-up."""

    def __init__(self, lazy_names: tuple[str, ...]) -> None:
        globs = (fnmatch.translate(glob.lower()) for glob in lazy_names)
        self._lazy = re.compile("|".join(globs) or "(?!)")
        self.unread: set[str] = set()

    def __missing__(self, name: str) -> Callable[[_Reader, str, str, str], None] | None:
        read = None
        if name in _URL_ATTRIBUTES:
            read = _Reader.url
        elif name == "style" or name in SVG_PAINTS:
            read = _Reader.style
        elif name.startswith("on"):
            read = _Reader.handler
        elif name == "srcdoc":
            read = _Reader.srcdoc
        elif name in ("srcset", "imagesrcset"):
            read = _Reader.srcset
        elif self._lazy.match(name):
            read = _Reader.srcset if name.endswith("srcset") else _Reader.lazy
        elif _OF_A_SCRIPT.match(name):
            read = _Reader.data
        if len(self) > 10_000:
            self.clear()
            self.unread.clear()
        if len(name) < 100:
            self[name] = read
            if not read:
                self.unread.add(name)
        return read


_attribute_readers = lru_cache(maxsize=32)(_AttributeReaders)


def _read_fragment(document: Document, text: str, links: Links, depth: int, is_page: bool) -> None:
    if "<" in text and depth > _MAX_FRAGMENT_DEPTH:
        document.note("extract-too-deep")
    elif "<" in text:
        _Reader(document, links, depth, is_page).read(dom.elements(dom.parse(text).root))


def add_markup_links(document: Document, markup: str, links: Links, depth: int = 1) -> None:
    """Adds the links of HTML that the document quotes, as a script or a feed's item does."""
    _read_fragment(document, markup, links, depth, is_page=False)


def _extract(document: Document, links: Links) -> None:
    if not document.is_html:
        _Reader(document, links, depth=1, is_page=True).read(svg_elements(document))
        return
    uri, trees = document.uri, document.trees()
    first = next(trees)  # It sets the encoding.
    links.charset = document.charset
    reader = _Reader(document, links, depth=0, is_page=True)
    reader.read(chain.from_iterable(dom.elements(it.root) for it in chain([first], trees)))
    # Browsers request the favicon without a link. Add it once for each entry to a site.
    root = origin_of(uri.url) + "/"
    if not reader.has_icon and document.status == 200 and (uri.seed or uri.url == root):
        links.add(root + "favicon.ico", Hop.INFERRED, FAVICON)


EXTRACTOR = BuiltInExtractor(lambda document: document.is_html or is_svg(document), _extract)
