"""The polite fetcher. Every request waits here for its host, its address and a connection."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Protocol

from msgspec.structs import replace

from heritrixpy.fetch.activity import Activity
from heritrixpy.fetch.connection import STALE
from heritrixpy.fetch.connections import Connections, Slot
from heritrixpy.fetch.dns import Lookup
from heritrixpy.fetch.host_turns import HostTurns
from heritrixpy.fetch.negotiation import Again
from heritrixpy.fetch.tunnel import PROXY_FAILED
from heritrixpy.http.cookies import Jar
from heritrixpy.http.credentials import Keyring
from heritrixpy.http.masking import without_secrets
from heritrixpy.http.request import Request, Secrets, build_request, octets
from heritrixpy.http.seals import Sealed
from heritrixpy.model import ADDRESS_REFUSED, Capture, CrawlURI, Failure, FetchStatus
from heritrixpy.policy.addresses import AddressRule
from heritrixpy.policy.politeness import pause
from heritrixpy.policy.standing import Lane
from heritrixpy.settings.schema import NetworkSettings, Settings
from heritrixpy.urls.parse import address_in, host_of
from heritrixpy.util.spool import discard
from heritrixpy.util.threads import Reactor

_ADDRESSES_PER_TRY = 3
_REQUESTS_IN_A_ROW = 25
_LONG_PAUSE_SECONDS = 20
# Responses are read between bursts, so a busy crawl opens no more connections than it can serve.
_STARTS_BETWEEN_POLLS = 32
# One for the password, one for a stale nonce, and one for a second account.
_MOST_CHALLENGES = 3
# For a request that the server did not process, or wants in another version of HTTP.
_MOST_REPEATS = 4


class Network(Protocol):
    settings: NetworkSettings
    may_send: Callable[[], bool] | None

    async def fetch(self, request: Request, address: str) -> Capture | Failure: ...

    def close(self) -> None: ...


class NameResolver(Protocol):
    async def look_up(self, host: str, leaves_names: bool = False) -> Lookup | Failure: ...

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
    uri: CrawlURI,
    jar: Jar | None,
    keyring: Keyring | None,
    headers: dict[str, str],
    sealed: Sealed | None,
) -> Secrets | None:
    if sealed:
        by_script = {name.title(): octets(value) for name, value in sealed.headers.items()}
        secrets = keyring.secrets(sealed.spec) if keyring else Secrets(needs_trust=True)
        return replace(secrets, headers=by_script | headers | secrets.headers, spec=sealed.spec)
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


@dataclass(slots=True)
class _Turn:
    """One request's turn at its host."""

    turns: HostTurns
    host: str
    asker: object
    activity: Activity
    pause: float
    is_held: bool = False

    async def take(self) -> None:
        if not self.is_held:
            await self.turns.begin(self.host, self.asker, self.activity, self.pause)
            self.is_held = True

    def is_far_off(self, now: float) -> bool:
        """Whether another job's request has been followed by a long pause."""
        return self.turns.paused_until(self.host) > now + _LONG_PAUSE_SECONDS

    def step_aside(self) -> None:
        if self.is_held:
            self.is_held = False
            self.turns.step_aside(self.host)

    def end(self, pause: float) -> None:
        if self.is_held:
            self.turns.end(self.host, self.asker, pause)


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
        self.connections = Connections(
            clock,
            spares_from=16,
            has_room=lambda held: self._started < _STARTS_BETWEEN_POLLS and has_room(held),
        )
        self._clock = clock
        self._turns = turns
        self.on_cookies = on_cookies

    async def look_up(self, host: str, settings: Settings, activity: Activity) -> Lookup | Failure:
        activity.check()
        lane = activity.standing.lane
        slot = self._ask_for_connection(activity, Lane.LOOK_UP if lane is Lane.UNTRIED else lane)
        try:
            await self._connection(slot, activity)
            began = self._clock.seconds()
            found = await self.names.look_up(host, settings.leaves_names)
        finally:
            self.connections.give_back(slot)
        if isinstance(found, Failure):
            activity.note(began, was_answered=False)
        return found

    async def addresses_of(
        self, host: str, settings: Settings, rule: AddressRule, activity: Activity
    ) -> list[str] | Failure:
        """Resolves `host`, and returns the addresses that `rule` lets us connect to."""
        if literal := address_in(host):
            addresses = [literal]
        else:
            found = await self.look_up(host, settings, activity)
            if isinstance(found, Failure):
                return found
            addresses = found.addresses
        return rule.usable(addresses, settings) or refusal(addresses, rule)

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
        sealed: Sealed | None = None,
    ) -> Capture | Failure:
        """Fetches `uri` from one of `addresses`, and moves those that fail to the list's end.

        `rested` means that the caller has already waited out its own politeness delay. If `keyring`
        can answer an authentication challenge, or the handler gives `Again`, the request is
        repeated after the usual delay.
        `headers` are the secret ones of `fetch.headers`, and `sealed` is the content of `uri.seal`.
        """
        left, repeats = _MOST_CHALLENGES, _MOST_REPEATS
        while True:
            secrets = _secrets(uri, jar, keyring, headers or {}, sealed)
            result = await self._request(
                uri, settings, addresses, activity, jar, crawl_delay, rested, secrets
            )
            if isinstance(result, Again):
                if not repeats:
                    return Failure(result.status, result.cause, result.detail)
                rested, repeats = False, repeats - 1
                continue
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
        own_pause, rest = pause(settings.politeness, 0, crawl_delay), None
        turn = _Turn(self._turns, host_of(uri.url), self if rested else None, activity, own_pause)
        jar = jar if settings.fetch.cookies else None
        await turn.take()
        try:
            cookies = jar.header(uri.url, time.time()) if jar else ""
            request = build_request(uri, settings, cookies, secrets)
            is_our_choice = not (request.proxy and request.proxy.takes_names)
            for _ in addresses[: _ADDRESSES_PER_TRY if is_our_choice else 1]:
                result = await self._exchange(request, addresses[0], activity, turn)
                if isinstance(result, Capture) or result.status != FetchStatus.CONNECT_FAILED:
                    break
                if result.cause == PROXY_FAILED:
                    break
                addresses.append(addresses.pop(0))
            took = result.took if isinstance(result, Capture) else 0.0
            rest = pause(settings.politeness, took, crawl_delay)
        finally:
            turn.end(own_pause if rest is None else rest)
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

    def _most_in_all(self) -> int:
        return self.network.settings.max_connections

    def _most_to_an_address(self) -> int:
        return self.network.settings.max_connections_per_address

    def _ask_for_connection(self, activity: Activity, lane: Lane) -> Slot:
        """A host that answers gets 25 requests in a row, so it reuses its connection."""
        activity.requests += 1
        is_ahead = activity.standing.is_answering and activity.requests % _REQUESTS_IN_A_ROW != 1
        return self.connections.take(Slot(activity, lane, self._most_in_all), is_ahead)

    async def _connection(self, slot: Slot, activity: Activity) -> None:
        if slot.turn:
            await activity.wait(
                slot.turn, lambda: f"a connection ({self.connections.explain(slot)})"
            )
        self._started += 1
        if self._started == _STARTS_BETWEEN_POLLS:
            self._clock.callLater(0, self._start_more)

    def _start_more(self) -> None:
        self._started = 0
        self.connections.review()

    async def _exchange(
        self, request: Request, address: str, activity: Activity, turn: _Turn
    ) -> Capture | Failure:
        """Sends the request once it has one of the job's connections, and one to the address.

        While it waits for one of these or for the host's turn, it keeps the others from no one.
        Only one that has waited for the address keeps that, at the front of its line.
        """
        pools, lane, pool = self._turns.addresses, activity.standing.lane, None
        slot = self._ask_for_connection(activity, lane)
        to_address = Slot(activity, lane, self._most_to_an_address)
        try:
            if slot.turn:
                turn.step_aside()
            await self._connection(slot, activity)
            pool = pools.get(address) or pools.setdefault(
                address, Connections(self._clock, spares_from=4)
            )
            if waiting := pool.take(to_address).turn:
                turn.step_aside()
                self.connections.give_back(slot)
                explain = partial(pool.explain, to_address)
                await activity.wait(waiting, lambda: f"a connection to {address} ({explain()})")
                slot = self.connections.take(Slot(activity, lane, self._most_in_all), ahead=True)
                await self._connection(slot, activity)
            if turn.is_held or not turn.is_far_off(self._clock.seconds()):
                await turn.take()
                began = activity.began = self._clock.seconds()
                result = await self.network.fetch(request, address)
                if result is STALE:
                    result = await self.network.fetch(request, address)
                activity.note(began, isinstance(result, Capture))
                return result
        finally:
            activity.began = inf
            self.connections.give_back(slot)
            if pool:
                pool.give_back(to_address)
                if not pool.wanted():
                    del pools[address]
        await turn.take()
        return await self._exchange(request, address, activity, turn)
