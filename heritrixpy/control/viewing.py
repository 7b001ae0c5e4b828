"""The part of the command table that finds pages, and shows them in a browser.

Clients load this module, so it imports nothing slow.
"""

from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from heritrixpy.control.declaring import GO_ON, Limit, OnJob, Skipped, Text
from heritrixpy.service.results import ConsoleLink, Done, HitPage, LogPage
from heritrixpy.service.viewing_results import ReplayLink, ReplayState
from heritrixpy.urls.replay_address import DEFAULT_PORT
from heritrixpy.util.arguments import Arguments, argument, option
from heritrixpy.util.errors import CrawlError

if TYPE_CHECKING:
    from heritrixpy.service.home import Service

_STATUS = r"\A(-?[0-9x]{1,5}|fetched|failed|problem|no-response|disregarded|)\Z"
_CLOCK = r"[T ]\d\d(:\d\d:\d\d(\.\d+)?(\+00:00)?|:\d\d)?Z?"
_TIME = rf"(?a)\A(\d{{4,17}}|\d{{4}}-\d\d(-\d\d({_CLOCK})?)?|)\Z"


class CrawlLogQuery(OnJob, frozen=True, kw_only=True):
    """Show the matching lines of crawl.log, newest first, and count them.

    TEXT may be anywhere in a line, and finds a URL as people write it too. One call searches up to
    64 MB. Where the count is not yet whole, each call with --cursor 0 counts further.
    """

    text: Annotated[Text, argument("TEXT")] = ""
    status: Annotated[
        Annotated[str, Meta(pattern=_STATUS)],
        option(
            "CODE", "Such as 404 or 5xx, or fetched, failed, problem, no-response, disregarded."
        ),
    ] = ""
    host: Annotated[Text, option("HOST", "Only this host, on any port unless one is given.")] = ""
    type: Annotated[Text, option("TYPE", "Such as text/html, image/* or no-type.")] = ""
    cursor: Annotated[Annotated[str, Meta(pattern=r"\A[0-9]{0,15}\Z")], GO_ON] = ""
    limit: Limit = 50

    async def run(self, service: "Service") -> LogPage:
        from heritrixpy.service.log_search import LogQuery, search_log

        job = service.job(self.job)
        query = LogQuery(job.path, self.text, self.status, self.host.strip(), self.type.strip())
        before = int(self.cursor) if self.cursor else None
        await job.refresh_if_due()
        return await service.pool(search_log, query, before, self.limit)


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


class ReplayQuery(OnJob, frozen=True, kw_only=True):
    """Print the address of a job or a collection in replay, or of its capture of a URL."""

    url: Annotated[Annotated[str, Meta(max_length=10_000)], argument("URL")] = ""
    time: Annotated[
        Annotated[str, Meta(pattern=_TIME)],
        option(
            "TIME", "The nearest capture to this: in UTC, as ISO or digits. Default: the latest."
        ),
    ] = ""

    async def run(self, service: "Service") -> ReplayLink:
        service.crawl_path(self.job)
        return service.replay.link(self.job, self.url, self.time)


class ReplayStateQuery(Arguments, frozen=True, kw_only=True):
    """Show whether replay is on, and where. With a job or a collection, the address is its own."""

    job: Annotated[str, argument("JOB")] = ""

    async def run(self, service: "Service") -> ReplayState:
        if self.job:
            service.crawl_path(self.job)
        return service.replay.state(self.job)


class StartReplayCommand(Arguments, frozen=True, kw_only=True):
    """Replay every job, with no password, until `stop-replay` or the end of the service.

    It listens on loopback, or else where the service's --replay says.
    """

    port: Annotated[
        Annotated[int, Meta(ge=0, le=65535)] | None,
        option("PORT", f"Default: {DEFAULT_PORT}, or a free one if that is taken."),
    ] = None

    async def run(self, service: "Service") -> Done:
        return await service.replay.start(self.port)


class StopReplayCommand(Arguments, frozen=True):
    """Stop replay, and close its port."""

    async def run(self, service: "Service") -> Done:
        return service.replay.stop()


class ConsoleCommand(Arguments, frozen=True):
    """Print a link that logs a browser in to the web console. It works once, within an hour."""

    async def run(self, service: "Service") -> ConsoleLink:
        if not service.console_link:
            raise CrawlError("there is no console; start again with --web 8080")
        return ConsoleLink(service.console_link())
