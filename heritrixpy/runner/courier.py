"""What happens to a job's closed archives beside the crawl: their checksums, and their upload.

Neither holds up a commit. Both work from what is on disk, so after a crash they simply run again.
"""

import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.task import deferLater

from heritrixpy.job import uploads
from heritrixpy.job.checksums import record_checksums
from heritrixpy.job.paths import JobPaths
from heritrixpy.job.uploads import Attempt, Destination
from heritrixpy.reports.manifest import refresh_manifest
from heritrixpy.runner.owner import Owner
from heritrixpy.runner.state import StateMachine
from heritrixpy.util.errors import CrawlError, explain
from heritrixpy.util.pool import ask_once

_CHILD = "heritrixpy.delivery.child"
_LONGEST_PAUSE = 30
_PAUSE_FOR_EACH_FAILING_JOB = 5
"""Each try starts a process, so many failing jobs try less often."""
_ABORT_SECONDS = 10
_HURRIED_SECONDS = 10
"""Enough for the checksums of the archive that a stop has closed."""


class Courier:
    def __init__(
        self,
        owner: Owner,
        job: Path,
        machine: StateMachine,
        has_ended: Callable[[], bool],
        finish_output: Callable[[], Awaitable[None]],
        announce: Callable[[str, bool], object],
    ) -> None:
        """`has_ended` tells whether the job has stopped writing, its reports included."""
        self._finish_output, self._announce = finish_output, announce
        self._owner, self._job, self._machine, self._has_ended = owner, job, machine, has_ended
        self._reactor = owner.runtime.reactor
        self._is_summing = self._should_sum = self._is_closed = False
        self._should_stop: Callable[[], bool] = bool
        self._is_uploading = self._should_upload = self._is_cancelled = False
        self._step: Deferred[Attempt] | None = None
        self._pause: Deferred[None] | None = None
        self._failure: Attempt | None = None
        self._failures = 0
        """In a row."""

    @property
    def is_busy(self) -> bool:
        return self._is_summing or self._is_uploading

    def _owes(self) -> bool:
        with suppress(OSError):
            return JobPaths(self._job).upload.exists()
        return False

    async def owe(self) -> None:
        """Records durably whether the job is to be uploaded."""
        await self._owner.thread(uploads.owe, self._job)

    def on_archives_closed(self) -> None:
        self._owner.jobs_with_new_archives.add(self._job.name)
        self._should_sum = True
        if not (self._is_summing or self._is_closed):
            self._is_summing = True
            self._machine.in_background(self._sum())

    async def finish_checksums(self, is_hurried: Callable[[], object]) -> None:
        """In a hurry, what takes over a few seconds is left until it is first needed."""
        deadline = self._reactor.seconds() + _HURRIED_SECONDS
        self._should_stop = lambda: bool(is_hurried()) and self._reactor.seconds() > deadline
        self.on_archives_closed()
        await self._machine.until(lambda: not self._is_summing)
        self._should_stop = bool

    def _record_checksums(self) -> None:
        record_checksums(self._job, lambda: self._is_closed or self._should_stop())
        refresh_manifest(self._job)

    async def _sum(self) -> None:
        try:
            while self._should_sum:
                self._should_sum = False
                await self._owner.checksum_pool(self._record_checksums)
                if self._owes():
                    self._request_upload()
        except (CrawlError, OSError) as error:
            self._announce(f"The checksums failed: {explain(error)}", True)
        finally:
            self._is_summing = False
            self._machine.notify()

    def resume(self, again: bool = False) -> None:
        """Goes on at once with an upload that is owed. With `again`, one that was done is too."""
        if again or self._owes():
            self._request_upload()
            if self._pause:
                self._pause.cancel()

    def _request_upload(self) -> None:
        self._should_upload = True
        if not (self._is_uploading or self._is_cancelled or self._machine.is_leaving):
            self._is_uploading = True
            self._machine.in_background(self._upload())

    async def finish_upload(self, patience: float = 0) -> None:
        """Waits for the upload, until it is refused or has been failing for `patience` seconds."""
        deadline, seen = None, self._failures

        def has_news() -> bool:
            return not self._is_uploading or self._failures != seen

        while self._is_uploading:
            await self._machine.until(has_news)
            if self._failure:
                deadline = deadline or self._reactor.seconds() + patience
                if self._failure.kind != "outage" or self._reactor.seconds() >= deadline:
                    return
            seen = self._failures

    def give_up(self) -> None:
        """Ends the upload for this process. It stays owed."""
        self._is_cancelled = True
        for waiting in (self._step, self._pause):
            if waiting:
                waiting.cancel()

    async def close(self) -> None:
        self._is_closed = True
        self.give_up()
        await self._machine.until(lambda: not self.is_busy)
        self._owner.failing_uploads.discard(self._job)

    async def _upload(self) -> None:
        try:
            while self._should_upload and not self._is_cancelled:
                self._should_upload = False
                try:
                    attempt = await self._attempt()
                except (CrawlError, OSError) as error:
                    attempt = Attempt(explain(error), "lasting")
                if attempt:
                    await self._note(attempt)
            if (self._is_cancelled or not self._owes()) and JobPaths(self._job).multipart.exists():
                abort = Deferred.fromCoroutine(self._ask(None, False))
                timeout = self._reactor.callLater(_ABORT_SECONDS, abort.cancel)
                with suppress(CancelledError):
                    await abort
                    timeout.cancel()
        finally:
            self._is_uploading = False
            if not self._failure:
                self._owner.failing_uploads.discard(self._job)
            self._machine.notify()
        if self._should_upload:
            self._request_upload()

    async def _attempt(self) -> Attempt | None:
        """Returns None if there was nothing to try."""
        thread, is_final = self._owner.thread, self._has_ended()
        destination = await thread(uploads.owe, self._job)
        if not destination or destination.is_held:
            self._failure = None
            return None
        if is_final:
            await self._finish_output()
        left = await self._owner.pool(uploads.archives_left, self._job, destination)
        if not (is_final or left or self._failure):
            return None
        attempt = None
        if not self._is_cancelled:
            self._step = self._owner.upload_slots.run(self._ask, destination, is_final)
            with suppress(CancelledError):
                attempt = await self._step
        is_all = is_final and self._has_ended() and not self._should_upload
        if attempt and not attempt.problem and is_all:
            await thread(uploads.note_done, self._job)
            self._machine.events.write(f"Uploaded to {destination.folder}")
        return attempt

    async def _ask(self, destination: Destination | None, is_final: bool) -> Attempt:
        request = os.fsencode(self._job), destination, is_final
        answer: Attempt | None = await ask_once(self._reactor, _CHILD, request, Attempt)
        return answer or Attempt("the uploading process died")

    async def _note(self, attempt: Attempt) -> None:
        """Records how a try has ended, and after a failure, pauses before the next."""
        with suppress(CrawlError, OSError):
            await self._owner.thread(uploads.note_problem, self._job, attempt.problem)
        before, self._failure = self._failure, attempt if attempt.problem else None
        self._failures = self._failures + 1 if attempt.problem else 0
        if attempt.problem and not (before and before.kind == attempt.kind):
            self._announce(f"The upload is failing: {attempt.problem}", True)
        elif before and not attempt.problem:
            self._announce("The upload works again", False)
        self._machine.notify()
        failing = self._owner.failing_uploads
        (failing.add if attempt.problem else failing.discard)(self._job)
        if not attempt.problem or attempt.kind == "lasting" or self._is_cancelled:
            return
        longest = max(_LONGEST_PAUSE, _PAUSE_FOR_EACH_FAILING_JOB * len(failing))
        self._should_upload = True
        self._pause = deferLater(self._reactor, min(2 ** min(self._failures, 20), longest))
        with suppress(CancelledError):
            await self._pause
        self._pause = None
