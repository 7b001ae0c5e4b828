"""Hands captures to the workers in batches, and sees that each one comes back as a result.

When a worker dies, hangs or runs out of memory, its batch is tried again one task at a time. A task
that does it again is archived without links, and if even that fails, it is logged as lost.

A batch that takes more than a few seconds is given to one more worker, which takes only such tasks
and has the whole time-out for each. So slow documents keep no others waiting.
"""

from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from math import inf
from typing import Protocol

from msgspec.structs import replace
from twisted.internet.interfaces import IDelayedCall
from twisted.internet.task import deferLater

from heritrixpy.model import (
    NOT_STORED,
    OUT_OF_MEMORY,
    Capture,
    CrawlURI,
    Failure,
    FetchStatus,
    Outcome,
    Result,
)
from heritrixpy.policy.scope.chain import Scope
from heritrixpy.process.messages import (
    Answer,
    Command,
    OutOfMemory,
    Setup,
    Task,
    Tasks,
    WorkerOSError,
)
from heritrixpy.settings.overrides import JobSettings
from heritrixpy.settings.schema import Table
from heritrixpy.urls.parse import host_of, is_fetchable
from heritrixpy.util.errors import CrawlError
from heritrixpy.util.spool import MAX_IN_MEMORY, Spooled, discard, size_of
from heritrixpy.util.threads import Reactor

# A task's weight is its size in bytes plus a fixed cost. Batching saves waking a worker for each.
_TASK_WEIGHT = 8_000
_BATCH_WEIGHT = 1_000_000
_LINGER_SECONDS = 0.01
_BACKLOG_BATCHES = 8
_BACKLOG_SECONDS = 30
_SLOWEST_BYTES_PER_SECOND = 2_000_000
_FAILED_STARTS = 5
_QUICK_SECONDS = 5
_SLOW_TASKS_OF_A_HOST = 4
_MOST_SLOW_WEIGHT = 64_000_000

OnAnswer = Callable[[Answer | None], None]
"""Called with None if the worker has died."""


class WorkerProcess(Protocol):
    """The part of `pool.Child` that is used here. Simulations supply their own."""

    def send(self, command: Command, /) -> None: ...

    def kill(self) -> None: ...


@dataclass(slots=True, eq=False)
class _Work:
    task: Task
    deliver: Callable[[Result], object]
    weight: int
    alone: bool
    is_slow: bool = False


@dataclass
class _WorkerSlot:
    number: int
    process: WorkerProcess | None = None
    is_set_up: bool = False
    has_answered: bool = False
    prefixes: list[str] = field(default_factory=list)
    batch: list[_Work] | None = None
    """The batch in progress. Empty while the worker handles a Setup, and None if it is idle."""
    watchdog: IDelayedCall | None = None
    sent_at: float = 0.0


def _host(work: _Work) -> str:
    url = work.task.uri.url
    return host_of(url) if is_fetchable(url) else ""


class Workers:
    def __init__(
        self,
        clock: Reactor,
        spawn: Callable[[OnAnswer], WorkerProcess],
        count: int,
        scratch: str,
        on_fault: Callable[[Exception], None],
    ) -> None:
        self._clock = clock
        self._spawn = spawn
        self._scratch = scratch
        self._on_fault = on_fault
        self._slots = [_WorkerSlot(number) for number in range(1, count + 1)]
        self._queue: deque[_Work] = deque()
        self._queued_weight = 0
        self._weight = 0
        self._slow_slot = _WorkerSlot(count + 1)
        self._slow_queue: deque[_Work] = deque()
        self._slow_weight = 0
        self._slow_hosts: Counter[str] = Counter()
        """By host, the tasks that are left to the worker for slow ones."""
        self._suspect = ""
        """The last of those hosts to have shown itself slow. All its tasks go to that worker."""
        self._linger: IDelayedCall | None = None
        self._failed_starts = 0
        self._usual_seconds = 0.0
        """What a task has lately taken, which a plug-in may make far more than we would."""
        self._allowed = count
        self._backlog_at = -inf
        self.processors: dict[str, Table] = {}
        """See `Setup.processors`. Set this before the first worker starts."""

    @property
    def idle(self) -> bool:
        return not self._weight

    @property
    def congested(self) -> bool:
        weight = self._weight - min(self._slow_weight, _MOST_SLOW_WEIGHT)
        return weight > (_BACKLOG_BATCHES + len(self._slots)) * _BATCH_WEIGHT

    def is_behind_on(self, host: str) -> bool:
        """Whether the host should send no more until its slow documents have been read."""
        return host == self._suspect and self._slow_hosts[host] >= _SLOW_TASKS_OF_A_HOST

    @property
    def _all_slots(self) -> list[_WorkerSlot]:
        return [*self._slots, self._slow_slot]

    @property
    def wanted(self) -> int:
        """The number of workers that the job could keep busy, going by the last half minute."""
        is_behind = self._clock.seconds() - self._backlog_at < _BACKLOG_SECONDS
        return len(self._slots) if is_behind else 1

    def keep_to(self, count: int) -> None:
        """Uses no more than `count` workers, and ends the others once they are idle."""
        self._allowed = count
        for slot in self._slots[count:]:
            if slot.batch is None:
                self._kill_worker(slot)

    def configure(self, settings: JobSettings, scope: Scope) -> None:
        self._settings, self._scope = settings, scope
        for slot in self._all_slots:
            slot.is_set_up = False

    async def catch_up(self) -> None:
        """Waits for the batches in progress, which may be using an older config."""
        for slot, batch in [(slot, slot.batch) for slot in self._all_slots if slot.batch]:
            while slot.batch is batch:
                await deferLater(self._clock, _LINGER_SECONDS)

    def warm_up(self) -> None:
        """Starts one worker before the first capture. The others start on demand."""
        self._set_up(self._slots[0])

    def widen(self, prefix: str) -> None:
        self._scope.prefixes.add(prefix)
        for slot in self._all_slots:
            if slot.is_set_up:
                slot.prefixes.append(prefix)

    def process(self, uri: CrawlURI, capture: Capture, deliver: Callable[[Result], object]) -> None:
        weight = _TASK_WEIGHT + min(size_of(capture.body), MAX_IN_MEMORY) + len(capture.head)
        alone = isinstance(capture.body, Spooled)
        work = _Work(Task(uri, capture), deliver, weight, alone)
        self._weight += weight
        if self._suspect and self._suspect == _host(work):
            self._set_aside(work)
        else:
            self._queue.append(work)
            self._queued_weight += weight
        self._dispatch(at_least=_BATCH_WEIGHT)

    def hurry(self) -> None:
        """Dispatches the queued captures without waiting for a full batch."""
        self._dispatch(at_least=1)

    def close(self) -> None:
        if self._linger and self._linger.active():
            self._linger.cancel()
        for slot in self._all_slots:
            self._kill_worker(slot)
        self._slots.clear()
        self._slow_queue.clear()

    def _dispatch(self, at_least: int) -> None:
        if self._queued_weight > 2 * _BATCH_WEIGHT:
            self._backlog_at = self._clock.seconds()
        for slot in self._slots[: self._allowed]:
            if self._queued_weight < at_least:
                break
            if slot.batch is None and slot.is_set_up:
                self._send_batch(slot)
            elif slot.batch is None:
                self._set_up(slot)
            if slot.batch == []:
                break  # This worker is starting and will take the work, so start no other.
        if self._slow_queue:
            self._dispatch_slow()
        if self._queue and not (self._linger and self._linger.active()):
            self._linger = self._clock.callLater(_LINGER_SECONDS, self.hurry)

    def _set_aside(self, work: _Work) -> None:
        work.alone = work.is_slow = True
        self._slow_queue.append(work)
        self._slow_weight += work.weight
        self._slow_hosts[_host(work)] += 1

    def _dispatch_slow(self) -> None:
        """A task that went with a slow one is quick, so the host that was last slow comes last."""
        slot, queue = self._slow_slot, self._slow_queue
        if slot.batch is None and slot.is_set_up:
            work = next((it for it in queue if _host(it) != self._suspect), queue[0])
            queue.remove(work)
            self._send(slot, [work])
        elif slot.batch is None:
            self._set_up(slot)

    def _suspect_host(self, work: _Work) -> None:
        """Keeps the other workers clear of a host while one of its documents is proving slow."""
        self._suspect = host = _host(work)
        for other in [it for it in self._queue if _host(it) == host]:
            self._queue.remove(other)
            self._queued_weight -= other.weight
            self._set_aside(other)

    def _set_up(self, slot: _WorkerSlot) -> None:
        try:
            slot.process = slot.process or self._spawn(partial(self._answered, slot))
        except OSError as error:
            self._on_fault(error)
            return
        slot.is_set_up, slot.prefixes, slot.batch = True, [], []
        setup = Setup(
            settings=self._settings.table,
            prefixes=list(self._scope.prefixes),
            scratch=self._scratch,
            processors=self.processors,
            exclusions=self._scope.exclusions,
            worker_number=slot.number,
        )
        slot.process.send(setup)

    def _send_batch(self, slot: _WorkerSlot) -> None:
        batch = [self._queue.popleft()]
        weight = batch[0].weight
        while (
            self._queue and weight < _BATCH_WEIGHT and not (batch[0].alone or self._queue[0].alone)
        ):
            batch.append(self._queue.popleft())
            weight += batch[-1].weight
        self._queued_weight -= weight
        self._send(slot, batch)

    def _send(self, slot: _WorkerSlot, batch: list[_Work]) -> None:
        first = batch[0].task
        timeout = self._settings.for_url(first.uri.url).extract.timeout_seconds
        quick = min(timeout, _QUICK_SECONDS + 4 * self._usual_seconds * len(batch))
        slot.sent_at = self._clock.seconds()
        seconds = quick + size_of(first.capture.body) / _SLOWEST_BYTES_PER_SECOND
        slot.watchdog = self._clock.callLater(seconds, self._is_late, slot, timeout - quick)
        prefixes, slot.prefixes, slot.batch = slot.prefixes, [], batch
        assert slot.process
        slot.process.send(Tasks([work.task for work in batch], prefixes))

    def _is_late(self, slot: _WorkerSlot, seconds_left: float) -> None:
        if slot is self._slow_slot and slot.batch:
            self._suspect_host(slot.batch[0])
            slot.watchdog = self._clock.callLater(seconds_left, self._lost, slot, "extract-timeout")
            return
        batch = self._kill_worker(slot)
        for work in batch:
            self._set_aside(work)
        if len(set(map(_host, batch))) == 1:
            self._suspect_host(batch[0])
        self.hurry()

    def _answered(self, slot: _WorkerSlot, answer: Answer | None) -> None:
        if answer is None:
            self._lost(slot, "worker-died")
        elif isinstance(answer, OutOfMemory):
            self._lost(slot, OUT_OF_MEMORY)
        elif isinstance(answer, WorkerOSError):
            self._kill_worker(slot)
            self._on_fault(OSError(answer.errno, answer.text, answer.path or self._scratch))
        else:
            batch = self._free(slot)
            slot.has_answered, self._failed_starts = True, 0
            if batch:
                each = min(1, (self._clock.seconds() - slot.sent_at) / len(batch))
                self._usual_seconds += (each - self._usual_seconds) / 4
            if slot is self._slow_slot and not self._slow_queue:
                self._kill_worker(slot)
            self._dispatch(at_least=_BATCH_WEIGHT if batch else 1)
            for work, result in zip(batch, answer.results, strict=True):
                self._deliver(work, result)

    def _deliver(self, work: _Work, result: Result) -> None:
        self._weight -= work.weight
        if work.is_slow:
            self._slow_weight -= work.weight
            self._slow_hosts -= Counter([_host(work)])
            self._suspect = self._suspect if self._suspect in self._slow_hosts else ""
        discard(work.task.capture.body)
        work.deliver(result)

    def _lost(self, slot: _WorkerSlot, cause: str) -> None:
        self._failed_starts += not slot.has_answered
        if self._failed_starts >= _FAILED_STARTS:
            self._on_fault(CrawlError("worker processes die as they start; see their output above"))
            return
        batch = self._kill_worker(slot)
        for work in reversed(batch):
            if work.task.skip_extraction_reason:
                detail = f"it could not even be archived ({cause})"
                failure = Failure(FetchStatus.WORKER_KILLED, NOT_STORED, detail)
                self._deliver(work, Result(Outcome.of_failure(work.task.uri, failure)))
                continue
            if work.alone:
                work.task = replace(work.task, skip_extraction_reason=cause)
            work.alone = True
            if work.is_slow:
                self._slow_queue.appendleft(work)
                continue
            self._queue.appendleft(work)
            self._queued_weight += work.weight
        self.hurry()

    def _free(self, slot: _WorkerSlot) -> list[_Work]:
        if slot.watchdog and slot.watchdog.active():
            slot.watchdog.cancel()
        batch, slot.batch = slot.batch or [], None
        return batch

    def _kill_worker(self, slot: _WorkerSlot) -> list[_Work]:
        if slot.process:
            slot.process.kill()
        slot.process, slot.is_set_up, slot.has_answered = None, False, False
        return self._free(slot)
