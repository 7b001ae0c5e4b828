"""`heritrixpy crawl`: one job, in the foreground."""

import os
import re
import signal
from pathlib import Path
from typing import Annotated, Any

import click
import msgspec
from twisted.internet.defer import Deferred

from heritrixpy.cli import display
from heritrixpy.cli.counting import counting
from heritrixpy.cli.files import read_arguments, refuse_files_as_urls, stored_settings
from heritrixpy.cli.reacting import react
from heritrixpy.cli.running import INTERRUPTED, say
from heritrixpy.control.listeners import Listeners
from heritrixpy.dedup.recrawl import load_earlier_job
from heritrixpy.engine.recovery import check_journal, request_recovery, seeds_in
from heritrixpy.engine.runtime import Runtime
from heritrixpy.job.checkpoints import find_checkpoint
from heritrixpy.job.directory import Job
from heritrixpy.job.observe import observe
from heritrixpy.job.output import refuse_foreign_output
from heritrixpy.job.status import JobState, Stats
from heritrixpy.runner.job import NO_SEED, JobRunner
from heritrixpy.seeds.parse import SeedList, parse_lines
from heritrixpy.service.config import ServiceSettings, provide_token
from heritrixpy.service.home import Service
from heritrixpy.service.options import JobOptions
from heritrixpy.settings.paths import anchored, inherited
from heritrixpy.urls.parse import host_of
from heritrixpy.util.arguments import checked, click_parameters, flag, option
from heritrixpy.util.errors import CrawlError, UsageError
from heritrixpy.util.threads import Reactor


class CrawlOptions(JobOptions, frozen=True, kw_only=True):
    job: Annotated[
        str,
        option("DIR", "Where everything is kept. Default: crawl-HOST in the current directory."),
    ] = ""
    checkpoint: Annotated[
        str, option("NAME", "Go back to this checkpoint first, or to `latest`.")
    ] = ""
    recover: Annotated[
        str, option("JOURNAL", "Go on from another crawl's recover.gz, ours or Heritrix's.")
    ] = ""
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
    """Of the job that the command resumes, which is found before any file is read."""
    options = CrawlOptions(job=values["job"] or "", since=values["since"] or "")
    seeds = parse_lines(values["urls"], "argument")
    if not (options.job or options.since or seeds.seeds or set(values["seeds"]) - {"-"}):
        return {}
    return stored_settings(_directory(options, values["seeds"], seeds))


def run_job(options: CrawlOptions, seed_files: list[str], patch: bool = False) -> int:
    job, interrupts = _prepare(options, seed_files), _Interrupts()
    try:
        before = None if options.checkpoint or patch else observe(job.path)
        stats = react(lambda reactor: _crawl(reactor, job, options, patch, interrupts))
    finally:
        job.unlock()
    if stats.state == JobState.FAILED and stats.status != NO_SEED:
        raise CrawlError(stats.status)
    is_old = bool(before and display.nothing_new(before, stats))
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
    return INTERRUPTED if interrupts.came and stats.state == JobState.STOPPED else 0


def _job_to_repeat(options: CrawlOptions) -> Job | None:
    """--since with no seeds takes the earlier job's, and its settings."""
    if not options.since or options.urls or options.seeds or options.recover:
        return None
    if Job(_directory(options, [], SeedList())).exists:
        return None
    earlier = Job(Path(options.since))
    if not earlier.seeds.seeds:
        raise UsageError(f"{options.since} holds no job with seeds; give the URLs to crawl")
    return earlier


def _directory(options: CrawlOptions, seed_files: list[str], seeds: SeedList) -> Path:
    """The same command gives the same directory, even after the seeds file has changed."""
    if options.job:
        return Path(options.job)
    if options.since:
        earlier = Path(options.since).resolve().name
        again = re.fullmatch(r"(.*-recrawl)(\d*)", earlier)
        return Path(f"{again[1]}{int(again[2] or 1) + 1}" if again else f"{earlier}-recrawl")
    named = [Path(name).stem for name in seed_files if name != "-"]
    name = named[0] if named else host_of(seeds.seeds[0].url)
    return Path("crawl-" + re.sub(r"[^\w.-]+", "_", name.strip("[]"))[:100])


def _prepare(options: CrawlOptions, seed_files: list[str]) -> Job:
    refuse_files_as_urls(options.urls, "--seeds")
    changes = options.changes()
    if options.recover:
        check_journal(Path(options.recover))
        has_seeds = options.job and Job(Path(options.job)).seeds.seeds
        if not (options.urls or options.seeds or has_seeds):
            say("Taking the seeds from the journal, which knows of no subdomains and no + lines")
            changes.seeds = seeds_in(Path(options.recover))
    earlier = _job_to_repeat(options)
    if earlier:
        changes.seeds = earlier.seeds
    for problem in changes.seeds.problems:
        say(f"Skipped {problem}")
    if (options.urls or options.seeds) and not changes.seeds.seeds:
        raise UsageError("there is no usable seed; give a URL such as https://example.org/")
    if not (options.job or options.since or changes.seeds.seeds):
        raise UsageError("give a URL to crawl, --seeds FILE, or --job DIR to resume")
    job = Job(_directory(options, seed_files, changes.seeds))
    changes.settings = anchored(changes.settings, job.path, Path.cwd())
    if earlier:
        changes.settings[:0] = inherited(earlier.table, earlier.path, job.path)
        if changes.cookies is None and earlier.paths.cookies.exists():
            changes.cookies = earlier.paths.cookies.read_bytes()
    if job.paths.seeds.resolve() not in [Path(name).resolve() for name in seed_files]:
        for problem in job.seeds.problems:
            say(f"Skipped {problem}")
    if options.checkpoint:
        changes.checkpoint = find_checkpoint(job.path, options.checkpoint).name
    is_node = job.check(changes).get("cluster", {}).get("redis")  # Then its cluster has seeds.
    if not (changes.seeds.seeds or job.seeds.seeds or is_node):
        raise UsageError(f"{job.path} holds no job with seeds; give a URL to start one")
    if not (job.paths.frontier.exists() or options.checkpoint):
        refuse_foreign_output(job.path)  # Before an empty state takes the lost one's place.
    job.lock()
    for notice in job.change(changes):
        say(notice)
    if options.recover:
        request_recovery(job, Path(options.recover))
    load_earlier_job(job.path, job.settings, say, counting)
    return job


class _Interrupts:
    """The first signal stops the crawl cleanly. A second Ctrl-C ends it at once, which is safe."""

    came = False

    def stop(self, reactor: Reactor, job: JobRunner) -> None:
        def handle(number: int, frame: object) -> None:
            if self.came and number == signal.SIGINT:
                display.restore_terminal()
                os._exit(INTERRUPTED)
            self.came = True
            reactor.callFromThread(lambda: Deferred.fromCoroutine(job.withdraw()))

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, handle)


async def _crawl(
    reactor: Reactor, locked: Job, options: CrawlOptions, patch: bool, interrupts: _Interrupts
) -> Stats:
    service = Service(
        Runtime(reactor), None, ServiceSettings(), lambda: Deferred.fromCoroutine(job.withdraw())
    )
    job: JobRunner = service.manage_only(locked)
    job.tell = say
    listeners = Listeners(service)
    interrupts.stop(reactor, job)
    verb = "Resuming" if locked.paths.frontier.exists() else "Crawling into"
    say(f"{verb} {display.shown(job.path)}")
    console = None
    try:
        if options.web is not None:
            from heritrixpy.web.console import Console

            endpoint = f"tcp:{options.web}:interface=127.0.0.1"
            console = Console(service, endpoint, provide_token(job.path))
            say(f"The console is at {console.link()}")
        if patch:
            say((await service.editor(job.name).patch()).message)
        await job.start(options.checkpoint)
        try:
            listeners.on_socket(job.path)
        except CrawlError as error:  # Some file systems hold no sockets.
            say(f"heritrixctl will not reach this crawl: {error}")
        with display.live_progress(reactor, job):
            stats = await (job.withdraw() if interrupts.came else job.wait())
        if job.refusal:
            raise job.refusal
        return stats
    finally:
        await service.end()
        if console:
            await console.close()
        await listeners.close()
        service.close()
