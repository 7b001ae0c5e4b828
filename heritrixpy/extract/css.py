"""Links in style sheets, <style> elements and style attributes."""

import re

import tinycss2
from tinycss2.bytes import decode_stylesheet_bytes
from w3lib.encoding import html_to_unicode, http_content_type_encoding

from heritrixpy.extract.document import BuiltInExtractor, Document, Links
from heritrixpy.model import Hop

# Tokenising is slow, and most CSS has none of these. A backslash may be hiding one.
_WORTH_READING = re.compile(r"url\(|src\(|image-set\(|@import|\\", re.I)
# A token takes a hundred times its size in memory. So a sheet is read a rule at a time, and most
# rules need no reading at all.
_STRING = r""""(?:[^"\\\n\r\f]|\\\r\n|\\.)*+"?|'(?:[^'\\\n\r\f]|\\\r\n|\\.)*+'?"""
_RULE = re.compile(
    r"""(?:[^"'/\\(}]{1,256}+(?:(?<=[uU][rR][lL])\(\s*+(?!["'])(?:[^)\\]|\\.)*+)?"""
    rf"""|/\*.*?(?:\*/|\Z)|{_STRING}|\\.?|[/(]){{0,4096}}+\}}?""",
    re.S,
)
_TAKE_URL_STRINGS = frozenset({"url", "src", "image-set", "-webkit-image-set"})


def add_css_links(text: str, links: Links, context: str) -> None:
    if not _WORTH_READING.search(text):
        return
    for rule in _RULE.finditer(text):
        if _WORTH_READING.search(rule[0]):
            _add_links(rule[0], links, context)


def _add_links(text: str, links: Links, context: str) -> None:
    # A stack, not recursion: blocks may nest without limit.
    pending = [(tinycss2.parse_component_value_list(text, skip_comments=True), False)]
    while pending:
        tokens, strings_are_urls = pending.pop()
        at_rule = ""
        inner = []
        for token in tokens:
            if token.type == "at-keyword":
                at_rule = token.lower_value
            elif token.type == "{} block" or token == ";":
                at_rule = ""
            if at_rule in ("namespace", "document", "-moz-document"):
                continue
            is_string = token.type == "string" and (strings_are_urls or at_rule == "import")
            if (is_string or token.type == "url") and token.value.partition("#")[0]:
                links.add(token.value, Hop.EMBED, context)
            elif token.type == "function":
                inner.append((token.arguments, token.lower_name in _TAKE_URL_STRINGS))
            elif token.type.endswith(" block"):
                inner.append((token.content, False))
        pending += reversed(inner)


def _accepts(document: Document) -> bool:
    return document.mime == "text/css" or document.named_like(".css")


def _extract(document: Document, links: Links) -> None:
    declared = http_content_type_encoding(document.content_type)
    _, encoding = decode_stylesheet_bytes(document.start, protocol_encoding=declared)
    links.charset, text = html_to_unicode(f"text/css; charset={encoding.name}", document.body)
    add_css_links(text, links, "css")


EXTRACTOR = BuiltInExtractor(_accepts, _extract)
