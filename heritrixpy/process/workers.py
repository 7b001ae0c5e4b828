"""Hands captures to the workers in batches, and sees that each one comes back as a result.

When a worker dies or hangs, its batch is tried again one task at a time. A task that does it
again is archived without links, and if even that fails, it is logged as lost.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace
from twisted.internet.interfaces import IDelayedCall
from twisted.internet.task import deferLater

from heritrixpy.model import Capture, CrawlURI, Failure, FetchStatus, Outcome, Result
from heritrixpy.policy.scope.chain import Scope
from heritrixpy.process.channel import Channel, OnAnswer
from heritrixpy.process.messages import Results, Setup, Task, Tasks, Trouble
from heritrixpy.settings.overrides import JobSettings
from heritrixpy.settings.schema import Table
from heritrixpy.util.errors import CrawlError
from heritrixpy.util.spool import MAX_IN_MEMORY, Spooled, discard, size_of
from heritrixpy.util.threads import Reactor

# A task weighs its body and a little more. Waking a worker for less than a batch is wasteful.
_TASK_WEIGHT = 8_000
_BATCH_WEIGHT = 1_000_000
_LINGER_SECONDS = 0.01
_BACKLOG_BATCHES = 8
_SLOWEST_BYTES_PER_SECOND = 2_000_000
_FAILED_STARTS = 5


@dataclass(slots=True)
class _Work:
    task: Task
    deliver: Callable[[Result], object]
    weight: int
    alone: bool


@dataclass
class _WorkerSlot:
    number: int
    channel: Channel | None = None
    is_set_up: bool = False
    has_answered: bool = False
    prefixes: list[str] = field(default_factory=list)
    doing: list[_Work] | None = None
    """Empty while it takes in a Setup."""
    watchdog: IDelayedCall | None = None


class Workers:
    def __init__(
        self,
        clock: Reactor,
        spawn: Callable[[int, OnAnswer], Channel],
        count: int,
        scratch: str,
        on_fault: Callable[[Exception], None],
    ) -> None:
        self._clock = clock
        self._spawn = spawn
        self._scratch = scratch
        self._on_fault = on_fault
        self._slots = [_WorkerSlot(number) for number in range(1, count + 1)]
        self._line: deque[_Work] = deque()
        self._weight_in_line = 0
        self._weight = 0
        self._linger: IDelayedCall | None = None
        self._failed_starts = 0
        self.processors: dict[str, Table] = {}
        """As in a Setup. They are fixed before the first worker starts."""

    @property
    def idle(self) -> bool:
        return not self._weight

    @property
    def congested(self) -> bool:
        return self._weight > (_BACKLOG_BATCHES + len(self._slots)) * _BATCH_WEIGHT

    def configure(self, settings: JobSettings, scope: Scope) -> None:
        self._settings, self._scope = settings, scope
        for slot in self._slots:
            slot.is_set_up = False

    async def catch_up(self) -> None:
        """Returns once the batches that are out now, under older rules perhaps, have come back."""
        for slot, batch in [(slot, slot.doing) for slot in self._slots if slot.doing]:
            while slot.doing is batch:
                await deferLater(self._clock, _LINGER_SECONDS)

    def warm_up(self) -> None:
        """One starts ahead of the first capture. The rest start only if there is work for them."""
        self._set_up(self._slots[0])

    def widen(self, prefix: str) -> None:
        self._scope.prefixes.add(prefix)
        for slot in self._slots:
            if slot.is_set_up:
                slot.prefixes.append(prefix)

    def process(self, uri: CrawlURI, capture: Capture, deliver: Callable[[Result], object]) -> None:
        weight = _TASK_WEIGHT + min(size_of(capture.body), MAX_IN_MEMORY) + len(capture.head)
        alone = isinstance(capture.body, Spooled)
        self._line.append(_Work(Task(uri, capture), deliver, weight, alone))
        self._weight += weight
        self._weight_in_line += weight
        self._dispatch(at_least=_BATCH_WEIGHT)

    def hurry(self) -> None:
        """No more is coming for now."""
        self._dispatch(at_least=1)

    def close(self) -> None:
        if self._linger and self._linger.active():
            self._linger.cancel()
        for slot in self._slots:
            self._vacate(slot)
        self._slots.clear()

    def _dispatch(self, at_least: int) -> None:
        for slot in self._slots:
            if self._weight_in_line < at_least:
                break
            if slot.doing is None and slot.is_set_up:
                self._send_batch(slot)
            elif slot.doing is None:
                self._set_up(slot)
            if slot.doing == []:
                break  # It will take this work, so no other need start for it.
        if self._line and not (self._linger and self._linger.active()):
            self._linger = self._clock.callLater(_LINGER_SECONDS, self.hurry)

    def _set_up(self, slot: _WorkerSlot) -> None:
        try:
            slot.channel = slot.channel or self._spawn(slot.number, partial(self._answered, slot))
        except OSError as error:
            self._on_fault(error)
            return
        slot.is_set_up, slot.prefixes, slot.doing = True, [], []
        table, prefixes = self._settings.table, list(self._scope.prefixes)
        slot.channel.send(
            Setup(table, prefixes, self._scratch, self.processors, self._scope.exclusions)
        )

    def _send_batch(self, slot: _WorkerSlot) -> None:
        batch = [self._line.popleft()]
        weight = batch[0].weight
        while self._line and weight < _BATCH_WEIGHT and not (batch[0].alone or self._line[0].alone):
            batch.append(self._line.popleft())
            weight += batch[-1].weight
        self._weight_in_line -= weight
        first = batch[0].task
        patience = self._settings.for_url(first.uri.url).extract.timeout_seconds
        patience += size_of(first.capture.body) / _SLOWEST_BYTES_PER_SECOND
        slot.watchdog = self._clock.callLater(patience, self._lost, slot, "extract-timeout")
        prefixes, slot.prefixes, slot.doing = slot.prefixes, [], batch
        assert slot.channel
        slot.channel.send(Tasks([work.task for work in batch], prefixes))

    def _answered(self, slot: _WorkerSlot, answer: Results | Trouble | None) -> None:
        if answer is None:
            self._lost(slot, "worker-died")
        elif isinstance(answer, Trouble):
            self._vacate(slot)
            self._on_fault(OSError(answer.errno, answer.text, answer.path or self._scratch))
        else:
            batch = self._free(slot)
            slot.has_answered, self._failed_starts = True, 0
            self._dispatch(at_least=_BATCH_WEIGHT if batch else 1)
            for work, result in zip(batch, answer.results, strict=True):
                self._deliver(work, result)

    def _deliver(self, work: _Work, result: Result) -> None:
        self._weight -= work.weight
        discard(work.task.capture.body)
        work.deliver(result)

    def _lost(self, slot: _WorkerSlot, cause: str) -> None:
        self._failed_starts += not slot.has_answered
        if self._failed_starts >= _FAILED_STARTS:
            self._on_fault(CrawlError("worker processes die as they start; see their output above"))
            return
        batch = self._vacate(slot)
        for work in reversed(batch):
            if work.task.skip_extraction_reason:
                failure = Failure(FetchStatus.WORKER_KILLED, cause, "it could not even be archived")
                self._deliver(work, Result(Outcome.of_failure(work.task.uri, failure)))
                continue
            if work.alone:
                work.task = replace(work.task, skip_extraction_reason=cause)
            work.alone = True
            self._line.appendleft(work)
            self._weight_in_line += work.weight
        self.hurry()

    def _free(self, slot: _WorkerSlot) -> list[_Work]:
        if slot.watchdog and slot.watchdog.active():
            slot.watchdog.cancel()
        batch, slot.doing = slot.doing or [], None
        return batch

    def _vacate(self, slot: _WorkerSlot) -> list[_Work]:
        if slot.channel:
            slot.channel.kill()
        slot.channel, slot.is_set_up, slot.has_answered = None, False, False
        return self._free(slot)
