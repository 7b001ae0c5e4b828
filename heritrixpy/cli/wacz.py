"""`heritrixpy wacz`."""

from contextlib import closing
from pathlib import Path

import click
import msgspec

from heritrixpy.captures.lineage import lineage
from heritrixpy.cli.running import say
from heritrixpy.cli.sources import output_path, paths_argument, writing
from heritrixpy.replay.cdxj import CdxjIndex
from heritrixpy.replay.sources import Sources
from heritrixpy.replay.wacz import gaps_in, runs_among, write_wacz
from heritrixpy.util.errors import CrawlError, UsageError
from heritrixpy.util.text import counted, one_line


@click.command("wacz")
@paths_argument
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Default: JOB/NAME.wacz, after the job's name.",
)
@click.option("--title", help="For viewers to show. Default: the collection's title, or the name.")
@click.option(
    "--originals",
    metavar="PATH",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="A job, directory or file with originals of revisits, if they have moved. Repeatable.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def command(
    paths: tuple[Path, ...],
    output: Path | None,
    title: str | None,
    originals: tuple[Path, ...],
    as_json: bool,
) -> int:
    """Pack a crawl's archives, with an index, a list of pages and the logs, into one WACZ file.

    A collection's directory stands for all its runs.

    The originals of its revisits are copied from the earlier jobs. A job that is running or was
    killed is packed as of its last commit. The exit status is 1 if anything is missing.
    """
    name, sources = paths[0].resolve().name, Sources(paths, say)
    output = output_path(output, paths, f"{name}.wacz")
    if runs := runs_among(sources.jobs):
        title = title or runs[-1].title
    if str(output) == "-":
        raise UsageError("a WACZ cannot go to standard output; give a file")
    with closing(CdxjIndex(sources.archives, sources.warn)) as index:
        if not index.readable:
            raise CrawlError("there is no record to pack")
        index.borrow_originals(lineage([*originals, *sources.crawls]))
        lacking, (orphans, example) = sources.lacking, index.without_original()
        if orphans:
            lacking.append(f"no original was found for {counted(orphans, 'revisit')}")
            say(f"{example} will not replay; say where the earlier crawls are, with --originals")
        if lacking and output.is_file():  # It may be the only whole copy that is left.
            say(f"{output} is left as it is")
            output = output.with_suffix(".incomplete.wacz")
        with writing(output) as file:
            packed = write_wacz(index, title or name, lacking, file, sources.jobs)
    if as_json:
        result = {"wacz": one_line(str(output)), **packed._asdict()}
        result |= {"revisits_without_original": orphans, "complete": not lacking}
        click.echo(msgspec.json.encode(result))
    else:
        more = f", and {counted(packed.originals, 'earlier original')}" if packed.originals else ""
        say(
            f"Packed {counted(packed.captures, 'capture')} of {counted(packed.files, 'file')}{more}"
        )
        if gaps := gaps_in(sources.jobs):
            say(f"Its description says that it is incomplete: {'; '.join(gaps)}")
        click.echo(one_line(str(output)))
    if lacking:
        say(f"{output} is incomplete: {'; '.join(lacking)}")
    return 1 if lacking else 0
