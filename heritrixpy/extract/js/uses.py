"""What a script does with a string, going by the code just before it."""

import re
from enum import IntEnum
from functools import lru_cache

from heritrixpy.extract.js.scanner import Scanner
from heritrixpy.util.regexes import lazy_regex


class Use(IntEnum):
    NOT_A_URL = 0
    """It is compared, taken apart, posted to, or a bundler's name for a module."""
    JOINED = 1
    """It is appended to something."""
    LABEL = 2
    """It is a name to show, or to save a file under."""
    BASE = 3
    """Paths are appended to it, or data is sent to it."""
    UNKNOWN = 4
    HINTED = 5
    """Its key or function often has a URL, and as often has something else."""
    LINKED = 6
    """It is the URL of a page, or of anything."""
    EMBEDDED = 7
    """It is the URL of something that the page shows."""
    FETCHED = 8
    RESOLVED = 9
    """It is passed to the URL constructor."""
    IMPORTED = 10


NEARBY = 56
"""How much of the code before a string can show its use."""
# This reads backwards from the opening quote, since a match at a fixed place is much faster than
# a search for one that ends there.
_LEAD_IN = lazy_regex(
    r"""\\*+\s*+
    (?: ,\s*+["'][\w-]++["']\s*+\([\w$]*+
      | (?:\[\s*+)?+ (?:==?[=!*^~]?|=?\+|[:(])?+ \s*+ (?:\]?["']\\*+)?+ [\w$.-]*+
    )""",
    re.X | re.A,
)
_NOT_A_URL = (
    r"(?:[=!*^~]=|\bcase|\b(?:require|define|(?:last)?indexof|includes|(?:starts|ends)with|split|match"
    r"|test|search|regexp|replace|replaceall|post|put|patch|delete|sendbeacon"
    r"|queryselector(?:all)?|\w+ns)\(\[?|open\((?:post|put|patch|delete),)$"
)
_USES = [
    (Use.LINKED, r"location\.(?:assign|replace)\($"),
    (Use.NOT_A_URL, _NOT_A_URL),
    (Use.JOINED, r"\+=?$"),
    (Use.IMPORTED, r"(?:^from|^(?:\.\.\.)?import\(?|\bimport\.meta\.resolve\()$"),
    (Use.RESOLVED, r"\burl\($"),
    (
        Use.FETCHED,
        r"(?:fetch|\bimportscripts|worker|worker\.register|\baddmodule|\bajax|\baxios|\brequest"
        r"|\baudio|\b(?:get|load|fetch)(?:json|script|js|css|image|source|file|url))\($"
        r"|\$\.get\($|open\(get,$|\$ref:$",
    ),
    (
        Use.LINKED,
        r"^(?:(?:(?:window|document|top|self|parent)\.)*location(?:\.pathname)?=|(?:window\.)?open\()$",
    ),
    (
        Use.BASE,
        r"(?:base|root|prefix|ajax|plugins?|theme|template|assets?|static|cdn|public|beacon|track"
        r"|tracking|namespace)[_-]?(?:url|uri|href|path|dir)?[:=]$",
    ),
    (Use.LABEL, r"(?:download|name|title|alt|label|caption)[:=]$"),
    (
        Use.EMBEDDED,
        r"(?:src|srcset|(?:image|img|poster|thumb|thumbnail|icon|logo|avatar|photo|video|audio"
        r"|embed|hls|dash|m3u8|mpd|manifest)[_-]?ur[li]|\bhls)s?(?:[:=]\[?|,)$",
    ),
    (Use.LINKED, r"(?:url|uri|href|link)s?(?:[:=]\[?|,)$"),
    (
        Use.HINTED,
        r"(?:file|image|img|poster|thumb|thumbnail|source|\bto|\bdata|\blocation|\bpage"
        r"|redirect|manifest)s?[:=]\[?$"
        r"|(?:\bget|load|\bjson|\b[ct]sv|popup|\b(?:open|show|goto|navigate|redirect)\w*)\($",
    ),
]
_SCANNER = Scanner([pattern for _, pattern in _USES])
_NOISE = lazy_regex(r"""[\s"'\\\]]""")


@lru_cache(maxsize=8192)
def _use(backwards: str) -> tuple[Use, str]:
    code = _NOISE.sub("", backwards[::-1])
    matching = _SCANNER.scan(code.lower())
    return _USES[min(matching)][0] if matching else Use.UNKNOWN, code


def use_after(code: str) -> tuple[Use, str]:
    """The use of the string that follows `code`, and the part that shows it, such as a.src=."""
    lead_in = _LEAD_IN.match(code[::-1])
    return _use(lead_in[0] if lead_in else "")


use_after_key = lru_cache(maxsize=8192)(use_after)
"""The same for a key of JSON or of an object. Those repeat."""
