"""Parses HTML into the tree that a browser builds (WHATWG HTML), with lexbor.

On crafted markup that algorithm takes quadratic time and memory. A worker's limits end such a
parse. Outside a worker, use `parse_start`.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode, SelectolaxError

from heritrixpy.urls.parse import BadURL, is_http, normalize

Tree = LexborHTMLParser
Node = LexborNode

MARKUP_AS_TEXT = frozenset({"iframe", "noembed", "noframes", "noscript"})
"""The elements whose content is markup, which the parser leaves as text."""

_START = re.compile(r"(?:[^<]*+<?){0,30000}+[^<]*+")
# The parser copies these into each later block for as long as they are left open.
_FORMATTING = re.compile(
    r"(</?)(?:b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)(?=[\s/>])", re.I | re.A
)
_MOST_COPIES = 500_000
_EMPTY_ELEMENT = re.compile(r"""<([a-z]++)(?:\s(?:[^<>"'/]|"[^"<]*+"|'[^'<]*+')*+)?+/>""")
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


def resolved_base(href: str, url: str, charset: str) -> str:
    """The base URL that a <base> with this href gives the page at `url`."""
    with suppress(BadURL):
        if is_http(base := normalize(href, url, charset)):
            return base
    return url


def base_of(tree: Tree, url: str, charset: str) -> str:
    base = tree.css_first("base[href]")
    return resolved_base(attribute(base, "href"), url, charset) if base else url


def title_of(tree: Tree) -> str:
    """The first title that is not an image's."""
    title = tree.css_first("title:not(svg title)")
    return title.text() if title else ""
