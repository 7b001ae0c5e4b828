"""What is shown of a collection. A listing is made from memory, and the rest off the reactor."""

from functools import cache
from typing import TYPE_CHECKING, Literal
from urllib.parse import unquote

import msgspec
from msgspec.structs import asdict, replace
from twisted.internet import defer

from heritrixpy.job.collection import DescribedSeed
from heritrixpy.job.directory import Job, is_job
from heritrixpy.job.paths import JobPaths
from heritrixpy.job.uploads import upload_status
from heritrixpy.runner.state import ENDED
from heritrixpy.service.catalogue import catalogue
from heritrixpy.service.collections import export
from heritrixpy.service.collections.forecast import next_runs
from heritrixpy.service.collections.growth import growth
from heritrixpy.service.collections.keeper import Keeper
from heritrixpy.service.collections.records import Run
from heritrixpy.service.collections.results import (
    CollectionDetail,
    CollectionRow,
    CollectionSeedPage,
    GrowthPoint,
    Health,
    RunPage,
    RunRow,
    SeedStanding,
)
from heritrixpy.service.collections.rows import health_of, result_of, run_row
from heritrixpy.service.collections.schedule import cron_line, in_words, shown_time
from heritrixpy.service.collections.sheets import url_of
from heritrixpy.service.collections.surroundings import Surroundings
from heritrixpy.service.results import Setting
from heritrixpy.settings.parse import flatten
from heritrixpy.settings.secrets import masked
from heritrixpy.util.arguments import File
from heritrixpy.util.errors import CrawlError, explain

if TYPE_CHECKING:
    from heritrixpy.service.home import Service

_SHOWN = 5


class Views:
    def __init__(self, service: "Service", outside: Surroundings, keeper: Keeper) -> None:
        self._service, self._outside, self._pool = service, outside, service.pool
        self._keeper, self._ledger = keeper, keeper.ledger

    def _current_state(self) -> str:
        job = self._service.loaded_job(self._ledger.agenda.current)
        return "starting" if not job else "checking" if job.state in ENDED else job.state.value

    def row(self, is_upload_failing: bool = False) -> CollectionRow:
        definition, agenda, problem = (
            self._ledger.definition,
            self._ledger.agenda,
            self._keeper.problem,
        )
        state = "removed" if definition.is_removed else "paused" if definition.is_paused else "idle"
        if agenda.current:
            state = self._current_state()
            state = "run-paused" if state in ("paused", "pausing") else state
        return CollectionRow(
            name=self._ledger.name,
            title=definition.title,
            state="broken" if problem else state,
            problem=problem,
            is_paused=definition.is_paused,
            schedule=definition.schedule if self._ledger.is_loaded else "",
            schedule_in_words=in_words(definition.schedule) if self._ledger.is_loaded else "",
            time_zone=definition.time_zone,
            next_run=shown_time(agenda.cursor.due, definition.time_zone),
            seeds=definition.seeds,
            runs=agenda.runs,
            stored_bytes=agenda.stored_bytes,
            current_run=agenda.current,
            last_run=agenda.last.name if agenda.last else "",
            last_result=result_of(agenda.last, agenda.worse) if agenda.last else "",
            last_health=health_of(agenda.last, agenda.worse) if agenda.last else "",
            is_upload_failing=is_upload_failing,
        )

    def _next_runs(self) -> list[str]:
        ledger, now = self._ledger, self._outside.now()
        return next_runs(ledger.definition, ledger.agenda.cursor, ledger.kinds(), now)

    def _failing_uploads(self) -> list[str]:
        """Only a run that still owes its upload has that file, so the others cost one look each."""
        jobs = self._keeper.paths.jobs
        runs = (jobs / it for it in self._ledger.store.run_names())
        uploads = {it.name: upload_status(it) for it in runs if JobPaths(it).upload.exists()}
        return [name for name, it in uploads.items() if it and it.state == "failing"]

    async def settings(self) -> list[Setting]:
        await self._ledger.require_loaded()
        if self._ledger.definition.is_removed:
            raise CrawlError(f"{self._ledger.name} has been removed, and its settings with it")
        return await self._pool(lambda: catalogue(Job(self._keeper.paths.template).settings.base))

    async def growth(self) -> list[GrowthPoint]:
        await self._ledger.require_loaded()
        store, zone = self._ledger.store, self._ledger.definition.time_zone
        return await self._pool(lambda: growth(store.runs(only_ended=True), zone))

    def _settings(self) -> tuple[int, dict[str, str]]:
        try:
            template = Job(self._keeper.paths.template)
            flat = flatten(masked(template.table))
            budget = template.settings.base.limits.max_new_bytes
        except (CrawlError, OSError) as error:
            return 0, {"settings-error": explain(error)}
        flat.pop(("format-version",), None)
        return budget, {".".join(key): msgspec.json.encode(it).decode() for key, it in flat.items()}

    async def detail(self) -> CollectionDetail:
        await self._ledger.require_loaded()
        budget, settings = await self._pool(self._settings)
        failing = await self._pool(self._failing_uploads)
        last = self._ledger.agenda.last and await self._ledger.run(self._ledger.agenda.last.name)
        return CollectionDetail(
            directory=str(self._ledger.path),
            metadata=self._ledger.definition.metadata,
            budget=budget,
            settings=settings,
            next_runs=await self._pool(self._next_runs),
            latest_runs=(await self.runs(0, _SHOWN)).runs,
            cron=cron_line(self._ledger.definition.schedule),
            runs_qa=self._ledger.definition.runs_qa,
            requested=self._ledger.agenda.requested,
            last_checked=await self._run_row(last) if last else None,
            failing_uploads=failing,
            **asdict(self.row(bool(failing))),
        )

    async def _run_row(self, run: Run) -> RunRow:
        upload = await self._pool(upload_status, self._keeper.paths.jobs / run.name)
        row = replace(run_row(run, self._ledger.definition.time_zone), upload=upload)
        if run.name == self._ledger.agenda.current:
            state = self._current_state()
            if job := self._service.loaded_job(run.name):
                stats = await job.stats()
                row = replace(row, status=stats.status, documents=stats.documents)
            return replace(row, state=state, result=state, health="", is_complete=False)
        if not await self._pool(is_job, self._keeper.paths.jobs / run.name):
            result = "its job is missing"
            return replace(row, state="missing", result=result, health="bad", is_complete=False)
        if await self._pool((self._keeper.paths.open_runs / run.name).exists):
            # It has changed, and its checks wait for the run under way.
            health: Health = "warning" if row.health == "good" else row.health
            return replace(row, result=f"{row.result}, to be checked again", health=health)
        return row

    async def runs(self, start: int, limit: int) -> RunPage:
        await self._ledger.require_loaded()
        runs = await self._pool(self._ledger.store.runs, start, limit)
        return RunPage(self._ledger.agenda.runs, [await self._run_row(it) for it in runs])

    async def run(self, name: str) -> RunRow:
        await self._ledger.require_loaded()
        if not (run := await self._ledger.run(name)):
            raise CrawlError(f"there is no run {name} among the runs of {self._ledger.name}")
        return await self._run_row(run)

    async def wait(self, timeout: float | None) -> RunRow:
        settled, name = self._keeper.settled(), self._ledger.name
        try:
            await (
                settled if timeout is None else settled.addTimeout(timeout, self._outside.reactor)
            )
        except defer.TimeoutError:
            raise CrawlError(f"{name} is still {self.row().state}") from None
        if self._keeper.problem or self._ledger.agenda.current:
            raise CrawlError(self._keeper.problem or "the service is shutting down")
        if not (latest := (await self.runs(0, 1)).runs):
            raise CrawlError(f"{name} has had no run; start one with: run-collection {name}")
        return latest[0]

    def _seeds(self, text: str, start: int, limit: int) -> CollectionSeedPage:
        store, zone = self._ledger.store, self._ledger.definition.time_zone
        sheet, history, run_named, page = store.sheet(), store.history(), cache(store.run), []
        seeds = [it for it in sheet.seeds if _holds(it, text)]
        for seed in seeds[start : start + limit]:
            standing = SeedStanding(**asdict(seed))
            if past := history.get(url_of(seed)):
                run = run_named(past.run) if past.number else None
                standing = replace(
                    standing,
                    last_run=past.run,
                    last_captured=shown_time(past.captured, zone),
                    is_missed=bool(run and run.due != past.captured),
                )
            page.append(standing)
        return CollectionSeedPage(len(seeds), page, sheet.scope_lines)

    async def seeds(self, text: str, start: int, limit: int) -> CollectionSeedPage:
        return await self._pool(self._seeds, text, start, limit)

    async def export(self, format: Literal["csv", "xlsx"]) -> File:
        write = export.as_csv if format == "csv" else export.as_xlsx
        content = await self._pool(lambda: write(self._ledger.store.sheet()))
        return File(f"{self._ledger.name}-seeds.{format}", content)


def _holds(seed: DescribedSeed, text: str) -> bool:
    """A URL is also found as people write it, with café for caf%C3%A9."""
    return not text or text.lower() in f"{seed.url} {unquote(seed.url)} {seed.title}".lower()
