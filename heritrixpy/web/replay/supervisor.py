"""Keeps a service's replay running."""

import os
import socket
from contextlib import suppress
from pathlib import Path

from twisted.internet.defer import CancelledError, Deferred, DeferredQueue
from twisted.internet.task import deferLater
from twisted.logger import Logger

from heritrixpy.replay.pywb import LOOPBACK, find_wayback
from heritrixpy.urls.replay_address import DEFAULT_PORT
from heritrixpy.util.errors import CrawlError, explain
from heritrixpy.util.pool import Child
from heritrixpy.util.threads import Reactor
from heritrixpy.web.replay.listening import EXPOSED, listen, origin_of, reach_of

_CHILD = "heritrixpy.web.replay.child"
_LONGEST_PAUSE = 64
_log = Logger(namespace="heritrixpy")


class ReplaySupervisor:
    """The service holds the port, so visitors wait while the child starts, or starts again."""

    def __init__(
        self,
        reactor: Reactor,
        root: Path,
        address: tuple[str, int] | None = None,
        only_job: str = "",
    ) -> None:
        """`root` is a service's home, or the directory of `only_job`."""
        self._reactor = reactor
        self._given = os.fsencode(root), os.fsencode(only_job)
        self._address = address
        self._wayback = b""
        self._listener: socket.socket | None = None
        self._running: Deferred[None] | None = None
        self._starting: Deferred[str] | None = None
        """Gets an empty string once the child is ready, or else why it has ended."""
        self.origin = ""
        self.listens = reach_of(address[0] if address else LOOPBACK)

    def is_installed(self) -> bool:
        with suppress(CrawlError):
            return bool(find_wayback())
        return False

    def open(self, port: int | None = None, option: str = "--replay PORT") -> None:
        """Takes the port. If nobody has chosen one and the usual one is taken, any will do."""
        self._wayback = os.fsencode(find_wayback())
        host, usual = self._address or (LOOPBACK, DEFAULT_PORT)
        try:
            self._listener = listen(host, usual if port is None else port, option)
        except CrawlError:
            if self._address or port is not None:
                raise
            self._listener = listen(host, 0, option)
        self.origin = origin_of(self._listener)

    def begin(self) -> None:
        _log.info("The jobs are replayed at {origin}/", origin=self.origin)
        if self.listens != "loopback":
            _log.warn("Warning: {warning}", warning=EXPOSED)
        self._running = Deferred.fromCoroutine(self._keep_running())

    async def start(self, port: int | None) -> None:
        """Opens and begins. If pywb does not start, replay stays off."""
        self.open(port, "--port PORT")
        self._starting = starting = Deferred[str]()
        self.begin()
        if problem := await starting:
            raise CrawlError(problem)

    def _answer_start(self, problem: str) -> None:
        starting, self._starting = self._starting, None
        if starting:
            starting.callback(problem)

    def end(self, why: str = "replay was stopped before it had started") -> None:
        running, self._running, self.origin = self._running, None, ""
        if running:
            running.cancel()
        if self._listener:
            self._listener.close()
        self._answer_start(why)

    async def _keep_running(self) -> None:
        pause = 1
        with suppress(CancelledError):
            while True:
                began = self._reactor.seconds()
                try:
                    why = await self._run_child() or "its process was killed"
                except OSError as error:
                    why = explain(error)
                if self._starting:
                    self._running = None
                    return self.end(why)
                if self._reactor.seconds() - began > _LONGEST_PAUSE:
                    pause = 1
                _log.warn("Replay starts again in {pause} s: {why}", pause=pause, why=why)
                await deferLater(self._reactor, pause)
                pause = min(2 * pause, _LONGEST_PAUSE)

    async def _run_child(self) -> str | None:
        """Returns why the child has ended, if it could say."""
        assert self._listener
        descriptor = self._listener.fileno()
        request = *self._given, self._wayback, descriptor
        answers: DeferredQueue[str | None] = DeferredQueue()
        child = Child(self._reactor, _CHILD, str, answers.put, [descriptor])
        try:
            child.send(request)
            if (problem := await answers.get()) != "":
                return problem
            child.send(request)
            self._answer_start("")
            return await answers.get()
        finally:
            child.kill()
