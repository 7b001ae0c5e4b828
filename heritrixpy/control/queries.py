"""The part of the command table that browses a job, in pages that stay quick however large it is.

Clients load this module, so it imports nothing slow.
"""

from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta

from heritrixpy.control.declaring import GO_ON, Limit, OnJob, Skipped, Text
from heritrixpy.job.status import Why
from heritrixpy.logs.history import Sample
from heritrixpy.service.query_results import Counted, GapPage, HostPage, ReportName, SeedPage
from heritrixpy.service.results import Done
from heritrixpy.util.arguments import argument, flag, option

if TYPE_CHECKING:
    from heritrixpy.service.home import Service

_HEX = "([0-9a-f]{2}){0,255}"


class HistoryQuery(OnJob, frozen=True, kw_only=True):
    """Show rates and counts over the whole crawl, from progress-statistics.log."""

    points: Annotated[
        Annotated[int, Meta(ge=1, le=2000)], option("N", "At most so many. Default: 300.")
    ] = 300

    async def run(self, service: "Service") -> list[Sample]:
        return await service.queries(self.job).history(self.points)


class TopQuery(OnJob, frozen=True, kw_only=True):
    """List the commonest values of a KIND: status, mime or trap."""

    kind: Annotated[Literal["status", "mime", "trap"], argument("KIND")]
    limit: Limit = 50

    async def run(self, service: "Service") -> list[Counted]:
        return await service.queries(self.job).top(self.kind, self.limit)


class HostsQuery(OnJob, frozen=True, kw_only=True):
    """List the hosts whose name holds a text, with their counts, time taken and outcome."""

    text: Annotated[Text, argument("TEXT")] = ""
    sort: Annotated[
        Literal["queued", "fetched", "urls", "bytes", "failures", "seconds", "mean", "host"],
        option(
            "COLUMN",
            "queued (the default), fetched, urls, bytes, failures, seconds (in all) or mean "
            "(seconds a request), largest first; or host.",
        ),
    ] = "queued"
    reverse: Annotated[bool, flag("Sort the other way.")] = False
    start: Skipped = 0
    limit: Limit = 50

    async def run(self, service: "Service") -> HostPage:
        queries = service.queries(self.job)
        return await queries.hosts(self.text, self.sort, self.reverse, self.start, self.limit)


class SeedsQuery(OnJob, frozen=True, kw_only=True):
    """List the seeds that hold a text, with what became of each."""

    text: Annotated[Text, argument("TEXT")] = ""
    problems: Annotated[bool, flag("Only those that had one.")] = False
    start: Skipped = 0
    limit: Limit = 50

    async def run(self, service: "Service") -> SeedPage:
        queries = service.queries(self.job)
        return await queries.seeds(self.text, self.problems, self.start, self.limit)


class GapsQuery(OnJob, frozen=True, kw_only=True):
    """List gaps, as in the quality report. A short answer with a cursor is not yet the end."""

    cursor: Annotated[
        Annotated[str, Meta(pattern=rf"\A([fp]?[0-9]{{0,15}}|r{_HEX}|q([0-9]{{1,18}}-{_HEX})?)\Z")],
        GO_ON,
    ] = ""
    limit: Limit = 50
    excluded: Annotated[
        bool, flag("List instead the embeds that you have excluded, which are no gaps.")
    ] = False

    async def run(self, service: "Service") -> GapPage:
        queries = service.queries(self.job)
        listing = queries.excluded_embeds if self.excluded else queries.gaps
        return await listing(self.cursor, self.limit)


class ReportsQuery(OnJob, frozen=True):
    """List the reports that a job can make."""

    async def run(self, service: "Service") -> list[ReportName]:
        return await service.queries(self.job).reports()


class WhyQuery(OnJob, frozen=True, kw_only=True):
    """Say whether a URL was captured, failed, is queued, was rejected or never seen, and why."""

    url: Annotated[str, argument("URL")]

    async def run(self, service: "Service") -> Why:
        from heritrixpy.engine.queues import with_present_wait

        job = service.job(self.job)
        answer = await job.why(self.url)
        return with_present_wait(answer, job.crawl.loop.visits) if job.crawl else answer


class PatchCommand(OnJob, frozen=True):
    """Fetch again the gaps that the quality report lists. A job that has ended starts again."""

    async def run(self, service: "Service") -> Done:
        from heritrixpy.service.patching import patch

        return await patch(service.job(self.job))
