"""Links in style sheets, <style> elements and style attributes.

Few of a sheet's tokens can name a file. So one pattern passes over all the others, comments and
strings included, and stops at each that can (CSS Syntax, "tokenization").
"""

import re
from collections.abc import Iterator

from w3lib.encoding import resolve_encoding

from heritrixpy.extract.document import BuiltInExtractor, Document, Links
from heritrixpy.extract.placeholders import is_unfilled
from heritrixpy.model import Destination, Hop
from heritrixpy.util.regexes import lazy_regex

_HEX = r"[0-9a-fA-F]{1,6}+(?:\r\n|\s)?+"
_ESCAPE = rf"\\(?:{_HEX}|\r\n|.|\Z)"
_STRING = rf""""(?:[^"\\\n\r\f]++|{_ESCAPE})*+"?|'(?:[^'\\\n\r\f]++|{_ESCAPE})*+'?"""
_COMMENT = r"/\*.*?(?:\*/|\Z)"
_BLANK = rf"(?:\s++|{_COMMENT})*+"
_TAKES_URL = r"(?i:(?<=(?<![\w-])url)|(?<=(?<![\w-])src)|(?<=image-set))\("
_AT_RULE = r"@(?i:import|namespace|(?:-moz-)?document)(?![\w-])"
# A set that is written as ranges becomes a bitmap, which is twice as fast as a negated one.
_PLAIN = r"[\0-!#-&)-.0-?A-\[\]-\U0010ffff]*+"
_NEXT = lazy_regex(
    rf"{_PLAIN}(?:(?:{_STRING}|{_COMMENT}|/|\\.?|(?!{_TAKES_URL})\(|(?!{_AT_RULE})@){_PLAIN})*+(?:"
    rf"(?i:(?<=set))\((?P<set>)"
    rf"|\(\s*+(?P<string>{_STRING})"
    rf"|(?<=[lL])\(\s*+(?P<bare>(?:[^)\\]++|{_ESCAPE})*+)"
    rf"|@(?i:import){_BLANK}(?:(?P<sheet>{_STRING})|(?P<imports>))"
    rf"|@(?:[^;{{\"']++|{_STRING})*+|\(|\Z)",
    re.S | re.A,
)
_WHOLE_BARE = lazy_regex(rf"""((?:[^\0- "'(\\\x7f]++|{_ESCAPE})*+)\s*+""", re.S | re.A)
# One image of an image-set(), which may be a string, with its resolution and type.
_OPTION = lazy_regex(
    rf"""{_BLANK}({_STRING})?+(?:[^,()"']++|{_STRING}|\((?:[^()"']++|{_STRING})*+\))*+(,?)""",
    re.S | re.A,
)
_ESCAPED = lazy_regex(rf"\\(?:({_HEX})|\r\n|[\n\r\f]|(.)|\Z)", re.S | re.A)
_ESCAPED_LETTER = lazy_regex(r"\\(?:0{0,4}+[4-7][0-9a-f](?![0-9a-f])|[ilmopr-u])", re.I)
_CHARSET_RULE = lazy_regex(rb'@charset "([ !#-~]{1,100})";')


def _character(escape: re.Match[str]) -> str:
    if not escape[1]:
        return escape[2] or ""
    code = int(escape[1], 16)
    return chr(code) if 0 < code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF else "\ufffd"


def _as_letter(escape: re.Match[str]) -> str:
    """Undoes an escape if it stands for a letter, as one in a function's name may."""
    character = _character(escape)
    if character.isascii() and character.isalpha():
        return character
    return f"\\{ord(character):x} " if escape[1] else escape[0]


def _unescaped(text: str) -> str:
    return _ESCAPED.sub(_character, text) if "\\" in text else text


def _value(string: str) -> str:
    """A string's text, or "" if its end is missing."""
    return _unescaped(string[1:-1]) if string[-1] == string[0] else ""


def _image_set(text: str, at: int) -> Iterator[str]:
    while option := _OPTION.match(text, at):
        if option[1]:
            yield _value(option[1])
        if not option[2]:
            return
        at = option.end()


def _references(text: str) -> Iterator[tuple[str, bool]]:
    """Each URL, and whether it is a sheet that is imported."""
    imports_at = -1
    for token in _NEXT.finditer(text):
        kind = token.lastgroup
        is_imported = token.start() == imports_at and token[0][:4].lower() == "url("
        if kind == "string" or kind == "sheet":
            yield _value(token[kind]), is_imported or kind == "sheet"
        elif kind == "bare" and (bare := _WHOLE_BARE.fullmatch(token[kind])):
            yield _unescaped(bare[1]), is_imported
        elif kind == "imports":
            imports_at = token.end()
        elif kind == "set":
            yield from ((url, False) for url in _image_set(text, token.end()))


def add_css_links(text: str, links: Links, context: str) -> None:
    if "\\" in text and _ESCAPED_LETTER.search(text):
        text = _ESCAPED.sub(_as_letter, text)
    for url, is_sheet in _references(text):
        if not url or url.startswith(("#", "data:")):
            continue
        if not is_unfilled(url):
            links.add(url, Hop.EMBED, context)
            if is_sheet:
                links.mark(url, Destination.STYLE)


def _accepts(document: Document) -> bool:
    is_labelled = document.mime == "text/css" or document.named_like(".css")
    return is_labelled or document.embedded_as == Destination.STYLE


def _extract(document: Document, links: Links) -> None:
    rule = _CHARSET_RULE.match(document.start)
    own = (resolve_encoding(rule[1].decode()) if rule else None) or ""
    own = "utf-8" if own.startswith("utf") else own  # The rule was just read as ASCII.
    links.charset, text = document.decoded(own or document.inherited_charset or "utf-8")
    add_css_links(text, links, "css")


EXTRACTOR = BuiltInExtractor(_accepts, _extract)
