"""`heritrixpy import-job`: a job directory from a Heritrix configuration."""

import shlex
from pathlib import Path

import click
import msgspec

from heritrixpy.heritrix.importer.job import read_job
from heritrixpy.job.directory import HERITRIX_FILES, Job
from heritrixpy.runner.changes import changed_job
from heritrixpy.util.errors import UsageError
from heritrixpy.util.text import counted, one_line


@click.command("import-job")
@click.argument("source", metavar="FILE", type=click.Path(path_type=Path))
@click.argument("directory", metavar="JOB", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def command(source: Path, directory: Path, as_json: bool) -> None:
    """Make the job JOB from an order.xml or a crawler-beans.cxml.

    Seeds, overrides, SURT files and cookies are taken from where FILE says they are. Every setting
    that could not be carried over is listed. Nothing is fetched.
    """
    imported, job = read_job(source), Job(directory)
    if job.exists or any((job.path / name).exists() for name in HERITRIX_FILES):
        raise UsageError(f"{job.path} already holds a job or its seeds; name a new directory")
    with changed_job(job, imported.changes):
        pass

    seeds, omissions = len(set(job.seeds.seeds)), imported.omissions
    if as_json:
        left = [omission._asdict() for omission in omissions]
        result = {"job": str(job.path), "seeds": seeds, "not_carried_over": left}
        result["environment"] = imported.variables
        click.echo(msgspec.json.encode(result))
        return
    lines = [f"Imported {source} into {directory}, with {counted(seeds, 'seed')}."]
    if imported.variables:
        lines.append(f"Taken from the environment: {', '.join(imported.variables)}")
    if omissions:
        lines.append(f"Not carried over ({len(omissions)}):")
        lines += [f"  {setting}: {reason}" for setting, reason in omissions]
    start = f"heritrixpy crawl --job {shlex.quote(str(directory))}"
    lines.append(f"To start it: {start}{'' if seeds else ' --seeds FILE'}")
    click.echo("\n".join(map(one_line, lines)))
