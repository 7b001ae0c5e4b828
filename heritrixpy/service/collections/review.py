"""What follows a run: it joins the index, and is verified, compared and opened in a browser.

It stores no result, so after a crash or a cancellation it is simply done again. All the reading is
in child processes, since a thread would take the GIL from the crawls.
"""

from collections.abc import Coroutine
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import replace
from twisted.internet.defer import CancelledError, Deferred

from heritrixpy.job.collection import CollectionPaths
from heritrixpy.job.directory import Job
from heritrixpy.job.paths import JobPaths
from heritrixpy.job.status import JobState
from heritrixpy.runner.job import JobRunner
from heritrixpy.service.collections.messages import Answer, Step
from heritrixpy.service.collections.records import Checks, Run
from heritrixpy.service.collections.surroundings import Surroundings
from heritrixpy.service.tasks import Tasks
from heritrixpy.settings.paths import located
from heritrixpy.util.errors import CrawlError, explain

T = TypeVar("T")

_CHILD = "heritrixpy.service.collections.child"


class Review:
    def __init__(self, outside: Surroundings, collection: Path, job: JobRunner) -> None:
        self.job = job
        self.is_cancelled = False
        self.answered: list[str] = []
        self._outside, self._collection = outside, collection
        self._waiting: Deferred[Any] | None = None

    def cancel(self) -> None:
        self.is_cancelled = True
        if self._waiting:
            self._waiting.cancel()

    async def _cancellable(self, work: Coroutine[Any, Any, T]) -> T:
        if self.is_cancelled:
            work.close()
            raise CancelledError
        self._waiting = waiting = Deferred.fromCoroutine(work)
        try:
            return await waiting
        finally:
            self._waiting = None

    async def step(self, step: Step) -> Answer:
        request = step, str(self._collection), self.job.name
        found: Answer | None = await self._cancellable(self._outside.ask(_CHILD, request, Answer))
        for warning in found.warnings if found else ():
            self.job.events.write(warning, alert=True)
        return found or Answer(f"the process that read {self.job.name} died")

    async def of(self, run: Run, runs_qa: bool, tasks: Tasks) -> Run:
        """Returns the run with its figures and checks. Raises CancelledError once cancelled."""
        job = self.job
        await self._cancellable(job.wait())
        await self._cancellable(tasks.wait(job.name, "qa"))  # A curator's check or patch is first.
        async with job.changing():
            found, stats = await self.step("add" if run.is_kept else "count"), await job.stats()
            if found.error:
                raise CrawlError(found.error)
            mark = CollectionPaths(self._collection).open_runs / run.name
            await job.owner.pool(mark.unlink, missing_ok=True)
        self.answered, checks, ended = found.answered, run.checks, job.status.since
        if not checks or run.ended != ended:
            await self._cancellable(self._take_slot())
            try:
                without_qa = await self._qa() if runs_qa else "turned off"
                qa_stamp = await job.owner.pool(self._qa_stamp)
                checked = await self.step("check")
                checks = checked.checks or Checks(f"not done: {checked.error}")
                checks = replace(checks, qa=without_qa or checks.qa)
            finally:
                self._outside.check_slots.release()
            stats = await job.stats()  # With what qa has found.
        elif (qa_stamp := await job.owner.pool(self._qa_stamp)) != run.qa_stamp:
            checks = await self._compared_again(checks)
        return replace(
            run,
            state=stats.state.value,
            status=stats.status,
            ended=ended,
            is_complete=stats.state == JobState.FINISHED and not stats.queued,
            documents=stats.documents,
            problems=sum(it.urls for it in stats.problems),
            new_bytes=found.new_bytes,
            saved_bytes=found.saved_bytes,
            stored_bytes=found.stored_bytes,
            originals=found.originals,
            checks=checks,
            qa_stamp=qa_stamp,
        )

    def _qa_stamp(self) -> int:
        results = JobPaths(self.job.path).qa
        return results.stat().st_mtime_ns if results.exists() else 0

    async def _compared_again(self, old: Checks) -> Checks:
        """For a run that has had `qa` since its checks. Returns `old` itself if nothing is new."""
        found = await self.step("compare")
        new = found.checks or Checks(comparison=f"not done: {found.error}")
        new = replace(new, verify=old.verify, findings=old.findings, qa=new.qa or old.qa)
        return old if new == old else new

    async def verified_again(self) -> Checks | None:
        """Returns None if it still cannot be done."""
        await self._cancellable(self._take_slot())
        try:
            checks = (await self.step("verify")).checks
        finally:
            self._outside.check_slots.release()
        return checks if checks and checks.is_verified else None

    async def _take_slot(self) -> None:
        await self._outside.check_slots.acquire()

    def _browser(self) -> str:
        path = Job(self.job.path).settings.base.browser.path
        return self.job.owner.runtime.find_browser(path and str(located(path, self.job.path)))

    async def _qa(self) -> str:
        """Returns why it was not done, or nothing."""
        try:
            if not await self.job.owner.pool(self._browser):
                return "not done: there is no browser"
        except (CrawlError, OSError) as error:
            return f"not done: {explain(error)}"
        answer = await self._cancellable(self._outside.command(self.job.path, "qa", "."))
        status, message = answer or (1, "its process died")
        return f"not done: {message}" if status else ""
