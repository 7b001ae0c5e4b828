"""`heritrixpy crawl`: one job, in the foreground."""

import shlex
from typing import Annotated, Any, NamedTuple

import click
import msgspec

from heritrixpy.cli import display
from heritrixpy.cli.files import read_arguments, refuse_files_as_urls, stored_settings
from heritrixpy.cli.reacting import react
from heritrixpy.cli.running import INTERRUPTED, say
from heritrixpy.cli.signals import interruption
from heritrixpy.control.listeners import Listeners
from heritrixpy.dedup.recrawl import load_earlier_job
from heritrixpy.engine.runtime import Runtime
from heritrixpy.job.directory import Job
from heritrixpy.job.status import JobState, Stats
from heritrixpy.runner.job import NO_SEED, JobRunner
from heritrixpy.seeds.parse import parse_lines
from heritrixpy.service import patching
from heritrixpy.service.config import ServiceSettings, provide_token
from heritrixpy.service.create import ForegroundOptions, foreground_job, job_directory
from heritrixpy.service.home import Service
from heritrixpy.util.arguments import checked, click_parameters, flag, option
from heritrixpy.util.errors import CrawlError, UsageError
from heritrixpy.util.progress import TerminalProgress, show_reading
from heritrixpy.util.threads import Reactor


class CrawlOptions(ForegroundOptions, frozen=True, kw_only=True):
    web: Annotated[
        Annotated[int, msgspec.Meta(ge=0, le=65535)] | None,
        option("PORT", "Serve the web console on this port of 127.0.0.1; 0 picks a free one."),
    ] = None
    json: Annotated[bool, flag("Print the summary as JSON.")] = False


@click.command("crawl", params=click_parameters(CrawlOptions))
def command(**values: Any) -> int:
    """Archive the sites at the URLs into WARC files.

    The crawl stays under each URL's directory, and also takes what the pages there embed. A bare
    host name takes in its subdomains.

    Ctrl-C stops cleanly. The same command, or --job DIR alone, goes on from there, and does so
    after a crash too. While it runs, heritrixctl --connect DIR can pause, inspect and change it.
    """
    given = read_arguments(CrawlOptions, values, lambda: _stored_settings(values))
    return run_job(checked(CrawlOptions, given), values["seeds"])


def _stored_settings(values: dict[str, Any]) -> dict[str, Any]:
    """Returns the settings of the job to resume, which is found before any file is read."""
    options = CrawlOptions(job=values["job"] or "", since=values["since"] or "")
    seeds = parse_lines(values["urls"], "argument")
    if not (options.job or options.since or seeds.seeds or set(values["seeds"]) - {"-"}):
        return {}
    return stored_settings(job_directory(options, values["seeds"], seeds))


def run_job(options: CrawlOptions, seed_files: list[str], patch: bool = False) -> int:
    refuse_files_as_urls(options.urls, "--seeds")
    with foreground_job(options, seed_files, say) as job:
        load_earlier_job(job.path, job.settings, say, show_reading)
        stats, is_old, is_interrupted = react(lambda it: run_locked(it, job, options, patch))
    if stats.state == JobState.FAILED and stats.status != NO_SEED:
        raise CrawlError(stats.status)
    if options.json:
        data = display.summary_data(job, stats) | {"already_finished": is_old}
        click.echo(msgspec.json.encode(data))
        if is_old:
            say(display.already_finished(job, stats).partition("\n")[0])
    elif is_old:
        click.echo(display.already_finished(job, stats))
    else:
        click.echo(display.summary(job, stats))
    if stats.state == JobState.FAILED:
        raise CrawlError(f"{NO_SEED}; the same command tries again")
    if stats.upload and stats.upload.is_owed:
        path = shlex.quote(display.shown(job.path))
        say(f"heritrixpy: the upload is not finished; to go on: heritrixpy upload {path}")
        return INTERRUPTED if is_interrupted else 1
    return INTERRUPTED if is_interrupted and stats.state == JobState.STOPPED else 0


class _Outcome(NamedTuple):
    stats: Stats
    was_already_finished: bool
    is_interrupted: bool


async def run_locked(
    reactor: Reactor, locked: Job, options: CrawlOptions, patch: bool, only_findings: bool = False
) -> _Outcome:
    service = Service(Runtime(reactor), None, ServiceSettings(), lambda: job.request_stop())
    job: JobRunner = service.manage_only(locked)
    job.tell = say
    listeners, console = Listeners(service), None
    with interruption(reactor, display.restore_terminal) as interrupted:
        verb = "Resuming" if locked.paths.frontier.exists() else "Crawling into"
        say(f"{verb} {display.shown(job.path)}")
        try:
            if options.web is not None:
                from heritrixpy.web.console import Console

                console = Console(service, str(options.web), provide_token(job.path))
                say(f"The console is at {console.link()}")
            if patch:
                say((await patching.queue_gaps(job, only_findings)).message)
            await job.start(options.checkpoint)
            interrupted.addCallback(lambda _: job.interrupt())
            try:
                listeners.on_socket(job.path)
            except CrawlError as error:  # Some file systems hold no sockets.
                say(f"heritrixctl will not reach this crawl: {error}")
            with TerminalProgress() as progress, display.live_progress(reactor, job, progress):
                stats = await job.wait()
                if stats.upload and not job.error:
                    stats = await job.wait_for_upload()
            if isinstance(job.error, UsageError):  # Such as settings that its cluster refuses.
                raise job.error
            is_old = job.was_already_finished and not (stats.queued or patch)
            return _Outcome(stats, is_old, interrupted.called)
        finally:
            await service.end()
            if console:
                await console.close()
            await listeners.close()
            service.close()
