"""Read-only queries on a job, running or not. Each is one bounded read, off the reactor."""

from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Literal, TypeVar

from heritrixpy.engine import queues
from heritrixpy.frontier import browse, qa_gaps
from heritrixpy.frontier.census import unfetched, unrendered
from heritrixpy.frontier.counts import tls_notes
from heritrixpy.frontier.gaps import NOT_RENDERED, UNFETCHED, gap_in, gap_in_link
from heritrixpy.frontier.interface import JOB_METADATA
from heritrixpy.frontier.progress import times_in
from heritrixpy.frontier.store import Store
from heritrixpy.job.checkpoints import list_checkpoints
from heritrixpy.job.directory import Job
from heritrixpy.job.paths import JobPaths
from heritrixpy.job.status import Checkpoint, HostQueue, JobState
from heritrixpy.logs.backwards import tail
from heritrixpy.logs.history import Sample, read_history
from heritrixpy.logs.progress import PROGRESS
from heritrixpy.model import Finished, Outcome, Rejection
from heritrixpy.reports import changes
from heritrixpy.reports.compare.layout import render_comparison
from heritrixpy.reports.registry import REPORTS, render
from heritrixpy.reports.snapshot import snapshot
from heritrixpy.reports.table import Format
from heritrixpy.reports.why_settings import rule_of
from heritrixpy.runner.job import JobRunner
from heritrixpy.runner.owner import Owner
from heritrixpy.service.catalogue import catalogue
from heritrixpy.service.host_rows import host_row
from heritrixpy.service.query_results import (
    Counted,
    Gap,
    GapPage,
    HostPage,
    QueuedURL,
    ReportName,
    SeedPage,
    SeedRow,
)
from heritrixpy.service.results import Lines, Setting, Text
from heritrixpy.urls.parse import host_of
from heritrixpy.util.errors import UsageError
from heritrixpy.util.patterns import Pattern
from heritrixpy.util.text import iso_second, one_line

T = TypeVar("T")

_REJECTED, _UNRENDERED, _QUEUED = "r", "p", "q"
"""Prefixes of a cursor that is past the outcomes: in the rejected links, or in the queues."""
_FOUND = "f"
"""The prefix of a cursor in the findings of `qa`, which come first."""
_EXCLUDED = "excluded-embed"


def pattern_of(text: str) -> Pattern:
    try:
        return Pattern(text)
    except ValueError as error:
        raise UsageError(str(error)) from None


def _shown(lines: list[bytes]) -> list[str]:
    return [one_line(line.decode(errors="replace")) for line in lines]


def _row(it: Outcome | Rejection) -> Gap:
    if isinstance(it, Rejection):
        return Gap(gap_in_link(it) or _EXCLUDED, it.rule, it.url, it.via)
    if gap := gap_in(it):
        return Gap(gap, it.cause, it.uri.url, it.uri.via)
    return Gap(_EXCLUDED, rule_of(it), it.uri.url, it.uri.via)


def _stored(store: Store, sought: browse.Sought, cursor: str, limit: int) -> GapPage:
    """The outcomes, and then the rejected links."""
    gaps: list[Gap] = []
    if not cursor.startswith(_REJECTED):
        outcomes, before = browse.outcomes(store, sought, int(cursor) if cursor else None, limit)
        gaps += map(_row, outcomes)
        if before or len(gaps) == limit:
            return GapPage(gaps, str(before or _REJECTED))
        cursor = _REJECTED
    links, after = browse.links(store, sought, bytes.fromhex(cursor[1:]), limit - len(gaps))
    return GapPage([*gaps, *map(_row, links)], _REJECTED + after.hex() if after else "")


def _gaps(store: Store, cursor: str, limit: int, is_running: bool) -> GapPage:
    gaps: list[Gap] = []
    if not cursor or cursor.startswith(_FOUND):
        start = int(cursor[1:] or 0)
        gaps += [Gap(*it) for it in qa_gaps.listed(store.database.path, start, limit)]
        if len(gaps) == limit:
            return GapPage(gaps, f"{_FOUND}{start + limit}")
        cursor = ""
    if not cursor.startswith((_UNRENDERED, _QUEUED)):
        stored = _stored(store, browse.GAPS, cursor, limit - len(gaps))
        gaps += stored.gaps
        if stored.cursor:
            return GapPage(gaps, stored.cursor)
        cursor = _UNRENDERED
    if cursor.startswith(_UNRENDERED):
        for number, cause, task in unrendered(store, is_running, int(cursor[1:] or 0)):
            if len(gaps) == limit:
                return GapPage(gaps, cursor)
            gaps.append(Gap(NOT_RENDERED, cause, task.url, task.uri.via))
            cursor = f"{_UNRENDERED}{number}"
        cursor = _QUEUED
    ticket, _, host = cursor[1:].partition("-")
    for cause, uri in unfetched(
        store, is_running, bytes.fromhex(host).decode(errors="replace"), int(ticket or 0)
    ):
        if len(gaps) == limit:
            return GapPage(gaps, cursor)
        gaps.append(Gap(UNFETCHED, cause, uri.url, uri.via))
        cursor = f"{_QUEUED}{uri.ticket}-{host_of(uri.url).encode().hex()}"
    return GapPage(gaps, "")


def _seed_row(url: str, last: Finished | None) -> SeedRow:
    if not last:
        return SeedRow(url)
    it = last.outcome
    time = iso_second(it.began) if last.has_capture else ""
    return SeedRow(url, it.status, it.cause, it.redirect, time, it.detail, ",".join(tls_notes(it)))


def _untried_seeds(job: Path, text: str, start: int, limit: int) -> SeedPage:
    has_text = browse.finder(text)
    urls = sorted({it.url for it in Job(job).seeds.seeds if has_text(it.url)})
    return SeedPage(len(urls), list(map(SeedRow, islice(urls, start, start + limit))))


def _report_names(job: Path) -> list[ReportName]:
    with snapshot(job, "") as state:
        names = [*REPORTS, *REPORTS.plug_ins(state.settings.plugins.reports)]
        return [ReportName(it) for it in names if it != "changes" or changes.applies(state)]


class JobQueries:
    """Answers questions about one job, from its last commit."""

    def __init__(self, owner: Owner, job: JobRunner) -> None:
        self._pool = owner.pool
        self._clock = owner.runtime.reactor
        self._job = job

    async def _read(self, read: Callable[[Store], T]) -> T | None:
        """Calls `read` on a snapshot of the last commit. Returns None if the job has not begun."""

        def work() -> T | None:
            with snapshot(self._job.path, "") as state:
                return read(state.store) if state.store else None

        await self._job.refresh_if_due()
        return await self._pool(work)

    async def history(self, points: int) -> list[Sample]:
        return await self._pool(read_history, JobPaths(self._job.path).logs / PROGRESS, points)

    async def top(self, kind: str, limit: int) -> list[Counted]:
        found = await self._read(lambda store: browse.largest_counts(store, kind, limit))
        return [Counted(name, it.urls, it.bytes, it.example) for name, it in found or []]

    async def hosts(
        self, text: str, order: browse.HostOrder, reverse: bool, start: int, limit: int
    ) -> HostPage:
        def read(store: Store) -> tuple[int, list[browse.HostFigures], str]:
            total, page = browse.hosts(store, text, order, reverse, start, limit)
            return total, page, times_in(store.metadata(JOB_METADATA)).limit

        total, page, job_limit = await self._read(read) or (0, [], "")
        visits = self._job.crawl.loop.visits if self._job.crawl else None
        hosts = []
        for host in page:
            wait = queues.describe(host.queue, visits, self._clock.seconds())
            hosts.append(host_row(host, wait, job_limit))
        return HostPage(total, hosts)

    async def seeds(self, text: str, only_problems: bool, start: int, limit: int) -> SeedPage:
        found = await self._read(lambda it: browse.seeds(it, text, only_problems, start, limit))
        if found is None and not only_problems:
            return await self._pool(_untried_seeds, self._job.path, text, start, limit)
        total, page = found or (0, [])
        return SeedPage(total, [_seed_row(url, last) for url, last in page])

    async def gaps(self, cursor: str, limit: int) -> GapPage:
        is_running = self._job.state == JobState.RUNNING
        return await self._read(lambda store: _gaps(store, cursor, limit, is_running)) or GapPage(
            [], ""
        )

    async def excluded_embeds(self, cursor: str, limit: int) -> GapPage:
        if cursor.startswith((_FOUND, _UNRENDERED, _QUEUED)):
            raise UsageError("that cursor is from the list of gaps")
        page = await self._read(lambda it: _stored(it, browse.EXCLUDED_EMBEDS, cursor, limit))
        return page or GapPage([], "")

    async def reports(self) -> list[ReportName]:
        return await self._pool(_report_names, self._job.path)

    async def settings(self) -> list[Setting]:
        return await self._pool(lambda: catalogue(Job(self._job.path).settings.base))

    async def report(self, name: str, format: Literal["text", "json", "csv"]) -> Text:
        await self._job.refresh()
        return Text(
            format, await self._pool(render, self._job.path, name, format, self._job.state.title())
        )

    async def compare(self, old: Path, format: Format, has_unchanged: bool, by_url: bool) -> Text:
        choices = format, has_unchanged, by_url
        return Text(format, await self._pool(render_comparison, old, self._job.path, *choices))

    async def checkpoints(self) -> list[Checkpoint]:
        return await self._pool(list_checkpoints, self._job.path)

    async def tail(self, log: str, count: int, after: int | None) -> Lines:
        logs = {path.stem: path for path in JobPaths(self._job.path).logs.glob("*.log")}
        path = logs.get(log.removesuffix(".log"))
        if path:
            lines, offset = await self._pool(tail, path, count, after)
            return Lines(_shown(lines), offset)
        if log == "crawl":
            return Lines([], 0)
        raise UsageError(f"there is no log {one_line(log)}; there are {', '.join(sorted(logs))}")

    async def queues(self, limit: int) -> list[HostQueue]:
        found = []
        async with self._job.queues() as frontier:
            async for queue in queues.all_queues(frontier):
                visits = self._job.crawl.loop.visits if self._job.crawl else None
                found.append(queues.describe(queue, visits, self._clock.seconds()))
                if len(found) == limit:
                    break
        return found

    async def queued(self, pattern: str, limit: int) -> list[QueuedURL]:
        found = []
        async with self._job.queues() as frontier:
            async for page in queues.matching(frontier, pattern_of(pattern)):
                found += [QueuedURL(uri.url, uri.hops, uri.via, uri.attempts) for uri in page]
                if len(found) >= limit:
                    break
        return found[:limit]
