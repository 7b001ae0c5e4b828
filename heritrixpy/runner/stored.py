"""Keeps a job's status file up to date, even if a write fails for a while."""

from pathlib import Path

from twisted.internet.defer import Deferred
from twisted.internet.interfaces import IDelayedCall
from twisted.logger import Logger

from heritrixpy.job.paths import JobPaths
from heritrixpy.job.status import JobStatus, write_status
from heritrixpy.runner.owner import Owner
from heritrixpy.util.errors import CrawlError, explain
from heritrixpy.util.lock import Lock

_RETRY_SECONDS = 2
_log = Logger(namespace="heritrixpy")


class StoredStatus:
    def __init__(self, owner: Owner, job: Path, name: str) -> None:
        self.latest: JobStatus | None = None
        """The last status that this process has given the job."""
        self._owner, self._job, self._name = owner, job, name
        self._will_retry = False
        self._is_closed = False
        self._timer: IDelayedCall | None = None
        # Only the owner's thread changes these two.
        self._error: Exception | None = None
        self._waiting: Lock | None = None
        """On the state directory. It shows `heritrixpy status` that the job will be tried again."""

    def write(self, status: JobStatus, will_retry: bool = False) -> None:
        self.latest, self._will_retry = status, will_retry
        self._owner.thread(self._write, status, will_retry).addCallback(self._retry_if_failed)

    def settle(self) -> Deferred[Exception | None]:
        """Waits for the writes so far. Gives the error if the last one fails a second time too."""
        return self._owner.thread(self._write_again, self.latest, self._will_retry)

    async def close(self) -> None:
        self._is_closed = True
        if self._timer and self._timer.active():
            self._timer.cancel()
        await self.settle()
        await self._owner.thread(self._release)

    def _retry_if_failed(self, _: object) -> None:
        if self._error and not (self._is_closed or (self._timer and self._timer.active())):
            self._timer = self._owner.runtime.reactor.callLater(
                _RETRY_SECONDS, lambda: self.settle().addCallback(self._retry_if_failed)
            )

    def _write_again(self, status: JobStatus | None, will_retry: bool) -> Exception | None:
        if status and self._error:
            self._write(status, will_retry)
        return self._error

    def _write(self, status: JobStatus, will_retry: bool) -> None:
        try:
            if will_retry and not self._waiting and JobPaths(self._job).state.is_dir():
                self._waiting = Lock(JobPaths(self._job).state, "another process is to retry it")
            write_status(self._job, status)
            self._error = None
        except (CrawlError, OSError) as error:
            if not self._error:
                _log.warn("{job}: {reason}", job=self._name, reason=explain(error))
            self._error = error
        if not will_retry:
            self._release()

    def _release(self) -> None:
        if self._waiting:
            self._waiting.release()
            self._waiting = None
