"""`heritrixpy status`."""

import shlex
from collections.abc import Iterator
from pathlib import Path

import click
import msgspec

from heritrixpy.cli.formats import chosen_format, format_options
from heritrixpy.cli.nodes import ask_node
from heritrixpy.cli.results import problem_lines, upload_text
from heritrixpy.job.directory import in_use
from heritrixpy.job.observe import observe
from heritrixpy.job.status import JobState, Stats, reason_in
from heritrixpy.reports.table import as_csv as csv_text
from heritrixpy.util.text import byte_size, duration, one_line

_PROBLEMS_SHOWN = 5


def _lines(job: Path, now: Stats) -> Iterator[str]:
    why = reason_in(now.status)
    yield f"{now.name}: {now.state}" + (f" ({why})" if why.lower() not in ("", now.state) else "")
    yield f"  Fetched   {now.documents:,}, {byte_size(now.bytes)}, in {duration(now.seconds)}"
    retired = f", of which {now.retired:,} on hosts that are set aside" if now.retired else ""
    yield f"  Queued    {now.queued:,}{retired}"
    if now.upload:
        yield f"  Upload    {upload_text(now.upload)}"
    yield f"  Failed    {now.failures:,}"
    yield f"  Problems  {sum(problem.urls for problem in now.problems):,}"
    for problem in now.problems[:_PROBLEMS_SHOWN]:
        yield f"{problem.urls:>13,}  {problem.cause:<20} {problem.example}"
    yield from problem_lines(now.dead_ends, "Seeds that led nowhere")
    if now.state in (JobState.STOPPED, JobState.FAILED) or (
        now.state == JobState.FINISHED and now.queued
    ):
        yield f"To go on:  heritrixpy crawl --job {shlex.quote(str(job))}"
    if now.upload and now.upload.is_owed and not in_use(job):
        yield f"To upload: heritrixpy upload {shlex.quote(str(job))}"


@click.command("status")
@click.argument("job", type=click.Path(path_type=Path))
@format_options
def command(job: Path, as_json: bool, as_csv: bool) -> None:
    """Say what state JOB is in and how far it has come, whether or not it is running."""
    format, stats = chosen_format(as_json, as_csv), ask_node(job, "stats") or observe(job)
    if format == "json":
        click.echo(msgspec.json.encode(stats))
    elif format == "csv":
        cells = {"name": "", "state": "", "status": ""} | msgspec.to_builtins(stats)
        cells["problems"] = sum(problem.urls for problem in stats.problems)
        cells["dead_ends"] = sum(seed.urls for seed in stats.dead_ends)
        cells["sign_out_links"] = len(stats.sign_out_links)
        cells["upload"] = stats.upload.state if stats.upload else ""
        click.echo(csv_text(list(cells), [list(cells.values())]), nl=False)
    else:
        click.echo("\n".join(map(one_line, _lines(job, stats))))
