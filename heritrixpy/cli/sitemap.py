"""`heritrixpy sitemap`, which is also an example of a spider."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from html import escape
from typing import Any, NamedTuple

import click

from heritrixpy.cli.running import say
from heritrixpy.cli.spiders import make_spider, spider_parameters
from heritrixpy.spider.command import CommandSpider
from heritrixpy.spider.page import PageInfo
from heritrixpy.util.errors import CrawlError
from heritrixpy.util.progress import show_reading
from heritrixpy.util.text import counted, one_line

_MOST_IN_XML = 50_000


class _Entry(NamedTuple):
    parent: str | None
    title: str
    modified: str


class SiteMap(CommandSpider):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.entries: dict[str, _Entry] = {}
        self.problem = "it leads to no HTML page"

    def handle_link(self, page: PageInfo) -> None:
        modified = ""
        with suppress(ValueError, OverflowError):
            moment = parsedate_to_datetime(page.headers.get("last-modified", ""))
            modified = moment.date().isoformat()
        self.entries[page.url] = _Entry(page.parent_url, page.title or page.url, modified)

    def handle_bad_link(self, url: str, parent: str | None, page: PageInfo | None) -> None:
        if page:
            self.handle_failure(url, parent, f"it answered {page.response_code}")

    def handle_failure(self, url: str, parent: str | None, why: str) -> None:
        if parent:
            say(f"Left out {url}: {why}")
        else:
            self.problem = why


def _html(base: str, entries: dict[str, _Entry]) -> Iterator[str]:
    """Each page is under the first one that linked to it."""
    children: defaultdict[str | None, list[str]] = defaultdict(list)
    for url, entry in entries.items():
        has_parent = entry.parent in entries and entry.parent != url
        children[entry.parent if has_parent else None].append(url)
    yield '<!DOCTYPE html>\n<html>\n<head>\n<meta charset="utf-8">'
    yield f"<title>Site map of {escape(base)}</title>\n</head>\n<body>\n<ul>"
    levels = [iter(children[None])]
    while levels:
        if (child := next(levels[-1], None)) is None:
            levels.pop()
            yield "</ul></li>" if levels else "</ul>"
            continue
        link = f'<li><a href="{escape(child)}">{escape(one_line(entries[child].title))}</a>'
        yield link + ("<ul>" if child in children else "</li>")
        if child in children:
            levels.append(iter(children[child]))
    yield "</body>\n</html>"


def _xml(entries: dict[str, _Entry]) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">'
    for url, entry in entries.items():
        modified = f"<lastmod>{entry.modified}</lastmod>" if entry.modified else ""
        yield f"<url><loc>{escape(url)}</loc>{modified}</url>"
    yield "</urlset>"


@click.command("sitemap")
@spider_parameters
@click.option("--xml", is_flag=True, help="Print sitemap XML, and not an HTML page.")
def command(xml: bool, **given: Any) -> None:
    """Print a map of the HTML pages under URL's directory."""
    spider = make_spider(SiteMap, given)
    for _ in show_reading(spider.pages(), "page", every=1):
        pass
    if not spider.entries:
        raise CrawlError(f"{spider.base_url}: {spider.problem}")
    if xml and len(spider.entries) > _MOST_IN_XML:
        say(f"Search engines take {_MOST_IN_XML:,} URLs a file, so this one must be split")
    for line in _xml(spider.entries) if xml else _html(spider.base_url, spider.entries):
        click.echo(line.encode())
    say(f"Mapped {counted(len(spider.entries), 'page')}")
    if spider.dead_end:
        raise CrawlError(spider.dead_end)
