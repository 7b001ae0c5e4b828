"""Reads what `qa` has stored, a page at a time. All of this blocks."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zlib import crc32

from msgspec.structs import asdict, replace

from heritrixpy.job.paths import JobPaths
from heritrixpy.qa.records import JobResult, PageResult
from heritrixpy.qa.results import Results, has_results, open_results
from heritrixpy.service.review.results import (
    MissingPage,
    PageDetail,
    ReviewedPage,
    ReviewedPages,
    ReviewedSeed,
    ReviewedSeeds,
    ReviewStatus,
)
from heritrixpy.util.arguments import File
from heritrixpy.util.errors import CrawlError
from heritrixpy.util.text import counted

_NOT_RENDERED = (
    "the crawl did not open this page in a browser; browser.mode chooses the pages that it opens"
)
_NO_SCREENSHOT = (
    "the crawl opened this page but kept no screenshot; browser.screenshots chooses which get one"
)


@contextmanager
def _checked(job: Path) -> Iterator[Results]:
    """An empty list would look like a job with no faults."""
    if not has_results(job):
        raise CrawlError(f"{job.name} has not been checked")
    with open_results(job) as results:
        yield results


def with_results(status: ReviewStatus, job: Path, queued: int) -> ReviewStatus:
    if not has_results(job):
        return status
    try:
        with open_results(job) as results:
            found, again = results.summary(), results.to_open_again()
            caveats = _caveats(job, found, results.fetched_since(), queued)
    except CrawlError as error:
        return replace(status, unreadable=str(error))
    return replace(status, results=found, to_open_again=again, caveats=caveats)


def _caveats(job: Path, found: JobResult, since: int, queued: int) -> list[str]:
    caveats = []
    if not found.checked:
        earlier = ", and the verdicts are an earlier check's" * any(found.verdicts.values())
        caveats.append(f"the check has not run to its end, so its results are partial{earlier}")
    elif since:
        caveats.append(
            f"these results are old: the crawl has tried {counted(since, 'URL')} since the check"
        )
    if queued:
        caveats.append(f"the crawl is unfinished, with {counted(queued, 'URL')} queued")
    if found.checked and found.opened < found.pages:
        rest = found.pages - found.opened
        caveats.append(f"the check took a sample, and left {counted(rest, 'page')} unopened")
    if JobPaths(job).node_info.exists():
        caveats.append("this is one node of a cluster, so what others hold may count as missing")
    return caveats


def _version(results: Results, page: int | None, of_crawl: bool = False) -> str:
    jpeg = results.thumbnail(page, of_crawl) if page else b""
    return f"{crc32(jpeg):08x}" if jpeg else ""


def seeds(job: Path, verdict: str, text: str, start: int, limit: int) -> ReviewedSeeds:
    with _checked(job) as results:
        counts = results.seed_counts(text)
        rows = [
            ReviewedSeed(
                **asdict(it),
                shown=results.page(it.page) if it.page else None,
                picture=_version(results, it.page),
            )
            for it in results.seeds(limit, start, verdict, text)
        ]
    return ReviewedSeeds(counts[verdict] if verdict else sum(counts.values()), rows, counts)


def pages(job: Path, text: str, seed: str, start: int, limit: int) -> ReviewedPages:
    with _checked(job) as results:
        rows = [
            ReviewedPage(**asdict(it), picture=_version(results, it.id))
            for it in results.pages(limit, start, text, seed)
        ]
        return ReviewedPages(results.page_count(text, seed), rows)


def _opened(results: Results, id: int) -> PageResult:
    if not (found := results.page(id)):
        raise CrawlError(f"the check has opened no page with the number {id}")
    return found


def page(job: Path, id: int) -> PageDetail:
    with _checked(job) as results:
        found, in_crawl = _opened(results, id), _version(results, id, of_crawl=True)
        why = _NOT_RENDERED if found.text_match is None else _NO_SCREENSHOT
        return PageDetail(
            **asdict(found),
            picture=_version(results, id),
            crawl_picture=in_crawl,
            why_no_crawl_picture="" if in_crawl else why,
        )


def missing(job: Path, id: int | None, start: int, limit: int) -> MissingPage:
    with _checked(job) as results:
        total = results.missing_count() if id is None else _opened(results, id).missing
        return MissingPage(total, results.missing(limit, start, id))


def picture(job: Path, id: int, of_crawl: bool) -> File:
    with _checked(job) as results:
        found = _opened(results, id)
        if not (jpeg := results.thumbnail(id, of_crawl)):
            raise CrawlError(f"there is no such picture of {found.url}")
    return File(f"page-{id}-{'crawl' if of_crawl else 'replay'}.jpg", jpeg)
