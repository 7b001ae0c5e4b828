"""`readdb`, `readlinkdb` and `readseg`."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from typing import Any

import click

from heritrixpy.batch import readseg as reading
from heritrixpy.batch import steps
from heritrixpy.batch.linkdb import Link, open_linkdb
from heritrixpy.batch.readdb import best_scored, matching, url_matcher
from heritrixpy.batch.segment import Segment, find_segments
from heritrixpy.batch.sources import open_crawldb
from heritrixpy.batch.spelling import FORMATS, fields, java_float, record_lines
from heritrixpy.batch.stats import statistics
from heritrixpy.cli.batch import common
from heritrixpy.cli.batch.common import (
    COUNT,
    PATH,
    BatchContext,
    batch_command,
    flag,
    path,
    whole_number,
)
from heritrixpy.util.errors import CrawlError, UsageError
from heritrixpy.util.text import one_line

_dump = click.option(
    "-dump", "out", metavar="OUT", type=PATH, help="Write all into a new directory; - prints it."
)
_regex = click.option("-regex", metavar="R", help="Dump only URLs that R matches as a whole.")


@batch_command
@path("crawldb")
@click.argument("min_score", type=float, required=False, callback=common.finite)
@flag("-stats", "stats", "Print statistics.")
@flag("-sort", "by_host", "With -stats, count each status by host.")
@click.option("-url", metavar="U", help="Print the record of a URL.")
@click.option(
    "-topN",
    "top",
    metavar="N OUT",
    type=(COUNT, PATH),
    help="Write the N best scores, none below MIN_SCORE.",
)
@_dump
@click.option("-format", type=click.Choice([*FORMATS, "crawldb"]), help="Default: normal.")
@click.option("-status", metavar="NAME", help="Dump only this status, such as db_gone.")
@_regex
@click.option(
    "-retry", metavar="MIN", type=whole_number(0, 2**31), help="Dump only from MIN tries."
)
@click.option("-expr", "expression", metavar="E", help="Dump only the records that E selects.")
@click.option("-sample", metavar="F", type=click.FloatRange(0, 1), help="Dump this fraction.")
def readdb(
    run: BatchContext,
    crawldb: Path,
    min_score: float | None,
    stats: bool,
    by_host: bool,
    url: str | None,
    top: tuple[int, Path] | None,
    out: Path | None,
    format: str | None,
    **given: Any,
) -> None:
    """Read a crawldb or a crawl job."""
    common.one_of({"-stats": stats, "-url": url, "-dump": out, "-topN": top})
    if not out and any(value is not None for value in (format, *given.values())):
        raise UsageError("-format, -status, -regex, -retry, -expr and -sample go with -dump")
    if (by_host and not stats) or (min_score is not None and not top):
        raise UsageError("-sort goes with -stats, and a least score with -topN")
    with open_crawldb(crawldb, run.rules, run) as db, db.watched(run, "reading the crawldb"):
        if stats:
            run.print(statistics(db, by_host, run))
        elif url is not None:
            datum = db.get(common.typed_url(url))
            run.print([one_line(f"URL: {url}"), *(record_lines(datum) if datum else ["not found"])])
        elif top:
            best = best_scored(db, top[0], min_score or 0)
            run.write(top[1], (fields(java_float(it.score), it.url) for it in best))
        elif out and format != "crawldb":
            run.write(out, FORMATS[format or "normal"](matching(db, run, **given)))
        elif out:
            if str(out) == "-":
                raise UsageError("-format crawldb needs a directory, and cannot be printed")
            steps.write_crawldb(out, matching(db, run, **given), db.seed_hosts)


def _inlink(source: str, anchor: str) -> str:
    return one_line(f"fromUrl: {source} anchor: {anchor}")


def _entries(links: Iterable[Link]) -> Iterator[str]:
    for target, its_links in groupby(links, key=lambda link: link[0]):
        yield f"{target}\tInlinks:"
        yield from (f" {_inlink(source, anchor)}" for _, source, anchor in its_links)
        yield ""


@batch_command
@path("linkdb")
@click.option("-url", metavar="U", help="Print the links to a URL.")
@_dump
@_regex
def readlinkdb(
    run: BatchContext, linkdb: Path, url: str | None, out: Path | None, regex: str | None
) -> None:
    """Read a linkdb, or the links of a crawl job."""
    common.one_of({"-url": url, "-dump": out})
    matches = url_matcher(regex, run)
    with open_linkdb(linkdb, run.rules, run) as db:
        if out:
            run.write(out, _entries(it for it in run.counting(db, "links read") if matches(it[0])))
        else:
            inlinks = db.inlinks(common.typed_url(url or ""))
            run.print([_inlink(*it) for it in inlinks] or [" - no link information."])


def _part_flags(function: common.F) -> common.F:
    for part in reversed(reading.PARTS):
        function = flag(f"-no{part}", part, f"Leave out the {part} part.")(function)
    return function


@batch_command
@click.argument("arguments", metavar="SEGMENT... [OUT | URL]", nargs=-1)
@flag("-list", "lists", "List the segments.")
@click.option("-dir", "directories", type=PATH, multiple=True, help="List all in this directory.")
@flag("-dump", "dumps", "Write all of SEGMENT into OUT/dump; - prints it.")
@flag("-get", "gets", "Print what SEGMENT has of URL.")
@_part_flags
def readseg(
    run: BatchContext,
    arguments: tuple[str, ...],
    lists: bool,
    directories: tuple[Path, ...],
    dumps: bool,
    gets: bool,
    **left_out: bool,
) -> None:
    """Read segments or crawl jobs."""
    common.one_of({"-list": lists, "-dump": dumps, "-get": gets})
    parts = [part for part in reading.PARTS if not left_out[part]]
    if lists:
        segments = find_segments(map(Path, arguments), directories)
        return run.print([reading.LIST_HEADER, *(reading.listing(it, parts) for it in segments)])
    if len(arguments) != 2 or directories:
        raise UsageError("write readseg -dump SEGMENT OUT, or readseg -get SEGMENT URL")
    with ExitStack() as stack:
        reader = reading.SegmentReader(Segment(Path(arguments[0])), parts, stack)
        if dumps:
            return run.write(Path(arguments[1]), reader.dump(run), "dump")
        if not (lines := list(reader.get(common.typed_url(arguments[1])))):
            raise CrawlError(f"{arguments[0]} has nothing of {arguments[1]}")
        return run.print(lines)
