"""What collections take from outside the service. Tests replace it."""

import os
import time
from pathlib import Path
from typing import Any

from twisted.internet.defer import DeferredSemaphore

from heritrixpy.job.status import Stats
from heritrixpy.runner import webhook
from heritrixpy.settings.schema import NetworkSettings
from heritrixpy.util.pool import ask_once
from heritrixpy.util.threads import Reactor

_CHECKS_AT_ONCE = 2


class Surroundings:
    def __init__(self, reactor: Reactor) -> None:
        self.reactor = reactor
        self.check_slots = DeferredSemaphore(_CHECKS_AT_ONCE)

    def now(self) -> float:
        """The wall clock. The reactor's does not follow it when it is set, or in a suspension."""
        return time.time()

    async def ask(self, module: str, request: object, answer_type: Any) -> Any:
        return await ask_once(self.reactor, module, request, answer_type)

    async def command(self, directory: Path, *arguments: str) -> tuple[int, str] | None:
        """Runs `heritrixpy ARGUMENTS` in a child. Returns its status and its last message.

        Returns None if the child dies.
        """
        request = os.fsencode(directory), list(map(os.fsencode, arguments))
        answer = await self.ask("heritrixpy.cli.child", request, tuple[int, str])
        return (answer[0], answer[1].strip().rpartition("\n")[2]) if answer else None

    async def post(
        self, url: str, stats: Stats, network: NetworkSettings, more: dict[str, Any]
    ) -> str:
        return await webhook.post(self.reactor, url, stats, network, more)
