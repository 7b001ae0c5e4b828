"""Runs `qa` on a job as a task of the service, and patches the job between its checks.

Each check is `heritrixpy qa` in a child, and each patch is a run of the job itself. A collection
checks a run that has ended only once this task is over, and a new task puts off the collection's
check. So a run is checked by one at a time, and reported once after all its rounds.
"""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from twisted.internet.defer import CancelledError

from heritrixpy.engine.updater import fetchable_findings
from heritrixpy.frontier.interface import PREFIX_METADATA
from heritrixpy.frontier.store import Store
from heritrixpy.job.browser import browser_setup
from heritrixpy.job.directory import Job
from heritrixpy.job.paths import JobPaths
from heritrixpy.job.status import JobState
from heritrixpy.qa.results import open_results
from heritrixpy.qa.rounds import STILL_GAINING, patch_in_rounds
from heritrixpy.runner.job import NO_SEED
from heritrixpy.runner.state import ENDED
from heritrixpy.service.patching import queue_gaps
from heritrixpy.service.review import findings
from heritrixpy.service.review.results import ReviewStatus
from heritrixpy.util.errors import CrawlError, explain
from heritrixpy.util.lock import is_held
from heritrixpy.util.text import counted

if TYPE_CHECKING:
    from heritrixpy.service.home import Service

TASK = "qa"
_FETCHING = "Fetching what is missing"
_NO_BROWSER = (
    "checking needs Chromium or Chrome, and the crawler's machine has neither; "
    "ask whoever runs it to install one"
)


def _has_fetchable(job: Path) -> bool:
    with closing(Store(JobPaths(job).frontier)) as store:
        config = Job(job).config(list(store.metadata(PREFIX_METADATA)))
    return any(fetchable_findings(config, JobPaths(job).qa))


def _distinct_responses(job: Path) -> int:
    with open_results(job) as results:
        return results.distinct_responses()


class Checker:
    def __init__(self, service: "Service", name: str) -> None:
        self._service, self._pool, self._tasks = service, service.pool, service.tasks
        self._job = service.job(name)
        self._name, self._path = name, self._job.path
        self._keeper = service.collections.keeper_of(name)

    def _against_checking(self) -> str:
        """This blocks."""
        if not JobPaths(self._path).frontier.exists():
            return f"{self._name} has not been crawled yet, so there is nothing to check"
        try:
            settings, find = Job(self._path).settings, self._service.runtime.find_browser
            setup = browser_setup(self._path, settings, find, in_any_mode=True)
        except (CrawlError, OSError) as error:
            return explain(error)
        return "" if setup.program else _NO_BROWSER

    def _against_patching(self) -> str:
        if self._job.state not in ENDED:
            return f"{self._name} is {self._job.state}; it can be patched once it has ended"
        current = self._keeper.ledger.agenda.current if self._keeper else ""
        if current not in ("", self._name):
            return f"{current} is under way; this run can be patched once that one has ended"
        return ""

    def _is_with_keeper(self) -> bool:
        return bool(self._keeper and (review := self._keeper.review) and review.job is self._job)

    async def _is_locked(self) -> bool:
        return await self._pool(is_held, JobPaths(self._path).qa_lock)

    async def _other_check(self) -> str:
        is_locked = await self._is_locked()
        if self._tasks.latest(self._name, TASK).state == "running":
            return ""
        if self._is_with_keeper():
            return "its collection is checking this run"
        return "another process is checking it" if is_locked else ""

    async def status(self, waits: bool = False) -> ReviewStatus:
        if waits:
            await self._tasks.wait(self._name, TASK)
        # The task is read first, so that one which has ended never comes with earlier results.
        task = self._tasks.latest(self._name, TASK)
        other, queued = await self._other_check(), (await self._job.stats()).queued
        cannot_check = await self._pool(self._against_checking)
        is_checking = task.state == "running" and not task.message.startswith(_FETCHING)
        is_waiting = is_checking and self._tasks.is_full and not await self._is_locked()
        status = ReviewStatus(
            state=task.state,
            message="Waiting for its turn among the checks" if is_waiting else task.message,
            other_check=other,
            cannot_check=cannot_check,
            cannot_patch=cannot_check or self._against_patching(),
        )
        return await self._pool(findings.with_results, status, self._path, queued)

    async def start(self, takes_all: bool, patches: bool, restart: bool) -> ReviewStatus:
        refusal, other = await self._pool(self._against_checking), await self._other_check()
        if self._tasks.latest(self._name, TASK).state == "running":
            raise CrawlError(f"{self._name} is being checked already; wait for that, or stop it")
        if other and not self._is_with_keeper():
            raise CrawlError(f"{other}; wait for that")
        if refusal := refusal or (self._against_patching() if patches else ""):
            raise CrawlError(refusal)

        async def work(say: Callable[[str], None]) -> str:
            say("Checking every page" if takes_all else "Checking the seeds and a sample")
            if self._keeper:
                self._keeper.interrupt(self._name)
            try:
                await self._check(takes_all, restart)
                message = await self._patch(takes_all, say) if patches else "The check has ended"
            finally:
                await self._service.collections.follow(self._name)
            await self._job.events.write(message)
            return message

        self._tasks.start(self._name, TASK, work)
        return await self.status()

    async def stop(self) -> ReviewStatus:
        """A patch's crawl stops too. What it has not fetched stays queued."""
        task = self._tasks.latest(self._name, TASK)
        if task.state != "running":
            raise CrawlError(f"no check of {self._name} that was started here is running")
        await self._tasks.stop(self._name, TASK)
        if task.message.startswith(_FETCHING):
            await self._job.stop()
        return await self.status()

    async def _check(self, takes_all: bool, restart: bool = False) -> None:
        flags = ["--all"] * takes_all + ["--restart"] * restart
        status, error = await self._tasks.command(self._path, "qa", ".", *flags)
        if status:
            raise CrawlError(error)

    async def _fetch(self, only_findings: bool) -> None:
        job = self._job
        queued = await queue_gaps(job, only_findings)
        if not queued.has_work:
            return
        if queued.limit:
            raise CrawlError(f"nothing is fetched until {queued.limit} is raised")
        await job.start()
        stats = await job.wait()
        if stats.state == JobState.STOPPED:
            raise CancelledError
        if stats.state == JobState.FAILED and stats.status != NO_SEED:
            raise CrawlError(stats.status)

    async def _patch(self, takes_all: bool, say: Callable[[str], None]) -> str:
        before, rounds = (await self._job.stats()).documents, 0

        async def patch_and_check(only_findings: bool) -> None:
            nonlocal rounds
            rounds += 1
            say(f"{_FETCHING}, round {rounds}")
            await self._fetch(only_findings)
            say(f"Checking again after round {rounds}")
            await self._check(takes_all)

        has_ended = await patch_in_rounds(
            patch_and_check,
            lambda: self._pool(_distinct_responses, self._path),
            lambda: self._pool(_has_fetchable, self._path),
        )
        stats = await self._job.stats()
        fetched = counted(stats.documents - before, "URL")
        ending = "Another round would gain nothing" if has_ended else STILL_GAINING
        if stats.queued:
            ending = f"The crawl has left {counted(stats.queued, 'URL')} queued: {stats.status}"
        return f"The patch fetched {fetched} in {counted(rounds, 'round')}. {ending}"
