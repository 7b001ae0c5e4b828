"""Undoes the escapes in a script's strings."""

import re
from html import unescape

from heritrixpy.util.regexes import lazy_regex

_ESCAPED_DELIMITER = lazy_regex(r"\\(?:(?:u00|x)(22|27|3[cCeE])|u\{([0-9a-fA-F]{1,5})\})")
_DELIMITERS = {"22": '\\"', "27": "\\'", "3c": "<", "3C": "<", "3e": ">", "3E": ">"}
_ESCAPE = lazy_regex(
    r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(\r\n|[^1-7])|([1-7][0-7]{0,2}))", re.S
)
_CONTROLS = dict(zip("bfnrtv0", "\b\f\n\r\t\v\0", strict=True)) | {"\n": "", "\r\n": ""}
_AMPERSAND = lazy_regex(r"&(?:amp|#0*38|#x26);", re.I)
_MOST_NESTED = 3


def with_plain_delimiters(source: str) -> str:
    """Writes out the quotes and angle brackets escaped by number, and escapes in braces."""
    at = 0
    while escape := _ESCAPED_DELIMITER.search(source, at):
        if not escape[1]:
            return _ESCAPED_DELIMITER.sub(_delimiter, source)
        # Few spellings exist, and each may occur thousands of times.
        source, at = source.replace(escape[0], _DELIMITERS[escape[1]]), escape.start()
    return source


def _delimiter(escape: re.Match[str]) -> str:
    return _DELIMITERS.get(escape[1]) or chr(int(escape[2], 16))


def _character(escape: re.Match[str]) -> str:
    if escape[3]:
        return _CONTROLS.get(escape[3], escape[3])
    return chr(int(escape[4], 8) if escape[4] else int(escape[1] or escape[2], 16))


def unescaped(text: str) -> str:
    """Undoes escapes, and again for JSON that is itself in a string."""
    text = text.replace("\\/", "/").replace("\\u002F", "/").replace('\\"', '"')
    for _ in range(_MOST_NESTED):
        if "\\" not in text:
            break
        text = _ESCAPE.sub(_character, text)
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def url_text(literal: str) -> str:
    """The URL that a string spells. Final backslashes belong to an escaped closing quote."""
    text = literal
    if "\\" in text and "\\" in (text := text.rstrip("\\").replace("\\/", "/")):
        text = unescaped(text.replace("\\\\/", "/"))
    return _AMPERSAND.sub(lambda it: unescape(it[0]), text) if ";" in text else text
