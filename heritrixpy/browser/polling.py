"""Tells a page that polls with a cursor from one that loads its content in parts."""

import re
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from heritrixpy.browser.messages import PageRequest, Reply

_MOST_BARREN = 10
_WATCHED_FROM = 2
"""The page is not asked what it has gained until a path has had this many barren replies."""
_MOST_AT_ONCE = 3
"""More requests than this to one path at a time are a batch, as those for a map's tiles are."""
_MOST_NEW_VALUES = 5
"""A barren reply may still have a new cursor, time and id."""
_LARGEST_BARREN = 20_000
_KINDS = ("xhr", "fetch", "script")
_TEXT = re.compile(r"\A\Z|text/|json|xml|javascript", re.I)
_VALUE = re.compile(rb"[\w.:+/=%\x80-\xff-]+")

Gains = Callable[[str], Awaitable[int | None]]
"""For a frame, a number that grows with its text and links and with each thing done to it."""


@dataclass
class _Path:
    barren: int = 0
    waiting: int = 0
    values: set[bytes] | None = None
    """Those of the last reply, if that could have been a poll's."""
    news: int = 0
    gains: dict[str, int] = field(default_factory=dict)


class Polling:
    """A reply is barren if it is text that hardly differs from its path's last one.

    A path is being polled once it has had ten of those, during which nothing was done to the page
    and it gained no text, link or other response. The replies count as well as the page, since a
    page may load all parts of a list before it shows any.
    """

    def __init__(self, gains: Gains) -> None:
        self._gains: Gains | None = gains
        self._paths: defaultdict[str, _Path] = defaultdict(_Path)
        self._news = 0

    async def admit(self, request: PageRequest, frame: str) -> bool:
        """False for a poll. After True, `note` must be given the reply."""
        path = self._path_of(request)
        path.waiting += 1
        if path.waiting > _MOST_AT_ONCE and path.barren < _MOST_BARREN:
            path.barren = 0
        if path.barren >= _WATCHED_FROM and self._gains:
            if (gains := await self._gains(frame)) is None:
                self._gains = None  # A synchronous request blocks the page, so it must be answered.
                return True
            if path.gains.get(frame, gains) != gains or path.news != self._news:
                path.barren = min(path.barren, _WATCHED_FROM)
            path.gains[frame], path.news = gains, self._news
            if path.barren >= _MOST_BARREN:
                path.waiting -= 1
                return False
        return True

    def note(self, request: PageRequest, reply: Reply | None) -> None:
        path = self._path_of(request)
        path.waiting -= 1
        last, path.values = path.values, _values_of(request, reply)
        if last is None or path.values is None or len(path.values - last) > _MOST_NEW_VALUES:
            path.barren = 0
            self._news += 1
        else:
            path.barren += 1

    def _path_of(self, request: PageRequest) -> _Path:
        return self._paths[request.spec.url.partition("?")[0]]


def _values_of(request: PageRequest, reply: Reply | None) -> set[bytes] | None:
    if request.kind not in _KINDS or request.spec.range:
        return None
    if not reply or not reply.body:
        return set()
    if len(reply.body) > _LARGEST_BARREN or not _TEXT.search(reply.headers.get("content-type", "")):
        return None
    return set(_VALUE.findall(reply.body))
