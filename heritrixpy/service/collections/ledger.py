"""A collection's store, with its definition and agenda kept in memory for listings."""

from functools import cache
from pathlib import Path

from msgspec.structs import replace
from twisted.internet.defer import DeferredLock

from heritrixpy.service.collections.records import Agenda, Definition, Run, SeedSheet
from heritrixpy.service.collections.sheets import url_of
from heritrixpy.service.collections.store import CollectionStore, Record
from heritrixpy.service.collections.timetable import Timetable
from heritrixpy.util.errors import CrawlError
from heritrixpy.util.threads import Offload

Kinds = set[tuple[str, float | None]]
"""All that the timetable needs of the seeds: each frequency, with when it was last captured."""


def _kinds_in(store: CollectionStore) -> Kinds:
    history = store.history()
    pasts = ((it.frequency, history.get(url_of(it))) for it in store.sheet().seeds)
    return {(frequency, past.captured if past else None) for frequency, past in pasts}


class Ledger:
    def __init__(self, path: Path, pool: Offload) -> None:
        self.path, self.name, self.store = path, path.name, CollectionStore(path)
        self.definition, self.agenda = Definition(), Agenda()
        self.timetable = Timetable(self.definition)
        self.is_loaded = False
        self.lock = DeferredLock()
        """Held from reading the agenda until its change is saved."""
        self._pool = pool
        self._forget_kinds()

    def _forget_kinds(self) -> None:
        self.kinds = cache(lambda: _kinds_in(self.store))
        """Blocks. It reads every seed, and the console asks every second."""

    def load(self) -> None:
        """Blocks."""
        definition, agenda = self.store.summary()
        try:
            self.timetable = Timetable(definition)
        except (KeyError, ValueError):
            raise CrawlError(f"{self.path} has a time zone that is not known here") from None
        self.definition, self.agenda, self.is_loaded = definition, agenda, True

    async def require_loaded(self) -> None:
        if not self.is_loaded:
            await self._pool(self.load)

    async def save(self, *records: Record, without_run: str = "") -> None:
        assert self.lock.locked
        await self._pool(self.store.write, *records, without_run=without_run)
        for it in records:
            if isinstance(it, Agenda):
                self.agenda = it
            elif isinstance(it, Definition):
                self.definition, self.timetable = it, Timetable(it)
            elif isinstance(it, SeedSheet | dict):
                self._forget_kinds()

    async def redefine(self, definition: Definition, now: float, *records: Record) -> None:
        """A run that is overdue stays so, unless the collection is no longer to run."""
        cursor = self.agenda.cursor
        planned = Timetable(definition).planned(cursor, now)
        is_overdue = cursor.due is not None and cursor.due <= now
        if planned.due is None or not (is_overdue or planned.due == cursor.due):
            cursor = planned
        await self.save(definition, replace(self.agenda, cursor=cursor), *records)

    async def run(self, name: str) -> Run | None:
        return await self._pool(self.store.run, name)


def with_last(agenda: Agenda, run: Run | None) -> Agenda:
    if not (run and run.checks):
        return replace(agenda, last=run, worse=0)
    brief = replace(run, checks=replace(run.checks, findings=[], worse=[]))
    return replace(agenda, last=brief, worse=len(run.checks.worse))


def with_checked(agenda: Agenda, run: Run, is_to_be_sent: bool) -> Agenda:
    unverified = [it for it in agenda.unverified if it != run.name]
    if run.checks and not run.checks.is_verified:
        unverified.append(run.name)
    unsent = list(dict.fromkeys(agenda.unsent + [run.name] * is_to_be_sent))
    agenda = replace(agenda, unsent=unsent, unverified=unverified)
    is_last = run.is_kept and (not agenda.last or agenda.last.number <= run.number)
    return with_last(agenda, run) if is_last else agenda
