"""What a curator does to one collection."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import asdict, replace

from heritrixpy.dedup.holdings import forget_run
from heritrixpy.job.collection import RUN_FILE, mark_open
from heritrixpy.job.directory import is_job
from heritrixpy.runner.state import ENDED
from heritrixpy.service.collections import define
from heritrixpy.service.collections.keeper import Keeper
from heritrixpy.service.collections.options import CollectionOptions, SeedOptions
from heritrixpy.service.collections.records import Run, SeedSheet
from heritrixpy.service.collections.results import RunStarted, SeedsLoaded
from heritrixpy.service.collections.schedule import shown_time
from heritrixpy.service.collections.seed_changes import changes_between, loaded, require_seeds
from heritrixpy.service.collections.seed_edits import with_changed_seed, without_seeds
from heritrixpy.service.collections.sheets import SheetReader, depth_notices
from heritrixpy.service.collections.surroundings import Surroundings
from heritrixpy.service.results import Done
from heritrixpy.util.arguments import File
from heritrixpy.util.errors import CrawlError, UsageError
from heritrixpy.util.text import counted

if TYPE_CHECKING:
    from heritrixpy.service.home import Service


def next_run_text(keeper: Keeper) -> str:
    definition, due = keeper.ledger.definition, keeper.ledger.agenda.cursor.due
    if due is not None:
        zone = definition.time_zone
        advice = "; --time-zone changes that" * (zone == "UTC")
        return f"the next run is at {shown_time(due, zone)} (its schedule is in {zone}{advice})"
    if definition.is_paused:
        return "it is paused"
    return f"it has no schedule, and runs only with: run-collection {keeper.name}"


class Curator:
    def __init__(self, service: "Service", outside: Surroundings, keeper: Keeper) -> None:
        self._service, self._pool, self._now = service, service.pool, outside.now
        self._keeper, self._ledger, self._name = keeper, keeper.ledger, keeper.name

    async def _require_present(self) -> None:
        await self._ledger.require_loaded()
        if self._ledger.definition.is_removed:
            raise CrawlError(f"{self._name} has been removed; add it again to bring it back")

    def _read_seeds(
        self, urls: list[str], files: list[File], adds: bool
    ) -> tuple[SeedSheet, SeedsLoaded]:
        read = SheetReader(urls, files)
        require_seeds(read.sheet, read)
        return loaded(self._ledger.store.sheet(), read, adds)

    async def change(self, options: CollectionOptions) -> SeedsLoaded:
        ledger, now = self._ledger, self._now()
        if asdict(CollectionOptions()).items() <= asdict(options).items():
            raise UsageError("give what is to change, such as --schedule weekly")
        async with ledger.lock:
            await self._require_present()
            definition = await self._pool(define.redefined, ledger.definition, options, now)
            sheets, summary = [], SeedsLoaded("")
            if options.urls or options.seeds:
                adds = not options.seeds
                sheet, summary = await self._pool(
                    self._read_seeds, options.urls, options.seeds, adds
                )
                definition, sheets = define.with_seeds(definition, sheet), [sheet]
            warnings = await self._pool(define.change_template, ledger.path, options)
            summary = summary.with_notices(warnings)
            await ledger.redefine(definition, now, *sheets)
        parts = [f"Changed {self._name}", summary.message, next_run_text(self._keeper)]
        self._keeper.outbox.hurry()
        return replace(summary, message=await self._done("; ".join(filter(None, parts))))

    async def _done(self, message: str) -> str:
        await self._keeper.events.write(message)
        self._keeper.poke()
        return message

    async def load_seeds(self, files: list[File], adds: bool, is_dry_run: bool) -> SeedsLoaded:
        ledger = self._ledger
        async with ledger.lock:
            await self._require_present()
            sheet, summary = await self._pool(self._read_seeds, [], files, adds)
            if is_dry_run:
                return replace(summary, message=f"{self._name} would have {summary.message}")
            # The template keeps any login that was typed in a seed.
            await self._pool(define.change_template, ledger.path, CollectionOptions(seeds=files))
            await ledger.redefine(define.with_seeds(ledger.definition, sheet), self._now(), sheet)
        return replace(summary, message=await self._done(f"{self._name} has {summary.message}"))

    async def _edit_seeds(
        self, edit: Callable[[SeedSheet], SeedSheet], typed: list[str], message: str
    ) -> SeedsLoaded:
        ledger = self._ledger

        def edited() -> tuple[SeedSheet, SeedsLoaded]:
            new = edit(old := ledger.store.sheet())
            if typed:  # The template keeps any login in it.
                define.change_template(ledger.path, CollectionOptions(urls=typed))
            changes = changes_between(old, new)
            return new, SeedsLoaded(message, len(changes), depth_notices(new), changes)

        async with ledger.lock:
            await self._require_present()
            sheet, summary = await self._pool(edited)
            await ledger.redefine(define.with_seeds(ledger.definition, sheet), self._now(), sheet)
        await self._done(message)
        return summary

    async def change_seed(self, seed: str, options: SeedOptions) -> SeedsLoaded:
        if asdict(SeedOptions()).items() <= asdict(options).items():
            raise UsageError("give what is to change, such as --frequency monthly")
        return await self._edit_seeds(
            lambda sheet: with_changed_seed(sheet, seed, options),
            [options.url] if options.url else [],
            f"Changed a seed of {self._name}",
        )

    async def remove_seeds(self, seeds: list[str]) -> SeedsLoaded:
        message = f"Removed {counted(len(set(seeds)), 'seed')} from {self._name}"
        return await self._edit_seeds(lambda sheet: without_seeds(sheet, seeds), [], message)

    async def set_paused(self, is_paused: bool) -> Done:
        ledger = self._ledger
        async with ledger.lock:
            await self._require_present()
            await ledger.redefine(replace(ledger.definition, is_paused=is_paused), self._now())
        if not is_paused:
            return Done(await self._done(f"Resumed {self._name}; {next_run_text(self._keeper)}"))
        current = ledger.agenda.current
        goes_on = f"; {current} goes on, unless you pause or stop that job" if current else ""
        return Done(await self._done(f"Paused the schedule of {self._name}{goes_on}"))

    async def run_now(self, kind: str) -> RunStarted:
        ledger = self._ledger
        try:
            async with ledger.lock:
                await self._require_present()
                requested, begun = [*ledger.agenda.requested, kind], ledger.agenda.begun
                await ledger.save(replace(ledger.agenda, requested=list(dict.fromkeys(requested))))
                await self._keeper.start_next()
                agenda = ledger.agenda
        finally:
            self._keeper.poke()
        if kind in agenda.requested:
            return RunStarted(f"The run will start once {agenda.current} has ended", 1)
        if agenda.begun == begun:
            return RunStarted(f"No seed of {self._name} is due, so there is no run")
        then = f"; afterwards, keep-run or discard-run {agenda.current}" * (kind == "test")
        return RunStarted(f"Started {agenda.current}{then}", 1, job=agenda.current)

    async def cancel_runs(self) -> Done:
        ledger = self._ledger
        async with ledger.lock:
            await self._require_present()
            if not (count := len(ledger.agenda.requested)):
                return Done(f"No run of {self._name} is waiting")
            await ledger.save(replace(ledger.agenda, requested=[]))
        message = f"Cancelled {counted(count, 'waiting run')} of {self._name}"
        return Done(await self._done(message), count)

    async def _run(self, name: str) -> Run:
        await self._ledger.require_loaded()
        if not (run := await self._ledger.run(name)):
            raise CrawlError(f"{self._name} has no run {name}")
        return run

    async def keep(self, name: str) -> Done:
        async with self._ledger.lock:
            if (run := await self._run(name)).is_kept:
                return Done(f"{name} is kept already")
            await self._pool(mark_open, self._keeper.paths.jobs / name)
            self._keeper.interrupt(name)
            await self._ledger.save(replace(run, is_kept=True))
        return Done(await self._done(f"Kept {name}"), 1)

    async def discard(self, name: str) -> Done:
        if (await self._run(name)).is_kept:
            raise CrawlError(f"{name} is no test run, or has been kept; delete removes such a run")
        if await self._pool(is_job, self._keeper.paths.jobs / name):
            await self._service.job(name).stop()
        await self.delete_run(name, archives=True, force=False)
        return Done(f"Threw {name} away", 1)

    async def delete_run(self, name: str, archives: bool, force: bool) -> Done:
        """The index lets go of the run first, so no crash leaves it pointing at nothing."""
        ledger, keeper = self._ledger, self._keeper
        if force and not ledger.is_loaded:  # The index passes over a run that has gone.
            return await self._service.delete_job(name, archives)
        try:
            async with ledger.lock:
                await ledger.require_loaded()
                run, current = await ledger.run(name), ledger.agenda.current
                is_there = await self._pool(is_job, keeper.paths.jobs / name)
                is_needed = bool(run and is_there and _is_needed(run, name == current))
                if run and not (run.is_kept or archives):
                    raise CrawlError(f"{name} is a test run; keep it, or delete its archives too")
                is_left = not run and await self._pool((keeper.paths.jobs / name / RUN_FILE).exists)
                if (is_needed or is_left) and not force:
                    raise CrawlError(
                        f"later runs of {self._name} need the records of {name}, or will; "
                        "--force deletes it all the same, and breaks their revisits"
                    )
                if is_needed and current not in ("", name):
                    raise CrawlError(
                        f"{current} may be referring to {name}; wait until it has ended"
                    )
                keeper.interrupt(name)
                if is_there:
                    await self._service.job(name).retire()
                if run and run.is_indexed:
                    await self._pool(forget_run, ledger.path, name)
                history = await keeper.history_without(run)
                is_gone = run and not await self._pool((keeper.paths.jobs / name).exists)
                done = Done(f"Deleted {name}", 1)
                if not is_gone:
                    done = await self._service.delete_job(name, archives)
                await keeper.forget(name, history)
        finally:
            keeper.poke()
        await keeper.events.write(done.message)
        warning = f"Revisits of {name} in later runs have lost their originals"
        return replace(done, warnings=[warning] * (is_needed and archives))

    async def remove(self) -> Done:
        ledger = self._ledger
        async with ledger.lock:
            await ledger.require_loaded()
            self._require_no_crawl()
            idle = replace(ledger.agenda, requested=[], patched=[], unsent=[], unverified=[])
            await ledger.save(idle)
            await ledger.redefine(replace(ledger.definition, is_removed=True), self._now())
            await self._pool(define.remove_template, ledger.path)
        runs = counted(ledger.agenda.runs, "run")
        return Done(await self._done(f"Removed {self._name}, but not its {runs}"), 1)

    def _require_no_crawl(self) -> None:
        current = self._ledger.agenda.current
        is_there = current and is_job(self._keeper.paths.jobs / current)
        if is_there and (state := self._service.job(current).state) not in ENDED:
            raise CrawlError(f"{current} is {state}; stop it first")


def _is_needed(run: Run, is_current: bool) -> bool:
    """The originals of the current run have not been counted yet."""
    return run.is_kept and bool(run.originals or is_current or not run.is_indexed)
