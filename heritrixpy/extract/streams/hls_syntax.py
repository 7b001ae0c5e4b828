"""The lines of an HLS playlist (RFC 8216 and its second edition), and its variables."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from heritrixpy.extract.streams.listing import UNREADABLE, Manifest, Refused
from heritrixpy.urls.parse import MAX_LENGTH
from heritrixpy.util.regexes import lazy_regex

OF_ONE_SEGMENT = (
    *("EXTINF", "EXT-X-BYTERANGE", "EXT-X-GAP"),
    *("EXT-X-DISCONTINUITY", "EXT-X-PROGRAM-DATE-TIME"),
)
OF_LIVE = (
    *("EXT-X-PART", "EXT-X-PRELOAD-HINT", "EXT-X-SERVER-CONTROL", "EXT-X-RENDITION-REPORT"),
    *("EXT-X-MEDIA-SEQUENCE", "EXT-X-ENDLIST"),
)
"""The starts of the tags that a playlist cannot keep if it is cut, and then ended."""

_LINE = lazy_regex(r"[^\r\n]+")
_ATTRIBUTE = lazy_regex(r"""([A-Za-z0-9-]++)(?:\s*+=\s*+(?:"([^"]*+)"?|([^,]*+)))?""")
_VARIABLE = lazy_regex(r"\{\$([\w-]++)\}")
_DECIMAL = lazy_regex(r"\s*+(\d{1,9}(?:\.\d*+)?|\.\d++)", re.A)
_MOST_VARIABLE_BYTES = 2 * MAX_LENGTH


class Line(NamedTuple):
    tag: str
    """Such as EXTINF. Empty for a line that is a URI."""
    value: str

    def __str__(self) -> str:
        return f"#{self.tag}{':' * bool(self.value)}{self.value}" if self.tag else self.value

    @property
    def attributes(self) -> dict[str, str]:
        found = _ATTRIBUTE.findall(self.value)
        return {name.upper(): quoted or bare.strip() for name, quoted, bare in found}


def lines_in(text: str) -> Iterator[Line]:
    """Leaves out comments and blank lines."""
    for match in _LINE.finditer(text):
        line = match[0].strip()
        if line.startswith("#EXT"):
            tag, _, value = line[1:].partition(":")
            yield Line(tag.rstrip(), value)
        elif line and line[0] != "#":
            yield Line("", line)


def seconds_in(text: str) -> float:
    number = _DECIMAL.match(text)
    return float(number[1]) if number else 0.0


class Variables:
    """What EXT-X-DEFINE has defined. As in players, a missing variable is fatal."""

    def __init__(self, manifest: Manifest) -> None:
        self.values: dict[str, str] = {}
        self._imports = dict(manifest.part.variables) if manifest.part else {}
        pairs = (it.partition("=") for it in manifest.url.partition("?")[2].split("&"))
        self._query = {name: unquote(value) for name, _, value in pairs}
        self._bytes = 0

    def define(self, line: Line) -> None:
        given = line.attributes
        if name := given.get("IMPORT"):
            value = self._imports.get(name)
        elif name := given.get("QUERYPARAM"):
            value = self._query.get(name)
        else:
            name, value = given.get("NAME"), self.filled(given.get("VALUE", ""))
        if name and value is not None:
            self.values[name] = value
            self._bytes += len(name) + len(value)
        if self._bytes > _MOST_VARIABLE_BYTES:
            raise Refused(UNREADABLE)

    def filled(self, text: str) -> str:
        if "{$" not in text:
            return text
        pieces = _VARIABLE.split(text)
        try:
            pieces[1::2] = [self.values[name] for name in pieces[1::2]]
        except KeyError:
            raise Refused(UNREADABLE) from None
        if sum(map(len, pieces)) > MAX_LENGTH:
            raise Refused(UNREADABLE)
        return "".join(pieces)
