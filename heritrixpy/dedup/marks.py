"""The crawl.log annotations that mark a duplicate and name its original."""

import json
import re
from contextlib import suppress

from heritrixpy.logs.crawl_log import LogLine
from heritrixpy.model import DUPLICATE, NOT_MODIFIED, Original
from heritrixpy.util.text import one_field

UNEXTRACTED = "unextracted"
SCRIPT_GROUP = "scriptGroup"
"""A metadata field, by which a recrawl can render a page that it has not downloaded."""
MAYBE_TRAP = "maybe-trap"
"""Only in metadata records. Whether such a page's links are cut depends on its text."""

_QUOTED = re.compile(r'"[^"]*"')
_REVISIT = re.compile(r"(?:^|,)(?:duplicate\b|(?:warc)?Revisit:)")
_UNSOUND = re.compile(
    r"(?:^|,)(?:[a-zA-Z]+Trunc\b|midFetchAbort|http/0\.9|unwritten:(?!duplicate|identical))"
)
_ORIGINAL = re.compile(r'(?:^|,)original:"([^"/]+)(?:/([^"]+))?"')


def quoted(name: str, value: str) -> str:
    return f'{name}:"{one_field(value).replace(chr(34), "%22")}"'


def annotations_for(url: str, original: Original, origin: str = "") -> tuple[str, str]:
    """With the original named, a log of duplicates can be indexed for a third crawl."""
    place = original.date if original.url == url else f"{original.date}/{original.url}"
    return quoted(DUPLICATE, origin) if origin else DUPLICATE, quoted("original", place)


def names_in(annotations: str) -> list[str]:
    return _QUOTED.sub("", annotations).split(",")


def is_duplicate(annotations: str) -> bool:
    """Recognizes our annotations, the DeDuplicator's and Heritrix's own."""
    return bool(_REVISIT.search(_QUOTED.sub("", annotations)))


def is_unsound(annotations: str) -> bool:
    """Cut short, never written, or without the HTTP head that replay tools expect."""
    return bool(_UNSOUND.search(_QUOTED.sub("", annotations)))


def size_in(annotations: str, otherwise: int) -> int:
    match = re.search(rf"(?:^|,){NOT_MODIFIED}:(-?\d{{1,18}})", annotations)
    return int(match[1]) if match else otherwise


def origin_in(annotations: str) -> str:
    match = re.search(r'(?:^|,)duplicate:"([^"]*)"', annotations)
    return match[1] if match else ""


def original_in(annotations: str, url: str) -> tuple[str, str] | None:
    """The URL and date that `annotations_for` was given."""
    match = _ORIGINAL.search(annotations)
    return (match[2] or url, match[1]) if match else None


def original_of(line: LogLine) -> tuple[str, str] | None:
    """Returns the original's URL and date, if a duplicate's line gives them."""
    if ours := original_in(line.annotations, line.url):
        return ours
    with suppress(ValueError, KeyError, TypeError):
        extra = json.loads(line.extra)
        return str(extra["RevisitRefersToURI"]), str(extra["RevisitRefersToDate"])
    return None
