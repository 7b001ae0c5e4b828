"""`heritrixpy check-links`."""

import json
from contextlib import closing
from typing import Any

import click

from heritrixpy.cli.running import say
from heritrixpy.cli.spiders import make_spider, spider_parameters
from heritrixpy.spider.link_checker import LinkChecker
from heritrixpy.util.progress import show_reading
from heritrixpy.util.text import counted, one_line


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
