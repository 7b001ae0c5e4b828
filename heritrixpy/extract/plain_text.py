"""The text of plain text, Markdown and JSON, which servers often give a generic type."""

import html
import json
import re
from collections.abc import Iterator
from contextlib import suppress

from w3lib.encoding import read_bom

from heritrixpy.extract.document import UNKNOWN_TYPES, Document
from heritrixpy.urls.parse import path_of
from heritrixpy.util.regexes import lazy_regex

_GENERIC = lazy_regex(r".*/(?:x-)?(?:octet-stream|(?:force-)?download|binary)")
_TEXT = lazy_regex(
    r"text/(?:plain|(?:x-)?(?:web-)?markdown|(?:x-|prs\.fallenstein\.)rst|csv|tab-.*)"
)
_JSON = lazy_regex(r"(?:application|text)/(?:(?!manifest).*\+json|(?:x-)?(?:nd)?json(?:l|lines)?)")
_CODE_NAME = lazy_regex(r"\.(?:css|m?js|map|webmanifest|m3u8?|mpd|svg)\b", re.I)
_MARKDOWN_NAME = lazy_regex(r"\.(?:md|markdown|mdown|mkd)\b", re.I)
_OPENS_AS_JSON = lazy_regex(r'\s*+(?:\[\s*+)*+(?:\{\s*+"|(?<=\[)")')
# WHATWG MIME Sniffing, 3: the bytes that text does not hold.
_BINARY = lazy_regex(rb"[\x00-\x08\x0b\x0e-\x19\x1c-\x1f]")
_JSON_VALUE = lazy_regex(r'"(?:[^"\\]++|\\.)*+"?|-?\d[\d.]*+', re.S)
_TAG = lazy_regex(r"</?[a-zA-Z][\w-]*+(?:\s[^<>]*+)?/?>")
_HEADING = lazy_regex(
    r"\A---\s*\n(?:.+\n){0,30}?title:[ \t]*(.+)|^#{1,6}[ \t]+(.+)|^(\S.*)\n===+\s*$", re.M
)
_LINK = lazy_regex(r"!?\[([^\[\]\n]*+)\]\([^()\n]*+\)")
_MARKS = lazy_regex(r"^[ \t]*+(?:[#>]++|[-=*_]{3,}+)|[*`|]++|(?<!\w)_++|_++(?!\w)", re.M)


def _prose(markdown: str) -> str:
    return html.unescape(_MARKS.sub(" ", _TAG.sub(" ", _LINK.sub(r"\1", markdown))))


def _markdown(text: str) -> tuple[str, str]:
    heading = _HEADING.search(text[:10_000].replace("\r\n", "\n"))
    title = heading[heading.lastindex or 0].strip(" #\"'") if heading else ""
    return _prose(title), _prose(text)


def _json_values(text: str, most: int) -> Iterator[str]:
    """Names, strings and numbers. It scans, so a cut file or one of many lines is read too."""
    for token in _JSON_VALUE.finditer(text):
        value = token[0]
        if "\\" in value:
            with suppress(ValueError):
                value = json.loads(value, strict=False)
        value = value.strip('"')
        yield html.unescape(_TAG.sub(" ", value)) if "<" in value else value
        if (most := most - len(value) - 1) <= 0:
            return


def plain_text(document: Document, most: int) -> tuple[str, str] | None:
    """Returns the title and the text, or None if the document is of none of these kinds."""
    mime = document.mime
    is_generic = mime in UNKNOWN_TYPES or bool(_GENERIC.fullmatch(mime))
    if not (is_generic or _TEXT.fullmatch(mime) or _JSON.fullmatch(mime)):
        return None
    if _BINARY.search(document.start) and not read_bom(document.start)[0]:
        return None
    name = path_of(document.url).rpartition("/")[2]
    name += " " + document.headers.get("content-disposition", "")
    if mime != "text/plain" and _CODE_NAME.search(name):
        return None
    text = document.decoded()[1]
    if "markdown" in mime or _MARKDOWN_NAME.search(name):
        return _markdown(text[: 4 * most])
    if is_generic and text.lstrip().startswith("<") and ".txt" not in name.lower():
        return None
    if _JSON.fullmatch(mime) or _OPENS_AS_JSON.match(text):
        return "", " ".join(_json_values(text, most))
    return "", text
