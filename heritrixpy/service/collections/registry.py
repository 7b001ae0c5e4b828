"""The collections of a service, and the timer that starts their runs.

Every foreground crawl loads this module and has no collection, so the rest is imported on use.
"""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace
from twisted.internet.defer import Deferred, DeferredList, DeferredLock
from twisted.internet.task import LoopingCall

from heritrixpy.job.collection import mark_open
from heritrixpy.job.paths import JobPaths
from heritrixpy.job.status import JobState
from heritrixpy.service.collections.options import CollectionOptions
from heritrixpy.service.collections.records import Definition
from heritrixpy.service.collections.results import CollectionRow, SchedulePreview, SeedsLoaded
from heritrixpy.service.collections.surroundings import Surroundings
from heritrixpy.service.config import SERVICE
from heritrixpy.service.results import Done
from heritrixpy.settings.parse import nearest
from heritrixpy.util.arguments import File
from heritrixpy.util.drafts import sweep
from heritrixpy.util.errors import CrawlError, UsageError
from heritrixpy.util.text import counted, one_line

if TYPE_CHECKING:
    from heritrixpy.service.collections.curator import Curator
    from heritrixpy.service.collections.keeper import Keeper
    from heritrixpy.service.collections.views import Views
    from heritrixpy.service.home import Service

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,84}")
_STAMP = len("-20260101000000")
_MOST_QUEUED = 4
"""When many are due at once, the others wait without a job, so each is named for when it runs."""


class Collections:
    def __init__(self, service: "Service", home: Path | None, outside: Surroundings) -> None:
        self._service, self._outside, self._pool = service, outside, service.pool
        self._directory = home / "collections" if home else None
        self._keepers: dict[str, Keeper] = {}
        self._naming = DeferredLock()
        self._timer = LoopingCall(self._tick)
        self._timer.clock = outside.reactor
        self._has_begun = False

    def load(self) -> None:
        """Reads each collection's summary, and none of its runs. It also finds any copied in."""
        for path in sorted(self._directory.glob("*/")) if self._directory else ():
            if path.name not in self._keepers and _NAME.fullmatch(path.name):
                from heritrixpy.service.collections.keeper import Keeper

                keeper = self._keepers[path.name] = Keeper(self._service, self._outside, path)
                keeper.load()
        if self._has_begun and self._keepers and not self._timer.running:
            self._timer.start(1, now=False)

    def begin(self) -> None:
        self._has_begun = True
        if self._directory:
            self._pool(sweep, self._directory)
        self.load()
        for keeper in self._keepers.values():
            if keeper.ledger.agenda.has_work:
                keeper.poke()

    async def end(self) -> None:
        self._has_begun = False
        if self._timer.running:
            self._timer.stop()
        await DeferredList([Deferred.fromCoroutine(it.end()) for it in self._keepers.values()])

    def _tick(self) -> None:
        """Looks at the wall clock, so no timer has to outlast a change of it or a suspension."""
        now, keepers = self._outside.now(), list(self._keepers.values())
        for keeper in keepers:
            keeper.tick(now)
        if due := [it for it in keepers if it.is_due(now)]:
            jobs = filter(None, map(self._service.loaded_job, self.current_runs()))
            waiting = sum(it.state == JobState.QUEUED for it in jobs)
            room = _MOST_QUEUED - waiting - sum(it.is_admitted for it in keepers)
            for keeper in sorted(due, key=lambda it: it.ledger.agenda.cursor.due or 0)[
                : max(room, 0)
            ]:
                keeper.is_admitted = True
                keeper.poke()

    def current_runs(self) -> set[str]:
        return {it.ledger.agenda.current for it in self._keepers.values()} - {""}

    def keeper_of(self, job: str) -> "Keeper | None":
        """The collection that a job of this name is a run of."""
        keeper = self._keepers.get(job[:-_STAMP])
        return keeper if keeper and job[-_STAMP] == "-" and job[1 - _STAMP :].isdigit() else None

    def broken(self) -> list["Keeper"]:
        return [it for it in self._keepers.values() if it.problem]

    def names(self) -> list[str]:
        return list(self._keepers)

    def has(self, name: str) -> bool:
        return name in self._keepers

    def keeper(self, name: str) -> "Keeper":
        if name not in self._keepers:
            self.load()
        if name not in self._keepers:
            known = self._keepers
            hint = f"the nearest is {nearest(name[:100], known)}" if known else "add one"
            raise CrawlError(f"there is no collection {one_line(name[:100])}; {hint}")
        return self._keepers[name]

    def name_for_run(self, run: str) -> str:
        if not (keeper := self.keeper_of(run)):
            raise CrawlError(f"{one_line(run[:100])} is not a run of a collection; see: runs NAME")
        return keeper.name

    def curator(self, name: str) -> "Curator":
        from heritrixpy.service.collections.curator import Curator

        return Curator(self._service, self._outside, self.keeper(name))

    def views(self, name: str) -> "Views":
        from heritrixpy.service.collections.views import Views

        return Views(self._service, self._outside, self.keeper(name))

    def rows(self, with_removed: bool = False) -> list[CollectionRow]:
        self.load()
        failing = {
            it.name[:-_STAMP] for it in self._service.failing_uploads if self.keeper_of(it.name)
        }
        rows = (self.views(name).row(name in failing) for name in sorted(self._keepers))
        return [it for it in rows if with_removed or it.state != "removed"]

    async def check_seeds(self, files: list[File]) -> SeedsLoaded:
        from heritrixpy.service.collections.founding import check_seeds

        return await self._pool(check_seeds, files)

    async def check_schedule(
        self, options: CollectionOptions, frequencies: list[str], name: str
    ) -> SchedulePreview:
        from heritrixpy.service.collections.forecast import preview

        if ledger := self.keeper(name).ledger if name else None:
            await ledger.require_loaded()
        return await self._pool(preview, options, frequencies, ledger, self._outside.now())

    async def follow(self, job: str) -> None:
        """Brings a run's figures and checks up to date, as after `qa`. Other jobs are ignored."""
        if keeper := self.keeper_of(job):
            await self._pool(mark_open, keeper.paths.jobs / job)
            keeper.poke()

    def _path_for(self, name: str) -> Path:
        if not self._directory:
            raise CrawlError("this is a single crawl; collections take the service")
        if not _NAME.fullmatch(name) or name == SERVICE:
            raise UsageError(
                f"a collection cannot be called {one_line(name[:100])}; use up to 85 letters, "
                f"digits, dots, dashes and underscores, a letter or digit first, and not {SERVICE}"
            )
        return self._directory / name

    def _refuse_taken(self, name: str) -> None:
        keeper, like_a_run = self._keepers.get(name), re.compile(rf"{re.escape(name)}(-\d{{14}})?")
        if keeper and not keeper.ledger.definition.is_removed:
            raise CrawlError(f"there is already a collection called {name}; use another name")
        for job in () if keeper else filter(like_a_run.fullmatch, self._service.job_names()):
            why = ", which would pass for a run of this collection" * (job != name)
            raise CrawlError(f"there is already a job called {job}{why}; use another name")

    async def add(
        self, name: str, options: CollectionOptions, based_on: str, is_paused: bool
    ) -> SeedsLoaded:
        from heritrixpy.service.collections.curator import next_run_text
        from heritrixpy.service.collections.founding import found

        path, now = self._path_for(name), self._outside.now()
        async with self._naming:
            self.load()
            self._refuse_taken(name)
            base = self._service.job(based_on).path if based_on else None
            number = 1 + max(
                (it.ledger.definition.number for it in self._keepers.values()), default=0
            )
            blank, removed = Definition(number, is_paused=is_paused), self._keepers.get(name)
            place = removed.ledger if removed else path
            summary = await found(self._pool, place, blank, options, base, now)
        keeper = self.keeper(name)
        runs = keeper.ledger.agenda.runs
        kept = f" and its {counted(runs, 'earlier run')}" if runs else ""
        seeds = counted(summary.count, "seed")
        message = f"Added {name}, with {seeds}{kept}; {next_run_text(keeper)}"
        await keeper.events.write(message)
        return replace(summary, message=message, changes=[])

    async def remove(self, name: str, archives: bool, force: bool) -> Done:
        from heritrixpy.service.collections import define

        async with self._naming:
            keeper, curator = self.keeper(name), self.curator(name)
            runs = [it for it in self._service.job_names() if self.keeper_of(it) is keeper]
            if runs and archives and not force:
                raise CrawlError(
                    f"that would destroy all that {name} has archived, in "
                    f"{counted(len(runs), 'run')}; add --force if you mean it"
                )
            for run in runs if archives else ():  # A refusal must come before anything is lost.
                if await self._pool(JobPaths(keeper.paths.jobs / run).upload.exists):
                    await self._service.job(run).check_can_retire()
            if keeper.ledger.is_loaded or (runs and not archives):
                done = await curator.remove()
            await self._service.forget_work(name)
            if runs and not archives:
                return done
            await keeper.end()
            try:
                for run in reversed(runs):  # Whatever is left after a crash has its originals.
                    await self._service.delete_job(run, archives=True)
                await self._pool(define.remove, keeper.ledger.path)
            finally:
                del self._keepers[name]
                self.load()
        return Done(f"Removed {name}" + f" and its {counted(len(runs), 'run')}" * bool(runs), 1)
