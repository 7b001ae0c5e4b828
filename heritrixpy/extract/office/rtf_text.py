"""The text of a Rich Text Format file, in one pass over its tokens."""

import re
from typing import NamedTuple

from heritrixpy.extract.office.rtf import codec_of
from heritrixpy.util.regexes import lazy_regex

_TOKEN = lazy_regex(
    rb"(?P<text>(?:[^\\{}]++|\\[\\{}]|\\'[0-9a-fA-F]{2})++)"
    rb"|\\(?P<word>[a-zA-Z]{1,32})(?P<number>-?\d{1,10})? ?|(?P<sign>\\.|[{}])",
    re.S,
)
_ESCAPE = lazy_regex(rb"\\'(..)|\\(.)|[\r\n]", re.S)
_UNSEEN = frozenset(
    b"fonttbl colortbl stylesheet info pict object fldinst listtable listoverridetable "
    b"revtbl filetbl listtext pntext xe tc".split()
)
_SEEN = (b"footnote", b"shptxt", b"shpinst", b"ud")
"""Groups with text, though they are marked as ones that a reader may skip."""
_SPACES = b"par line tab cell row sect page emspace enspace emdash endash bullet footnote".split()
_CHARACTERS = dict.fromkeys([*_SPACES, b"\\~", b"\\\n", b"\\\r"], " ")
_CHARACTERS |= {b"\\_": "-", b"rquote": "\u2019", b"lquote": "\u2018"}
# The code page of each \fcharset.
_CODECS = {77: "mac-roman", 128: "cp932", 129: "cp949", 134: "gbk", 136: "cp950", 161: "cp1253"}
_CODECS |= {162: "cp1254", 163: "cp1258", 177: "cp1255", 178: "cp1256", 186: "cp1257"}
_CODECS |= {204: "cp1251", 222: "cp874", 238: "cp1250"}
_MOST_DEPTH = 1000


class _Group(NamedTuple):
    place: str = "text"
    """Where its characters go: to the text, to the title, or nowhere if it is empty."""
    font: int = 0
    stand_ins: int = 1
    """The bytes that follow a Unicode character, for old readers."""


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return bytes.fromhex(escape[1].decode()) if escape[1] else escape[2] or b""


def rtf_text(content: bytes, most: int) -> tuple[str, str]:
    """Returns the title and the text."""
    codec, codecs = codec_of(content), dict[int, str]()
    found: dict[str, list[str]] = {"title": [], "text": []}
    group, outer, at, skipped, is_optional = _Group(), list[_Group](), 0, 0, False
    while most > 0 and len(outer) < _MOST_DEPTH and (token := _TOKEN.search(content, at)):
        at, word, number = token.end(), token["word"] or token["sign"], int(token["number"] or 0)
        text = _CHARACTERS.get(word, "")
        if word in _UNSEEN or (is_optional and word not in _SEEN) or word in (b"sn", b"sv", b"upr"):
            group = group._replace(place="")
        elif word == b"{":
            outer.append(group)
        elif word == b"}":
            group = outer.pop() if outer else group
        elif word == b"title":
            group = group._replace(place="title")
        elif word == b"bin":
            at += max(0, number)
        elif word in (b"f", b"deff"):
            group = group._replace(font=number)
        elif word == b"fcharset":
            codecs[group.font] = _CODECS.get(number, codec)
        elif word == b"uc":
            group = group._replace(stand_ins=max(0, number))
        elif word == b"u":
            text = chr(number % 2**16)
        elif not word and group.place:
            raw = _ESCAPE.sub(_unescaped, token["text"])
            text = raw[skipped:].decode(codecs.get(group.font, codec), "replace")
        skipped, is_optional = group.stand_ins * (word == b"u"), word == b"\\*"
        if text and group.place:
            found[group.place].append(text)
            most -= len(text)
    title, text = (
        "".join(it).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        for it in found.values()
    )
    return title, text
