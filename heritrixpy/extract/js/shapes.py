"""What a string looks like: the name of a file, a host name, a pattern, or a URL at all."""

import re

from heritrixpy.extract.host_names import is_host_or_mailbox
from heritrixpy.extract.placeholders import is_pattern
from heritrixpy.urls.kinds import KINDS, Kind, kind_of
from heritrixpy.util.regexes import lazy_regex

__all__ = ["Kind", "is_type_or_date", "kind_of", "parts"]

_NONE = Kind.NONE
# Most URLs have this form, which needs none of the checks below.
_PLAIN_URL = lazy_regex(
    r"((?:https?:)?//[a-zA-Z0-9.-]++)?+(/(?!/)[a-zA-Z0-9./_,=+~-]*+)"
    r"(?:\?[a-zA-Z0-9._,=&+-]++)?(?<![=,+])"
)
_URL = lazy_regex(
    r"(?:(?P<host>(?:https?:)?//[\w.@:\[\]-]++)(?![^/?#])|(?!//|[^/?#:]*+:))"
    r"(?P<path>[\w./~%@+,:;=&!$'()\[\] \x80-\U0010ffff-]*+)"
    r"(?:[?#][^\x00-\x1f\"<>\\]*+)?",
    re.I,
)
_PADDED = lazy_regex(r"=[\w%+/-]{2,}+==?\Z")
"""A value in Base64. Any other final = waits for a value."""
_CODE = lazy_regex(r"'(?!\w)|(?<!\w)'|  |^[ +]|\+ *$|^\.(?!\.?/)|node_modules/")
_NO_PLACE = lazy_regex(
    r"(?:text|image|audio|video|font|application|multipart)/[\w.+;=-]+|[\d./ -]+|[nN]/[aA]"
)


def parts(text: str) -> tuple[str, str, Kind] | None:
    """The scheme and host, path and kind. None for a pattern, or what else cannot be a URL."""
    if "__" not in text and (plain := _PLAIN_URL.fullmatch(text)):
        host, path = plain.groups("")
        return host, path, KINDS.get(path.rpartition(".")[2].lower(), _NONE)
    url = _URL.fullmatch(text)
    if not url or is_pattern(text) or (text[-1:] == "=" and not _PADDED.search(text)):
        return None
    host, path = url.groups("")
    if not host and text.endswith((".", "!", " ", ",", ":", ";")):
        return None
    return (host, path, kind_of(path)) if host or not _is_no_path(path) else None


def _is_no_path(path: str) -> bool:
    """Whether what would pass for a relative URL's path is a host name, or a piece of code."""
    return bool(_CODE.search(path)) or is_host_or_mailbox(path)


def is_type_or_date(path: str) -> bool:
    return path[:1] != "/" and bool(_NO_PLACE.fullmatch(path)) and not path.endswith("/")
