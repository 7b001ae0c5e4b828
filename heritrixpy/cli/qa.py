"""`heritrixpy qa`."""

import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import click
import msgspec

from heritrixpy.browser.chromium import Browser
from heritrixpy.cli.crawl import CrawlOptions, run_locked
from heritrixpy.cli.display import shown
from heritrixpy.cli.running import say
from heritrixpy.cli.signals import until_interrupted
from heritrixpy.cli.sources import output_path, writing
from heritrixpy.dedup.recrawl import load_earlier_job
from heritrixpy.engine.runtime import Runtime
from heritrixpy.job.directory import in_use
from heritrixpy.job.paths import JobPaths
from heritrixpy.job.status import JobState
from heritrixpy.qa.check import checks_of, distinct_jobs
from heritrixpy.qa.report import html_report, json_report, percent
from heritrixpy.qa.results import open_results
from heritrixpy.reports.registry import rewrite_report
from heritrixpy.runner.job import NO_SEED
from heritrixpy.service.create import foreground_job
from heritrixpy.util.errors import CrawlError, UsageError
from heritrixpy.util.progress import TerminalProgress, show_reading
from heritrixpy.util.text import counted, one_line
from heritrixpy.util.threads import Reactor

_SHOWN = 5


@click.command("qa")
@click.argument("paths", metavar="JOB...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--all", "takes_all", is_flag=True, help="Open every page, and not a sample.")
@click.option(
    "--patch",
    is_flag=True,
    help="Fetch what is missing, and check again, while that gains anything.",
)
@click.option("--restart", is_flag=True, help="Forget the results of earlier checks.")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="The HTML report. Default: reports/qa-report.html in the first JOB.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
def command(
    paths: tuple[Path, ...],
    takes_all: bool,
    patch: bool,
    restart: bool,
    output: Path | None,
    as_json: bool,
) -> None:
    """Open archived pages in Chromium, answered from the archive alone, to find what they lack.

    It takes the seeds and a sample of each group of like pages, and without --patch asks no
    server. Its findings join `heritrixpy report JOB quality`, and `heritrixpy patch` fetches them.
    The pages of several JOBs are answered from all of them. A collection stands for its latest run.

    After Ctrl-C or a crash, the same command goes on where it was. The exit status is 0 if the
    check was made, whatever it found.
    """
    jobs = distinct_jobs(list(paths))
    default = JobPaths(jobs[0]).qa_report
    output = output_path(output or default, paths, default.name)
    if str(output) == "-":
        raise UsageError("the report cannot go to standard output; give a file, or use --json")
    for job in filter(in_use, jobs) if patch else ():
        raise CrawlError(f"{job} is running; leave out --patch, and then use heritrixctl patch")
    try:
        until_interrupted(lambda reactor: _check(reactor, jobs, takes_all, patch, restart))
    except click.Abort:
        say(f"Stopped. The same command{' without --restart' * restart} goes on from here.")
        raise
    with writing(output) as file:
        file.writelines(html_report(jobs))
    for job in jobs:
        rewrite_report(job, "quality")
    if as_json:
        report = one_line(str(output.absolute()))
        click.echo(msgspec.json.encode({"report": report, "jobs": list(map(json_report, jobs))}))
    else:
        lines = [line for job in jobs for line in (*_lines(job, patch), "")]
        click.echo("\n".join(map(one_line, [*lines, f"Report: {shown(output.absolute())}"])))


async def _check(
    reactor: Reactor, jobs: list[Path], takes_all: bool, patch: bool, restart: bool
) -> None:
    async def crawl(path: Path, only_findings: bool) -> None:
        progress.clear()
        options = CrawlOptions(job=str(path))
        with foreground_job(options, [], say) as job:
            load_earlier_job(job.path, job.settings, say, show_reading)
            stats, _, is_interrupted = await run_locked(reactor, job, options, True, only_findings)
        if is_interrupted or stats.state == JobState.STOPPED:
            raise click.Abort
        if stats.state == JobState.FAILED and stats.status != NO_SEED:
            raise CrawlError(stats.status)

    with TerminalProgress() as progress:
        browser = partial(Browser, reactor)
        async with checks_of(Runtime(reactor), browser, jobs, progress, restart) as checks:
            for check in checks:
                await check.run(takes_all)
                if patch:
                    await check.patch(takes_all, crawl)


def _lines(job: Path, was_patched: bool) -> Iterator[str]:
    with open_results(job) as results:
        found, seeds = results.summary(), results.seeds(_SHOWN)
        pages, missing = results.pages(_SHOWN), results.missing(_SHOWN)
    path, lacked = shlex.quote(shown(job.absolute())), found.needed - found.held
    rest = "; --all opens the rest" if found.opened < found.pages else ""
    yield f"{found.name}: opened {found.opened:,} of {counted(found.pages, 'page')}{rest}."
    if found.share is not None:
        ruled_out = f"; settings or robots.txt rule out {found.ruled_out:,}" * bool(found.ruled_out)
        amount = f"{found.held:,} of the {counted(found.needed, 'URL')} that they need"
        share = percent(found.share) + " in this sample" * bool(rest)
        yield f"  Archived  {share}: {amount}{ruled_out}"
        faults = f"{found.broken_pages:,} broken, {found.incomplete_pages:,} incomplete"
        empty = f"; {found.empty_pages:,} that the site itself left blank or did not find"
        yield f"  Pages     {faults}{empty * bool(found.empty_pages)}"
    yield f"  Seeds     {', '.join(f'{n:,} {it}' for it, n in found.verdicts.items() if n) or 0}"
    yield from ("", "Seeds, worst first:") if seeds else ()
    for seed in seeds:
        yield f"  {seed.verdict:<14}{seed.url}"
        yield from (f"{'':18}{it}" for it in seed.reasons)
    if faulty := [it for it in pages if it.gap or it.lacks]:
        yield from ("", "Worst pages:")
        for page in faulty:
            yield f"  {page.gap or f'lacks {page.lacks:,}':<13} {page.url}"
    if missing:
        yield from ("", f"Missing{f', the worst {_SHOWN} of {lacked:,}' * (lacked > _SHOWN)}:")
        for it in missing:
            yield f"  {it.cause:<13} {f'{it.method} '.removeprefix('GET ')}{it.url}"
        yield from ("", f"To list them:   heritrixpy report {path} quality")
        if lacked > found.ruled_out and not was_patched:
            yield f"To fetch them:  heritrixpy qa {path} --patch"
