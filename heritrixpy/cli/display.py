"""What the operator sees of a crawl: progress while it runs, and a summary at its end."""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
from twisted.internet.defer import Deferred
from twisted.internet.task import LoopingCall

from heritrixpy.archive.places import size_of
from heritrixpy.cli.results import progress_line, trouble_lines, upload_text
from heritrixpy.engine.loop import LIMITS
from heritrixpy.engine.queues import describe, describe_visit
from heritrixpy.frontier.counts import SAVED
from heritrixpy.job.directory import Job
from heritrixpy.job.files import closed_archives
from heritrixpy.job.paths import JobPaths
from heritrixpy.job.status import JobState, Stats
from heritrixpy.reports.snapshot import snapshot
from heritrixpy.runner.job import JobRunner
from heritrixpy.runner.state import ENDED
from heritrixpy.util.errors import CrawlError
from heritrixpy.util.progress import TerminalProgress
from heritrixpy.util.text import byte_size, counted, duration, one_line
from heritrixpy.util.threads import Reactor


def shown(path: Path) -> str:
    here = Path.cwd()
    return one_line(str(path.relative_to(here) if path.is_relative_to(here) else path))


async def _doing(job: JobRunner, now: float) -> str:
    """Says what the job is doing, or what it is waiting for."""
    crawl = job.crawl
    if not crawl or crawl.loop.is_over:
        return ": ".join(filter(None, (job.state.title(), job.status.message)))
    if crawl.loop.ending:
        return "Finishing the requests under way. Ctrl-C again ends at once, and loses nothing."
    visits = list(crawl.loop.visits.values())
    if not visits and (tabs := list(crawl.loop.rendering.tabs.open.values())):
        return f"{tabs[0].task.url}: being rendered"
    if len(visits) > 1:
        return counted(len(visits), "active host")
    waiting = [describe_visit(visit) for visit in visits] or [
        describe(queue, {}, now) for queue in await crawl.frontier.soonest(1)
    ]
    for it in waiting:
        until = it.until and f", until {it.until[11:-1]} UTC"
        return f"{it.url or it.host}: waiting for {it.waiting_for}{until}"
    return ""


@contextmanager
def live_progress(reactor: Reactor, job: JobRunner, progress: TerminalProgress) -> Iterator[None]:
    async def show() -> None:
        with suppress(OSError, CrawlError):
            stats, doing = await job.stats(), await _doing(job, reactor.seconds())
            is_stalled = not stats.active_hosts or not stats.urls_per_second
            if stats.upload and stats.state in ENDED:
                doing = f"Upload {upload_text(stats.upload)}"
            if ticker.running:
                progress.show(progress_line(stats), doing if progress.is_live or is_stalled else "")

    ticker: LoopingCall = LoopingCall(lambda: Deferred.fromCoroutine(show()))
    ticker.clock = reactor
    ticker.start(progress.interval, now=False)
    try:
        yield
    finally:
        ticker.stop()


def restore_terminal() -> None:
    """Ends the status line, for a process that is about to exit without clearing it."""
    if sys.stderr.isatty():
        os.write(sys.stderr.fileno(), b"\n")


def _archives(job: Job) -> list[Path]:
    return sorted(closed_archives(job.path))


def summary_data(job: Job, stats: Stats) -> dict[str, Any]:
    archives = list(map(str, _archives(job)))
    return {"job": str(job.path), **msgspec.structs.asdict(stats), "archives": archives}


def summary(job: Job, now: Stats) -> str:
    verb = (
        "Stopped"
        if now.state == JobState.STOPPED or now.status in LIMITS or now.queued
        else "Finished"
    )
    lines = [
        f"{verb}: {counted(now.documents, 'URL')} fetched, {byte_size(now.bytes)}, "
        f"in {duration(now.seconds)}."
    ]
    archives = _archives(job)
    for directory in dict.fromkeys(path.parent for path in archives):
        its = [path for path in archives if path.parent == directory]
        amount = f"{counted(len(its), 'file')}, {byte_size(sum(map(size_of, its)))}"
        if removed := sum(not path.exists() for path in its):
            amount += f"; {removed:,} now only on S3"
        lines.append(f"  Archives  {shown(directory)}/ ({amount})")
    lines.append(f"  Log       {shown(JobPaths(job.path).logs / 'crawl.log')}")
    if now.upload:
        lines.append(f"  Upload    {upload_text(now.upload)}")
    if now.failures:
        lines.append(f"  Failed    {counted(now.failures, 'URL')}, among the problems below")
    if now.excluded_embeds:
        embeds = counted(now.excluded_embeds, "embed")
        lines.append(f"  Left out  {embeds} that you excluded, which replay will lack")
    if now.rendered:
        of_all = f", of {now.scripted:,} with scripts" if now.scripted > now.rendered else ""
        lines.append(f"  Rendered  {counted(now.rendered, 'page')} in the browser{of_all}")
    if job.settings.base.dedup.is_on:
        lines += _savings(job)

    lines += trouble_lines(now)
    if now.trapped:
        report = f"heritrixpy report {shlex.quote(shown(job.path))} traps"
        lines += [
            "",
            f"{counted(now.trapped, 'link')} cut off as traps or too deep; see {report}",
        ]
    if now.queued:
        resume = f"heritrixpy crawl --job {shlex.quote(shown(job.path))}"
        why, limits = _why_queued(now)
        resume += "".join(f" --set {limit}=0" for limit in limits)
        lines += ["", f"{counted(now.queued, 'URL')} still queued{why}. To go on:", f"  {resume}"]
    return "\n".join(lines)


def _savings(job: Job) -> Iterator[str]:
    with snapshot(job.path, status_if_running="") as state:
        saved = state.sum_of(SAVED)
    yield f"  Saved     {byte_size(saved.bytes)}, in {counted(saved.urls, 'duplicate')}"
    if job.paths.earlier_job_index.exists():
        yield f"  Changes   heritrixpy report {shlex.quote(shown(job.path))} changes"


def _why_queued(stats: Stats) -> tuple[str, list[str]]:
    """Returns why URLs are still queued, and the limits to lift in order to fetch them."""
    if limit := LIMITS.get(stats.status):
        return f", past {limit}", [limit]
    if not stats.retired or stats.state == JobState.STOPPED:
        return "", []
    budgets = [it.cause for it in stats.problems if it.cause.startswith("limits.")]
    return ", on hosts that are set aside", budgets


def already_finished(job: Job, now: Stats) -> str:
    path = shlex.quote(shown(job.path))
    lines = [
        f"{shown(job.path)} is already finished, so nothing was fetched.",
        f"  To crawl again, storing what has changed:  heritrixpy crawl --since {path}",
        "  To crawl again, storing everything:        add --job NEW to this command",
    ]
    if now.upload:
        lines.append(f"  Upload {upload_text(now.upload)}")
    if problems := sum(it.urls for it in now.problems):
        label = f"It had {counted(problems, 'problem')}. For its gaps:"
        lines.append(f"  {label:<43}heritrixpy report {path} quality")
    return "\n".join(lines)
