"""A visit: one coroutine that works through one held host's queue, a request at a time."""

import traceback
from collections.abc import Collection
from enum import Enum, auto

from msgspec.structs import replace
from twisted.internet.defer import CancelledError, Deferred

from heritrixpy.engine import retries
from heritrixpy.engine.prerequisites import (
    expire_robots_of_other_settings,
    fetch_robots,
    look_up,
    robots_refusal,
)
from heritrixpy.engine.session import OTHER_LOGIN, HostSession
from heritrixpy.engine.signed_in import SESSION_ENDED, fetch_page
from heritrixpy.engine.stream_lines import StreamLines
from heritrixpy.engine.traps import cut_repeat, cut_traps, postpone_repeat, try_made_up_path
from heritrixpy.extract.sign_in import is_sign_out
from heritrixpy.fetch.fetcher import refusal
from heritrixpy.fetch.tunnel import PROXY_FAILED
from heritrixpy.frontier.gaps import SET_ASIDE_METADATA
from heritrixpy.frontier.host import encode
from heritrixpy.frontier.interface import HostUpdate
from heritrixpy.frontier.problems import INTERRUPTED, out_of_scope
from heritrixpy.model import (
    DOUBTED,
    SIGN_OUT,
    Capture,
    CrawlURI,
    Failure,
    FetchStatus,
    Outcome,
    PageMarks,
    Rank,
    Result,
    Trap,
)
from heritrixpy.policy.standing import Lane
from heritrixpy.policy.traps.guesses import is_hopeless
from heritrixpy.settings.schema import LimitSettings, Settings
from heritrixpy.urls.parse import host_of, is_http, origin_of
from heritrixpy.util.spool import size_of

LONGEST_SLEEP = 30
"""A host with a longer wait, in seconds, goes back to the frontier to make room for another."""

_WAIT_FOR_WORKERS = 0.02
_WAIT_FOR_RELOAD = 0.1
_SMALLEST_WINDOW = 4
_LARGEST_WINDOW = 4000
_SPARE_URLS = 10_000
"""The windows together may hold this many extra URLs before each is limited to an equal share."""


class _Step(Enum):
    AGAIN = auto()
    SETTLED = auto()
    LEAVE = auto()


class Visit:
    def __init__(self, session: HostSession) -> None:
        self.session = session
        self.current: CrawlURI | None = None
        self.served = 0
        self.is_over = False
        self.streams: StreamLines | None = None
        self._context = session.context
        # One list for each rank. Deques would take a quarter of a visit's memory, even when empty.
        self._window: tuple[list[CrawlURI], ...] = ([], [], [])
        self._supplied = [0] * len(Rank.ALL)
        self._window_size = _SMALLEST_WINDOW
        self._served_before = 0
        self._waiting_for_urls: Deferred[None] | None = None
        self._snooze_until: float | None = self._context.clock.seconds()
        self._with_workers = 0
        self._sample: CrawlURI | None = None
        # These include the captures that are still with the workers, unlike the host's state.
        self._documents, self._bytes = session.state.documents, session.state.bytes
        self._running: Deferred[None] | None = None

    def start(self) -> None:
        expire_robots_of_other_settings(self.session)
        self.session.activity.cut = self.abort
        self._running = Deferred.fromCoroutine(self._run())

    def dismiss(self) -> None:
        """Ends the visit, once any request under way has ended."""
        self.session.activity.dismiss()

    def abort(self) -> None:
        """Ends the visit now. A URL that was being fetched stays queued."""
        self.dismiss()
        if self._running and not self.is_over:
            self._running.cancel()

    def interrupt(self) -> None:
        """Ends the visit, and logs the URL that is being fetched as interrupted."""
        uri = self.current
        self.abort()
        if uri:
            self._fail(
                uri, Failure(FetchStatus.BLOCKED_BY_OPERATOR, INTERRUPTED, "by the operator")
            )

    @property
    def is_done(self) -> bool:
        """True when the visit is idle and its results have been handed to a commit."""
        idle = self.is_over or self._waiting_for_urls is not None
        return idle and not self._with_workers and not self.session.changed

    @property
    def is_quick(self) -> bool:
        return self.session.state.standing.lane is Lane.QUICK

    def update(self) -> HostUpdate:
        session, snooze_until = self.session, self._snooze_until
        session.changed = False
        session.count_time()
        standing, added_at = session.state.standing, session.activity.added_at
        is_due = snooze_until is not None and snooze_until <= self._context.clock.seconds()
        if added_at and is_due and standing.lane is Lane.UNTRIED:
            snooze_until = -added_at
        is_favoured = standing.is_answering or bool(added_at)
        return HostUpdate(session.host, encode(session.state), snooze_until, is_favoured)

    def withdraw(self, uri: CrawlURI) -> bool:
        """Takes a queued URL out of the window. Returns False if its fetch has begun."""
        line = self._line_for(uri)
        if uri.ticket > self._supplied[uri.rank]:
            return True
        if uri == self.current or uri not in line:
            return False
        line.remove(uri)
        return True

    @property
    def in_window(self) -> int:
        return sum(map(len, self._window)) + (len(self.streams.live) if self.streams else 0)

    def wants(self, largest: int) -> int:
        """How many URLs to add, for a window of about twice its use since the last call."""
        served, self._served_before = self.served - self._served_before, self.served
        has = self.in_window
        size = max(2 * served if has else 4 * served, self._window_size * 3 // 4, _SMALLEST_WINDOW)
        self._window_size = min(size, largest)
        is_low = has < self._window_size * 3 // 4 and not self.session.activity.dismissed
        return self._window_size - has if is_low and not self.is_over else 0

    def wants_segments(self) -> int:
        is_leaving = self.is_over or self.session.activity.dismissed
        return self.streams.wants() if self.streams and not is_leaving else 0

    def _line_for(self, uri: CrawlURI) -> list[CrawlURI]:
        if uri.stream:
            self.streams = self.streams or StreamLines()
            if (line := self.streams.line_for(uri)) is not None:
                return line
        return self._window[uri.rank]

    def supply(self, uris: list[CrawlURI]) -> None:
        for uri in uris:
            self._line_for(uri).append(uri)
            self._supplied[uri.rank] = uri.ticket
        if uris and self._waiting_for_urls:
            self._waiting_for_urls.callback(None)

    async def _run(self) -> None:
        try:
            while not self.session.activity.dismissed and await self._serve_next():
                pass
        except CancelledError:
            if self.current:  # The request may have gone out, so the pause applies.
                self.session.state.last_ended = self._context.clock.seconds()
        except Exception as error:
            self.session.loop.fail(error)
        self.is_over = self.session.changed = True
        self.session.activity.cut = None  # It would be a reference cycle.
        self.current = None
        self.session.loop.request_commit()

    async def _serve_next(self) -> bool:
        """Takes one step for the first URL in the window. Returns whether the visit goes on."""
        line = self._window[0] or self._window[1] or self._window[2]
        if streams := self.streams:
            line = streams.next_line(line, self._context.clock.seconds())
        if not line:
            await self._wait_for_urls()
            return True
        asked = self.session.state.last_ended
        uri = self.current = line[0]
        self.session.activity.is_needed = line is self._window[0] and bool(uri.hops)
        try:
            step = await self._step(uri, self._context.config.settings.for_url(uri.url))
        except (CancelledError, OSError):
            raise
        except Exception as error:
            failure = Failure(FetchStatus.RUNTIME_ERROR, "runtime-error", repr(error))
            step = self._fail(uri, failure, traceback.format_exc())
        self.current = None
        if step is _Step.SETTLED:
            del line[0]
            self.served += 1
            if streams:
                streams.charge(line, self._time_taken(uri, asked))
        if self.session.state.is_down:
            self._retire(self.session.state.held_for)
        return step is not _Step.LEAVE and self._snooze_until is not None

    def _time_taken(self, uri: CrawlURI, ended_before: float) -> float:
        """How long the step for `uri` has kept the host: its request, if any, and the pause."""
        state, policy = (
            self.session.state,
            self._context.config.settings.for_url(uri.url).politeness,
        )
        if state.last_ended == ended_before:
            return 0.0
        ready = state.snooze_until(policy, self.session.crawl_delay)
        return state.last_took + ready - state.last_ended

    def _retire(self, cause: str) -> None:
        self._snooze_until = None
        self._context.transaction.set_metadata(
            SET_ASIDE_METADATA, self.session.host, cause.encode()
        )

    async def _wait_for_urls(self) -> None:
        if self.streams and self.streams.reloads:
            until = self._context.clock.seconds() + _WAIT_FOR_RELOAD
            await self.session.activity.sleep(until, "more of a live stream")
            return
        self._waiting_for_urls = Deferred()
        self.session.loop.request_commit()
        try:
            await self.session.activity.wait(self._waiting_for_urls, "more URLs")
        finally:
            self._waiting_for_urls = None

    async def _step(self, uri: CrawlURI, settings: Settings) -> _Step:
        """Does the next thing that `uri` needs. Only a step that makes a request waits its turn."""
        session, state, context = self.session, self.session.state, self._context
        now, name = context.clock.seconds(), origin_of(uri.url)
        origin = state.origin(name)
        is_fresh = not is_http(uri.url) or (
            origin.robots_at is not None
            and now < origin.robots_at + settings.robots.validity_seconds
        )
        verdict = origin.health.current_verdict(now, context.failures_reset_at)
        if uri.url == name + "/robots.txt" and is_http(name) and (is_fresh or verdict):
            context.transaction.drop(uri)  # It was logged as a prerequisite.
            session.changed = True
            return _Step.SETTLED
        if uri.guessed_in == DOUBTED and self._with_workers:  # The last one may have been wrong.
            return await self._wait_for_workers()
        if is_hopeless(state.traps, uri, settings.traps.failed_guesses):
            context.transaction.abandon_guess(uri)
            context.transaction.count_trap(Trap.GUESSES, uri.url)
            session.changed = True
            return _Step.SETTLED
        verdict = verdict or state.dns.current_verdict(now, context.failures_reset_at)
        if verdict := await self._rejected_by(uri, settings, is_fresh) or verdict:
            return self._fail(uri, verdict)
        if uri.found_on and (step := await self._hold_back_repeat(uri, settings)):
            return step
        if budget := self._spent_budget(settings.limits):
            self._retire(budget)
            return _Step.LEAVE

        session.route_by(settings)
        snooze_until = state.snooze_until(settings.politeness, session.crawl_delay)
        self._snooze_until = max(snooze_until, now)
        if snooze_until > now + LONGEST_SLEEP:
            return _Step.LEAVE
        if snooze_until > now:
            self.current = None
            await session.activity.sleep(snooze_until, state.reason_to_wait(snooze_until, now))
        elif context.workers.is_behind_on(session.host):
            self.current = None
            await session.activity.sleep(now + 1, "the workers, which are slow to read its files")
        elif state.addresses_until <= now:
            await look_up(session, uri, settings)
        elif not session.reachable:
            return self._fail(uri, refusal(state.addresses, context.config.addresses))
        elif not is_fresh:
            return _Step.SETTLED if await fetch_robots(session, uri) else _Step.AGAIN
        elif state.traps.to_test:
            await try_made_up_path(session, settings)
        elif retries.needs_probe(session, origin, settings):
            await retries.probe(session, uri, origin, settings)
        else:
            asked = await context.revalidation.added_to(uri) if context.revalidation else uri
            fetched = await fetch_page(session, asked, settings)
            if fetched is SESSION_ENDED:
                session.set_aside(SESSION_ENDED)
                return _Step.LEAVE
            if fetched is OTHER_LOGIN:
                return self._fail(uri, OTHER_LOGIN)
            if isinstance(fetched, Failure) and fetched.cause == PROXY_FAILED:
                await session.back_off(origin.health, fetched, settings.retry)
                session.log_attempt(uri, fetched)
                return _Step.AGAIN
            if await retries.is_final(session, uri, fetched, origin, settings):
                if isinstance(fetched, Failure):
                    return self._fail(uri, fetched)
                self._archive(uri, fetched)
            return _Step.SETTLED
        return _Step.AGAIN

    async def _rejected_by(
        self, uri: CrawlURI, settings: Settings, has_robots: bool
    ) -> Failure | None:
        if rule := self._context.config.rejected_by(uri, is_its_turn=True):
            return out_of_scope(rule)
        # A page of another site may link to it, or it was queued before the login was given.
        jar = self.session.jar
        has_session = jar.cookies or jar.site in self._context.config.own_sites.storage
        avoids = jar.is_secret and has_session and settings.login.avoid_sign_out and uri.hops
        if avoids and is_sign_out(uri.url):
            return out_of_scope(SIGN_OUT)
        return await robots_refusal(self.session, uri.url, settings) if has_robots else None

    async def _hold_back_repeat(self, uri: CrawlURI, settings: Settings) -> _Step | None:
        """A URL of a spent pattern is postponed once, and is cut if the pattern is still spent."""
        session, most = self.session, settings.traps.repeat_pages
        memory = session.state.traps.repeats
        if not most or uri is self._sample or not (pattern := memory.spent_pattern(uri, most)):
            return None
        if not uri.found_on & PageMarks.POSTPONED:
            if memory.takes_sample(pattern):
                self._sample = uri
                return None
            postpone_repeat(session, uri)
            return _Step.SETTLED
        if self._with_workers:  # One of those pages may revive the pattern.
            return await self._wait_for_workers()
        return self._fail(uri, cut_repeat(session, uri, pattern))

    async def _wait_for_workers(self) -> _Step:
        self.current = None
        until = self._context.clock.seconds() + _WAIT_FOR_WORKERS
        await self.session.activity.sleep(until, "the workers")
        return _Step.AGAIN

    def _spent_budget(self, limits: LimitSettings) -> str:
        if 0 < limits.max_host_documents <= self._documents:
            return "limits.max-host-documents"
        return "limits.max-host-bytes" if 0 < limits.max_host_bytes <= self._bytes else ""

    def _fail(self, uri: CrawlURI, failure: Failure, trace: str = "") -> _Step:
        self.session.submit(Result(Outcome.of_failure(uri, failure), traceback=trace))
        return _Step.SETTLED

    def _archive(self, uri: CrawlURI, capture: Capture) -> None:
        """Hands a capture to the workers. The next request does not wait for them."""
        size, spent = len(capture.head) + size_of(capture.body), self._context.spent
        self._with_workers += 1
        self._documents += 1
        self._bytes += size
        spent.documents += 1
        spent.bytes += size
        spent.maybe_new += size
        if 300 <= capture.status < 400:
            capture = self._context.redirects.follow(uri, capture)
        self._context.workers.process(uri, capture, lambda it: self._take_result(it, size))

    def _take_result(self, result: Result, size: int) -> None:
        session, context, outcome = self.session, self._context, result.outcome
        context.spent.maybe_new -= size
        self._with_workers -= 1
        session.state.documents += 1
        session.state.bytes += outcome.size + outcome.head_size
        uri = outcome.uri
        for link in result.outlinks if uri.seed else ():
            if link.seed and session.activity.added_at and host_of(link.url) != session.host:
                context.transaction.put_ahead([host_of(link.url)])
            context.widen_for(uri, link)
        if result.reload:
            again = replace(uri, ticket=0, attempts=0, earlier_cause="", stream=result.reload)
            context.transaction.queue([again], even_if_seen=True)
        session.submit(cut_traps(session, result))
        if not self._with_workers and (self._waiting_for_urls or self.is_over):
            session.loop.request_commit()


def largest_window(visits: Collection[Visit]) -> int:
    """Returns the most URLs that one window may now hold.

    At the connection limit, each host in turn is fast for a moment, and would keep a large window.
    """
    beyond = sum(visit.in_window - _SMALLEST_WINDOW for visit in visits)
    if beyond < _SPARE_URLS:
        return _LARGEST_WINDOW
    return _SMALLEST_WINDOW + _SPARE_URLS // len(visits)
