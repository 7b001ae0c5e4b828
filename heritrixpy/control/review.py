"""The part of the command table that reviews a crawl.

Clients load this module, so it imports nothing slow.
"""

from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta

from heritrixpy.control import declaring
from heritrixpy.control.declaring import Format, Limit, OnJob, Skipped
from heritrixpy.reports.patterns.records import ExclusionPreview
from heritrixpy.service.results import Done, Text
from heritrixpy.service.review.results import (
    DifferenceKind,
    Differences,
    MissingPage,
    PageDetail,
    Patterns,
    ReviewedPages,
    ReviewedSeeds,
    ReviewStatus,
)
from heritrixpy.util.arguments import Arguments, File, argument, flag, option

if TYPE_CHECKING:
    from heritrixpy.service.home import Service

PageId = Annotated[int, Meta(ge=1, le=10**15)]
Exclusion = Annotated[Annotated[str, Meta(max_length=20_000)], argument("PATTERN")]


class QaCommand(OnJob, frozen=True, kw_only=True):
    """Begin to check how a job's pages replay, as `heritrixpy qa` does. `review` follows it."""

    all: Annotated[bool, flag("Open every page, and not a sample.")] = False
    patch: Annotated[bool, flag("Fetch what is missing, and check again, while that gains.")] = (
        False
    )
    restart: Annotated[bool, flag("Forget the results of earlier checks.")] = False

    async def run(self, service: "Service") -> ReviewStatus:
        from heritrixpy.service.review.checking import Checker

        return await Checker(service, self.job).start(self.all, self.patch, self.restart)


class StopQaCommand(OnJob, frozen=True):
    """Stop a check, and the crawl of its patch. The next check goes on from there."""

    async def run(self, service: "Service") -> ReviewStatus:
        from heritrixpy.service.review.checking import Checker

        return await Checker(service, self.job).stop()


class ReviewQuery(OnJob, frozen=True, kw_only=True):
    """Show how far a check is, what it has found, and whether that is old, partial or a sample."""

    wait: Annotated[bool, flag("First wait for the end of what `qa` has begun.")] = False

    async def run(self, service: "Service") -> ReviewStatus:
        from heritrixpy.service.review.checking import Checker

        return await Checker(service, self.job).status(self.wait)


class ReviewSeedsQuery(OnJob, frozen=True, kw_only=True):
    """List the checked seeds that hold a text, worst first, with their verdicts and reasons."""

    text: Annotated[declaring.Text, argument("TEXT")] = ""
    verdict: Annotated[
        Literal["not-captured", "broken", "incomplete", "good"] | None,
        option("VERDICT", "Only those that are not-captured, broken, incomplete or good."),
    ] = None
    start: Skipped = 0
    limit: Limit = 50

    async def run(self, service: "Service") -> ReviewedSeeds:
        from heritrixpy.service.review.findings import seeds

        choices = self.verdict or "", self.text, self.start, self.limit
        return await service.pool(seeds, service.job(self.job).path, *choices)


class ReviewPagesQuery(OnJob, frozen=True, kw_only=True):
    """List the opened pages whose URL holds a text, worst first."""

    text: Annotated[declaring.Text, argument("TEXT")] = ""
    seed: Annotated[str, option("URL", "Only those that were found from this seed.")] = ""
    start: Skipped = 0
    limit: Limit = 50

    async def run(self, service: "Service") -> ReviewedPages:
        from heritrixpy.service.review.findings import pages

        choices = self.text, self.seed, self.start, self.limit
        return await service.pool(pages, service.job(self.job).path, *choices)


class ReviewPageQuery(OnJob, frozen=True, kw_only=True):
    """Show what the check saw of one page. `review-pages` gives its ID."""

    id: Annotated[PageId, argument("ID")]

    async def run(self, service: "Service") -> PageDetail:
        from heritrixpy.service.review.findings import page

        return await service.pool(page, service.job(self.job).path, self.id)


class ReviewMissingQuery(OnJob, frozen=True, kw_only=True):
    """List what the opened pages need and the archive lacks, from the worst page on."""

    page: Annotated[PageId | None, option("ID", "Only what this page lacks.")] = None
    start: Skipped = 0
    limit: Limit = 50

    async def run(self, service: "Service") -> MissingPage:
        from heritrixpy.service.review.findings import missing

        choices = self.page, self.start, self.limit
        return await service.pool(missing, service.job(self.job).path, *choices)


class ReviewPictureQuery(OnJob, frozen=True, kw_only=True):
    """Give a JPEG of a page's first screen, from the archive. It may show what a login sees."""

    id: Annotated[PageId, argument("ID")]
    of_crawl: Annotated[bool, flag("As the crawl saw it instead.")] = False

    async def run(self, service: "Service") -> File:
        from heritrixpy.service.review.findings import picture

        return await service.pool(picture, service.job(self.job).path, self.id, self.of_crawl)


class PatternsQuery(OnJob, frozen=True):
    """List a job's commonest URL patterns, as the patterns report does, and its exclusions."""

    async def run(self, service: "Service") -> Patterns:
        return await service.analyses.patterns(service.job(self.job))


class PreviewExcludeQuery(OnJob, frozen=True, kw_only=True):
    """Count the queued and captured URLs that `exclude` would keep out, with examples."""

    pattern: Exclusion
    examples: Annotated[
        Annotated[int, Meta(ge=0, le=100_000)], option("N", "So many of each kind. Default: 5.")
    ] = 5

    async def run(self, service: "Service") -> ExclusionPreview:
        from heritrixpy.service.review.excluding import preview

        return await preview(service, self.job, self.pattern, self.examples)


class ExcludeCommand(OnJob, frozen=True, kw_only=True):
    """Add a pattern to scope.exclude, of a job and of its collection. Captures stay archived."""

    pattern: Exclusion
    this_run_only: Annotated[bool, flag("Not for the later runs of its collection.")] = False

    async def run(self, service: "Service") -> Done:
        from heritrixpy.service.review.excluding import exclude

        return await exclude(service, self.job, self.pattern, self.this_run_only)


class DifferencesQuery(OnJob, frozen=True, kw_only=True):
    """List what differs from the run before, or from the job of --since, worst first."""

    old: Annotated[str, option("JOB", "Compare with this job instead.")] = ""
    kind: Annotated[DifferenceKind, option("KIND", "seed (the default), host or url.")] = "seed"
    made: Annotated[
        declaring.Text, option("MARK", "Stay with the comparison that gave this, if it is kept.")
    ] = ""
    start: Skipped = 0
    limit: Limit = 50

    async def run(self, service: "Service") -> Differences:
        job, old = service.job(self.job), service.job(self.old) if self.old else None
        page = self.kind, self.start, self.limit
        return await service.analyses.differences(job, old, self.made, page)


class CompareQuery(Arguments, frozen=True, kw_only=True):
    """Compare two jobs by seed and host: what is new, gone, much smaller or now failing."""

    old: Annotated[str, argument("OLD")]
    new: Annotated[str, argument("NEW")]
    all: Annotated[bool, flag("List unchanged seeds and hosts too.")] = False
    by_url: Annotated[bool, flag("List the URLs that differ instead.")] = False
    format: Format = "text"

    async def run(self, service: "Service") -> Text:
        old = service.job(self.old).path
        return await service.queries(self.new).compare(old, self.format, self.all, self.by_url)
