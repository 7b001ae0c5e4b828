"""URLs in attribute values that are not simply one URL: a srcset, or a value of unknown meaning."""

import re
from collections.abc import Iterable, Iterator

from heritrixpy.extract.host_names import is_host_or_mailbox
from heritrixpy.extract.placeholders import has_placeholder
from heritrixpy.model import Hop
from heritrixpy.urls.kinds import KINDS, Kind, kind_without_extension
from heritrixpy.urls.parse import origin_of
from heritrixpy.util.regexes import lazy_regex

_SRCSET_URL = lazy_regex(r"[\s,]*(\S+)", re.A)
_SRCSET_DESCRIPTORS = lazy_regex(r"(?:[^,(]|\([^)]*\)?)*+")

_SRCSET = lazy_regex(r"\S\s++[\d.]++[wx]\s*+(?:,|\Z)")
_SEPARATOR = lazy_regex(r"[,;|\s]++")
_ROOTED = ("/", "./", "../")
_WITH_HOST = ("http://", "https://", "//")

_REFERENCE = lazy_regex(
    r"""(?P<origin>(?:https?:)?//[^/?#\s]++)?+(?P<path>[^?#<>"\\|\n]*+)(?:[?#]\S*+)?"""
)
_NOT_A_PATH = lazy_regex(r"\.|[^/]*(?:[:=]|%2F)", re.I)
_NONE, _PAGE = Kind.NONE, Kind.PAGE
_NAMES_A_STREAM = lazy_regex(r"\b(?:hls|dash|m3u8|mpd)(?:url|\b)")
_NAMES_AN_EMBED = lazy_regex(
    rf"src|source|im(?:age|g)|thumb|poster|video|audio|ajax|hx-get|{_NAMES_A_STREAM.pattern}"
)
_NAMES_A_PLACE = lazy_regex(r"ur[il]|href|link|src|source|file|image|img|page|path|value")
# A GET of such an address may change something on the server, or it is only part of one.
_NAMES_AN_ACTION = lazy_regex(
    r"action|delete|remove|vote|like|submit|track|(?:log|sign)-?out|cart|prefix"
)
_NAMES_NO_URL = lazy_regex(r"(?:alt|title|caption|name|label|id)\Z")
_LONGEST = 2048


def srcset_urls(text: str) -> Iterator[str]:
    """The URLs in a srcset, by WHATWG's algorithm, in which a URL may hold commas."""
    at = 0
    while (candidate := _SRCSET_URL.match(text, at)) and candidate[1].strip(","):
        yield candidate[1].rstrip(",")
        at = candidate.end()
        if not candidate[1].endswith(","):
            descriptors = _SRCSET_DESCRIPTORS.match(text, at)
            at = descriptors.end() if descriptors else at


def is_srcset(text: str) -> bool:
    return bool(_SRCSET.search(text))


def names_an_embed(name: str) -> bool:
    """Whether an attribute's name says that the page loads its URL."""
    return bool(_NAMES_AN_EMBED.search(name))


def likely_urls(value: str, name: str, base: str) -> Iterator[tuple[str, str]]:
    """The URLs that the value of the attribute `name` seems to hold, each with its hop."""
    for text in _items(value.strip()):
        match = _REFERENCE.fullmatch(text) if len(text) <= _LONGEST else None
        if match and _is_likely(match, name) and not has_placeholder(text):
            # A guess may leave the scope, which another site's page or a menu of them must not.
            origin, file = match[1], _file_in(match[2])
            is_needed = file not in (_NONE, _PAGE) or (origin and origin_of(base).endswith(origin))
            is_link = origin and (
                name == "value" or not (is_needed or _NAMES_A_STREAM.search(name))
            )
            yield text, Hop.LINK if is_link else Hop.GUESS


def _items(value: str) -> Iterable[str]:
    """Splits a srcset, or a list of files. One URL may hold commas and spaces too."""
    if " " in value and is_srcset(value):
        return srcset_urls(value)
    if "," in value or " " in value or "|" in value or ";" in value or "\n" in value:
        items = list(filter(None, _SEPARATOR.split(value)))
        are_alike = len({it.startswith(_ROOTED + _WITH_HOST) for it in items}) == 1
        if are_alike and all(_file_in(it.partition("?")[0]) for it in items):
            return items
    return (value,)


def _file_in(path: str) -> Kind:
    stem, _, extension = path.rpartition(".")
    if stem[-1:] in "/. ":
        return _NONE
    return KINDS.get(extension.lower()) or kind_without_extension(path)


def _is_likely(reference: re.Match[str], name: str) -> bool:
    origin, path = reference.groups()
    if not (origin or path):  # A query alone, such as ?page=2.
        return "=" in reference[0] and reference[0][0] == "?" and _names_a_page(name)
    is_rooted = path.startswith(_ROOTED)
    if not (origin or is_rooted) and (_NOT_A_PATH.match(path) or is_host_or_mailbox(path)):
        return False
    if "/" not in path and _NAMES_NO_URL.search(name):
        return False
    file = _file_in(path)
    if file and file is not _PAGE:  # "Node.js" and "See report.pdf" are prose.
        is_prose = "/" not in path and (" " in path or path.endswith("js"))
        return not is_prose or (name != "value" and bool(_NAMES_A_PLACE.search(name)))
    if _NAMES_AN_ACTION.search(name) or (" " in path and not file):
        return False
    if origin:
        return True
    if file or not is_rooted:
        return bool(file) or (path.endswith("/") and bool(_NAMES_A_PLACE.search(name)))
    # An advertisement's slot has a name such as /1234/news/top.
    return not path[1:2].isdigit() or bool(_NAMES_A_PLACE.search(name))


def _names_a_page(name: str) -> bool:
    return bool(_NAMES_A_PLACE.search(name)) and not _NAMES_AN_ACTION.search(name)
