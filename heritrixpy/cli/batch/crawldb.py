"""The commands that write a crawldb, or choose from one."""

import zoneinfo
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from heritrixpy.batch import generate as generating
from heritrixpy.batch import inject as injecting
from heritrixpy.batch import steps
from heritrixpy.batch.crawldb import CrawlDb
from heritrixpy.batch.filters import OPEN, UrlFilters
from heritrixpy.batch.run import inject_into, update_from
from heritrixpy.batch.segment import find_segments, is_segment
from heritrixpy.cli.batch import common
from heritrixpy.cli.batch.common import COUNT, PATH, BatchContext, batch_command, flag, path
from heritrixpy.util.errors import CrawlError, UsageError
from heritrixpy.util.text import counted

_FEW = click.IntRange(1, 100)


@batch_command
@path("crawldb")
@path("url_dir")
@flag("-overwrite", "overwrite", "Replace the records of URLs that are known.")
@flag("-update", "update", "Give them the new metadata, and any score and interval.")
@common.no_filter
@common.no_normalize
def inject(
    run: BatchContext,
    crawldb: Path,
    url_dir: Path,
    overwrite: bool,
    update: bool,
    no_filter: bool,
    no_normalize: bool,
) -> None:
    """Add the URLs in a file, or in a directory of files, to a crawldb."""
    common.one_of({"-overwrite": overwrite, "-update": update}, required=False)
    if overwrite or update:
        run.rules = replace(run.rules, inject_overwrites=overwrite, inject_updates=update)
    inject_into(run, crawldb, url_dir, run.url_filters(not no_filter, not no_normalize))


@batch_command
@path("crawldb")
@path("segments")
@click.option("-topN", "top", metavar="N", type=COUNT, help="Take only the N best by score.")
@click.option(
    "-adddays",
    "add_days",
    metavar="D",
    default=0.0,
    callback=common.finite,
    help="Also take what is due within D days.",
)
@click.option("-expr", "expression", metavar="E", help="Take only the records that E selects.")
@click.option(
    "-maxNumSegments", "rounds", metavar="N", type=_FEW, default=1, help="Fill up to N segments."
)
@click.option(
    "-numFetchers", "fetchers", metavar="N", type=_FEW, default=1, help="Split each in N, by host."
)
@click.option("-hostdb", metavar="H", type=PATH, help="Limit hosts by generate.max.count.expr.")
@common.no_filter
@flag("-noNorm", "no_normalize", "Do not normalize URLs to filter and count them.")
@common.force
def generate(
    run: BatchContext,
    crawldb: Path,
    segments: Path,
    hostdb: Path | None,
    no_filter: bool,
    no_normalize: bool,
    **given: Any,
) -> None:
    """Make segments of the URLs that are due, and print their paths. With none due, exit 1."""
    rules, url_filters = run.rules, run.url_filters(not no_filter, not no_normalize)
    if bool(hostdb) != bool(rules.max_count_expression):
        raise UsageError(
            "-hostdb and -Dgenerate.max.count.expr go together, as in "
            "-hostdb H -Dgenerate.max.count.expr='dnsFailures > 0 ? 0 : 100'"
        )
    choice = generating.Choice(**given)
    made = steps.generate_segments(crawldb, segments, hostdb, choice, rules, url_filters, run)
    if not made:
        raise CrawlError("no URL is due that may be taken, so no segment was made")
    run.print_segments(made)


@batch_command
@path("url_dir")
@path("segments")
@common.filter_flag
@common.normalize_flag
def freegen(
    run: BatchContext, url_dir: Path, segments: Path, filters: bool, normalizes: bool
) -> None:
    """Make a segment of the URLs in a file or directory, without a crawldb."""
    seeds = injecting.SeedReader(url_dir, run.rules, run.url_filters(filters, normalizes), run)
    if not (made := generating.freegen(seeds, segments)):
        raise CrawlError("the filters rejected every URL, so no segment was made")
    run.print_segments(made)


@batch_command
@path("crawldb")
@common.segment_arguments
@common.filter_flag
@common.normalize_flag
@flag("-noAdditions", "no_additions", "Ignore URLs that the crawldb does not know.")
@common.force
def updatedb(
    run: BatchContext,
    crawldb: Path,
    segments: tuple[Path, ...],
    directories: tuple[Path, ...],
    filters: bool,
    normalizes: bool,
    no_additions: bool,
) -> None:
    """Apply the results and links of segments or crawl jobs. Nothing is counted twice."""
    run.rules = replace(run.rules, additions=run.rules.additions and not no_additions)
    update_from(
        run, crawldb, find_segments(segments, directories), run.url_filters(filters, normalizes)
    )


def _merge(
    run: BatchContext, out: Path, sources: tuple[Path, ...], url_filters: UrlFilters
) -> None:
    count = steps.merge_crawldbs(out, sources, run.rules, url_filters, run)
    run.say(f"Made {out}, with {counted(count, 'URL')}")


@batch_command
@path("out")
@path("crawldbs", many=True)
@common.filter_flag
@common.normalize_flag
def mergedb(
    run: BatchContext, out: Path, crawldbs: tuple[Path, ...], filters: bool, normalizes: bool
) -> None:
    """Make a new crawldb of crawldbs or crawl jobs. Each URL's latest fetch wins."""
    _merge(run, out, crawldbs, run.url_filters(filters, normalizes))


@batch_command
@path("old")
@path("new")
@common.accepted("-withMetadata", "No effect: metadata is always kept.")
@click.option("-timeZone", "zone", metavar="ZONE", help="Of a dump's dates, as in Asia/Kolkata.")
def convdb(run: BatchContext, old: Path, new: Path, zone: str | None) -> None:
    """Make a crawldb of a crawl job, a crawldb, or Nutch's readdb -dump in JSON or CSV."""
    if CrawlDb.is_in(old) or is_segment(old) or (old / "current").is_dir():
        return _merge(run, new, (old,), OPEN)
    try:
        place = zoneinfo.ZoneInfo(zone) if zone else None
    except (KeyError, ValueError, OSError):
        raise UsageError(f"-timeZone: {zone} is not a zone such as Europe/Oslo") from None
    count = steps.convert_dump(old, new, place, run)
    return run.say(f"Made {new}, with {counted(count, 'URL')}")
