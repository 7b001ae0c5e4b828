"""`heritrixpy check-links`, which is also an example of a spider."""

import json
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from typing import Any

import click

from heritrixpy.cli.running import say
from heritrixpy.cli.spiders import CommandSpider, make_spider, spider_parameters
from heritrixpy.spider.page import PageInfo
from heritrixpy.urls.parse import BadURL, normalize
from heritrixpy.util.progress import show_reading
from heritrixpy.util.tempdb import TempDatabase
from heritrixpy.util.text import counted, one_line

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
    SELECT DISTINCT url, problem, page FROM bad JOIN links USING (url)
    ORDER BY url, problem, page"""


class LinkChecker(CommandSpider):
    """Records every link with its page, since a broken link is listed with all of its pages."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.found = TempDatabase(
            "links (url, page)", "redirects (url, target)", "broken (url, problem)"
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
        self._add("broken", url, why)

    def broken(self) -> Iterator[tuple[str, str, list[str]]]:
        for (url, problem), rows in groupby(self.found.rows(_BROKEN), lambda row: row[:2]):
            yield url, problem, [page for _, _, page in rows if page]


@click.command("check-links")
@spider_parameters
@click.option("--json", "as_json", is_flag=True, help="Print the broken links as JSON.")
def command(as_json: bool, **given: Any) -> int:
    """List each broken link and embed under URL's directory, with the pages that hold it.

    Links that lead outside are not fetched. The exit status is 1 if any link is broken, or if
    URL leads nowhere, as when it is marked nofollow.
    """
    spider = make_spider(LinkChecker, given, embeds=True)
    with closing(spider.found):
        for _ in show_reading(spider.pages(), "page", every=1):
            pass
        broken = list(spider.broken())
    if as_json:
        names = ("url", "problem", "pages")
        click.echo(json.dumps([dict(zip(names, it, strict=True)) for it in broken]))
    for url, problem, pages in () if as_json else broken:
        click.echo("\n    on ".join([one_line(f"{url} ({problem})"), *pages]))
    say(f"Read {counted(spider.read, 'URL')}: {counted(len(broken), 'broken link')}")
    if spider.dead_end:
        say(spider.dead_end)
    return 1 if broken or spider.dead_end else 0
