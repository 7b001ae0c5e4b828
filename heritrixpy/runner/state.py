"""A job's state machine. It stores and logs each transition, and wakes whoever waits for it.

    created -> queued -> running -> finished | failed | stopped -> queued
                         running -> pausing -> paused -> running | queued | stopped

Only this module changes the attributes of a StateMachine.
"""

from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from twisted.internet import defer
from twisted.internet.defer import Deferred
from twisted.internet.interfaces import IDelayedCall
from twisted.logger import Logger

from heritrixpy.engine.loop import Ending
from heritrixpy.job.events import Events
from heritrixpy.job.status import RETRIES, JobState, JobStatus, read_status, reason_in
from heritrixpy.runner.owner import Owner
from heritrixpy.runner.stored import StoredStatus
from heritrixpy.util.errors import CrawlError, explain

ENDED = (JobState.STOPPED, JobState.FINISHED, JobState.FAILED)
ACTIVE = (JobState.RUNNING, JobState.PAUSING, JobState.PAUSED)

_RECHECK_SECONDS = 2
_SHUT_DOWN = "Shut down while it was running"
_log = Logger(namespace="heritrixpy")


class StateMachine:
    def __init__(
        self,
        owner: Owner,
        path: Path,
        name: str,
        on_change: Callable[[JobState], None],
        is_fresh: bool,
        resume_if_running: bool,
    ) -> None:
        """A fresh machine begins as created. `resume_if_running` keeps a stored `running`."""
        self.events = Events(path, owner.thread)
        self.is_running = False
        """A run is under way. The state may be running or pausing."""
        self.desired_state: JobState | None = None
        """Paused or stopped, once the current run has been asked to end."""
        self.is_leaving = False
        """The process is shutting down."""
        self._owner, self._name, self._on_change = owner, name, on_change
        self._stored = StoredStatus(owner, path, name)
        self._clock = owner.runtime.reactor
        self._waiters: dict[Deferred[None], Callable[[], object]] = {}
        self._tasks: set[Deferred[None]] = set()
        self._retry: IDelayedCall | None = None
        try:
            stored = read_status(path)
        except (CrawlError, OSError) as error:
            stored = JobStatus(JobState.FAILED, explain(error))
        self.previous_state = stored.state
        """The state that the last run left, whichever process ran it."""
        self.status = JobStatus() if is_fresh else stored
        if self.state == JobState.RUNNING and not resume_if_running:
            self.status = JobStatus(JobState.STOPPED, "It was running elsewhere")
        if self.state == JobState.PAUSING:
            self.status = JobStatus(JobState.PAUSED, since=self.status.since)

    @property
    def state(self) -> JobState:
        return self.status.state

    @property
    def is_retrying(self) -> bool:
        """Whether the job has paused itself after a fault, and will try again."""
        return self._retry is not None

    def become(self, state: JobState, message: str = "") -> None:
        """Changes the state at once. `confirm` tells whether it has been stored."""
        self._cancel_retry()
        self.status = JobStatus(state, message, self._clock.seconds())
        why = reason_in(message)
        text = f"{state.title()}: {why}" if why else state.title()
        self.events.write(text, alert=state == JobState.FAILED)
        self._stored.write(self.status)
        self._on_change(state)
        self.notify()
        if state in (JobState.PAUSED, *ENDED):
            self._owner.schedule()

    def adopt(self, stored: JobStatus) -> None:
        """Takes over a later ending, which a foreground crawl of the same directory has stored."""
        is_idle = self.state in (JobState.CREATED, *ENDED)
        if is_idle and stored.state in ENDED and stored.since > self.status.since:
            self.status, self.previous_state = stored, stored.state

    def forget_last_run(self) -> None:
        """The job has gone back to a checkpoint, so it is unfinished again."""
        self.previous_state = JobState.PAUSED

    def set_message(self, message: str) -> None:
        self.status = replace(self.status, message=message)
        self.notify()

    def begin_run(self) -> None:
        self.is_running = True
        self.become(JobState.RUNNING)

    def request_pause(self) -> None:
        self.desired_state = JobState.PAUSED
        self.become(JobState.PAUSING)

    def request_stop(self) -> None:
        # Stored first, so that a crash while the run drains does not start the job again.
        self._stored.write(JobStatus(JobState.STOPPED, Ending.STOPPED, self._clock.seconds()))
        self.desired_state = JobState.STOPPED

    def leave(self) -> None:
        """Leaves the stored state as it is, so that the next process continues the job."""
        self.is_leaving = True
        self._cancel_retry()
        if self.is_running:
            self.desired_state = JobState.STOPPED
        self.notify()

    def end_run(self, state: JobState, message: str) -> None:
        """A stop that was requested wins over a pause."""
        if state == JobState.PAUSED and self.desired_state == JobState.STOPPED:
            state, message = JobState.STOPPED, message or Ending.STOPPED
        self.is_running, self.desired_state, self.previous_state = False, None, state
        if self.is_leaving and state != JobState.FINISHED:
            if self._stored.latest and self._stored.latest.state == JobState.RUNNING:
                self._stored.write(JobStatus(JobState.RUNNING, _SHUT_DOWN, self._clock.seconds()))
            self.notify()
        else:
            self.become(state, message)

    def pause_to_retry(
        self,
        reason: str,
        seconds: float,
        is_ready: Callable[[], Coroutine[Any, Any, bool]],
        launch: Callable[[], object],
    ) -> None:
        """Ends the run, and calls `launch` after `seconds` or later, once `is_ready` agrees.

        The stored state stays `running`, so a restarted service tries again too.
        """

        def wait(seconds: float) -> None:
            self._retry = self._clock.callLater(seconds, lambda: self.in_background(retry()))

        async def retry() -> None:
            timer = self._retry
            may_launch = await is_ready()
            if self._retry is not timer:  # An operator has acted meanwhile.
                return
            if may_launch:
                launch()
            else:
                wait(_RECHECK_SECONDS)

        self.is_running = False
        self.status = JobStatus(JobState.PAUSED, f"{reason}; {RETRIES}", self._clock.seconds())
        self._stored.write(JobStatus(JobState.RUNNING, reason, self.status.since), will_retry=True)
        wait(seconds)
        self.notify()

    def _cancel_retry(self) -> None:
        if self._retry and self._retry.active():
            self._retry.cancel()
        self._retry = None

    async def confirm(self) -> None:
        """Raises unless the state is stored, since a restart would then undo the last command."""
        if error := await self._stored.settle():
            raise CrawlError(
                f"{self._name} is {self.state} for now, but a restart would undo that "
                f"({explain(error)}); put that right, and it is stored by itself"
            )

    def flushed(self) -> Deferred[None]:
        """Fires once every status and event so far is on disk."""
        return self._owner.thread(lambda: None)

    def until(self, condition: Callable[[], object]) -> Deferred[None]:
        """Fires once `condition` holds. Each transition and each `notify` tests it."""
        if condition():
            return defer.succeed(None)
        met: Deferred[None] = Deferred(self._waiters.__delitem__)
        self._waiters[met] = condition
        return met

    def notify(self) -> None:
        for met, condition in list(self._waiters.items()):
            if met in self._waiters and condition():
                del self._waiters[met]
                met.callback(None)

    def in_background(self, work: Coroutine[Any, Any, None]) -> None:
        task = Deferred.fromCoroutine(work)
        self._tasks.add(task)
        task.addErrback(lambda reason: _log.failure("{job}", reason, job=self._name))
        task.addBoth(lambda _: self._tasks.discard(task))

    async def drain(self) -> None:
        """Waits for the background tasks, and for what they write."""
        while self._tasks:
            await defer.DeferredList(list(self._tasks))
        await self.events.flush()
        await self.stop_storing()

    async def stop_storing(self) -> None:
        """Waits for the writes so far, and no longer repeats one that fails."""
        await self._stored.close()
