"""`fetch`, and `crawl`, which runs the whole round of commands."""

import shutil
import time
from functools import partial
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace
from twisted.internet.task import LoopingCall

from heritrixpy.batch.fetch import check_changes, fetching
from heritrixpy.batch.filters import OPEN, UrlFilters, crawl_filter
from heritrixpy.batch.parse import is_parsed
from heritrixpy.batch.rounds import count_unfetched, rounds
from heritrixpy.batch.segment import Segment, find_segments
from heritrixpy.cli.batch import common
from heritrixpy.cli.batch.common import COUNT, PATH, BatchContext, batch_command, path
from heritrixpy.cli.batch.crawldb import inject_into, update_from
from heritrixpy.cli.batch.indexes import dedup_indexes, index_into, merge_indexes
from heritrixpy.cli.batch.segments import invert_into, parse_segment
from heritrixpy.cli.batch.settings import changes_in, settings_options
from heritrixpy.cli.reacting import react
from heritrixpy.cli.results import problem_lines, progress_line
from heritrixpy.cli.signals import interruption
from heritrixpy.engine.runtime import Runtime
from heritrixpy.frontier.progress import Progress
from heritrixpy.job.directory import Changes
from heritrixpy.util import disk
from heritrixpy.util.errors import CrawlError
from heritrixpy.util.files import input_files, locked, refuse_existing
from heritrixpy.util.text import byte_size, counted, digits14, duration
from heritrixpy.util.threads import Reactor

_threads = click.option(
    "-threads", metavar="N", type=click.IntRange(1, 10_000), help="Open connections in all."
)


async def _fetch(run: BatchContext, segment: Segment, changes: Changes, runtime: Runtime) -> None:
    """Raises click.Abort if a signal stops the fetch."""

    def show() -> None:
        if runner.crawl:
            run.show(progress_line(runner.crawl.crawl_stats.progress()))

    with interruption(runtime.reactor) as interrupted:
        async with fetching(segment, changes, runtime, run) as runner:
            ticker = LoopingCall(show)
            ticker.clock = runtime.reactor
            ticker.start(run.interval, now=False)
            try:
                await runner.run_once(interrupted)
            finally:
                ticker.stop()
            _summarize(run, await runner.stats())
    if interrupted.called:
        run.say("Stopped. The same command goes on from here.")
        raise click.Abort


def _summarize(run: BatchContext, now: Progress) -> None:
    queued = f"; {now.queued:,} still queued" if now.queued else ""
    run.say(
        f"Fetched {counted(now.documents, 'URL')}, {byte_size(now.bytes)}, "
        f"in {duration(now.seconds)}{queued}"
    )
    for line in filter(None, problem_lines(now.problems)):
        run.say(line)


@settings_options
@batch_command
@path("segment")
@_threads
@common.flag("-noParsing", "no_parsing", "Do not parse, even if fetcher.parse is true.")
def fetch(
    run: BatchContext, segment: Path, threads: int | None, no_parsing: bool, **given: Any
) -> None:
    """Fetch a segment into WARC files.

    After Ctrl-C or a crash, the same command goes on from where it was.
    """
    rules, found = replace(run.rules, threads=threads or run.rules.threads), Segment(segment)
    changes = changes_in(given, rules)
    react(lambda reactor: _fetch(run, found, changes, Runtime(reactor)))
    if rules.fetch_parses and not no_parsing:
        parse_segment(run, found, run.url_filters(True, True))


async def _rounds(
    run: BatchContext,
    work: Path,
    depth: int,
    top: int | None,
    changes: Changes,
    url_filters: UrlFilters,
    reactor: Reactor,
) -> None:
    """Between two fetches nothing else is on the reactor, so the other steps may block it.

    The rounds share one Runtime, so a host's pause lasts from one into the next.
    """
    runtime = Runtime(reactor)
    for segment in rounds(work, depth, top, run.rules, url_filters, run):
        await _fetch(run, segment, changes, runtime)
        if not is_parsed(segment):
            parse_segment(run, segment, url_filters)
        update_from(run, work / "crawldb", [segment], OPEN)


def _say_what_is_unfetched(run: BatchContext, crawldb: Path, final: Path) -> None:
    left, failed = count_unfetched(crawldb)
    if left:
        run.say(
            f"The crawl is incomplete, with {counted(left, 'URL')} unfetched: {failed:,} failed, "
            f"and {left - failed:,} beyond -depth, -topN or another limit. "
            f"Raise the limit, or go on with generate {final}/crawldb {final}/segments"
        )


def _crawl_defaults() -> dict[str, Any]:
    return {"regex_file": crawl_filter(), "linkdb_ignores_internal": False}


@settings_options
@partial(batch_command, defaults=_crawl_defaults)
@path("url_dir")
@click.option("-dir", "directory", metavar="D", type=PATH, help="Default: crawl-TIME.")
@_threads
@click.option("-depth", metavar="N", type=COUNT, default=5, help="Rounds at most. Default: 5.")
@click.option("-topN", "top", metavar="N", type=COUNT, help="URLs in each round at most.")
def crawl(
    run: BatchContext,
    url_dir: Path,
    directory: Path | None,
    threads: int | None,
    depth: int,
    top: int | None,
    **given: Any,
) -> None:
    """Inject, crawl in rounds, and make an index, all in a new directory D.

    Until it is done, that is called D.unfinished, and the same command with -dir D goes on with it.
    """
    final = directory or Path(f"crawl-{digits14(time.time())}")
    refuse_existing(final)
    input_files(url_dir)
    work = final.resolve().with_name(f"{final.resolve().name}.unfinished")
    changes = changes_in(given, replace(run.rules, threads=threads or run.rules.threads))
    check_changes(work, changes)
    url_filters = run.url_filters(True, True)
    if not (url_filters.confines or run.rules.ignore_external):
        run.say("Warning: there is no URL filter, so links are followed to any site")
    run.say(f"{'Going on with' if work.exists() else 'Crawling into'} {final}.unfinished")
    if not directory:
        run.say(f"If it is stopped, add -dir {final} to go on")
    disk.make_directory(work)
    with locked(work):
        if not inject_into(run, work / "crawldb", url_dir, url_filters):
            raise CrawlError("the filters rejected every URL, so there is nothing to fetch")
        react(partial(_rounds, run, work, depth, top, changes, url_filters))
        segments = find_segments([], [work / "segments"])
        invert_into(run, work / "linkdb", segments, OPEN)
        for stale in (work / "index", work / "indexes"):
            shutil.rmtree(stale, ignore_errors=True)
        index_into(run, work / "indexes", work / "crawldb", work / "linkdb", segments)
        dedup_indexes(run, (work / "indexes",))
        merge_indexes(run, work / "index", (work / "indexes",))
        _say_what_is_unfetched(run, work / "crawldb", final)
        disk.rename(work, final.resolve())
    click.echo(final)
