"""A job's events.log: what operators did, and what needs their attention."""

import time
from pathlib import Path

from msgspec import Struct
from twisted.internet.defer import Deferred
from twisted.logger import Logger

from heritrixpy.job.paths import JobPaths
from heritrixpy.util.text import iso_millisecond, one_line
from heritrixpy.util.threads import Offload

EVENTS = "events.log"
_log = Logger(namespace="heritrixpy")


class Event(Struct, frozen=True):
    number: int
    time: str
    level: str
    text: str


class Events:
    """Writes events outside the commit cycle, so that it can log why a commit failed."""

    def __init__(self, job: Path, thread: Offload) -> None:
        self._name = job.name
        self._path = JobPaths(job).logs / EVENTS
        self._thread = thread

    def write(self, text: str, alert: bool = False) -> Deferred[None]:
        text = one_line(text)
        (_log.warn if alert else _log.info)("{job}: {text}", job=self._name, text=text)
        line = f"{iso_millisecond(time.time())} {'ALERT' if alert else 'INFO'} {text}\n"
        return self._thread(self._append, line)

    def _append(self, line: str) -> None:
        try:
            self._path.parent.mkdir(exist_ok=True)
            with open(self._path, "ab") as file:
                file.write(line.encode())
        except OSError as error:
            _log.warn("{path}: {reason}", path=self._path, reason=error.strerror)

    def alerts(self) -> Deferred[list[Event]]:
        return self._thread(self._read_alerts)

    def _read_alerts(self) -> list[Event]:
        content = self._path.read_bytes() if self._path.exists() else b""
        lines = [line.partition(" ALERT ") for line in content.decode(errors="replace").split("\n")]
        alerts = [(moment, text) for moment, _, text in lines if text and " " not in moment]
        return [
            Event(n, it[0], "alert", f"{self._name}: {it[1]}") for n, it in enumerate(alerts, 1)
        ]
