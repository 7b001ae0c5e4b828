"""The quality, outcomes and traps reports: what the crawl lacks, and what it cut off."""

from collections.abc import Iterator
from itertools import chain, islice

from heritrixpy.frontier import qa_gaps
from heritrixpy.frontier.census import MOST_UNFETCHED, unfetched, unlisted_pages, unrendered
from heritrixpy.frontier.counts import TRAP
from heritrixpy.frontier.gaps import NOT_RENDERED, UNFETCHED, gap_in, gap_in_link
from heritrixpy.frontier.progress import Progress, stored_progress
from heritrixpy.frontier.store import Store
from heritrixpy.job.paths import JobPaths
from heritrixpy.reports.snapshot import ReportSource
from heritrixpy.reports.table import ReportTable, sorted_table, table

MOST_GAPS = 1_000_000


_Gap = tuple[str, str, str, str]


def _settled(store: Store) -> Iterator[_Gap]:
    for outcome in store.problems():
        if kind := gap_in(outcome):
            yield kind, outcome.cause, outcome.uri.url, outcome.uri.via or "-"
    for link in store.rejected_gaps():
        yield gap_in_link(link), link.rule, link.url, link.via


def _at_most(gaps: Iterator[_Gap], most: int) -> Iterator[_Gap]:
    """A last row says if there are more."""
    yield from islice(gaps, most)
    for kind, *_ in islice(gaps, 1):
        yield kind, "more-not-listed", "-", "-"


def _gaps(job: ReportSource) -> Iterator[_Gap]:
    if job.store:
        yield from _at_most(_settled(job.store), MOST_GAPS)
        pages = unrendered(job.store, is_running=job.status == "Running")
        rows = ((NOT_RENDERED, cause, it.url, it.uri.via or "-") for _, cause, it in pages)
        yield from _at_most(rows, MOST_GAPS)
        if job.status != "Running" and unlisted_pages(job.store):
            yield NOT_RENDERED, "more-not-listed", "-", "-"
        queued = unfetched(job.store, is_running=job.status == "Running")
        rows = ((UNFETCHED, cause, uri.url, uri.via or "-") for cause, uri in queued)
        yield from _at_most(rows, MOST_UNFETCHED)


def count_gaps(job: ReportSource) -> int:
    """Those in the quality report, apart from the URLs that are still queued."""
    gaps = chain(qa_gaps.listed(JobPaths(job.job).qa), _gaps(job))
    return sum(kind != UNFETCHED for kind, *_ in gaps)


def quality(job: ReportSource) -> ReportTable:
    """What `qa` has found comes first, from the worst page on."""
    headings = {name: name for name in ("gap", "cause", "url", "page")}
    found = _at_most(qa_gaps.listed(JobPaths(job.job).qa), MOST_GAPS)
    return table(
        headings, chain(found, sorted_table(headings, _gaps(job), ", ".join(headings)).rows)
    )


def outcomes(job: ReportSource) -> ReportTable:
    """The figures of the console and the summary, and then the problems by cause."""
    now = stored_progress(job.store) if job.store else Progress()
    totals = {
        "fetched": now.documents,
        "failed": now.failures,
        "problems": sum(it.urls for it in now.problems),
        "logged-problems": now.logged_problems,
        "left-out": now.left_out,
        "excluded-embeds": now.excluded_embeds,
        "queued": now.queued,
        "robots-and-dns": now.succeeded - now.documents,
    }
    rows = [(urls, figure, "-") for figure, urls in totals.items()]
    rows += [(it.urls, "problem", it.cause) for it in now.problems]
    return table({"urls": "#urls", "figure": "figure", "cause": "cause"}, rows)


def traps(job: ReportSource) -> ReportTable:
    rows: list[tuple[int | str, ...]] = [
        (it.urls, host, setting, it.example, "".join(pattern) or "-")
        for name, it in sorted(job.counts(TRAP).items())
        for host, setting, *pattern in [name.split()]
    ]
    named = {name: name for name in ("host", "setting", "example", "pattern")}
    return table({"links": "#links"} | named, rows)
