"""Changes or removes single seeds of a collection. All of it blocks."""

from msgspec.structs import replace

from heritrixpy.job.collection import DescribedSeed
from heritrixpy.service.collections.define import with_pairs
from heritrixpy.service.collections.frequencies import parse_frequency
from heritrixpy.service.collections.options import SeedOptions
from heritrixpy.service.collections.records import SeedSheet
from heritrixpy.service.collections.seed_changes import require_seeds
from heritrixpy.service.collections.sheets import (
    UNREAD_DEPTH,
    SheetReader,
    clean,
    parse_depth,
    require_exportable,
    url_of,
)
from heritrixpy.urls.parse import BadURL
from heritrixpy.util.errors import CrawlError, UsageError
from heritrixpy.util.text import one_line


def _places(sheet: SeedSheet) -> dict[str, int]:
    return {url_of(it): place for place, it in enumerate(sheet.seeds)}


def _place_of(typed: str, places: dict[str, int]) -> int:
    try:
        return places[url_of(DescribedSeed(typed.strip()))]
    except (BadURL, KeyError):
        raise CrawlError(f"{one_line(typed[:200])} is not a seed of this collection") from None


def _with_seeds(sheet: SeedSheet, seeds: list[DescribedSeed]) -> SeedSheet:
    used = {name: None for it in seeds for name in it.metadata}
    columns = [it for it in dict.fromkeys([*sheet.columns, *used]) if it in used]
    return replace(sheet, seeds=seeds, columns=columns)


def without_seeds(sheet: SeedSheet, urls: list[str]) -> SeedSheet:
    """`urls` may also hold lines that start with + or -."""
    places = _places(sheet)
    gone = {_place_of(it, places) for it in urls if it not in sheet.scope_lines}
    if not (seeds := [it for place, it in enumerate(sheet.seeds) if place not in gone]):
        raise UsageError("a collection needs a seed; add another first, or remove the collection")
    lines = [it for it in sheet.scope_lines if it not in urls]
    return replace(_with_seeds(sheet, seeds), scope_lines=lines)


def _frequency(text: str) -> str:
    if frequency := text.strip() and parse_frequency(text):
        return frequency
    if text.strip():
        raise UsageError(
            f'the frequency "{one_line(text[:60])}" is not known; '
            "give one such as daily, monthly, every 10 days, once or never"
        )
    return ""


def with_changed_seed(sheet: SeedSheet, url: str, options: SeedOptions) -> SeedSheet:
    places = _places(sheet)
    place = _place_of(url, places)
    seed = sheet.seeds[place]
    if options.url is not None:
        read = SheetReader([options.url], [])
        require_seeds(read.sheet, read)
        seed = replace(seed, url=read.sheet.seeds[0].url)
        if places.get(url_of(seed), place) != place:
            raise UsageError(f"{seed.url} is a seed already")
    if options.title is not None:
        seed = replace(seed, title=clean(options.title))
    if options.frequency is not None:
        seed = replace(seed, frequency=_frequency(options.frequency))
    if options.depth is not None:
        try:
            seed = replace(seed, depth=parse_depth(clean(options.depth)))
        except ValueError as error:
            raise UsageError(one_line(str(error))) from None
        seed = replace(seed, metadata=with_pairs(seed.metadata, [f"{UNREAD_DEPTH}="]))
    seed = replace(seed, metadata=with_pairs(seed.metadata, options.metadata, sheet.columns))
    require_exportable([seed.title, seed.frequency, *seed.metadata.values()], "the seed")
    return _with_seeds(sheet, [*sheet.seeds[:place], seed, *sheet.seeds[place + 1 :]])
