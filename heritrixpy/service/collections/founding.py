"""Makes a collection, or brings a removed one back with its runs."""

from pathlib import Path

from msgspec.structs import replace

from heritrixpy.service.collections import define
from heritrixpy.service.collections.ledger import Ledger
from heritrixpy.service.collections.options import CollectionOptions
from heritrixpy.service.collections.records import Agenda, Cursor, Definition, SeedSheet
from heritrixpy.service.collections.results import SeedsLoaded
from heritrixpy.service.collections.seed_changes import loaded, require_seeds
from heritrixpy.service.collections.sheets import SheetReader
from heritrixpy.service.collections.timetable import Timetable
from heritrixpy.util.arguments import File
from heritrixpy.util.threads import Offload


def check_seeds(files: list[File]) -> SeedsLoaded:
    """Blocks."""
    return loaded(SeedSheet(), SheetReader([], files), False)[1]


def _first_seeds(options: CollectionOptions, base: Path | None) -> tuple[SeedSheet, SeedsLoaded]:
    read = SheetReader(options.urls, options.seeds)
    inherits = base and not (options.urls or options.seeds)
    sheet, summary = loaded(define.seeds_of(base) if base and inherits else SeedSheet(), read, True)
    require_seeds(sheet, read)
    return sheet, summary


async def found(
    pool: Offload,
    place: Path | Ledger,
    blank: Definition,
    options: CollectionOptions,
    base: Path | None,
    now: float,
) -> SeedsLoaded:
    """`place` is a new collection's directory, or the ledger of a removed one."""
    definition = await pool(define.redefined, blank, options, now)
    sheet, summary = await pool(_first_seeds, options, base)
    definition = define.with_seeds(definition, sheet)
    if isinstance(place, Path):
        agenda = Agenda(Timetable(definition).planned(Cursor(), now))
        warnings = await pool(define.create, place, options, base, (definition, agenda, sheet))
    else:
        async with place.lock:
            await pool(define.remove_template, place.path)
            warnings = await pool(define.change_template, place.path, options, base)
            await place.redefine(replace(definition, number=place.definition.number), now, sheet)
    return summary.with_notices(warnings)
