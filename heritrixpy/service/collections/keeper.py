"""Takes one collection through its runs, one at a time.

    planned -> its job is made -> crawled -> indexed and checked -> recorded -> sent

One transaction plans a run and moves the schedule's cursor, and one records it and frees the
collection. Every step between them can be done again. So after a crash the keeper goes on with the
agenda's current run, and no run is dropped or doubled.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace
from twisted.internet.defer import CancelledError, Deferred, succeed
from twisted.logger import Logger

from heritrixpy.job.collection import CollectionPaths, DescribedSeed
from heritrixpy.job.directory import is_job
from heritrixpy.job.events import Events
from heritrixpy.job.status import JobState
from heritrixpy.runner.state import ENDED
from heritrixpy.service.collections import planning
from heritrixpy.service.collections.frequencies import NEVER
from heritrixpy.service.collections.ledger import Ledger, with_checked, with_last
from heritrixpy.service.collections.outbox import WAITING, Outbox
from heritrixpy.service.collections.records import Run
from heritrixpy.service.collections.review import Review
from heritrixpy.service.collections.rows import result_of
from heritrixpy.service.collections.run_job import RunJob
from heritrixpy.service.collections.store import Record
from heritrixpy.service.collections.surroundings import Surroundings
from heritrixpy.service.collections.timetable import Turn
from heritrixpy.util.errors import CrawlError, explain

if TYPE_CHECKING:
    from heritrixpy.service.home import Service

_RETRY_SECONDS = 60
_LONGEST_VERIFY_PAUSE = 86_400
_log = Logger(namespace="heritrixpy")


class Keeper:
    def __init__(self, service: "Service", outside: Surroundings, path: Path) -> None:
        self.name, self.paths = path.name, CollectionPaths(path)
        self.ledger = Ledger(path, service.pool)
        self.outbox = Outbox(service, outside, self.ledger, service.job)
        self.events = Events(path, service.thread)
        self.problem = ""
        """Why it cannot go on. It tries again every minute."""
        self.review: Review | None = None
        self.is_admitted = False
        """The service has room for its scheduled run."""
        self._service, self._outside, self._pool = service, outside, service.pool
        self._is_poked = self._is_working = self._is_leaving = False
        self._retry_at = self._verify_at = self._verify_pause = 0.0
        self._waiters: dict[Deferred[None], Callable[[], object]] = {}

    def load(self) -> None:
        """Blocks."""
        try:
            self.ledger.load()
        except (CrawlError, OSError) as error:
            self.problem = explain(error)

    def is_due(self, now: float) -> bool:
        agenda = self.ledger.agenda
        is_free = not (agenda.current or self.problem or self._is_working)
        return is_free and agenda.cursor.due is not None and agenda.cursor.due <= now

    def tick(self, now: float) -> None:
        cursor = self.ledger.agenda.cursor
        if self.problem:
            if self._outside.reactor.seconds() >= self._retry_at and not self._is_working:
                self.poke()
        elif (cursor.due is not None and now < cursor.planned_at) or (
            self._should_verify() and not self._is_working
        ):
            self.poke()
        self.outbox.tick()

    def _should_verify(self) -> bool:
        agenda, is_time = self.ledger.agenda, self._outside.reactor.seconds() >= self._verify_at
        return bool(agenda.unverified) and is_time and not agenda.current

    def _put_off_verifying(self) -> None:
        pause = min(max(2 * self._verify_pause, _RETRY_SECONDS), _LONGEST_VERIFY_PAUSE)
        self._verify_at, self._verify_pause = self._outside.reactor.seconds() + pause, pause

    def poke(self) -> None:
        """Has it do whatever can be done now."""
        self._is_poked = True
        if not (self._is_working or self._is_leaving):
            self._is_working = True
            Deferred.fromCoroutine(self._work())

    def interrupt(self, run: str = "") -> None:
        """Ends the checks of that run, or of any. They are done again if it stays current."""
        if self.review and run in ("", self.review.job.name):
            self.review.cancel()

    async def end(self) -> None:
        self._is_leaving = True
        self.interrupt()
        self._notify()
        await self.outbox.end()
        await self._until(lambda: not self._is_working)

    def settled(self) -> Deferred[None]:
        """Fires once no run is under way or asked for, or none can go on."""

        def is_idle() -> bool:
            return not self.ledger.agenda.has_work or bool(self.problem)

        return self._until(lambda: self._is_leaving or (is_idle() and not self._is_working))

    def _until(self, condition: Callable[[], object]) -> Deferred[None]:
        if condition():
            return succeed(None)
        met: Deferred[None] = Deferred(self._waiters.__delitem__)
        self._waiters[met] = condition
        return met

    def _notify(self) -> None:
        for met, condition in list(self._waiters.items()):
            if met in self._waiters and condition():
                del self._waiters[met]
                met.callback(None)

    async def _work(self) -> None:
        while self._is_poked and not self._is_leaving:
            self._is_poked = False
            try:
                async with self.ledger.lock:
                    await self.ledger.require_loaded()
                    run = await self._ready_for_review()
                if run:
                    await self._conclude(run)
                    self._is_poked = True
                elif self._should_verify():
                    await self._verify_again(self.ledger.agenda.unverified[0])
                self.problem = ""
            except CancelledError:
                self._is_poked = True
            except Exception as error:
                self._note(error)
            self.review = None
        self._is_working = self.is_admitted = False
        self._notify()

    def _note(self, error: Exception) -> None:
        if not isinstance(error, CrawlError | OSError):
            _log.failure("{name} failed", name=self.name)
        if not self._is_leaving and (not self._retry_at or explain(error) != self.problem):
            self.events.write(f"It cannot go on, and tries again: {explain(error)}", alert=True)
        self.problem = explain(error)
        self._retry_at = self._outside.reactor.seconds() + _RETRY_SECONDS

    async def _ready_for_review(self) -> Run | None:
        if not (ended := await self.start_next()):
            return None
        run, job = ended
        if run.is_kept and not run.is_indexed:
            await self.ledger.save(run := replace(run, is_indexed=True))
        self.review = Review(self._outside, self.ledger.path, job)
        return run

    async def start_next(self) -> tuple[Run, RunJob] | None:
        """Sees that the current or next run has begun, and returns it if ended. Needs the lock."""
        ledger, now = self.ledger, self._outside.now()
        if ledger.agenda.cursor.due is not None and now < ledger.agenda.cursor.planned_at:
            cursor = ledger.timetable.planned(ledger.agenda.cursor, now)
            await ledger.save(replace(ledger.agenda, cursor=cursor))
        while not self._is_leaving and (ledger.agenda.current or await self._choose(now)):
            run = await ledger.run(ledger.agenda.current)
            if not run or not (job := await self._job_of(run)):
                await self.forget(ledger.agenda.current, await self.history_without(run))
                continue
            is_patched = run.name in ledger.agenda.patched
            if job.state == JobState.CREATED or (is_patched and job.state in ENDED):
                await self._start(job)
            if is_patched:
                others = [it for it in ledger.agenda.patched if it != run.name]
                await ledger.save(replace(ledger.agenda, patched=others))
            return (run, job) if job.state in ENDED else None
        return None

    async def _start(self, job: RunJob) -> None:
        if not await self._pool(self.paths.index.exists):
            found = await Review(self._outside, self.ledger.path, job).step("make-index")
            if found.error:
                raise CrawlError(found.error)
        await job.begin()

    async def _job_of(self, run: Run) -> RunJob | None:
        """Makes the job if need be. Returns None if someone has removed it."""
        if not await self._pool(is_job, self.paths.jobs / run.name):
            if run.is_made:
                return None
            for notice in await self._pool(planning.create_job, self.ledger.path, run.name):
                self.events.write(notice)
        if not run.is_made:
            await self.ledger.save(replace(run, is_made=True))
        job = self._service.job(run.name)
        assert isinstance(job, RunJob)
        return job

    async def _choose(self, now: float) -> bool:
        """Makes a run current, if one is waiting. Those that the index lacks come first."""
        ledger, agenda = self.ledger, self.ledger.agenda
        marked = await self._pool(lambda: sorted(it.name for it in self.paths.open_runs.glob("*")))
        if earlier := marked or agenda.patched:
            await ledger.save(replace(agenda, current=earlier[0]))
            return True
        if self.is_admitted and agenda.cursor.due is not None and agenda.cursor.due <= now:
            self.is_admitted = False
            turn, cursor = await self._pool(ledger.timetable.take_turn, agenda.cursor, now)
            await self._plan("scheduled", turn, now, cursor=cursor)
        elif agenda.requested:
            await self._plan(
                agenda.requested[0], Turn(now, True), now, requested=agenda.requested[1:]
            )
        else:
            return False
        return bool(ledger.agenda.current) or await self._choose(now)

    async def _plan(self, kind: str, turn: Turn, now: float, **changes: object) -> None:
        ledger, agenda = self.ledger, replace(self.ledger.agenda, **changes)

        def is_wanted(seed: DescribedSeed, captured: float | None) -> bool:
            if kind in ("scheduled", "due"):
                return ledger.timetable.is_due(seed, captured, turn)
            return seed.frequency != NEVER

        is_test = kind == "test"
        plan = await self._pool(
            planning.plan_run, ledger.path, ledger.definition, is_wanted, is_test
        )
        if not plan.seeds:
            await ledger.save(agenda)
            return
        name, number = await self._pool(planning.free_name, ledger.path, now), agenda.begun + 1
        kind = kind if kind in ("scheduled", "test") else "manual"
        run = Run(name, number, kind, not is_test, turn.due, len(plan.seeds))
        await ledger.save(
            run, plan, replace(agenda, current=name, begun=number, runs=agenda.runs + 1)
        )

    async def _conclude(self, before: Run) -> None:
        ledger, review = self.ledger, self.review
        assert review
        run = await review.of(before, ledger.definition.runs_qa, self._service.tasks)
        await review.job.courier.owe()  # It has new reports, or has just been kept.
        is_news = run.checks is not before.checks
        has_webhook = is_news and await self._has_webhook()
        async with ledger.lock:
            stored, agenda = await ledger.run(run.name), ledger.agenda
            if review.is_cancelled or not stored:
                return
            run = replace(run, is_made=True, webhook=WAITING if has_webhook else stored.webhook)
            grown = agenda.stored_bytes + run.stored_bytes - stored.stored_bytes
            agenda = replace(with_checked(agenda, run, has_webhook), current="", stored_bytes=grown)
            records: list[Record] = [run]
            if run.is_kept:
                answered = review.answered
                records.append(await self._pool(planning.history_after, ledger.path, run, answered))
            await ledger.save(agenda, *records)
        if is_news:
            await self._tell(review, run)
        review.job.courier.resume()

    async def _tell(self, review: Review, run: Run) -> None:
        assert run.checks
        self._verify_pause = 0
        self._put_off_verifying()
        is_bad = bool(run.checks.worse) or run.checks.verify != "passed"
        text = f"Checked: {result_of(run, len(run.checks.worse))}"
        await review.job.events.write(text, alert=is_bad)
        self.outbox.tick()

    async def _verify_again(self, name: str) -> None:
        """A run that still cannot be verified goes to the back, so that it holds up no other."""
        ledger, found, has_webhook = self.ledger, None, await self._has_webhook()
        self._put_off_verifying()
        if await self._pool(is_job, self.paths.jobs / name) and not self._is_leaving:
            self.review = Review(self._outside, ledger.path, self._service.job(name))
            found = await self.review.verified_again()
        async with ledger.lock:
            run, agenda = await ledger.run(name), ledger.agenda
            if not (found and run and run.checks and self.review and not self.review.is_cancelled):
                waiting = sorted(agenda.unverified, key=name.__eq__)
                await ledger.save(replace(agenda, unverified=waiting))
                return
            checks = replace(run.checks, verify=found.verify, findings=found.findings)
            run = replace(run, checks=checks, webhook=WAITING if has_webhook else run.webhook)
            await ledger.save(with_checked(agenda, run, has_webhook), run)
        await self._tell(self.review, run)

    async def _has_webhook(self) -> bool:
        try:
            return bool((await self._pool(self.outbox.destination))[0])
        except (CrawlError, OSError):  # The outbox reports it.
            return True

    async def history_without(self, run: Run | None) -> list[Record]:
        return [await self._pool(planning.history_without, self.ledger.path, run)] if run else []

    async def forget(self, name: str, records: list[Record]) -> None:
        """Takes a run whose job has gone out of the records. Needs the lock."""
        ledger, run = self.ledger, await self.ledger.run(name)
        agenda = ledger.agenda
        agenda = replace(
            agenda,
            current=agenda.current * (agenda.current != name),
            patched=[it for it in agenda.patched if it != name],
            unsent=[it for it in agenda.unsent if it != name],
            unverified=[it for it in agenda.unverified if it != name],
        )
        if run:
            size = agenda.stored_bytes - run.stored_bytes
            agenda = replace(agenda, runs=agenda.runs - 1, stored_bytes=size)
        if agenda.last and agenda.last.name == name:
            latest = await self._pool(ledger.store.runs, 0, 2, only_ended=True)
            agenda = with_last(agenda, next((it for it in latest if it.name != name), None))
        await self._pool((self.paths.open_runs / name).unlink, missing_ok=True)
        await ledger.save(agenda, *records, without_run=name)

    async def put_in_line(self, name: str) -> bool:
        """Has a run start again after the one under way. Returns False if no other is."""
        ledger = self.ledger
        async with ledger.lock:
            await ledger.require_loaded()
            if ledger.agenda.current in ("", name):
                return False
            patched = list(dict.fromkeys([*ledger.agenda.patched, name]))
            await ledger.save(replace(ledger.agenda, patched=patched))
        return True

    @asynccontextmanager
    async def reopening(self, name: str) -> AsyncIterator[None]:
        """Makes a run the current one while its job is started."""
        ledger = self.ledger
        try:
            async with ledger.lock:
                await ledger.require_loaded()
                if (current := ledger.agenda.current) not in ("", name):
                    raise CrawlError(
                        f"{current} is under way, and runs of a collection never overlap; "
                        f"start {name} once that has ended"
                    )
                self.interrupt(name)
                if not current:
                    await ledger.save(replace(ledger.agenda, current=name))
                self._service.job(name)  # The service holds on to it from now.
                yield
        finally:
            self.poke()
