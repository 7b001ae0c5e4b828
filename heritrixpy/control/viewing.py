"""The part of the command table that finds pages, and shows them in a browser.

Clients load this module, so it imports nothing slow.
"""

from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from heritrixpy.control.declaring import GO_ON, Limit, OnJob, Skipped, Text
from heritrixpy.service.results import ConsoleLink, HitPage, LogPage
from heritrixpy.util.arguments import Arguments, argument, option
from heritrixpy.util.errors import CrawlError

if TYPE_CHECKING:
    from heritrixpy.service.home import Service


class CrawlLogQuery(OnJob, frozen=True, kw_only=True):
    """Show the lines of crawl.log that hold a text, newest first. One call reads up to 64 MB."""

    text: Annotated[Text, argument("TEXT")] = ""
    status: Annotated[
        Annotated[str, Meta(pattern=r"\A(-?[0-9x]{1,5}|failed|)\Z")],
        option("CODE", "Such as 404, 5xx, or `failed` for every negative one."),
    ] = ""
    cursor: Annotated[Annotated[str, Meta(pattern=r"\A[0-9]{0,15}\Z")], GO_ON] = ""
    limit: Limit = 50

    async def run(self, service: "Service") -> LogPage:
        queries = service.queries(self.job)
        return await queries.crawl_log(self.text, self.status, self.cursor, self.limit)


class SearchQuery(OnJob, frozen=True, kw_only=True):
    """Search the text of a job or a collection. What is new is indexed first."""

    query: Annotated[list[Text], argument("WORD")] = []
    also: Annotated[list[str], option("JOB", "Search this job or collection too.")] = []
    start: Skipped = 0
    limit: Limit = 50

    async def run(self, service: "Service") -> HitPage:
        paths = list(map(service.crawl_path, [self.job, *self.also]))
        return await service.searcher.search(
            paths, " ".join(self.query), self.start, self.limit, service.replay.origin
        )


class ConsoleCommand(Arguments, frozen=True):
    """Print a link that logs a browser in to the web console. It works once, within an hour."""

    async def run(self, service: "Service") -> ConsoleLink:
        if not service.console_link:
            example = "8080" if service.only_job else "tcp:8080:interface=127.0.0.1"
            raise CrawlError(f"there is no console; start again with --web {example}")
        return ConsoleLink(service.console_link())
