"""A managed job's state: storing it, telling of it, and waiting for it."""

from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any, Protocol

from twisted.internet import defer
from twisted.internet.defer import Deferred
from twisted.logger import Logger

from heritrixpy.engine.runtime import Runtime
from heritrixpy.job.events import Events
from heritrixpy.job.status import JobState, JobStatus, read_status, write_status
from heritrixpy.util.errors import CrawlError, explain
from heritrixpy.util.threads import Offload

ENDED = (JobState.STOPPED, JobState.FINISHED, JobState.FAILED)
ACTIVE = (JobState.RUNNING, JobState.PAUSING, JobState.PAUSED)
"""These hold one of the service's places."""

_log = Logger(namespace="heritrixpy")


class Owner(Protocol):
    runtime: Runtime
    thread: Offload
    """For quick writes, in order."""
    pool: Offload
    webhook: str

    def schedule(self) -> None: ...


class StateKeeper:
    def __init__(self, owner: Owner, path: Path, name: str, is_stored: bool, runs_on: bool) -> None:
        """Unless `is_stored`, the state begins afresh."""
        self.path = path
        self.name = name
        self.events = Events(path, owner.thread)
        self._owner = owner
        self._clock = owner.runtime.reactor
        self._watchers: dict[Deferred[None], Callable[[], object]] = {}
        self._chores: set[Deferred[None]] = set()
        try:
            self.status = read_status(path) if is_stored else JobStatus()
        except (CrawlError, OSError) as error:
            self.status = JobStatus(JobState.FAILED, explain(error))
        if self.state == JobState.RUNNING and not runs_on:
            self.status = JobStatus(JobState.STOPPED, "It was running elsewhere")
        if self.state == JobState.PAUSING:
            self.status = JobStatus(JobState.PAUSED, since=self.status.since)

    @property
    def state(self) -> JobState:
        return self.status.state

    def _become(self, state: JobState, message: str = "") -> Deferred[None]:
        self.status = JobStatus(state, message, self._clock.seconds())
        why = message.removeprefix("Finished").removeprefix(" - ")
        self.events.write(f"{state.title()}{why and ': '}{why}", alert=state == JobState.FAILED)
        stored = self._store(self.status)
        self._notify()
        if state in ENDED:
            self._owner.schedule()
        return stored

    def _store(self, status: JobStatus) -> Deferred[None]:
        def store() -> None:
            try:
                write_status(self.path, status)
            except OSError as error:  # A full disk must not keep a job from stopping.
                _log.warn("{job}: {reason}", job=self.name, reason=explain(error))

        return self._owner.thread(store)

    def _until(self, condition: Callable[[], object]) -> Deferred[None]:
        if condition():
            return defer.succeed(None)
        met: Deferred[None] = Deferred(self._watchers.__delitem__)
        self._watchers[met] = condition
        return met

    def _notify(self) -> None:
        for met, condition in list(self._watchers.items()):
            if met in self._watchers and condition():
                del self._watchers[met]
                met.callback(None)

    def _chore(self, work: Coroutine[Any, Any, None]) -> None:
        chore = Deferred.fromCoroutine(work)
        self._chores.add(chore)
        chore.addErrback(lambda reason: _log.failure("{job}", reason, job=self.name))
        chore.addBoth(lambda _: self._chores.discard(chore))
