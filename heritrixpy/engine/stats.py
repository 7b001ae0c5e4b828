"""How far a crawl has come, as of its last commit, and the log that records it."""

import resource
import sys
from collections import deque
from pathlib import Path

from msgspec import msgpack
from msgspec.structs import replace

from heritrixpy.engine.transaction import Transaction
from heritrixpy.frontier.counts import CAUSE, TOTAL, UrlCounts
from heritrixpy.frontier.interface import JOB_METADATA, Frontier, FrontierCounts, UrlCount
from heritrixpy.frontier.progress import CENSUS, TIMES, Census, Progress, Times, summarize, times_in
from heritrixpy.logs import progress
from heritrixpy.util.threads import Reactor

_RATE_SECONDS = 10


class CrawlStats:
    def __init__(
        self, clock: Reactor, frontier: Frontier, transaction: Transaction, times: Times
    ) -> None:
        self.frontier_counts = FrontierCounts()
        self.times = times
        self.has_begun = False
        self.interval = 20.0
        self.ending, self.limit = times.ending, times.limit
        self._census = Census()
        self._clock = clock
        self._frontier = frontier
        self._counts: dict[str, dict[str, UrlCount]] = {}
        self._seconds = times.seconds
        self._since: float | None = None
        self._samples: deque[tuple[float, int, int]] = deque()
        self._row_due = 0.0
        self._transaction = transaction

    @classmethod
    async def load(
        cls, clock: Reactor, frontier: Frontier, transaction: Transaction
    ) -> "CrawlStats":
        crawl_stats = cls(
            clock, frontier, transaction, times_in(await frontier.metadata(JOB_METADATA))
        )
        crawl_stats._counts = {kind: await frontier.counts(kind) for kind in (TOTAL, CAUSE)}
        crawl_stats.frontier_counts = await frontier.frontier_counts()
        return crawl_stats

    def begin(self, interval: float) -> None:
        self.has_begun, self.interval, self.ending = True, interval, ""
        self.limit = ""
        self.keep_census(Census())
        self._row_due = self._clock.seconds() + interval
        self.times = replace(self.times, began=self.times.began or self._clock.seconds())
        self.event("RESUMED - Running", running=True)
        self._log(progress.LEGEND)

    def keep_census(self, census: Census) -> None:
        self._census = census
        self._transaction.set_metadata(JOB_METADATA, CENSUS, msgpack.encode(census))

    def event(self, text: str, running: bool) -> None:
        """Logs a start or an end of the run. Time counts only while the crawl is running."""
        self._seconds = self.seconds
        self._since = self._clock.seconds() if running else None
        self._sample()
        self.note(text)

    def note(self, text: str) -> None:
        self._log(progress.event_line(text, self._clock.seconds()))

    @property
    def seconds(self) -> float:
        since = self._since
        return self._seconds + (0 if since is None else max(0, self._clock.seconds() - since))

    def total(self, name: str) -> UrlCount:
        return self._counts[TOTAL].get(name) or UrlCount()

    @property
    def got_anywhere(self) -> bool:
        """Whether a seed has answered, or for a crawl recovered from a journal, any page."""
        return bool(self.total("documents" if self.total("recovered").urls else "seeds").urls)

    def save(self) -> None:
        self.times = Times(
            self.times.began, self.seconds, self._clock.seconds(), self.ending, self.limit
        )
        self._transaction.set_metadata(JOB_METADATA, TIMES, msgpack.encode(self.times))

    def add(self, committed: UrlCounts) -> None:
        for (kind, name), more in committed.items():
            if kind in self._counts:
                count = self._counts[kind].setdefault(name, UrlCount())
                if not count.urls or (more.urls <= 0 and more.example):
                    count.example = more.example
                count.urls += more.urls
                count.bytes += more.bytes
        self._sample()

    def adopt(self, seconds: float, counts: dict[str, dict[str, UrlCount]]) -> None:
        """Replaces this node's figures with those of its whole cluster."""
        self._seconds, self._counts = seconds, counts
        if self._since is not None:
            self._since = self._clock.seconds()
            self._sample()
        else:
            self._samples.clear()

    def _sample(self) -> None:
        now, done = self.seconds, self.total("succeeded")
        self._samples.append((now, done.urls, done.bytes))
        while len(self._samples) > 1 and self._samples[1][0] < now - _RATE_SECONDS:
            self._samples.popleft()

    def progress(self) -> Progress:
        done = self.total("succeeded")
        then, urls, size = self._samples[0] if self._samples else (0, done.urls, done.bytes)
        span = float("inf") if self._since is None else max(self.seconds - then, 0.001)
        return replace(
            summarize(
                self.frontier_counts,
                self._counts[TOTAL],
                self._counts[CAUSE],
                self.seconds,
                self._census,
            ),
            urls_per_second=round((done.urls - urls) / span, 2),
            bytes_per_second=round((done.bytes - size) / span, 2),
        )

    async def log_progress(self, fetching: int, active_hosts: int, due: bool = False) -> None:
        if not due and (self._since is None or self._clock.seconds() < self._row_due):
            return
        self._row_due = self._clock.seconds() + self.interval
        depths, now = await self._frontier.depths(), self.progress()
        seconds = max(now.seconds, 0.001)
        resident, peak = memory_in_use()
        row = progress.Row(
            discovered=now.discovered,
            queued=now.queued,
            downloaded=now.succeeded,
            urls_per_second=(now.urls_per_second, now.succeeded / seconds),
            bytes_per_second=(now.bytes_per_second, now.bytes / seconds),
            failures=now.failed,
            fetching=fetching,
            resident_bytes=resident,
            peak_resident_bytes=peak,
            congestion=depths.queues / max(active_hosts, 1),
            max_depth=depths.longest,
            average_depth=now.queued // max(depths.queues, 1),
        )
        self._log(progress.row_line(row, self._clock.seconds()))

    def _log(self, line: str) -> None:
        self._transaction.log(progress.PROGRESS, line)


def memory_in_use() -> tuple[int, int]:
    """Returns the resident bytes now and at their peak. Only Linux reports the first."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    if sys.platform != "linux":
        return peak, peak
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    resident = pages * resource.getpagesize()
    return resident, max(resident, peak * 1024)
