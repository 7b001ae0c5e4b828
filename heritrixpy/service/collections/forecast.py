"""The times at which a collection will run. All of it blocks."""

from itertools import islice

from msgspec.structs import replace

from heritrixpy.job.collection import DescribedSeed
from heritrixpy.service.collections import define
from heritrixpy.service.collections.frequencies import parse_frequency
from heritrixpy.service.collections.ledger import Kinds, Ledger
from heritrixpy.service.collections.options import CollectionOptions
from heritrixpy.service.collections.records import Cursor, Definition, SeedSheet
from heritrixpy.service.collections.results import SchedulePreview
from heritrixpy.service.collections.schedule import in_words, shown_time
from heritrixpy.service.collections.timetable import Timetable

_SHOWN = 5
_MOST_TURNS = 1000


def next_runs(definition: Definition, cursor: Cursor, kinds: Kinds, now: float) -> list[str]:
    """Leaves out the times at which no seed will be due."""
    timetable, found = Timetable(definition), []
    for turn in islice(timetable.upcoming(cursor, now), _MOST_TURNS):
        due = {
            (frequency, captured)
            for frequency, captured in kinds
            if timetable.is_due(DescribedSeed("", "", frequency), captured, turn)
        }
        kinds = kinds - due | {(frequency, turn.due) for frequency, _ in due}
        found += [shown_time(turn.due, definition.time_zone)] if due else []
        if len(found) == _SHOWN:
            break
    return found


def preview(
    options: CollectionOptions, frequencies: list[str], ledger: Ledger | None, now: float
) -> SchedulePreview:
    """For the seeds of that collection, or else for new seeds with these frequencies."""
    if ledger:
        old, kinds = ledger.definition, ledger.kinds()
    else:
        kinds = {(parse_frequency(it) or "", None) for it in frequencies or [""]}
        seeds = [DescribedSeed("", "", frequency) for frequency, _ in kinds]
        old = define.with_seeds(Definition(), SeedSheet(seeds))
    new = replace(define.redefined(old, options, now), is_paused=False, is_removed=False)
    times = next_runs(new, Timetable(new).planned(Cursor(), now), kinds, now)
    return SchedulePreview(new.schedule, in_words(new.schedule), new.time_zone, times)
