"""`heritrixpy hoppath`, with the arguments and output of Heritrix's hoppath.pl."""

import re
from pathlib import Path

import click
import msgspec

from heritrixpy.cli.running import say
from heritrixpy.heritrix.hoppath import trace
from heritrixpy.util.text import one_line


@click.command("hoppath")
@click.argument("log", metavar="CRAWL.LOG", type=click.Path(path_type=Path))
@click.argument("prefix", metavar="URI_PREFIX")
@click.option("--json", "as_json", is_flag=True, help="Print the steps as JSON.")
def command(log: Path, prefix: str, as_json: bool) -> None:
    """Show the path from a seed to the first URL, in sorted order, that starts with URI_PREFIX.

    The log may be Heritrix's, gzipped, or given as its job's directory. Rotated files beside it
    are read too.
    """
    steps = trace(log, prefix, say)
    if steps and steps[0].via:
        say(f"The path breaks off: the log does not lead from a seed to {steps[0].via}")
    if as_json:
        click.echo(msgspec.json.encode([step._asdict() for step in steps]))
        return
    if not steps:
        click.echo(one_line(f"URL prefix not found: {prefix}."))
    for depth, step in enumerate(steps):
        date = re.sub("[T:]", "-", step.time[:19])
        click.echo(one_line(f"{date} {' ' * depth}{step.hop or '-'} {step.url}"))
