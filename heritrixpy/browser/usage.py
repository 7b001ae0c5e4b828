"""What the processes of one Chromium use. Without /proc, only their CPU time is known."""

import resource
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from twisted.internet.defer import Deferred

from heritrixpy.browser.devtools import DevTools, Fields


class Usage(NamedTuple):
    pids: list[int]
    cpu_seconds: float

    @property
    def memory(self) -> int:
        """The resident bytes that no file backs."""
        pages = 0
        for pid in self.pids:
            with suppress(OSError):
                resident, shared = Path(f"/proc/{pid}/statm").read_bytes().split()[1:3]
                pages += int(resident) - int(shared)
        return pages * resource.getpagesize()

    @property
    def is_working(self) -> bool:
        """Whether a thread runs or waits for a core. Unlike CPU time, this holds under load."""
        return any(map(_is_working, self.pids))


def _is_working(pid: int) -> bool:
    with suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError), open(f"{thread}/stat", "rb", buffering=0) as file:
                if file.read(100).rpartition(b") ")[2].startswith((b"R", b"D")):
                    return True
    return False


def usage_of(devtools: DevTools) -> Deferred[Usage]:
    def read(result: Fields) -> Usage:
        listed = result["processInfo"]
        return Usage([it["id"] for it in listed], sum(it["cpuTime"] for it in listed))

    return devtools.call("SystemInfo.getProcessInfo").addCallback(read)
