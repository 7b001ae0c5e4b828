"""Keeping HOME/hostdb up to date with all the jobs of a service.

Each update is `batch updatehostdb` in a process of its own. Counting millions of URLs in a thread
would take the interpreter from the crawls.
"""

import os
import shlex
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.task import deferLater
from twisted.logger import Logger

from heritrixpy.job.paths import JobPaths
from heritrixpy.util.errors import UsageError, explain
from heritrixpy.util.threads import Reactor, Threads

PARAMETERS = [
    ["hostdb-every", None, None, "Update HOME/hostdb from all jobs every so many seconds.", float],
    ["hostdb-args", None, None, "More arguments for batch updatehostdb. Default: -checkAll."],
]

_COMMAND = ("batch", "updatehostdb", "-hostdb", "hostdb")
_log = Logger(namespace="heritrixpy")


class HostDbUpdates:
    """With no `seconds`, it does nothing."""

    def __init__(
        self, reactor: Reactor, home: Path, seconds: float | None, arguments: str | None
    ) -> None:
        if seconds is None and arguments is not None:
            raise UsageError("--hostdb-args goes with --hostdb-every SECONDS")
        if seconds is not None and not 0 < seconds < 2**31:
            raise UsageError("--hostdb-every needs a number of seconds, such as 86400")
        try:
            self._arguments = shlex.split("-checkAll" if arguments is None else arguments)
        except ValueError as error:
            raise UsageError(f"--hostdb-args: {error}") from None
        self._reactor = reactor
        self._home = home
        self._seconds = seconds
        self._running: Deferred[None] | None = None

    def begin(self) -> None:
        if self._seconds:
            self._running = Deferred.fromCoroutine(self._repeat(self._seconds))

    async def end(self) -> None:
        """An update that is under way is given up, and leaves the HostDB as it was."""
        if self._running:
            self._running.cancel()
            with suppress(CancelledError):
                await self._running

    def _age(self) -> float:
        """So a service that is often restarted neither skips updates nor makes more of them."""
        times = [it.stat().st_mtime for it in self._home.glob("hostdb/*.sqlite")]
        return max(0, time.time() - max(times, default=0))

    async def _repeat(self, seconds: float) -> None:
        wait = max(0, seconds - self._age())
        while True:
            await deferLater(self._reactor, wait)
            wait = seconds
            try:
                await self._update()
            except OSError as error:
                _log.warn("HostDB not updated: {problem}", problem=explain(error))

    async def _update(self) -> None:
        jobs = [
            it for it in sorted(self._home.glob("jobs/[!.]*")) if JobPaths(it).frontier.exists()
        ]
        if not jobs:
            return
        command = [sys.executable, "-Pm", "heritrixpy", *_COMMAND]
        process = subprocess.Popen(
            [*command, *self._arguments, "-crawldb", *(it.relative_to(self._home) for it in jobs)],
            cwd=self._home,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,  # Ctrl-C is for the service to act on.
        )
        with closing(Threads(self._reactor, "hostdb")) as thread:
            try:
                _, said = await thread(process.communicate)
            finally:
                process.kill()
        lines = said.decode(errors="replace").splitlines()
        for line in lines[:-1]:
            if line.startswith("Warning"):
                _log.warn("HostDB: {line}", line=line)
        last = lines[-1] if lines else f"it ended with status {process.returncode}"
        if process.returncode:
            _log.warn("HostDB not updated: {problem}", problem=last)
        else:
            _log.info("HostDB updated: {summary}", summary=last)
