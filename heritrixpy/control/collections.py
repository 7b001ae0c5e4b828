"""The part of the command table that keeps collections.

Clients load this module, so it imports nothing slow.
"""

from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from heritrixpy.control.declaring import Limit, Skipped, Text
from heritrixpy.service.collections.options import CollectionOptions, SeedOptions
from heritrixpy.service.collections.results import (
    CollectionDetail,
    CollectionRow,
    CollectionSeedPage,
    GrowthPoint,
    RunPage,
    RunRow,
    RunStarted,
    SchedulePreview,
    SeedsLoaded,
)
from heritrixpy.service.results import Done, Setting
from heritrixpy.util.arguments import Arguments, File, argument, flag, option
from heritrixpy.util.errors import UsageError

if TYPE_CHECKING:
    from heritrixpy.service.home import Service

Name = Annotated[str, argument("NAME")]
Sheets = Annotated[list[File], argument("FILE")]


class OnCollection(Arguments, frozen=True, kw_only=True):
    name: Name


class OnRun(Arguments, frozen=True, kw_only=True):
    name: Annotated[str, argument("RUN")]


class AddCollectionCommand(CollectionOptions, frozen=True, kw_only=True):
    """Create a collection, which is crawled on a schedule. It takes the options of `add`."""

    name: Name
    based_on: Annotated[
        str, option("JOB", "Begin with that job's settings, and its seeds if none are given.")
    ] = ""
    start: Annotated[bool, flag("Run it now too.")] = False
    paused: Annotated[bool, flag("Leave its schedule off until resume-collection.")] = False

    async def run(self, service: "Service") -> SeedsLoaded:
        done = await service.collections.add(self.name, self, self.based_on, self.paused)
        if not self.start:
            return done
        started = await service.collections.curator(self.name).run_now("all")
        return replace(done, message=f"{done.message}. {started.message}")


class CollectionsQuery(Arguments, frozen=True, kw_only=True):
    """List the collections."""

    all: Annotated[bool, flag("Also those that have been removed, but still have runs.")] = False

    async def run(self, service: "Service") -> list[CollectionRow]:
        return service.collections.rows(self.all)


class CollectionQuery(OnCollection, frozen=True):
    """Show a collection, with its next and its latest runs."""

    async def run(self, service: "Service") -> CollectionDetail:
        return await service.collections.views(self.name).detail()


class CollectionSettingsQuery(OnCollection, frozen=True):
    """List the settings that a collection's runs start with. change-collection --set sets one."""

    async def run(self, service: "Service") -> list[Setting]:
        return await service.collections.views(self.name).settings()


class CheckScheduleQuery(Arguments, frozen=True, kw_only=True):
    """Say what a schedule means, and when its next runs would be."""

    schedule: Annotated[Text, argument("CRON")]
    time_zone: Annotated[Text | None, option("ZONE", "The schedule's. Default: UTC.")] = None
    frequency: Annotated[
        list[Text], option("WORDS", "A frequency that some seed has. Empty means every run.")
    ] = []
    collection: Annotated[str, option("NAME", "For this collection's seeds and time zone.")] = ""

    async def run(self, service: "Service") -> SchedulePreview:
        options = CollectionOptions(schedule=self.schedule, time_zone=self.time_zone)
        return await service.collections.check_schedule(options, self.frequency, self.collection)


class ChangeCollectionCommand(CollectionOptions, frozen=True, kw_only=True):
    """Change a collection, from its next run on. A URL is added, and --seeds replaces all."""

    name: Name

    async def run(self, service: "Service") -> SeedsLoaded:
        return await service.collections.curator(self.name).change(self)


class PauseCollectionCommand(OnCollection, frozen=True):
    """Turn a collection's schedule off. A run that is under way goes on."""

    async def run(self, service: "Service") -> Done:
        return await service.collections.curator(self.name).set_paused(True)


class ResumeCollectionCommand(OnCollection, frozen=True):
    """Turn a collection's schedule on again. The runs that it skipped are not made up for."""

    async def run(self, service: "Service") -> Done:
        return await service.collections.curator(self.name).set_paused(False)


class RunCollectionCommand(OnCollection, frozen=True, kw_only=True):
    """Crawl all of a collection's seeds now, or as soon as the run under way has ended."""

    test: Annotated[bool, flag("Make it a test run, for keep-run or discard-run.")] = False
    due: Annotated[bool, flag("Only the seeds that their frequency makes due.")] = False

    async def run(self, service: "Service") -> RunStarted:
        if self.test and self.due:
            raise UsageError("a test run takes every seed, so give --test or --due")
        kind = "test" if self.test else "due" if self.due else "all"
        return await service.collections.curator(self.name).run_now(kind)


class CancelRunsCommand(OnCollection, frozen=True):
    """Cancel the runs that run-collection has left waiting behind the one under way."""

    async def run(self, service: "Service") -> Done:
        return await service.collections.curator(self.name).cancel_runs()


class WaitCollectionQuery(OnCollection, frozen=True, kw_only=True):
    """Return once a collection has no run under way or being checked, and show the latest."""

    timeout: Annotated[
        Annotated[float, Meta(ge=0, le=1e9)] | None, option("SECONDS", "Give up after this long.")
    ] = None

    async def run(self, service: "Service") -> RunRow:
        return await service.collections.views(self.name).wait(self.timeout)


class RemoveCollectionCommand(OnCollection, frozen=True, kw_only=True):
    """Remove a collection's schedule and settings. Its runs stay."""

    archives: Annotated[bool, flag("Remove those too, with all their archives.")] = False
    force: Annotated[bool, flag("Confirm --archives.")] = False

    async def run(self, service: "Service") -> Done:
        return await service.collections.remove(self.name, self.archives, self.force)


class RunsQuery(OnCollection, frozen=True, kw_only=True):
    """List a collection's runs, the latest first, with what each added and how it went."""

    start: Skipped = 0
    limit: Limit = 50

    async def run(self, service: "Service") -> RunPage:
        return await service.collections.views(self.name).runs(self.start, self.limit)


class GrowthQuery(OnCollection, frozen=True):
    """Show what each kept run added to a collection. Past 500 runs, a row sums several."""

    async def run(self, service: "Service") -> list[GrowthPoint]:
        return await service.collections.views(self.name).growth()


class ShowRunQuery(OnRun, frozen=True):
    """Show a run's checks, with the seeds that got worse."""

    async def run(self, service: "Service") -> RunRow:
        collections = service.collections
        return await collections.views(collections.name_for_run(self.name)).run(self.name)


class KeepRunCommand(OnRun, frozen=True):
    """Make a test run part of its collection."""

    async def run(self, service: "Service") -> Done:
        collections = service.collections
        return await collections.curator(collections.name_for_run(self.name)).keep(self.name)


class DiscardRunCommand(OnRun, frozen=True):
    """Stop a test run if need be, and delete it with its archives."""

    async def run(self, service: "Service") -> Done:
        collections = service.collections
        return await collections.curator(collections.name_for_run(self.name)).discard(self.name)


class CollectionSeedsQuery(OnCollection, frozen=True, kw_only=True):
    """List a collection's seeds whose URL or title holds a text, and when each was captured."""

    text: Annotated[Text, argument("TEXT")] = ""
    start: Skipped = 0
    limit: Limit = 50

    async def run(self, service: "Service") -> CollectionSeedPage:
        return await service.collections.views(self.name).seeds(self.text, self.start, self.limit)


class CheckSeedsQuery(Arguments, frozen=True, kw_only=True):
    """Read a spreadsheet as add-collection would, and say of each line whether it is taken."""

    files: Sheets

    async def run(self, service: "Service") -> SeedsLoaded:
        return await service.collections.check_seeds(self.files)


class LoadSeedsCommand(OnCollection, frozen=True, kw_only=True):
    """Replace a collection's seeds with those of a spreadsheet, and say what has changed."""

    files: Sheets
    add: Annotated[bool, flag("Keep the seeds that it does not list.")] = False
    dry_run: Annotated[bool, flag("Only say what would change.")] = False

    async def run(self, service: "Service") -> SeedsLoaded:
        curator = service.collections.curator(self.name)
        return await curator.load_seeds(self.files, self.add, self.dry_run)


class ChangeSeedCommand(SeedOptions, frozen=True, kw_only=True):
    """Change one seed of a collection, from its next run on."""

    name: Name
    seed: Annotated[str, argument("SEED")]

    async def run(self, service: "Service") -> SeedsLoaded:
        return await service.collections.curator(self.name).change_seed(self.seed, self)


class RemoveSeedsCommand(OnCollection, frozen=True, kw_only=True):
    """Take seeds out of a collection's later runs. What has been archived of them stays."""

    seed: Annotated[list[str], argument("SEED")]

    async def run(self, service: "Service") -> SeedsLoaded:
        return await service.collections.curator(self.name).remove_seeds(self.seed)


class ExportSeedsQuery(OnCollection, frozen=True, kw_only=True):
    """Write a collection's seeds as a spreadsheet, to edit and load again. -o names the file."""

    format: Annotated[
        Literal["csv", "xlsx"], option("FORMAT", "csv or xlsx. Default: by -o, or else csv.")
    ] = "csv"

    async def run(self, service: "Service") -> File:
        return await service.collections.views(self.name).export(self.format)
