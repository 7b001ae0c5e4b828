"""Looking at a job, running or not, through a connection of its own to the job's state."""

from pathlib import Path
from typing import Literal

from heritrixpy.engine import queues
from heritrixpy.job.checkpoints import list_checkpoints
from heritrixpy.job.status import Checkpoint, HostQueue, Why
from heritrixpy.reports.registry import render
from heritrixpy.runner.job import ManagedJob, Owner
from heritrixpy.service.results import Lines, QueuedURL, Text
from heritrixpy.util.errors import UsageError
from heritrixpy.util.patterns import Pattern
from heritrixpy.util.text import one_line

_BLOCK = 1 << 16
_MOST_BYTES = 16 << 20


def pattern_of(text: str) -> Pattern:
    try:
        return Pattern(text)
    except ValueError as error:
        raise UsageError(str(error)) from None


def _tail(path: Path, count: int, after: int | None) -> Lines:
    with open(path, "rb") as file:
        start = size = file.seek(0, 2)
        if after is None:
            breaks = 0
            while start and breaks <= count:
                step = min(start, _BLOCK)
                start = file.seek(start - step)
                breaks += file.read(step).count(b"\n")
        else:
            start = min(after, size)  # A crash may have cut it back.
            size = min(size, start + _MOST_BYTES)
        file.seek(start)
        *lines, unfinished = file.read(size - start).split(b"\n")
    shown = lines[max(0, len(lines) - count) :] if after is None else lines
    return Lines([one_line(it.decode(errors="replace")) for it in shown], size - len(unfinished))


class View:
    def __init__(self, owner: Owner, job: ManagedJob) -> None:
        self._pool = owner.pool
        self._clock = owner.runtime.reactor
        self._job = job

    async def report(self, name: str, format: Literal["text", "json", "csv"]) -> Text:
        await self._job.refresh()
        return Text(
            format, await self._pool(render, self._job.path, name, format, self._job.state.title())
        )

    async def why(self, url: str) -> Why:
        return await self._job.why(url)

    async def checkpoints(self) -> list[Checkpoint]:
        return await self._pool(list_checkpoints, self._job.path)

    async def tail(self, log: str, count: int, after: int | None) -> Lines:
        logs = {path.stem: path for path in self._job.path.glob("logs/*.log")}
        path = logs.get(log.removesuffix(".log"))
        if path:
            return await self._pool(_tail, path, count, after)
        if log == "crawl":
            return Lines([], 0)
        raise UsageError(f"there is no log {one_line(log)}; there are {', '.join(sorted(logs))}")

    async def queues(self, limit: int) -> list[HostQueue]:
        found = []
        async with self._job.queues() as frontier:
            async for queue in queues.all_queues(frontier):
                visits = self._job.crawl.loop.visits if self._job.crawl else None
                found.append(queues.describe(queue, visits, self._clock.seconds()))
                if len(found) == limit:
                    break
        return found

    async def queued(self, pattern: str, limit: int) -> list[QueuedURL]:
        found = []
        async with self._job.queues() as frontier:
            async for page in queues.matching(frontier, pattern_of(pattern)):
                found += [QueuedURL(uri.url, uri.hops, uri.via, uri.attempts) for uri in page]
                if len(found) >= limit:
                    break
        return found[:limit]
