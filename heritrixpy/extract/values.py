"""URLs in attribute values that are not simply one URL: a srcset, or a value of unknown meaning."""

import re
from collections.abc import Iterator

from heritrixpy.urls.parse import origin_of

_SRCSET_URL = re.compile(r"[\s,]*(\S+)", re.A)
_SRCSET_DESCRIPTORS = re.compile(r"(?:[^,(]|\([^)]*\)?)*+")

_REFERENCE = re.compile(
    r"""(?P<origin>(?:https?:)?//[^/?#\s]++)?+(?P<path>[^?#<>"\\|\n]*+)(?:[?#]\S*+)?"""
)
_FILE = re.compile(
    r"[^/. ]\.(?:png|jpe?g|gif|svg|webp|avif|ico|bmp|tiff?|mp[34]|m4[av]|mov|webm|og[agv]|wav"
    r"|flac|m3u8|mpd|vtt|srt|swf|glb|gltf|woff2?|ttf|otf|css|m?js|(?:geo)?json|xml|kml|gpx|ya?ml|md"
    r"|pdf|docx?|xlsx?|pptx?|od[pst]|rtf|epub|csv|txt|zip|(s?html?|php|aspx?|jsp|cfm|cgi))\Z",
    re.I,
)
_HOST_AS_PATH = re.compile(r"(?:[\w-]++\.)++[a-z]{2,}/|[^/]*(?:[:=@]|%2F)", re.I)
_NAMES_A_PLACE = re.compile(r"ur[il]|href|link|src|source|file|image|img|page|path|value")
# A GET of such an address may change something on the server, or it is only part of one.
_NAMES_AN_ACTION = re.compile(r"action|delete|remove|vote|like|submit|track|logout|cart|prefix")
_NAMES_NO_URL = re.compile(r"(?:alt|title|caption|name|label|id)\Z")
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


def is_likely_url(value: str, name: str, base: str) -> bool:
    """Whether the value of the attribute `name` is a file's URL, or a place in the page's site."""
    match = _REFERENCE.fullmatch(value) if len(value) <= _LONGEST else None
    if not match:
        return False
    origin, path = match.groups()
    is_rooted = path.startswith(("/", "./", "../"))
    if not (origin or is_rooted) and (path[:1] == "." or _HOST_AS_PATH.match(path)):
        return False
    if "/" not in path and _NAMES_NO_URL.search(name):
        return False
    file = _FILE.search(path, max(0, len(path) - 10))
    if file and not file[1]:  # "Node.js" and "See report.pdf" are prose.
        is_prose = "/" not in path and (" " in path or path.endswith("js"))
        return not is_prose or (name != "value" and bool(_NAMES_A_PLACE.search(name)))
    if _NAMES_AN_ACTION.search(name) or (" " in path and not file):
        return False
    if origin:  # An option leads where it says, but a data attribute often just names a page.
        return name == "value" or origin_of(base).endswith(origin)
    if file or not is_rooted:
        return bool(file) or (path.endswith("/") and bool(_NAMES_A_PLACE.search(name)))
    # An advertisement's slot has a name such as /1234/news/top.
    return not path[1:2].isdigit() or bool(_NAMES_A_PLACE.search(name))
