"""The pages that a WACZ lists, with their titles."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from lxml import etree
from w3lib.encoding import html_to_unicode

from heritrixpy.archive.reader import iso_of_digits
from heritrixpy.captures.originals import find_original
from heritrixpy.captures.records import open_response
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


class _Ended(Exception):
    pass


class _Title:
    """An lxml parser target, which stops at the end of the first title that is not an image's."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self._is_inside = False
        self._in_svg = 0

    def start(self, tag: str, attributes: object) -> None:
        self._in_svg += tag == "svg"
        self._is_inside |= tag == "title" and not self._in_svg

    def data(self, text: str) -> None:
        if self._is_inside:
            self.pieces.append(text)

    def end(self, tag: str) -> None:
        self._in_svg -= tag == "svg"
        if self._is_inside:
            raise _Ended

    def close(self) -> None:
        pass


def title_in(markup: str) -> str:
    if "<title" not in markup.lower():
        return ""
    title = _Title()
    parser = etree.HTMLParser(  # type: ignore[call-overload]
        target=title, encoding="utf-8", huge_tree=True
    )
    with suppress(_Ended):
        etree.fromstring(markup.encode(errors="replace"), parser)
    return " ".join("".join(title.pieces).split())[:_LONGEST_TITLE]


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
