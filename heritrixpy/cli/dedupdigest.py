"""`heritrixpy dedupdigest`."""

from pathlib import Path
from typing import Any

import click

from heritrixpy.cli.running import say
from heritrixpy.dedup.build import Selection, build_index
from heritrixpy.dedup.index import About
from heritrixpy.util.errors import UsageError
from heritrixpy.util.progress import show_reading
from heritrixpy.util.text import counted


def _reads_log(iterator: str | None) -> bool | None:
    """Parses --iterator, which may also be one of the DeDuplicator's class names."""
    if iterator is None:
        return None
    name = iterator.lower().removesuffix("iterator")
    if not name.endswith(("crawllog", "crawl.log", "arc")):
        raise UsageError(f"--iterator {iterator} is unknown; give crawl.log or warc")
    return name.endswith("log")


@click.command("dedupdigest")
@click.argument(
    "sources", metavar="SOURCE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.argument("target", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--mode",
    type=click.Choice(["URL", "HASH", "BOTH"], case_sensitive=False),
    default="BOTH",
    help="How it can be searched. Default: BOTH.",
)
@click.option("-s", "--equivalent", is_flag=True, help="Let equivalent URLs be found.")
@click.option("-t", "--timestamp", is_flag=True, help="Accepted. Times are always stored.")
@click.option("-e", "--etag", is_flag=True, help="Store ETags, which only archives have.")
@click.option(
    "-m",
    "--mime",
    metavar="REGEXP",
    default="^text/.*",
    help="Types to leave out. Default: ^text/.*",
)
@click.option("-w", "--whitelist", is_flag=True, help="Take only the types that match, instead.")
@click.option("-a", "--add", is_flag=True, help="Add to the index, and do not replace it.")
@click.option("-r", "--origin", metavar="NAME", help="Store origins; this one where none is given.")
@click.option("-d", "--skip-duplicates", is_flag=True, help="Leave out what is marked duplicate.")
@click.option(
    "-l", "--minsize", metavar="BYTES", default=-1, help="Leave out bodies of this size or less."
)
@click.option("-i", "--iterator", metavar="KIND", help="Read SOURCE as crawl.log, or as warc.")
def command(sources: tuple[Path, ...], target: Path, **options: Any) -> int:
    """Index an earlier crawl for the DeDuplicator, in the directory TARGET.

    Each SOURCE is a crawl.log, a WARC or ARC file, a directory of them, or a job directory. To use
    the index:  heritrixpy crawl --set dedup.index-location=TARGET URL

    The exit status is 1 if any part of a source could not be read.
    """
    names = ("mime", "whitelist", "skip_duplicates", "minsize", "etag", "origin")
    selection, mode = Selection(**{name: options[name] for name in names}), options["mode"]
    damaged = build_index(
        sources,
        target,
        About(mode != "HASH", mode != "URL", options["equivalent"]),
        selection,
        reads_log=_reads_log(options["iterator"]),
        add=options["add"],
        say=say,
        counting=show_reading,
    )
    if selection.unresolved:
        say(f"Left out {counted(selection.unresolved, 'duplicate')} with no original named")
    click.echo(f"Indexed {selection.indexed} items (skipped {selection.read - selection.indexed})")
    if damaged:
        say(f"The index is incomplete: not all of {', '.join(map(str, damaged))} could be read")
    return 1 if damaged else 0
