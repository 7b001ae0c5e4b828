"""`twistd heritrixpy`."""

import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from twisted.application import service as twisted_service
from twisted.internet.defer import Deferred
from twisted.logger import (
    FilteringLogObserver,
    Logger,
    LogLevel,
    LogLevelFilterPredicate,
    globalLogPublisher,
    textFileLogObserver,
)
from twisted.python import usage

from heritrixpy.control.listeners import Listeners, check_endpoint
from heritrixpy.engine.runtime import Runtime
from heritrixpy.service import hostdb_updates
from heritrixpy.service.config import provide_token, read_service_settings
from heritrixpy.service.home import Service
from heritrixpy.urls.replay_address import DEFAULT_PORT
from heritrixpy.util import disk
from heritrixpy.util.errors import CrawlError, UsageError, explain
from heritrixpy.util.lock import Lock, last_holder
from heritrixpy.util.tempdb import require_sqlite
from heritrixpy.util.threads import Reactor, prepare_process
from heritrixpy.util.version import VERSION
from heritrixpy.web.replay.listening import parse_address
from heritrixpy.web.replay.supervisor import ReplaySupervisor

LOG = "heritrix_out.log"
_log = Logger(namespace="heritrixpy")


def no_log() -> Callable[[object], None]:
    """Replaces twistd.log, which would duplicate our log in the current directory."""
    return lambda event: None


class Options(usage.Options):
    synopsis = "--home DIR [options]"
    longdesc = "Runs crawl jobs. Drive it with heritrixctl --connect DIR."
    optParameters = [
        ["home", None, None, "The directory of its jobs, socket, token and log."],
        ["control", None, None, "Also take commands on this port of 127.0.0.1, or ssl: endpoint."],
        ["web", None, None, "Serve the console on this port of 127.0.0.1, or ssl: endpoint."],
        ["replay", None, None, f"Replay the jobs at [ADDRESS:]PORT; alone, on {DEFAULT_PORT}."],
        ["max-running", None, None, "Jobs that run at once; the rest queue. Default: 4.", int],
        ["webhook", None, None, "The notify.webhook of jobs that set none."],
        *hostdb_updates.PARAMETERS,
    ]

    def parseOptions(self, options: Sequence[str] | None = None) -> None:
        """The value of --replay is optional, which Twisted cannot express."""
        words = list(sys.argv[1:] if options is None else options)
        for at, word in enumerate(words):
            if word == "--replay" and "".join(words[at + 1 : at + 2])[:1] in ("", "-"):
                words[at] = f"--replay={DEFAULT_PORT}"
        super().parseOptions(words)  # type: ignore[no-untyped-call]

    def postOptions(self) -> None:
        if not self["home"]:
            raise usage.UsageError("give --home DIR")
        if (self["max-running"] or 0) < 0:
            raise usage.UsageError("--max-running cannot be negative")
        if self["webhook"] and not self["webhook"].startswith(("http://", "https://")):
            raise usage.UsageError("--webhook needs an http or https URL")
        try:
            for endpoint in filter(None, (self["control"], self["web"])):
                check_endpoint(endpoint)
            if self["replay"] is not None:
                self["replay"] = parse_address(self["replay"])
        except UsageError as error:
            raise usage.UsageError(str(error)) from None
        self["home"] = Path(self["home"]).absolute()  # twistd may change directory.
        if self.parent:
            self._adjust(self.parent)

    def _adjust(self, twistd: Any) -> None:
        if twistd.get("umask") is None:  # A daemon's would be 077, and its archives unreadable.
            twistd["umask"] = os.umask(0)
            os.umask(twistd["umask"])
        if not any(map(twistd.get, ("nodaemon", "logfile", "syslog", "logger"))):
            twistd["logger"] = f"{__name__}.no_log"
        # After kill -9 the pid may be a zombie's or reused, and twistd would refuse to start.
        pidfile = Path(twistd.get("rundir") or ".", twistd.get("pidfile") or "")
        with suppress(OSError):
            if pidfile.read_text().strip() == last_holder(self["home"] / "lock"):
                pidfile.unlink()


class Daemon(twisted_service.Service):
    """The twistd service. Setup that can fail runs before twistd forks; threads start after."""

    def __init__(self, reactor: Reactor, options: Options) -> None:
        home: Path = options["home"]
        require_sqlite()
        disk.make_directory(home / "jobs")
        self._reactor = reactor
        self._hostdb = hostdb_updates.HostDbUpdates(
            reactor, home, options["hostdb-every"], options["hostdb-args"]
        )
        self._lock = Lock(
            home / "lock", f"{home} is in use by process {{}}; stop that service first"
        )
        settings, token = read_service_settings(home), provide_token(home)
        if options["max-running"] is not None:
            settings = replace(settings, max_running=options["max-running"])
        settings = replace(settings, webhook=options["webhook"] or "")
        self._service = Service(Runtime(reactor), home, settings, self._shut_down)
        self._listeners = Listeners(self._service)
        if options["control"]:
            self._listeners.on_endpoint(options["control"], token)
        self._console = None
        if options["web"]:
            from heritrixpy.web.console import Console

            self._console = Console(self._service, options["web"], token, home)
        self._replay = ReplaySupervisor(reactor, home, options["replay"])
        self._service.replay.replayer = self._replay
        if options["replay"]:
            self._replay.open()
        self._listeners.on_socket(home)
        log = open(home / LOG, "a", encoding="utf-8")  # noqa: SIM115
        worth_logging: Any = LogLevelFilterPredicate(LogLevel.warn)
        worth_logging.setLogLevelForNamespace("heritrixpy", LogLevel.info)
        globalLogPublisher.addObserver(
            FilteringLogObserver(textFileLogObserver(log), [worth_logging])
        )

    def startService(self) -> None:
        self.running = 1
        self._lock.sign()
        prepare_process(self._reactor)
        self._hostdb.begin()
        if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
            signal.signal(signal.SIGHUP, lambda *_: self._reactor.callFromThread(self._shut_down))
        _log.info("heritrixpy {version} started as process {pid}", version=VERSION, pid=os.getpid())
        if self._console:
            _log.info("The console is at {origin}/", origin=self._console.origin)
        if self._replay.origin:
            self._reactor.callWhenRunning(self._replay.begin)
        self._reactor.callWhenRunning(self._service.begin)

    def stopService(self) -> Deferred[None]:
        self.running = 0
        return Deferred.fromCoroutine(self._drain())

    def _shut_down(self) -> None:
        if self.running:
            self._reactor.stop()

    async def _drain(self) -> None:
        try:
            self._replay.end()
            await self._hostdb.end()
            await self._service.end()
            if self._console:
                await self._console.close()
            await self._listeners.close()
        finally:
            self._service.close()
            _log.info("Shut down")


def makeService(options: Options) -> Daemon:
    from twisted.internet import reactor

    try:
        return Daemon(reactor, options)
    except (CrawlError, OSError) as error:
        sys.exit(f"twistd heritrixpy: {explain(error)}")
