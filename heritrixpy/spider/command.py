"""The base of the spiders that are commands."""

from heritrixpy.spider.visitor import Spider


class CommandSpider(Spider):
    """Says why the base URL led nowhere, since the result would otherwise look complete."""

    dead_end = ""

    def handle_dead_end(self, url: str, why: str) -> None:
        self.dead_end = f"{url} led nowhere: {why}"
