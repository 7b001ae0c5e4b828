"""The spider behind `heritrixpy check-links`."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from heritrixpy.spider.command import CommandSpider
from heritrixpy.spider.page import PageInfo
from heritrixpy.urls.parse import BadURL, normalize
from heritrixpy.util.tempdb import TempDatabase

# A link is as broken as the end of its redirects. A circle of them has no end.
_BROKEN = """
    WITH RECURSIVE
        leads (url, target) AS (
            SELECT url, target FROM redirects
            UNION SELECT leads.url, redirects.target FROM leads JOIN redirects
            ON redirects.url = leads.target),
        ends (url, problem) AS (
            SELECT url, problem FROM broken
            UNION SELECT url, 'endless redirect' FROM leads WHERE url = target),
        bad (url, problem) AS (
            SELECT url, problem FROM ends
            UNION ALL SELECT leads.url, min(ends.problem || ' at ' || ends.url)
            FROM leads JOIN ends ON ends.url = leads.target
            WHERE leads.url NOT IN (SELECT url FROM ends) GROUP BY leads.url)
    SELECT DISTINCT url, problem, page FROM bad JOIN (
        SELECT * FROM links UNION ALL SELECT * FROM parents WHERE url NOT IN (
            SELECT url FROM links
            UNION SELECT target FROM leads WHERE url IN (SELECT url FROM links))) USING (url)
    ORDER BY url, problem, page"""


class LinkChecker(CommandSpider):
    """Records every link with its page, since a broken link is listed with all of its pages."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.found = TempDatabase(
            "links (url, page)",
            "parents (url, page)",
            "redirects (url, target)",
            "broken (url, problem)",
        )
        self.found.run("CREATE INDEX by_url ON redirects (url)")
        self._add("links", self.base_url, "")
        self.read = 0

    def _add(self, table: str, *row: str) -> None:
        self.found.run(f"INSERT INTO {table} VALUES (?, ?)", *row)

    def handle_link(self, page: PageInfo) -> None:
        self.read += 1
        links = ((url, page.url) for url in (*page.links, *page.embeds))
        self.found.load("INSERT INTO links VALUES (?, ?)", links)

    def handle_non_html_link(self, url: str, parent: str | None, page: PageInfo) -> None:
        self.handle_link(page)

    def handle_redirect(self, url: str, target: str) -> None:
        self._add("redirects", url, target)

    def handle_bad_link(self, url: str, parent: str | None, page: PageInfo | None) -> None:
        self._note_parent(url, parent)
        if page and 300 <= page.response_code < 400 and "location" in page.headers:
            try:
                self.handle_redirect(url, normalize(page.headers["location"], url))
                self._add("broken", url, "endless redirect")
            except BadURL:
                self._add("broken", url, "bad redirect")
        elif page:
            self._add("broken", url, str(page.response_code))
        else:
            self._add("broken", url, "malformed")
            self._add("links", url, parent or "")

    def handle_failure(self, url: str, parent: str | None, why: str) -> None:
        self._note_parent(url, parent)
        self._add("broken", url, why)

    def _note_parent(self, url: str, parent: str | None) -> None:
        """It is used for a link that a script makes, which no page's markup has."""
        self._add("parents", url, parent or "")

    def broken(self) -> Iterator[tuple[str, str, list[str]]]:
        for (url, problem), rows in groupby(self.found.rows(_BROKEN), lambda row: row[:2]):
            yield url, problem, [page for _, _, page in rows if page]
