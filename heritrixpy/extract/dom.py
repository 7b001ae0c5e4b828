"""Parses HTML into the tree that a browser builds (WHATWG HTML), with lexbor.

On crafted markup that algorithm takes quadratic time and memory. `flattened` prevents the kind that
a broken template makes, and a worker's limits end any other. Outside a worker, use `parse_start`.
"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode, SelectolaxError

from heritrixpy.extract.js.scanner import Scanner
from heritrixpy.urls.parse import BadURL, is_fetchable, normalize
from heritrixpy.util.regexes import lazy_regex

Tree = LexborHTMLParser
Node = LexborNode

MARKUP_AS_TEXT = frozenset({"iframe", "noembed", "noframes", "noscript"})
"""The elements whose content is markup, which the parser leaves as text."""

PART_SIZE = 4_000_000

_TEXT_OR_PLACE_TO_CUT = lazy_regex(
    r"<(?:!--.*?(?:-->|\Z)|(script|style|textarea|template|svg)[\s>].*?(?:</\1|\Z)"
    r"|(?P<cut>tr|li|p|div|dt|a|br|option)[\s>])",
    re.I | re.A | re.S,
)
_START = lazy_regex(r"(?:[^<]*+<?){0,30000}+[^<]*+")
# The parser copies these into each later block for as long as they are left open.
_FORMATTING = lazy_regex(
    r"(</?)(?:b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)(?=[\s/>])", re.I | re.A
)
_MOST_COPIES = 500_000
# None of these has a URL attribute of its own, or changes how its content is tokenized.
_CONTAINER = (
    r"<(/?+)(?=[a-z])(div|span|[uod]l|li|d[dt]|section|article|aside|nav|center|label|font|[biu]|em|strong"
    r"|small|big)(?=[\s/>])"
)
_CONTAINER_TAG = lazy_regex(_CONTAINER.encode(), re.I)
_ENDED_BY_THE_NEXT = (b"li", b"dd", b"dt")
_MOST_OPEN = 5000
_MOST_OPEN_FONTS = 200
_FONT_TAGS = Scanner([r"(?i)<font\s", "(?i)</font>"])
_ALWAYS_QUICK_BYTES = 250_000
_EMPTY_ELEMENT = lazy_regex(r"""<([a-z]++)(?:\s(?:[^<>"'/]|"[^"<]*+"|'[^'<]*+')*+)?+/>""")
_NEVER_EMPTY = MARKUP_AS_TEXT | {"a", "script", "select", "style", "template", "textarea", "title"}


def parse(markup: str | bytes, scripting: bool = True) -> Tree:
    """Bytes are UTF-8. With `scripting`, as in browsers, <noscript> holds only text."""
    try:
        return Tree(markup, options=LexborDocumentOptions.WO_EVENTS, scripting=scripting)
    except SelectolaxError as error:  # No markup is invalid, so an allocation has failed.
        raise MemoryError(str(error)) from None


def parse_start(markup: str) -> Tree:
    """Parses the first 30,000 tags at a bounded cost. Many formatting elements become spans."""
    start = match[0] if (match := _START.match(markup)) else ""
    plain, count = _FORMATTING.subn(r"\1span", start)
    return parse(plain if count * start.count("<") > _MOST_COPIES else start, scripting=False)


def parts(markup: str) -> Iterator[str]:
    """Cuts a very large page between elements, since a tree takes up to 60 times its markup.

    Each later part starts in a cell, where any element may stand, and a row is not dropped.
    """
    start, lead = 0, ""
    for tag in _TEXT_OR_PLACE_TO_CUT.finditer(markup) if len(markup) > PART_SIZE else ():
        if tag["cut"] and tag.start() - start > PART_SIZE:
            yield lead + markup[start : tag.start()]
            start, lead = tag.start(), "<table><td>"
    yield lead + markup[start:]


def _leaves_fonts_open(page: bytes) -> bool:
    """Each open <font> with attributes of its own is copied into every later paragraph."""
    tags = _FONT_TAGS.scan_bytes(page)
    return len(tags.get(0, ())) - len(tags.get(1, ())) > _MOST_OPEN_FONTS


def nests_too_deep(page: bytes) -> bool:
    """Whether it leaves so many elements open that each further tag would be slow to place."""
    if _leaves_fonts_open(page):
        return True
    if len(page) < _ALWAYS_QUICK_BYTES or page.count(b"<") < 2 * _MOST_OPEN:
        return False
    unended: Counter[bytes] = Counter()
    depth = 0
    for tag in _CONTAINER_TAG.finditer(page):
        name, step = tag[2].lower(), -1 if tag[1] else 1
        if name not in _ENDED_BY_THE_NEXT and unended[name] + step >= 0:
            unended[name] += step
            if (depth := depth + step) > _MOST_OPEN:
                return True
    return False


def flattened(markup: str) -> str:
    """Makes plain containers void elements, which keeps their attributes, links and text."""
    return re.sub(_CONTAINER, r"<\1wbr", markup, flags=re.I | re.A)


def with_end_tags(xhtml: str) -> str:
    """Spells out the likes of <script/>, which in HTML would take in the rest of the page."""
    return _EMPTY_ELEMENT.sub(
        lambda it: f"{it[0][:-2]}></{it[1]}>" if it[1] in _NEVER_EMPTY else it[0], xhtml
    )


def attribute(element: Node, name: str, default: str = "") -> str:
    return element.attrs.get(name, default) or ""


def elements(root: Node | None) -> Iterator[Node]:
    """The root and what it holds, in the order of the page, without text."""
    return root.traverse() if root else iter(())


def base_of(tree: Tree, url: str, charset: str) -> str:
    """The base URL of the page at `url`. A <base> in SVG or MathML is not HTML's."""
    with suppress(BadURL):
        element = tree.css_first("base[href]:not(svg base, math base)")
        if element and is_fetchable(base := normalize(attribute(element, "href"), url, charset)):
            return base
    return url


def title_of(tree: Tree) -> str:
    """The first title that is not an image's."""
    title = tree.css_first("title:not(svg title)")
    return title.text() if title else ""
