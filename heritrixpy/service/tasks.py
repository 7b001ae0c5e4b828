"""Long work on a job or a collection, which goes on after the client that asked for it has left.

A task is not stored. Each kind leaves its result on disk, and can be started again after a crash.
"""

from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace
from twisted.internet.defer import CancelledError, Deferred, DeferredList
from twisted.logger import Logger

from heritrixpy.service.collections.surroundings import Surroundings
from heritrixpy.util.errors import CrawlError, explain

_log = Logger(namespace="heritrixpy")

Work = Callable[[Callable[[str], None]], Coroutine[Any, Any, str]]
"""It is given a function to say what it is doing, and returns the message for its end."""


class Task(Struct, frozen=True):
    state: Literal["none", "running", "done", "failed", "stopped"] = "none"
    message: str = ""


class Tasks:
    """A job or a collection has at most one task of each kind."""

    def __init__(self, outside: Surroundings) -> None:
        self._outside = outside
        self._latest: dict[tuple[str, str], Task] = {}
        self._running: dict[tuple[str, str], Deferred[None]] = {}

    @property
    def is_full(self) -> bool:
        """Whether a `command` would have to wait for others."""
        return not self._outside.check_slots.tokens

    def latest(self, name: str, kind: str) -> Task:
        return self._latest.get((name, kind), Task())

    def start(self, name: str, kind: str, work: Work) -> Task:
        """Does nothing if one is running."""
        if self.latest(name, kind).state != "running":
            self._latest[name, kind] = Task("running")
            running = Deferred.fromCoroutine(self._run((name, kind), work))
            if not running.called:
                self._running[name, kind] = running
        return self.latest(name, kind)

    async def _run(self, key: tuple[str, str], work: Work) -> None:
        def update(**fields: str) -> None:
            self._latest[key] = replace(self._latest[key], **fields)

        try:
            update(message=await work(lambda doing: update(message=doing)), state="done")
        except CancelledError:
            update(message="", state="stopped")
        except Exception as error:
            if not isinstance(error, CrawlError | OSError):
                _log.failure("{kind} of {name} failed", name=key[0], kind=key[1])
            update(message=explain(error), state="failed")
        self._running.pop(key, None)

    async def wait(self, name: str, kind: str) -> Task:
        """Cancelling the wait leaves the task running."""
        if running := self._running.get((name, kind)):
            ended: Deferred[None] = Deferred()
            running.addCallback(lambda _: None if ended.called else ended.callback(None))
            await ended
        return self.latest(name, kind)

    async def stop(self, name: str = "", kind: str = "") -> None:
        """An empty `name` or `kind` stands for all."""
        keys = [it for it in self._running if name in ("", it[0]) and kind in ("", it[1])]
        waits = [Deferred.fromCoroutine(self.wait(*key)) for key in keys]
        for running in [self._running[key] for key in keys]:
            running.cancel()
        await DeferredList(waits)

    async def forget(self, name: str) -> None:
        """For a job or a collection that is being deleted."""
        await self.stop(name)
        self._latest = {key: it for key, it in self._latest.items() if key[0] != name}

    async def command(self, directory: Path, *arguments: str) -> tuple[int, str]:
        """Runs a command once it has its turn. Returns its exit status, and its error if any."""
        async with self._outside.check_slots:
            answer = await self._outside.command(directory, *arguments)
        if answer is None:
            raise CrawlError(f"the process of {arguments[0]} was killed; try it again")
        return answer[0], answer[1].removeprefix("heritrixpy: ")
