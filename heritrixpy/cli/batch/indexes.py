"""`index`, `dedup` and `merge`, with the arguments of Nutch 0.9."""

from pathlib import Path

import click

from heritrixpy.batch.crawldb import CrawlDb
from heritrixpy.batch.duplicates import DEFAULT_ORDER, GROUPS, mark_duplicates
from heritrixpy.batch.run import dedup_indexes, index_into, merge_indexes
from heritrixpy.batch.segment import find_segments, is_segment
from heritrixpy.cli.batch import common
from heritrixpy.cli.batch.common import BatchContext, batch_command, path
from heritrixpy.util.errors import UsageError
from heritrixpy.util.text import counted


@batch_command
@path("indexes")
@path("crawldb")
@path("linkdb", required=False)
@common.segment_arguments
@click.option("-linkdb", "later_linkdb", hidden=True)
@click.option("-deleteGone", "delete_gone", is_flag=True, hidden=True)
def index(
    run: BatchContext,
    indexes: Path,
    crawldb: Path,
    linkdb: Path | None,
    segments: tuple[Path, ...],
    directories: tuple[Path, ...],
    **of_nutch_1: object,
) -> None:
    """Make a new index of segments, with the crawldb's scores and the linkdb's anchors."""
    if not linkdb or any(of_nutch_1.values()) or CrawlDb.is_in(indexes):
        raise UsageError("index takes Nutch 0.9's arguments: NEW_INDEX CRAWLDB LINKDB SEGMENT...")
    index_into(run, indexes, crawldb, linkdb, find_segments(segments, directories))


@batch_command
@click.argument("paths", metavar="INDEXES... | CRAWLDB", type=common.PATH, nargs=-1, required=True)
@click.option("-group", type=click.Choice(list(GROUPS)), help="Compare only within one of these.")
@click.option("-compareOrder", "order", metavar="LIST", help=f"Default: {DEFAULT_ORDER}.")
def dedup(run: BatchContext, paths: tuple[Path, ...], group: str | None, order: str | None) -> None:
    """Remove duplicate pages from indexes, or mark them db_duplicate in a crawldb."""
    if len(paths) == 1 and (CrawlDb.is_in(paths[0]) or is_segment(paths[0])):
        with CrawlDb.writing(paths[0], create=False) as db:
            count = mark_duplicates(db, group or "none", order or DEFAULT_ORDER, run)
        run.say(f"Marked {counted(count, 'duplicate')}")
    elif group or order:
        raise UsageError("-group and -compareOrder go with one crawldb")
    else:
        dedup_indexes(run, paths)


@batch_command
@common.accepted("-workingdir", "No effect: the work is done beside OUT_INDEX.", "DIR")
@path("out_index")
@path("indexes", many=True)
def merge(run: BatchContext, out_index: Path, indexes: tuple[Path, ...]) -> None:
    """Make a new index that has the pages of all these."""
    merge_indexes(run, out_index, indexes)
