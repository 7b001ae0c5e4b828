"""Where SVG refers to other files, and the elements of an SVG file, which is XML.

The HTML extractor reads those elements, as it reads the SVG that stands in a page.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from lxml import etree

from heritrixpy.extract.document import Document
from heritrixpy.util.regexes import lazy_regex

SVG_EMBEDS = frozenset(
    "image script use feImage pattern linearGradient radialGradient filter textPath mpath tref "  # noqa: SIM905
    "cursor font-face-uri color-profile glyphRef altGlyph audio video".split()
)
"""The elements that load what their href or xlink:href names."""

SVG_PAINTS = frozenset(
    "fill stroke filter mask clip-path cursor marker marker-start marker-mid marker-end".split()  # noqa: SIM905
)
"""The attributes whose value is CSS that may hold a url()."""

# A licence or a generator's notes may come before the root element.
_SNIFFED_BYTES = 16_384
_OPENS_AS_SVG = lazy_regex(
    rb"(?:\xef\xbb\xbf)?(?:\s++|<\?[^>]*+>|<!--.*?-->|<!DOCTYPE\s++svg[^>\[]*+(?:\[[^\]]*+\])?\s*+>)*+"
    rb"<(?:\w++:)?svg[\s>]",
    re.S,
)
_PROLOGUES = (b"<?", b"<!--", b"<!DOCTYPE svg")
_OUT_OF_ROOM = ("ERR_NO_MEMORY", "ERR_RESOURCE_LIMIT")


class Element(NamedTuple):
    """An XML element, with the members of an HTML one that the extractor uses."""

    tag: str
    attributes: Mapping[str, str | None]
    source: str = ""

    def text(self, deep: bool = True) -> str:
        return self.source


def is_svg(document: Document) -> bool:
    if document.mime == "image/svg+xml":
        return not document.start.lstrip()[:14].lower().startswith((b"<!doctype html", b"<html"))
    start = document.start
    if start.startswith(_PROLOGUES) and not document.is_html:
        start = document.read(_SNIFFED_BYTES)
    return not document.is_html and bool(_OPENS_AS_SVG.match(start))


def _local(name: str) -> str:
    return name.rpartition("}")[2].rpartition(":")[2]


def svg_elements(document: Document) -> Iterator[Element]:
    parser = etree.XMLParser(recover=True, resolve_entities="internal", huge_tree=True)
    try:
        root = etree.fromstring(document.body.lstrip(), parser)
    except etree.XMLSyntaxError:
        root = None
    if any(error.type_name in _OUT_OF_ROOM for error in parser.error_log):
        document.note("extract-too-deep")
    if root is None:
        return
    for sheet in root.xpath("/processing-instruction('xml-stylesheet')"):
        yield Element("link", {"rel": "stylesheet", "href": sheet.get("href")})
    for element in root.iter("*"):
        attributes = {_local(name): value for name, value in element.items()}
        yield Element(_local(str(element.tag)), attributes, element.text or "")
