"""What the archive holds of a seed."""

import time
from typing import NamedTuple
from urllib.parse import urljoin

from heritrixpy.captures.records import open_response
from heritrixpy.replay.index import Entry, ReplayIndex
from heritrixpy.urls.parse import BadURL, normalize
from heritrixpy.urls.replay_key import replay_key
from heritrixpy.util.errors import CrawlError

_DATES_SHOWN = 5
_MOST_REDIRECTS = 10


class SeedState(NamedTuple):
    latest: list[str]
    """The timestamps of its latest captures, the newest first."""
    total: int
    trouble: str
    """Why the newest does not lead to a page."""


def _captures(index: ReplayIndex, url: str, seconds: float) -> list[Entry]:
    found = index.nearest(replay_key(url), url.partition("#")[0], seconds)
    return [it for it in found if not it.successor]


def _trouble(index: ReplayIndex, entry: Entry) -> str:
    passed, way = set[int](), ""
    while len(passed) < _MOST_REDIRECTS:
        passed.add(entry.id)
        status = entry.shown.status
        if entry.capture.needs_original and not entry.original:
            return f"{way}Its content is in an earlier crawl, which is missing"
        if not 300 <= status < 400:
            return f"{way}The server answered {status}" if status >= 400 else ""
        try:
            with open_response(entry.capture, entry.original) as response:
                url = normalize(urljoin(entry.capture.url, response.headers.get("location", "")))
        except (CrawlError, BadURL, ValueError):
            return f"{way}Its redirect cannot be followed"
        found = _captures(index, url, entry.capture.seconds)
        if not (following := next((it for it in found if it.id not in passed), None)):
            return (
                "Its redirects form a loop"
                if found
                else f"Redirects to {url}, which was not captured"
            )
        entry, way = following, f"Redirects to {url}. "
    return "It has too many redirects"


def state_of(index: ReplayIndex, url: str) -> SeedState:
    # No capture's clock is a century fast.
    if not (found := _captures(index, url, time.time() + 100 * 365 * 86400)):
        return SeedState([], 0, "Not captured")
    times = list(dict.fromkeys(it.capture.time for it in found))
    count = index.count(replay_key(url)) if len(times) > _DATES_SHOWN else len(times)
    return SeedState(times[:_DATES_SHOWN], count, _trouble(index, found[0]))
