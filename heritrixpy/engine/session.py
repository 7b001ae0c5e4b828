"""One claimed host: its state, its requests, and how it backs off when they fail."""

from enum import Enum, auto

from twisted.internet.defer import Deferred

from heritrixpy.engine.context import VisitOwner
from heritrixpy.fetch.activity import Activity
from heritrixpy.fetch.tunnel import PROXY_FAILED
from heritrixpy.frontier.counts import TIME
from heritrixpy.frontier.host import Health, HostState
from heritrixpy.frontier.interface import UrlCount
from heritrixpy.http.cookies import Jar
from heritrixpy.http.request import is_cross_site_post
from heritrixpy.http.seals import unseal
from heritrixpy.logs.crawl_log import LOCAL_ERRORS, error_entry
from heritrixpy.model import LOGGED_OUT, Capture, CrawlURI, Failure, FetchStatus, Outcome, Result
from heritrixpy.policy.politeness import backoff
from heritrixpy.policy.robots_rules import Rule
from heritrixpy.settings.schema import RetrySettings, Settings
from heritrixpy.urls.parse import address_in
from heritrixpy.util.spool import size_of
from heritrixpy.util.text import duration

OTHER_LOGIN = Failure(
    FetchStatus.PREREQUISITE_FAILED,
    LOGGED_OUT,
    "a page asked for it under another login, so it was not sent",
)

_TRIES_FOR_A_FIRST_ANSWER = 2
_LONGEST_PAUSE_FOR_A_PROXY = 15
_WAIT_FOR_AN_UNPROVEN_PROXY = 60


class AfterFailure(Enum):
    """What to make of a name or server that has just failed."""

    RETRY = auto()
    DOWN = auto()
    """The host used to answer, or the network is down. Its URLs stay queued for later."""
    DEAD = auto()


def _is_media(fetched: Capture | Failure) -> bool:
    """Any playlist can name any URL, so only a server that plays along gets the shorter pause."""
    if isinstance(fetched, Failure) or fetched.status not in (200, 302, 304, 307):
        return False
    return fetched.status != 200 or "html" not in fetched.headers.get("content-type", "")


class HostSession:
    def __init__(
        self, loop: VisitOwner, host: str, state: HostState, jar: Jar, added_at: float
    ) -> None:
        self.loop = loop
        self.context = loop.context
        self.host = host
        self.state = state
        self.robots_verdict: tuple[str, Rule | None] | None = None
        """The last URL that was checked. Each step for a URL asks, and rules may need a read."""
        self.jar = jar
        self.activity = Activity(self.context.clock, state.standing, added_at)
        self.changed = False
        self.crawl_delay = state.crawl_delay
        self.reachable: list[str] = []
        self.showed_sign_out = True
        """Whether the last page had a link to sign out. It starts as True, to be safe."""
        state.is_down = False
        if state.last_ended <= self.context.failures_reset_at:
            for origin in state.origins.values():
                origin.health.failures, origin.health.waited = 0, 0.0
        state.follow_clock(self.context.clock.seconds())
        if literal := address_in(host):
            state.addresses, state.addresses_until = [literal], float("inf")
        self._routed_by = self.context.config.base
        self.use_addresses(state.addresses)

    def route_by(self, settings: Settings) -> None:
        """Takes up the next URL's proxy, which decides who looks the name up."""
        before, self._routed_by = self._routed_by, settings
        is_left = self.state.addresses == [self.host] and not address_in(self.host)
        if is_left and not settings.leaves_names:
            self.state.addresses_until = 0.0
        if settings.network.proxy != before.network.proxy:
            self.use_addresses(self.state.addresses)

    def reaches(self, host: str, settings: Settings) -> bool:
        """Whether `reachable` holds for a request to `host` with those settings."""
        return host == self.host and settings.network.proxy == self._routed_by.network.proxy

    def use_addresses(self, addresses: list[str]) -> None:
        self.state.addresses = addresses
        self.reachable = self.context.config.addresses.usable(addresses, self._routed_by)

    def submit(self, result: Result) -> None:
        self.changed = True
        self.context.transaction.finish(result)
        self.loop.on_result(result)

    def count_time(self) -> None:
        """Adds the requests since the last call to the host's counts."""
        activity = self.activity
        if activity.timed:
            spent = UrlCount(activity.timed, round(activity.seconds * 1000))
            self.context.transaction.add_counts({(TIME, self.host): spent})
            activity.timed, activity.seconds = 0, 0.0

    async def result_of(self, uri: CrawlURI, fetched: Capture | Failure) -> Result:
        if isinstance(fetched, Failure):
            return Result(Outcome.of_failure(uri, fetched))
        self.context.spent.bytes += len(fetched.head) + size_of(fetched.body)
        processed: Deferred[Result] = Deferred()
        self.context.workers.process(uri, fetched, processed.callback)
        self.context.workers.hurry()
        return await processed

    async def fetch(self, uri: CrawlURI, settings: Settings) -> Capture | Failure:
        own, sealed = self.context.config.own_sites, None
        if uri.seal and not (sealed := unseal(uri.seal, uri.url, own.login_digest(uri.seal.site))):
            return OTHER_LOGIN
        has_login = not is_cross_site_post(uri)
        has_headers = has_login and settings.fetch.headers
        result = await self.context.fetcher.fetch(
            uri,
            settings,
            self.reachable,
            self.activity,
            self.jar if has_login else None,
            self.crawl_delay,
            keyring=own.credentials.for_url(uri.url) if has_login else None,
            headers=own.secret_headers(uri.url, settings) if has_headers else None,
            sealed=sealed,
        )
        self.state.last_ended = self.context.clock.seconds()
        self.state.last_took = result.took if isinstance(result, Capture) else 0.0
        self.state.last_plays = uri.stream.paced_as if uri.stream and _is_media(result) else 0.0
        self.changed = True
        return result

    def succeed(self, health: Health) -> None:
        health.succeed()
        self.state.answers += 1

    async def back_off(
        self,
        health: Health,
        failure: Failure,
        policy: RetrySettings,
        asked: float = 0,
        most: int = 99,
    ) -> AfterFailure:
        """Counts a failure, and pauses the host.

        The pause is the backoff after at most `most` failures, or the seconds that the server
        `asked` for if that is longer.
        """
        state = self.state
        if failure.cause == PROXY_FAILED:
            return self._wait_for_proxy(health, failure, policy)
        if not health.failures:
            health.answers_before, health.waited = state.answers, 0.0
        health.failures += 1
        if state.lacks_family:  # The missing addresses may be the ones that work.
            state.addresses_until = 0.0
        decision = await self._decide(health, failure, policy)
        pause = (
            backoff(policy, min(health.failures, most))
            if decision is AfterFailure.RETRY and most
            else 0
        )
        pause = max(pause, asked)
        health.waited += pause
        self.hold(failure, pause)
        if decision is AfterFailure.DOWN:
            health.failures, health.waited = 0, 0.0
            self.set_aside(failure)
        return decision

    def _wait_for_proxy(
        self, health: Health, failure: Failure, policy: RetrySettings
    ) -> AfterFailure:
        """Nothing counts against the host, since it was never asked."""
        connectivity, patience = self.context.connectivity, policy.outage_seconds
        if not connectivity.has_pages:  # The settings are as likely at fault as the proxy.
            patience = min(patience, _WAIT_FOR_AN_UNPROVEN_PROXY)
        self.loop.alert("proxy down", f"Hosts wait for their proxy: {failure.detail}")
        if health.waited >= patience:
            health.waited, connectivity.has_set_aside = 0.0, True
            self.set_aside(failure)
            return AfterFailure.DOWN
        pause = min(1 + health.waited / 4, _LONGEST_PAUSE_FOR_A_PROXY)
        health.waited += pause
        self.hold(failure, pause)
        return AfterFailure.RETRY

    def hold(self, failure: Failure, pause: float) -> None:
        self.state.held_until, self.state.held_for = (
            self.context.clock.seconds() + pause,
            failure.cause,
        )
        self.context.fetcher.hold(self.host, pause)
        self.changed = True

    def set_aside(self, failure: Failure) -> None:
        """Leaves the host with its queue, to be tried again later or when the job is resumed."""
        self.state.is_down, self.state.held_for, self.changed = True, failure.cause, True
        self.loop.alert(
            f"set aside {failure.cause}",
            f"{self.host} is set aside with its queue: {failure.detail}",
        )

    async def _decide(
        self, health: Health, failure: Failure, policy: RetrySettings
    ) -> AfterFailure:
        is_late = health.is_out_of_time(policy)
        if not health.has_answered and health.failures == policy.attempts - 1:
            await self.blames_network(failure)  # An outage may end during the last try.
        if not is_late and (health.has_answered or health.failures < policy.attempts):
            return AfterFailure.RETRY
        if self.state.answers > health.answers_before:
            return (
                AfterFailure.DEAD
            )  # Another port of the host is fine, and must not wait for this one.
        if not await self.blames_network(failure):
            return AfterFailure.DOWN if health.has_answered else AfterFailure.DEAD
        connectivity = self.context.connectivity
        if not connectivity.has_ever_worked:  # The settings are as likely at fault as the network.
            is_late |= health.failures >= policy.attempts + _TRIES_FOR_A_FIRST_ANSWER
        connectivity.has_set_aside |= is_late
        return AfterFailure.DOWN if is_late else AfterFailure.RETRY

    async def blames_network(self, failure: Failure) -> bool:
        is_down = await self.context.connectivity.blames_network(
            self.host, failure, self.state.held_until, self.context.config, self.activity
        )
        if is_down:
            text = f"DNS or the network is down, so hosts wait for it: {failure.detail}"
            self.loop.alert("network down", text)
        return is_down

    def give_up(self, health: Health, verdict: Failure, policy: RetrySettings) -> None:
        health.verdict, health.verdict_at = verdict, self.context.clock.seconds()
        health.verdict_until = max(health.verdict_at, self.state.held_until) + policy.forget_seconds

    def log_attempt(self, uri: CrawlURI, failure: Failure) -> None:
        """Writes a failed try to local-errors.log, since crawl.log has only the last try."""
        now = self.context.clock.seconds()
        wait = (
            "is set aside"
            if self.state.is_down
            else f"rests {duration(self.state.held_until - now)}"
        )
        text = f"{failure.detail}; it will be tried again, and its host {wait}"
        entry = error_entry(Outcome.of_failure(uri, failure), now, text)
        self.context.transaction.log(LOCAL_ERRORS, entry)
