"""The runner of a job that is a collection's run."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from heritrixpy.job.status import JobState, Stats
from heritrixpy.runner.job import JobRunner
from heritrixpy.runner.owner import Owner
from heritrixpy.runner.state import ENDED

if TYPE_CHECKING:
    from heritrixpy.engine.crawl import Crawl
    from heritrixpy.service.collections.keeper import Keeper


class RunJob(JobRunner):
    def __init__(self, owner: Owner, path: Path, keeper: "Keeper", resume_if_running: bool) -> None:
        super().__init__(owner, path, resume_if_running=resume_if_running)
        self._keeper = keeper

    async def start(self, checkpoint: str = "") -> Stats:
        """A run that has ended can start again, as after `patch`, but not beside another."""
        async with self._keeper.reopening(self.name):
            return await self.begin(checkpoint)

    async def start_in_turn(self) -> None:
        if not await self._keeper.put_in_line(self.name):
            await self.start()

    async def begin(self, checkpoint: str = "") -> Stats:
        return await super().start(checkpoint)

    @asynccontextmanager
    async def opened(self) -> AsyncIterator["Crawl"]:
        """Opening a run that has ended may change its queues, so it is counted again."""
        try:
            async with super().opened() as crawl:
                yield crawl
        finally:
            self.owner.runtime.reactor.callLater(0, self._keeper.poke)

    def _on_change(self, state: JobState) -> None:
        super()._on_change(state)
        if state in ENDED:
            self.owner.runtime.reactor.callLater(0, self._keeper.poke)

    async def _call_webhook(self, url: str) -> None:
        if self.state not in ENDED:  # Its end is reported with the checks.
            await super()._call_webhook(url)
