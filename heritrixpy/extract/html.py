"""Links in HTML, and in the SVG within it."""

import fnmatch
import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial

from heritrixpy.extract import dom
from heritrixpy.extract.css import add_css_links
from heritrixpy.extract.document import BuiltInExtractor, Document, Links
from heritrixpy.extract.http import hop_for_relation, refresh_target
from heritrixpy.extract.inline_scripts import InlineScripts
from heritrixpy.extract.placeholders import has_placeholder
from heritrixpy.extract.svg import SVG_EMBEDS, SVG_PAINTS
from heritrixpy.extract.values import is_likely_url, srcset_urls
from heritrixpy.model import Hop
from heritrixpy.urls.parse import origin_of

_MAX_FRAGMENT_DEPTH = 3

_HOPS = {
    (tag, attribute): (hop, f"{tag}/@{attribute}".lower())
    for hop, attribute, tags in [
        (Hop.LINK, "href", "a area"),
        (Hop.LINK, "xlink:href", "a"),
        (Hop.LINK, "cite", "blockquote del ins q"),
        (Hop.LINK, "longdesc", "frame iframe img"),
        (Hop.EMBED, "src", "audio bgsound embed frame iframe image img input script"),
        (Hop.EMBED, "src", "source track video amp-img"),
        (Hop.EMBED, "href", " ".join(SVG_EMBEDS)),
        (Hop.EMBED, "xlink:href", " ".join(SVG_EMBEDS)),
        (Hop.EMBED, "background", "body table tbody td tfoot th thead tr"),
        (Hop.EMBED, "data", "object"),
        (Hop.EMBED, "lowsrc", "img"),
        (Hop.EMBED, "poster", "video"),
    ]
    for tag in tags.split()
}
_URL_ATTRIBUTES = frozenset(attribute for _, attribute in _HOPS)
_SPECIAL = dom.MARKUP_AS_TEXT | {"base", "form", "link", "meta", "option", "param"}
_SPECIAL |= {"script", "style", "template"}
_SHARED_MEDIA = frozenset({"og:image", "og:audio", "og:video", "twitter:image"})
_LAZY_URL = re.compile(r"\s*+[^\s{}<>./]*+[./][^\s{}<>]*+\s*+")
# Outside a template, only these marks are sure to be no part of a real URL.
_UNFILLED = re.compile(r"\{[{%]|\$\{|<[%?]")

_Attributes = Mapping[str, str | None]


class _Reader:
    """Reads one tree. `depth` counts the elements and scripts that hold it as text."""

    def __init__(self, document: Document, links: Links, depth: int, is_page: bool) -> None:
        """`is_page` is false for markup that is only quoted, as in a script or a feed."""
        self._document, self._links = document, links
        self._depth, self._is_page, self._is_template = depth, is_page, not is_page
        self._has_base, self.has_icon = depth > 0, False
        self._templates: list[dom.Node] = []
        self._scripts: list[tuple[Callable[[InlineScripts, str, str], None], str, str]] = []

    def read(self, tree: dom.Tree) -> None:
        self._walk(tree.root)
        self._is_template = self._has_base = True
        for template in self._templates:  # It grows as templates within templates are found.
            self._walk(template)
        if self._scripts:  # They come last, since <base> may come late.
            quoted = partial(add_markup_links, self._document, depth=self._depth + 1)
            scripts = InlineScripts(self._document, self._links, quoted)
            for read, source, detail in self._scripts:
                read(scripts, source, detail)

    def _walk(self, root: dom.Node | None) -> None:
        readers = _attribute_readers(tuple(self._document.settings.lazy_attributes))
        has_templates = False
        for element in dom.elements(root):
            tag, attributes = element.tag or "", element.attributes
            for name in attributes:
                if (read := readers[name]) and (value := attributes[name]):
                    read(self, tag, name, value)
            if tag in _SPECIAL:
                has_templates |= tag == "template"
                self._special(element, tag, attributes)
        if root and has_templates:
            self._templates += root.template_fragments()

    def _add(self, reference: str, hop: str, context: str) -> None:
        is_suspect = self._is_template or (
            ("{" in reference or "<" in reference) and _UNFILLED.search(reference)
        )
        if not (is_suspect and has_placeholder(reference)):
            self._links.add(reference, hop, context)

    def url(self, tag: str, name: str, value: str) -> None:
        if not (known := _HOPS.get((tag, name))):
            if "-" in tag:  # A custom element gives its attributes their meaning.
                self.data(tag, name, value)
        elif value[0] in "jJ \t\n" and value.lstrip()[:11].lower() == "javascript:":
            self._scripts.append((InlineScripts.url, value, known[1]))
        elif value[0] != "#":
            self._add(value, *known)

    def style(self, tag: str, name: str, value: str) -> None:
        if "(" in value:
            add_css_links(value, self._links, f"{tag}/@{name}")

    def handler(self, tag: str, name: str, value: str) -> None:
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
        if "/" not in value and "." not in value:
            return
        context, start = f"{tag}/@{name}", value.lstrip()[:1]
        if start in "{[":
            self._scripts.append((InlineScripts.data, value, context))
        elif start == "<":
            self._scripts.append((InlineScripts.element, value, "text/html"))
        elif "url(" in value:
            add_css_links(value, self._links, context)
        elif self._document.settings.guess:
            for url in _candidates(value):
                if is_likely_url(url, name, self._links.base) and not has_placeholder(url):
                    self._links.add(url, Hop.GUESS, context)

    def _special(self, element: dom.Node, tag: str, attributes: _Attributes) -> None:
        if tag == "script":
            if source := element.text():
                self._scripts.append((InlineScripts.element, source, attributes.get("type") or ""))
        elif tag == "meta":
            self._meta(attributes)
        elif tag == "link":
            rel, href = attributes.get("rel") or "", attributes.get("href")
            self.has_icon |= "icon" in rel.lower().split()
            if href and (hop := hop_for_relation(rel)):
                self._add(href, hop, "link/@href")
        elif tag == "style":
            add_css_links(element.text(), self._links, "style")
        elif tag in dom.MARKUP_AS_TEXT:
            self._markup(element.text(deep=False))
        elif tag == "option":
            self.data(tag, "value", attributes.get("value") or "")
        elif tag == "base" and "href" in attributes and not self._has_base:
            self._has_base, links = True, self._links
            links.base = dom.resolved_base(attributes["href"] or "", links.base, links.charset)
        elif tag == "form":
            action = attributes.get("action")
            if action and (attributes.get("method") or "get").lower() == "get":
                self._add(action, Hop.LINK, "form/@action")
        elif tag == "param":
            name, value = attributes.get("name") or "", attributes.get("value")
            if value and name.lower() in ("movie", "src", "filename", "url"):
                self._add(value, Hop.EMBED, "param/@value")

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


_SRCSET = re.compile(r"\S\s++[\d.]++[wx]\s*+(?:,|\Z)")


def _candidates(value: str) -> Iterator[str]:
    return srcset_urls(value) if " " in value and _SRCSET.search(value) else iter([value.strip()])


class _AttributeReaders(dict[str, Callable[[_Reader, str, str, str], None] | None]):
    """The method that reads each attribute. Most attributes have none, and cost one look-up."""

    def __init__(self, lazy_names: tuple[str, ...]) -> None:
        globs = (fnmatch.translate(glob.lower()) for glob in lazy_names)
        self._lazy = re.compile("|".join(globs) or "(?!)")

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
        elif name.startswith("data-"):
            read = _Reader.data
        if len(self) > 10_000:
            self.clear()
        if len(name) < 100:
            self[name] = read
        return read


_attribute_readers = lru_cache(maxsize=32)(_AttributeReaders)


def _read_fragment(document: Document, text: str, links: Links, depth: int, is_page: bool) -> None:
    if "<" in text and depth > _MAX_FRAGMENT_DEPTH:
        document.note("extract-too-deep")
    elif "<" in text:
        _Reader(document, links, depth, is_page).read(dom.parse(text))


def add_markup_links(document: Document, markup: str, links: Links, depth: int = 1) -> None:
    """Adds the links of HTML that the document quotes, as a script or a feed's item does."""
    _read_fragment(document, markup, links, depth, is_page=False)


def _extract(document: Document, links: Links) -> None:
    uri, tree = document.uri, document.tree
    links.charset = document.charset
    reader = _Reader(document, links, depth=0, is_page=True)
    reader.read(tree)
    # Browsers request the favicon without a link. Add it once for each entry to a site.
    root = origin_of(uri.url) + "/"
    if not reader.has_icon and document.status == 200 and (uri.seed or uri.url == root):
        links.add(root + "favicon.ico", Hop.INFERRED, "favicon")


EXTRACTOR = BuiltInExtractor(lambda document: document.is_html, _extract)
