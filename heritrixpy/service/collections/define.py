"""Turns a collection's options into its definition and its template. All of it blocks.

The template is a job that has no seeds and never runs, so its settings are checked as a job's are.
"""

import re
import shutil
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

from msgspec.structs import replace

from heritrixpy.dedup.accession import make_index
from heritrixpy.job.collection import CollectionPaths, DescribedSeed, run_info
from heritrixpy.job.directory import Changes, Job
from heritrixpy.logs.lines import ignore
from heritrixpy.runner.changes import changed_job
from heritrixpy.service.collections.frequencies import period_of
from heritrixpy.service.collections.options import CollectionOptions
from heritrixpy.service.collections.records import Agenda, Definition, SeedSheet
from heritrixpy.service.collections.schedule import parse_schedule, parse_zone
from heritrixpy.service.collections.sheets import SheetReader, clean
from heritrixpy.service.collections.store import CollectionStore
from heritrixpy.settings.effects import warnings_for
from heritrixpy.settings.overrides import JobSettings
from heritrixpy.settings.paths import anchored, inherited
from heritrixpy.settings.schema import Table
from heritrixpy.util import disk
from heritrixpy.util.drafts import draft_of
from heritrixpy.util.errors import UsageError
from heritrixpy.util.text import one_line

_SIZE = re.compile(
    r"(\d{1,3}(?:[,_ ]\d{3}){1,5}|\d{1,18}(?:\.\d{1,9})?) ?(?:([kmgt])(i?))?b?", re.A
)
_OF_ONE_RUN = (("dedup", "since"), ("scope", "seed-depths"))


def parse_size(text: str) -> int:
    if not (size := _SIZE.fullmatch(text.strip().lower())):
        raise UsageError(f"the budget {one_line(text[:50])} is not a size such as 500MB or 1.5GB")
    unit = (1024 if size[3] else 1000) ** " kmgt".index(size[2] or " ")
    return int(Decimal(re.sub("[,_ ]", "", size[1])) * unit)


def with_pairs(
    old: dict[str, str], pairs: list[str], columns: Sequence[str] = ()
) -> dict[str, str]:
    """A key ends at the first equals sign, unless it is one of a spreadsheet's `columns`."""
    metadata = dict(old)
    for pair in pairs:
        start = max((len(it) for it in columns if pair.startswith(f"{it}=")), default=0)
        rest, has_value, value = pair[start:].partition("=")
        key, value = clean(pair[:start] + rest), clean(value)
        if not (key and has_value):
            raise UsageError(f"metadata takes KEY=VALUE, such as rights=CC0, not {one_line(key)}")
        metadata[" ".join(key.split())] = value
    return {key: value for key, value in metadata.items() if value}


def redefined(old: Definition, options: CollectionOptions, now: float) -> Definition:
    schedule, zone = old.schedule, ""
    if options.schedule is not None:
        schedule, zone = parse_schedule(options.schedule, now)
    return replace(
        old,
        schedule=schedule,
        time_zone=parse_zone(options.time_zone) if options.time_zone else zone or old.time_zone,
        title=old.title if options.title is None else clean(options.title),
        metadata=with_pairs(old.metadata, options.metadata),
        runs_qa=options.qa == "on" if options.qa else old.runs_qa,
    )


def with_seeds(definition: Definition, sheet: SeedSheet) -> Definition:
    frequencies = sorted(filter(period_of, {it.frequency for it in sheet.seeds}))
    return replace(definition, seeds=len(sheet.seeds), frequencies=frequencies)


def seeds_of(base: Path) -> SeedSheet:
    """Another job's seeds, with their descriptions if it is a collection's run."""
    seeds, run = Job(base).seeds, run_info(base)
    described = {it.url: it for it in run.seeds} if run else {}
    lines = list(dict.fromkeys(it.line for it in seeds.seeds))
    columns = list({name: None for it in described.values() for name in it.metadata})
    rows = [described.get(it) or DescribedSeed(it) for it in lines]
    return SeedSheet(rows, columns, seeds.lines()[len(lines) :])


def _refuse_unfit(table: Table) -> None:
    settings = JobSettings(table).base
    if settings.cluster.redis:
        raise UsageError("a collection runs on one machine, so leave out --redis")
    if settings.dedup.since:
        raise UsageError(
            "each run is a recrawl of the collection's own runs, so leave out --since; "
            "--based-on JOB takes a job's seeds, and dedup.index-location its payloads"
        )
    if settings.archive.format == "arc" and settings.dedup.enabled is not False:
        raise UsageError("a collection writes revisits, which ARC lacks; write WARC, or both")


def change_template(
    collection: Path, options: CollectionOptions, base: Path | None = None
) -> list[str]:
    """Returns warnings of settings that have no effect."""
    paths, changes = CollectionPaths(collection), replace(options, urls=[], seeds=[]).changes()
    home = paths.jobs.parent
    changes.seeds.logins = SheetReader(options.urls, options.seeds).logins
    changes.settings = anchored(changes.settings, paths.template, paths.jobs, home)
    if options.budget is not None:
        changes.settings.append((("limits", "max-new-bytes"), parse_size(options.budget) or None))
    typed = dict(changes.settings)
    if base:
        inherit(changes, Job(base), paths.template)
    with changed_job(Job(paths.template), changes, before_lock=_refuse_unfit) as template:
        return warnings_for(template.settings, typed)


def inherit(changes: Changes, earlier: Job, job: Path) -> None:
    settings = inherited(earlier.table, earlier.path, job, home=job)
    changes.settings[:0] = [(key, value) for key, value in settings if key not in _OF_ONE_RUN]
    if changes.cookies is None and earlier.paths.cookies.exists():
        changes.cookies = earlier.paths.cookies.read_bytes()


def create(
    collection: Path,
    options: CollectionOptions,
    base: Path | None,
    records: tuple[Definition, Agenda, SeedSheet],
) -> list[str]:
    """Builds it under a hidden name and then renames it, so that it appears whole."""
    disk.make_directory(collection.parent)
    with draft_of(collection, is_directory=True) as draft:
        warnings = change_template(draft, options, base)
        CollectionStore(draft).create(*records)
        make_index(draft, ignore)
        disk.rename(draft, collection)
    return warnings


def remove_template(collection: Path) -> None:
    if (template := CollectionPaths(collection).template).exists():
        shutil.rmtree(template)


def remove(collection: Path) -> None:
    """What a crash leaves of it is hidden, and is swept away at the next start."""
    with draft_of(collection, is_directory=True) as draft:
        disk.rename(collection, draft / collection.name)
