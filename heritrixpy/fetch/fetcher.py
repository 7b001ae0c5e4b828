"""The polite fetcher. Every request waits here for its host, its address and a connection."""

import time
from collections.abc import Callable
from typing import Protocol

from msgspec.structs import replace

from heritrixpy.fetch.connection import STALE
from heritrixpy.fetch.dns import Lookup
from heritrixpy.fetch.slots import Activity, HostTurns, Slots
from heritrixpy.http.cookies import Jar
from heritrixpy.http.credentials import Keyring
from heritrixpy.http.masking import without_secrets
from heritrixpy.http.request import Request, Secrets, build_request
from heritrixpy.model import Capture, CrawlURI, Failure, FetchStatus
from heritrixpy.policy.addresses import AddressRule
from heritrixpy.policy.politeness import pause
from heritrixpy.settings.schema import NetworkSettings, Settings
from heritrixpy.urls.parse import address_in, host_of
from heritrixpy.util.spool import discard
from heritrixpy.util.threads import Reactor

ADDRESS_REFUSED = "address-not-public"

_ADDRESSES_PER_TRY = 3
_REQUESTS_IN_A_ROW = 25
# Responses are read between bursts, so a busy crawl opens no more connections than it can serve.
_STARTS_BETWEEN_POLLS = 32
# One for the password, one for a stale nonce, and one for a second account.
_MOST_CHALLENGES = 3


class Network(Protocol):
    settings: NetworkSettings
    may_send: Callable[[], bool] | None

    async def fetch(self, request: Request, address: str) -> Capture | Failure: ...

    def close(self) -> None: ...


class NameResolver(Protocol):
    async def look_up(self, host: str) -> Lookup | Failure: ...

    def close(self) -> None: ...


def refusal(addresses: list[str], rule: AddressRule) -> Failure:
    address = min(addresses, key=rule.permits)
    network = f"{address}/{128 if ':' in address else 32}"
    detail = f"{address} is not a public address; --allow-network {network} permits it"
    return Failure(FetchStatus.BLOCKED, ADDRESS_REFUSED, detail)


def for_probe(settings: Settings) -> Settings:
    """Returns the settings for a request that needs only the status and headers."""
    return replace(settings, fetch=replace(settings.fetch, max_bytes=1))


def _secrets(
    uri: CrawlURI, jar: Jar | None, keyring: Keyring | None, headers: dict[str, str]
) -> Secrets | None:
    if keyring:  # It sends nothing to a server with a bad certificate, or has leave to send all.
        secrets = keyring.secrets(uri.request)
        return replace(secrets, headers=headers | secrets.headers)
    if not (headers or (jar and jar.is_secret)):
        return None
    now = time.time()
    cookies, plain = (
        jar.header(uri.url, now, is_trusted) if jar else "" for is_trusted in (True, False)
    )
    return Secrets(headers, cookies_if_untrusted=plain if headers or plain != cookies else None)


class Fetcher:
    def __init__(
        self,
        clock: Reactor,
        network: Network,
        names: NameResolver,
        turns: HostTurns,
        has_room: Callable[[int], bool],
        on_cookies: Callable[[Jar], None],
    ) -> None:
        """`has_room` gets the number of running requests, and says whether another may start."""
        self.network = network
        self.names = names
        self._started = 0
        self.connections = Slots(
            clock,
            lambda held: (
                held < network.settings.max_connections
                and self._started < _STARTS_BETWEEN_POLLS
                and has_room(held)
            ),
        )
        self._addresses = Slots(
            clock, lambda held: held < network.settings.max_connections_per_address
        )
        self._clock = clock
        self._turns = turns
        self.on_cookies = on_cookies

    async def look_up(self, host: str, activity: Activity) -> Lookup | Failure:
        activity.check()
        await self._take_slot(activity)
        try:
            return await self.names.look_up(host)
        finally:
            self.connections.give_back()

    async def addresses_of(
        self, host: str, rule: AddressRule, activity: Activity
    ) -> list[str] | Failure:
        """Resolves `host`, and returns the addresses that `rule` lets us connect to."""
        if literal := address_in(host):
            addresses = [literal]
        else:
            found = await self.look_up(host, activity)
            if isinstance(found, Failure):
                return found
            addresses = found.addresses
        return rule.usable(addresses) or refusal(addresses, rule)

    async def fetch(
        self,
        uri: CrawlURI,
        settings: Settings,
        addresses: list[str],
        activity: Activity,
        jar: Jar | None = None,
        crawl_delay: float = 0.0,
        rested: bool = True,
        keyring: Keyring | None = None,
        headers: dict[str, str] | None = None,
    ) -> Capture | Failure:
        """Fetches `uri` from one of `addresses`, and moves those that fail to the list's end.

        `rested` means that the caller has already waited out its own politeness delay. If `keyring`
        can answer an authentication challenge, the request is repeated after the usual delay.
        `headers` are the secret ones of `fetch.headers`.
        """
        left = _MOST_CHALLENGES
        while True:
            secrets = _secrets(uri, jar, keyring, headers or {})
            result = await self._request(
                uri, settings, addresses, activity, jar, crawl_delay, rested, secrets
            )
            if isinstance(result, Capture):
                result = self._take_cookies(uri.url, result, settings, jar, keyring, secrets)
            if not keyring or isinstance(result, Failure):
                return result
            if not (keyring.take_up(uri.url, result) and left):
                note = "login-refused" if result.status == 401 else "login"
                return replace(result, annotations=(*result.annotations, note))
            discard(result.body)
            rested, left = False, left - 1

    async def _request(
        self,
        uri: CrawlURI,
        settings: Settings,
        addresses: list[str],
        activity: Activity,
        jar: Jar | None,
        crawl_delay: float,
        rested: bool,
        secrets: Secrets | None,
    ) -> Capture | Failure:
        activity.check()
        host, asker, rest = host_of(uri.url), self if rested else None, 0.0
        jar = jar if settings.fetch.cookies else None
        await self._turns.begin(host, asker, activity)
        try:
            cookies = jar.header(uri.url, time.time()) if jar else ""
            request = build_request(uri, settings, cookies, secrets)
            for _ in addresses[: 1 if request.proxy else _ADDRESSES_PER_TRY]:
                result = await self._exchange(request, addresses[0], activity)
                if isinstance(result, Capture) or result.status != FetchStatus.CONNECT_FAILED:
                    break
                addresses.append(addresses.pop(0))
            took = result.took if isinstance(result, Capture) else 0.0
            rest = pause(settings.politeness, took, crawl_delay)
        finally:
            self._turns.end(host, asker, rest)
        return result

    def _take_cookies(
        self,
        url: str,
        capture: Capture,
        settings: Settings,
        jar: Jar | None,
        keyring: Keyring | None,
        secrets: Secrets | None,
    ) -> Capture:
        """Stores the response's cookies, and returns the capture with its secrets masked."""
        before = jar.cookies if jar else []
        if jar and settings.fetch.cookies and "set-cookie" in capture.headers:
            only_secure = bool(keyring and keyring.is_secure) and url.startswith("https")
            jar.store(url, capture.headers["set-cookie"], capture.began, only_secure)
            self.on_cookies(jar)
        if not secrets:
            return capture
        if settings.login.mask_requests:
            values = [cookie.value for cookie in (*before, *(jar.cookies if jar else ()))]
            values += [value.rpartition(" ")[2] for value in secrets.headers.values()]
            capture = without_secrets(capture, values)
        return replace(capture, has_login=True)

    def hold(self, host: str, seconds: float) -> None:
        """Keeps other callers off a host that has asked for a pause."""
        self._turns.hold(host, self, seconds)

    async def _take_slot(self, activity: Activity) -> None:
        """Waits for a connection slot. A host gets 25 in a row, so it reuses its connection."""
        activity.requests += 1
        if turn := self.connections.take(ahead=activity.requests % _REQUESTS_IN_A_ROW != 1):
            await activity.wait(turn, "room to fetch")
        self._started += 1
        if self._started == _STARTS_BETWEEN_POLLS:
            self._clock.callLater(0, self._start_more)

    def _start_more(self) -> None:
        self._started = 0
        self.connections.review()

    async def _exchange(
        self, request: Request, address: str, activity: Activity
    ) -> Capture | Failure:
        if turn := self._addresses.take(address):
            await activity.wait(turn, "a connection to its address")
        try:
            await self._take_slot(activity)
            try:
                result = await self.network.fetch(request, address)
                return await self.network.fetch(request, address) if result is STALE else result
            finally:
                self.connections.give_back()
        finally:
            self._addresses.give_back(address)
