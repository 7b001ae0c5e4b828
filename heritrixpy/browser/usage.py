"""What the processes of one Chromium use. Without /proc, only their CPU time is known."""

import os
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

    def working_threads(self) -> list[bytes]:
        """The names of those that run or wait for a core. CPU time misleads under load."""
        names = []
        for pid in self.pids:
            with suppress(OSError):
                for thread in os.listdir(f"/proc/{pid}/task"):
                    path = f"/proc/{pid}/task/{thread}/stat"
                    with suppress(OSError), open(path, "rb", buffering=0) as file:
                        name, _, rest = file.read(100).partition(b"(")[2].rpartition(b") ")
                        if rest.startswith((b"R", b"D")):
                            names.append(name)
        return names


def usage_of(devtools: DevTools) -> Deferred[Usage]:
    def read(result: Fields) -> Usage:
        listed = result["processInfo"]
        return Usage([it["id"] for it in listed], sum(it["cpuTime"] for it in listed))

    return devtools.call("SystemInfo.getProcessInfo").addCallback(read)
