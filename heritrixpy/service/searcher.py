"""Searching a job in a process of its own.

Indexing parses every new page. In a thread that would hold the interpreter lock against the crawl.
"""

import os
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from twisted.internet.defer import Deferred, DeferredLock, DeferredSemaphore
from twisted.internet.error import ProcessExitedAlready
from twisted.internet.protocol import ProcessProtocol
from twisted.python.failure import Failure

from heritrixpy.service.results import HitPage
from heritrixpy.util.errors import CrawlError, UsageError
from heritrixpy.util.threads import Reactor

_AT_ONCE = 2
_COMMAND = [sys.executable, "-P", "-m", "heritrixpy.search.child"]


class _Child(ProcessProtocol):
    transport: Any

    def __init__(self, question: bytes) -> None:
        self.ended: Deferred[int | None] = Deferred()
        self.output = bytearray()
        self._question = question

    def connectionMade(self) -> None:
        self.transport.write(self._question + b"\n")

    def outReceived(self, data: bytes) -> None:
        self.output += data

    def processEnded(self, reason: Failure) -> None:
        self.ended.callback(getattr(reason.value, "exitCode", None))


class Searcher:
    def __init__(self, reactor: Reactor) -> None:
        self._reactor = reactor
        self._turns = DeferredSemaphore(_AT_ONCE)
        self._indexes: defaultdict[Path, DeferredLock] = defaultdict(DeferredLock)
        self._children: set[_Child] = set()
        self._is_stopped = False

    async def search(self, job: Path, query: str, start: int, limit: int) -> HitPage:
        child = _Child(msgspec.json.encode([str(job), query, start, limit]))
        # The package may have been found through a directory that is no longer the current one.
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        # A job's index has one user at a time, and those who wait for it take up no turn.
        async with self._indexes[job], self._turns:
            if self._is_stopped:
                raise CrawlError("the service is shutting down")
            self._reactor.spawnProcess(
                child, _COMMAND[0], _COMMAND, environment, childFDs={0: "w", 1: "r", 2: 2}
            )
            self._children.add(child)
            status = await child.ended
            self._children.remove(child)
        if status == 0:
            return msgspec.json.decode(child.output, type=HitPage)
        problem = child.output.decode(errors="replace") or "the search broke off; try it again"
        raise (UsageError if status == 2 else CrawlError)(problem)

    def stop(self) -> None:
        """An index that was cut off in the making is taken up by the next search."""
        self._is_stopped = True
        for child in self._children:
            with suppress(ProcessExitedAlready):
                child.transport.signalProcess("KILL")
