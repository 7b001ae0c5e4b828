"""The pages that a WACZ lists, with their titles and their rendered text."""

from collections.abc import Iterator

from msgspec import Struct
from w3lib.encoding import html_to_unicode

from heritrixpy.archive.reader import iso_of_digits
from heritrixpy.archive.render_records import PAGE_INFO, TEXT, PageInfo
from heritrixpy.captures.originals import find_original
from heritrixpy.captures.records import open_records, open_response
from heritrixpy.captures.renders import info_in, is_own_page, text_in
from heritrixpy.extract.dom import parse_start, title_of
from heritrixpy.http.payload import decoded
from heritrixpy.replay.captures import IndexedCapture
from heritrixpy.replay.cdxj import CdxjIndex

_MOST_READ = 4 * 1024 * 1024
_LONGEST_TITLE = 1000


class ListedPage(Struct, omit_defaults=True):
    id: str
    url: str
    ts: str
    title: str
    text: str = ""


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


def _latest(index: CdxjIndex, name: str, page: IndexedCapture) -> IndexedCapture | None:
    """The last record of that name from the page's capture up to its next one."""
    clauses = """WHERE url = ?1 AND time >= ?3 AND time < coalesce(
        (SELECT min(time) FROM captures WHERE url = ?2 AND time > ?3 AND is_page), 'never')
        ORDER BY time DESC, rowid DESC LIMIT 1"""
    return next(index.select(clauses, name, page.url, page.time), None)


def _listed(index: CdxjIndex, page: IndexedCapture, id: str, url: str) -> ListedPage | None:
    """`url` is the page's own, or has a route. None for a route that this capture lacks."""
    info, text = PageInfo(), ""
    if capture := _latest(index, PAGE_INFO + url, page):
        with open_records(capture) as records:
            info = info_in(next(records))
    elif url != page.url:
        return None
    if capture := _latest(index, TEXT + url, page):
        with open_records(capture) as records:
            text = text_in(next(records))
    title = info.title or _title(page, index) or url
    return ListedPage(info.pageid or id, url, iso_of_digits(page.time), title, text)


def _routes(index: CdxjIndex, url: str) -> Iterator[str]:
    start = PAGE_INFO + url
    found = index.select("WHERE url > ? AND url < ? GROUP BY url", f"{start}#", f"{start}$")
    return filter(is_own_page, (it.url.removeprefix(start) for it in found))


def has_text(index: CdxjIndex) -> bool:
    return bool(index.count(f"url > '{TEXT}' AND url < '{TEXT}~'"))


def pages(index: CdxjIndex, seeds: bool) -> Iterator[ListedPage]:
    """Yields the HTML pages that are seeds, or else the others and the routes of all."""
    for number, it in enumerate(index.select("WHERE is_page ORDER BY source, offset")):
        for place, route in enumerate(["", *_routes(index, it.url)]):
            if (it.url in index.seeds and not route) == seeds:
                id = f"{number}-{place}" if route else str(number)
                if listed := _listed(index, it, id, it.url + route):
                    yield listed
