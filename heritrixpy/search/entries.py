"""From a parsed page to its entry in a search index."""

import math
from collections.abc import Iterable
from itertools import islice

from heritrixpy.captures.pages import ParsedPage
from heritrixpy.search.index import SearchEntry

_MOST_ANCHORS = 1000


def entry_of(
    page: ParsedPage, text: str, segment: str, score: float, anchors: Iterable[str]
) -> SearchEntry:
    """`score` and `anchors` come from the links that lead to the page."""
    return SearchEntry(
        url=page.url,
        title=page.title,
        segment=segment,
        digest=page.signature.hex(),
        boost=math.sqrt(max(0.0, score)),
        tstamp=int((page.finished.outcome.began or page.finished.logged) * 1000),
        anchors=list(islice(filter(None, anchors), _MOST_ANCHORS)),
        content=text,
    )
