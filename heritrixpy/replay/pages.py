"""The pages that a WACZ lists, with their titles."""

from collections.abc import Iterator
from typing import NamedTuple

from w3lib.encoding import html_to_unicode

from heritrixpy.archive.reader import iso_of_digits
from heritrixpy.captures.originals import find_original
from heritrixpy.captures.records import open_response
from heritrixpy.extract.dom import parse_start, title_of
from heritrixpy.http.payload import decoded
from heritrixpy.replay.captures import IndexedCapture
from heritrixpy.replay.cdxj import CdxjIndex

_MOST_READ = 4 * 1024 * 1024
_LONGEST_TITLE = 1000


class ListedPage(NamedTuple):
    id: str
    url: str
    ts: str
    title: str


def title_in(markup: str) -> str:
    return " ".join(title_of(parse_start(markup)).split())[:_LONGEST_TITLE]


def _title(page: IndexedCapture, index: CdxjIndex) -> str:
    original = find_original(page, [index])
    if page.needs_original and not original:
        return ""
    with open_response(page, original) as response:
        stored = response.buffered(_MOST_READ)
    content_type, body = stored.headers.get("content-type", ""), decoded(stored, _MOST_READ)
    return title_in(html_to_unicode(content_type, body, url=page.url)[1])


def pages(index: CdxjIndex, seeds: bool) -> Iterator[ListedPage]:
    """Yields the HTML pages that are seeds, or those that are not, in the order of the archives."""
    for number, it in enumerate(index.select("WHERE is_page ORDER BY source, offset")):
        if (it.url in index.seeds) == seeds:
            yield ListedPage(
                str(number), it.url, iso_of_digits(it.time), _title(it, index) or it.url
            )
