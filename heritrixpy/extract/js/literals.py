"""Finds the strings of a script that may hold a URL, and undoes their escapes.

The script is not tokenized: one regular expression that passed for a division would hide the rest
of a minified file, and strings inside strings hold URLs too. Each pattern starts with a fixed
character instead, which `re` searches for ten times as fast as for one of a set.
"""

import re
from collections.abc import Iterator
from html import unescape
from itertools import chain

# Each set is one of listed characters, since \w or a negation takes twice as long to test.
_NAME = r"a-zA-Z0-9_ ~%@\-"
_REST = rf"{_NAME}./\\:?=&#!$()+,;\[\]\x80-\U0010ffff"


def _path_like(quote: str) -> re.Pattern[str]:
    """The closing quote is not consumed, so text between two strings cannot hide the second."""
    rest = _REST if quote == "'" else _REST + "'"
    return re.compile(
        rf"""{quote}( [{_NAME}]*+
            (?: [./] | :(?=\\*+[/u]) | \\++(?=/|u00|x[2-7]) | \?\w++=
              | (?: (?<=\w)[(,&{"" if quote == "'" else "'"}] | \\u | [^\x00-\x7f] )
                [\w (),&\\-]{{0,200}}+ [./] )
            [{rest}]*+ ) (?<![ ,:;!.]) (?={quote})""",
        re.X,
    )


_STRINGS = {quote: _path_like(quote) for quote in "\"'`"}
_ESCAPED_DELIMITER = re.compile(r"\\(?:(?:u00|x)(22|27|3[cCeE])|u\{([0-9a-fA-F]{1,5})\})")
_DELIMITERS = {"22": '\\"', "27": "\\'", "3c": "<", "3C": "<", "3e": ">", "3E": ">"}
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(\r\n|.))", re.S)
_CONTROLS = dict(zip("bfnrtv0", "\b\f\n\r\t\v\0", strict=True)) | {"\n": "", "\r\n": ""}
_AMPERSAND = re.compile(r"&(?:amp|#0*38|#x26);", re.I)
_MOST_NESTED = 3


def with_plain_delimiters(source: str) -> str:
    """Writes out the quotes and angle brackets escaped by number, and escapes in braces."""
    return _ESCAPED_DELIMITER.sub(lambda it: _DELIMITERS.get(it[1]) or chr(int(it[2], 16)), source)


def path_like_strings(source: str) -> Iterator[re.Match[str]]:
    """Matches each string that has a dot, a slash or a query, from its opening quote."""
    return chain(*[it.finditer(source) for quote, it in _STRINGS.items() if quote in source])


def _character(escape: re.Match[str]) -> str:
    if escape[3]:
        return _CONTROLS.get(escape[3], escape[3])
    return chr(int(escape[1] or escape[2], 16))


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
        text = unescaped(text)
    return _AMPERSAND.sub(lambda it: unescape(it[0]), text) if ";" in text else text
