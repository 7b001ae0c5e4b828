"""The crawl loop.

Each claimed host has a visit, which fetches its URLs and adds the results to the transaction. The
commit cycle in this module commits that transaction, gives the visits more URLs, releases the hosts
that are done and claims new ones. It runs about once a second, and sooner on request.
"""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from enum import StrEnum
from math import ceil

from twisted.internet.defer import Deferred, DeferredLock
from twisted.internet.interfaces import IDelayedCall

from heritrixpy.engine.commit import Committer
from heritrixpy.engine.context import CrawlContext, Peers
from heritrixpy.engine.jars import Jars
from heritrixpy.engine.rendering import RenderScheduler
from heritrixpy.engine.session import HostSession
from heritrixpy.engine.stats import CrawlStats
from heritrixpy.engine.visit import LONGEST_SLEEP, Visit, largest_window
from heritrixpy.frontier.counts import new_bytes
from heritrixpy.frontier.host import decode_state
from heritrixpy.frontier.interface import Frontier
from heritrixpy.model import LOGGED_OUT, NO_ROOM, NOT_STORED, OUT_OF_MEMORY, Result

LOOK_AHEAD = LONGEST_SLEEP / 2
"""A host is claimed this long before it is due."""

_CLAIMS_PER_CYCLE = 1000
_GRACE_AT_LIMIT = 30
# Early commits may use at most one part in this many of the elapsed time.
_SPACING = 10
_ALERTS = {
    "runtime-error": "An error of ours is in runtime-errors.log",
    "worker-died": "A document has killed its worker",
    NOT_STORED: "A document kept killing its worker, and is not archived",
    "extract-timeout": "A document took longer than extract.timeout-seconds",
    OUT_OF_MEMORY: "A document took more than engine.worker-memory-bytes",
    NO_ROOM: "A response does not fit on the disk",
    LOGGED_OUT: "A site asks us to sign in despite its login or cookies",
}


class Ending(StrEnum):
    """How a run ended, in Heritrix's words where it has any."""

    FINISHED = "Finished"
    SET_ASIDE = "Finished - Incomplete, with URLs queued on hosts that are set aside"
    PAUSED = "Paused"
    STOPPED = "Finished - Ended by operator"
    DOCUMENTS = "Finished - Maximum number of documents limit hit"
    BYTES = "Finished - Maximum amount of data limit hit"
    NEW_BYTES = "Finished - Incomplete, since the budget of new bytes is used up"
    TIME = "Finished - Timelimit hit"
    FAILED = "Finished - Abnormal exit from crawling"


LIMITS: dict[str, str] = {
    Ending.DOCUMENTS: "limits.max-documents",
    Ending.BYTES: "limits.max-bytes",
    Ending.NEW_BYTES: "limits.max-new-bytes",
    Ending.TIME: "limits.max-seconds",
}
RAN_OUT = (Ending.FINISHED, Ending.SET_ASIDE)
"""The endings of a run that fetched all that it could."""


class Loop:
    def __init__(
        self,
        context: CrawlContext,
        frontier: Frontier,
        committer: Committer,
        jars: Jars,
        crawl_stats: CrawlStats,
        on_alert: Callable[[str], object],
        rendering: Callable[["Loop"], RenderScheduler],
    ) -> None:
        self.visits: dict[str, Visit] = {}
        self.ending: Ending | None = None
        self.is_over = False
        self._on_alert = on_alert
        self.peers: Peers | None = None
        self._alerted: set[str] = set()
        self.context = context
        self._clock = context.clock
        self._frontier = frontier
        self._committer, self._transaction = committer, context.transaction
        self._jars = jars
        self._crawl_stats = crawl_stats
        self._fault: Exception | None = None
        self._lock = DeferredLock()
        self._holds = self._uncommitted_new = 0
        self._retired_retried_at = 0.0
        self._alarm: IDelayedCall | None = None
        self._deadline: IDelayedCall | None = None
        self._is_needed = False
        self._cycle_ended = self._cycle_took = 0.0
        self.rendering = rendering(self)

    async def run(self) -> Ending:
        """Crawls until the run ends. After a fault nothing is committed, as after a crash."""
        self._was_stopped_early = bool(self.ending)  # Some seeds may not be queued yet.
        try:
            while True:
                async with self.commit_lock():
                    if await self._commit_cycle():
                        break
                await self._wait_for_next_cycle()
        finally:
            self.is_over = True
            self._abort()
            self.rendering.tabs.close()
        return self.ending or (
            Ending.SET_ASIDE if self._crawl_stats.frontier_counts.queued else Ending.FINISHED
        )

    def stop(self, ending: Ending, grace: float) -> None:
        """Ends the run. A request gets `grace` seconds, after which its URL stays queued."""
        if self.is_over:
            return
        self.ending = ending if self.ending in (None, Ending.PAUSED) else self.ending
        if self._deadline and self._deadline.active():
            self._deadline.reset(
                min(grace, max(0, self._deadline.getTime() - self._clock.seconds()))
            )
        else:
            self._deadline = self._clock.callLater(grace, self._abort)
        self.recall()

    def _abort(self) -> None:
        if self._deadline and self._deadline.active():
            self._deadline.cancel()
        for visit in list(self.visits.values()):
            visit.abort()

    def recall(self) -> None:
        """Returns every host to the frontier, to be claimed again under the current config."""
        for visit in list(self.visits.values()):
            visit.dismiss()
        self.request_commit()

    @asynccontextmanager
    async def commit_lock(self) -> AsyncIterator[None]:
        """Keeps the commit cycle from running, so that the caller may call `commit`."""
        async with self._lock:
            if self._fault:
                raise self._fault
            yield

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keeps the crawl from ending while the caller may still add work."""
        self._holds += 1
        try:
            yield
        finally:
            self._holds -= 1
            self.request_commit()

    @property
    def is_held(self) -> bool:
        return bool(self._holds)

    def fail(self, error: Exception) -> None:
        self._fault = self._fault or error
        self._wake_in(0)

    def has_room(self, fetching: int) -> bool:
        context, limits = self.context, self.context.config.base.limits
        if 0 < limits.max_documents <= context.spent.documents + fetching:
            return False
        if self.peers and not self.peers.may_fetch(fetching):
            return False
        over = 0 < limits.max_bytes <= context.spent.bytes
        if limits.max_new_bytes:
            new = self._crawl_stats.total("new").bytes + context.spent.maybe_new
            over |= limits.max_new_bytes <= new
        is_behind = context.workers.congested or context.robots.is_congested
        return (
            not (over or is_behind or self._transaction.is_congested) and context.shares.has_room()
        )

    def alert(self, kind: str, text: str) -> None:
        if kind not in self._alerted:
            self._alerted.add(kind)
            self._on_alert(text)

    def on_result(self, result: Result) -> None:
        cause = "runtime-error" if result.traceback else result.outcome.cause
        if cause in _ALERTS:
            self.alert(cause, f"{_ALERTS[cause]}, first at {result.outcome.uri.url}")
        self._uncommitted_new += (size := new_bytes(result.outcome))
        self.context.spent.maybe_new += size
        self.context.fetcher.connections.review()
        if self._transaction.is_full:
            self._wake_in(0)
        elif self.limit_reached() or result.outcome.uri.key in self.rendering.requests:
            self.request_commit()

    def request_commit(self) -> None:
        self._is_needed = True
        is_idle = self.context.workers.idle and not self.context.fetcher.connections.held()
        spacing = self._cycle_took * (1 if is_idle else _SPACING)
        self._wake_in(self._cycle_ended + spacing - self._clock.seconds())

    def _wake_in(self, seconds: float) -> None:
        alarm = self._alarm
        if alarm and alarm.active() and self._clock.seconds() + seconds < alarm.getTime():
            alarm.reset(max(0, seconds))

    async def _wait_for_next_cycle(self) -> None:
        rested: Deferred[None] = Deferred()
        longest = self.context.config.base.engine.commit_seconds
        seconds = max(longest - self._cycle_took, longest / 10)
        self._alarm = self._clock.callLater(seconds, rested.callback, None)
        if self._fault or self._transaction.is_full:
            self._wake_in(0)
        elif self._is_needed:
            self.request_commit()
        await rested

    def limit_reached(self) -> Ending | None:
        limits, spent = self.context.config.base.limits, self.context.spent
        if 0 < limits.max_documents <= spent.documents:
            return Ending.DOCUMENTS
        if 0 < limits.max_bytes <= spent.bytes:
            return Ending.BYTES
        is_used_up = 0 < limits.max_new_bytes <= self._crawl_stats.total("new").bytes
        if is_used_up and self._crawl_stats.frontier_counts.queued:
            return Ending.NEW_BYTES
        return Ending.TIME if 0 < limits.max_seconds <= self._crawl_stats.seconds else None

    async def _commit_cycle(self) -> bool:
        """Commits, supplies the visits and claims hosts. Returns whether the run is over."""
        began, self._is_needed = self._clock.seconds(), False
        if not self.ending and (limit := self.limit_reached()):
            self.stop(limit, _GRACE_AT_LIMIT)
        self.context.shares.divide()
        if self.ending:  # An open page stays in the render queue.
            self.rendering.tabs.close()
        await self.rendering.before_commit(self.visits)
        await self.commit()
        await self._supply(list(self.visits.values()))
        await self._release()
        if not self.ending:
            await self._claim()
        await self.rendering.after_commit(self.visits, may_open=not self.ending)
        frontier_counts = self._crawl_stats.frontier_counts = await self._frontier.frontier_counts()
        self._dismiss_if_others_wait(frontier_counts.next_due)
        is_awaited = self.peers and await self.peers.sync()
        self._cycle_ended = self._clock.seconds()
        self._cycle_took = max(0, self._cycle_ended - began)

        if (
            self.visits
            or self._holds
            or self._fault
            or not self._transaction.is_empty
            or is_awaited
            or (self.rendering.is_busy and not self.ending)
        ):
            return False
        if not (frontier_counts.queued or self._was_stopped_early or self.rendering.is_busy):
            self.ending = Ending.FINISHED
        return bool(self.ending) or frontier_counts.queued == frontier_counts.retired

    async def commit(self) -> None:
        transaction, config = self._transaction, self.context.config
        connections = self.context.fetcher.connections
        await self._crawl_stats.log_progress(connections.held(), len(self.visits))
        transaction.update_hosts(it.update() for it in self.visits.values() if it.session.changed)
        self._jars.save(transaction)
        if transaction.is_empty:
            return
        self._crawl_stats.save()
        self.context.connectivity.save(transaction)
        pending = transaction.take(self._clock.seconds())
        settled, self._uncommitted_new = self._uncommitted_new, 0
        connections.review()
        try:
            await self._committer.commit(pending, config.base.archive, config.about)
        except Exception as error:
            self.fail(error)
            raise
        self._crawl_stats.add(pending.batch.counts)
        self.context.spent.maybe_new -= settled
        if config.base.limits.max_new_bytes:  # The commit may have made revisits of some.
            connections.review()
        self.context.robots.committed(pending.batch)
        self.rendering.committed(pending.batch)

    async def _supply(self, visits: list[Visit]) -> None:
        largest = largest_window(visits)
        wanted = {visit.session.host: most for visit in visits if (most := visit.wants(largest))}
        segments = {it.session.host: it.wants_segments() for it in visits if it.streams}
        wanted |= {host: 0 for host, most in segments.items() if most and host not in wanted}
        if wanted:
            for host, uris in (await self._frontier.take(wanted, segments)).items():
                self.visits[host].supply(uris)

    async def _release(self) -> None:
        done = [host for host, visit in self.visits.items() if visit.is_done]
        for host in done:
            visit = self.visits.pop(host)
            visit.dismiss()
            self._jars.give_back(visit.session.jar)
            self.context.robots.forget(host)
        if done:
            await self._frontier.release(done)

    async def _claim(self) -> None:
        config, now = self.context.config, self._clock.seconds()
        connectivity, wait = self.context.connectivity, config.base.retry.forget_seconds
        if connectivity.is_back:
            wait = min(wait, config.base.retry.max_delay_seconds) if self.visits else 0
        if not 0 <= now - self._retired_retried_at < wait:
            self._retired_retried_at, connectivity.is_back = now, False
            await self._frontier.reconsider(only_retired=True)
        room = min(config.base.frontier.active_hosts - len(self.visits), _CLAIMS_PER_CYCLE)
        for_any, due_by = min(room, self._room_for_unproven()), now + LOOK_AHEAD
        leases = await self._frontier.claim(for_any, due_by) if for_any > 0 else []
        if len(leases) >= for_any and len(leases) < room:
            leases += await self._frontier.claim(room - len(leases), due_by, favoured=True)
        if not leases:
            return
        hosts = [lease.host for lease in leases]
        visits = []
        for lease, jar in zip(
            leases, await self._jars.borrow(hosts, config.own_sites), strict=True
        ):
            state = decode_state(lease.state)
            if lease.shift:
                state.shift(lease.shift)
            if lease.abandoned:
                state.last_ended = self._clock.seconds()
            visits.append(Visit(HostSession(self, lease.host, state, jar, lease.added_at)))
        self.visits |= dict(zip(hosts, visits, strict=True))
        await self._supply(visits)
        for visit in visits:
            if self.ending or self.context.config is not config:
                visit.dismiss()
            visit.start()
        self._is_needed |= len(leases) == _CLAIMS_PER_CYCLE

    def _dismiss_if_others_wait(self, next_due: float | None) -> None:
        settings = self.context.config.base.frontier
        if next_due is None or next_due > self._clock.seconds():
            return
        is_full = len(self.visits) >= settings.active_hosts
        if is_full or self._room_for_unproven() <= 0:
            for visit in self.visits.values():
                has_had_turn = visit.served >= settings.host_turn
                if visit.session.activity.was_silent or (
                    has_had_turn and (is_full or not visit.is_quick)
                ):
                    visit.dismiss()

    def _room_for_unproven(self) -> int:
        """Hosts that have not shown that they answer promptly get only half of the places.

        Otherwise a host that does could wait in the frontier behind any number of silent ones.
        """
        places = ceil(self.context.config.base.frontier.active_hosts / 2)
        return places - sum(not visit.is_quick for visit in self.visits.values())
