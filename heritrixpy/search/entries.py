"""From a parsed page to its entry in a search index."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec.structs import replace

from heritrixpy.captures.pages import ParsedPage, unpacked
from heritrixpy.search.index import SearchEntry

_MOST_ANCHORS = 1000


def entries_of(
    page: ParsedPage, text: str, segment: str, score: float, anchors: Iterable[str]
) -> Iterator[SearchEntry]:
    """Yields the page's and its routes'. `score` and `anchors` come from the links to the page."""
    entry = SearchEntry(
        url=page.url,
        title=page.title,
        segment=segment,
        digest=page.signature.hex(),
        boost=math.sqrt(max(0.0, score)),
        tstamp=int((page.finished.outcome.began or page.finished.logged) * 1000),
        anchors=list(islice(filter(None, anchors), _MOST_ANCHORS)),
        content=text,
    )
    yield entry
    for it in page.routes:
        yield replace(
            entry,
            url=page.url + it.route,
            title=it.title,
            digest=it.signature.hex(),
            anchors=[],
            content=unpacked(it.packed_text),
        )
