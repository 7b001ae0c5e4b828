"""Asking a host for its root, to find its home page. Nothing is archived.

Every request, to wherever a redirect leads, is under the crawl's rules: the address is checked
and then connected to, robots.txt is obeyed, and a host gets one request at a time with a pause.
"""

from contextlib import suppress
from typing import Any, NamedTuple

from treq.client import HTTPClient
from twisted.internet.defer import Deferred
from twisted.internet.endpoints import TCP4ClientEndpoint, TCP6ClientEndpoint, wrapClientTLS
from twisted.web.client import Agent
from twisted.web.iweb import IAgentEndpointFactory
from zope.interface import implementer

from heritrixpy.batch.filters import UrlFilters
from heritrixpy.batch.hostdb.totals import MAX_REDIRECTS
from heritrixpy.extract.http import location
from heritrixpy.fetch.dns import Resolver
from heritrixpy.fetch.slots import Activity, HostTurns
from heritrixpy.fetch.tls import Handshake, Mode
from heritrixpy.http.request import from_address, user_agent
from heritrixpy.model import Failure
from heritrixpy.policy import robots
from heritrixpy.policy.addresses import AddressRule
from heritrixpy.policy.politeness import pause
from heritrixpy.settings.overrides import JobSettings
from heritrixpy.urls.parse import (
    address_in,
    host_of,
    is_http,
    normalize,
    origin_of,
    port_of,
    target_of,
)
from heritrixpy.util.threads import Reactor

_ROBOTS_REDIRECTS = 5
_ROBOTS_KEPT = 1000
_ADDRESSES_TRIED = 3
# A probe is not worth a longer wait, and the host's next one is a day away.
_LONGEST_PAUSE = 30


class _Answer(NamedTuple):
    status: int
    redirect: str
    body: bytes


class _Enough(Exception):
    pass


@implementer(IAgentEndpointFactory)
class _Route:
    """To the one address that was checked. It keeps the connection, so that it can be cut."""

    def __init__(self, reactor: Reactor, url: str, address: str, local: str) -> None:
        kind: Any = TCP6ClientEndpoint if ":" in address else TCP4ClientEndpoint
        self._endpoint = kind(
            reactor, address, port_of(url), bindAddress=(local, 0) if local else None
        )
        if url.startswith("https"):
            self._endpoint = wrapClientTLS(Handshake(host_of(url), Mode.MODERN), self._endpoint)
        self._protocols: list[Any] = []

    def endpointForURI(self, uri: object) -> Any:
        return self

    def connect(self, factory: object) -> Any:
        return self._endpoint.connect(factory).addCallback(self._keep)

    def _keep(self, protocol: object) -> object:
        self._protocols.append(protocol)
        return protocol

    def cut(self) -> None:
        for protocol in self._protocols:
            protocol.transport.abortConnection()


class Prober:
    def __init__(
        self,
        reactor: Reactor,
        names: Resolver,
        settings: JobSettings,
        addresses: AddressRule,
        url_filters: UrlFilters,
    ) -> None:
        self.refusals = 0
        self.refused = ""
        """The last address that was not asked, since it is not public."""
        self._reactor = reactor
        self._names = names
        self._turns = HostTurns(reactor)
        self._settings = settings
        self._addresses = addresses
        self._url_filters = url_filters
        self._robots: dict[str, robots.Robots | None] = {}

    async def homepage(self, root: str) -> str:
        """Where the root's redirects end in a page, or nothing."""
        url = root
        for _ in range(MAX_REDIRECTS + 1):
            rules = await self._rules(origin_of(url))
            if rules is None or rules.forbidding(target_of(url)):
                break
            answer = await self._get(url, rules.crawl_delay, most=0)
            if not answer or not answer.redirect:
                return url if answer and answer.status == 200 else ""
            url = answer.redirect
        return ""

    async def _rules(self, origin: str) -> robots.Robots | None:
        """None if nothing may be asked for."""
        if origin not in self._robots:
            rules = await self._read_rules(origin)
            if len(self._robots) >= _ROBOTS_KEPT:
                del self._robots[next(iter(self._robots))]
            self._robots[origin] = rules
        return self._robots[origin]

    async def _read_rules(self, origin: str) -> robots.Robots | None:
        url = origin + "/robots.txt"
        settings = self._settings.for_url(url)
        if settings.robots.policy == "ignore":
            return robots.Robots()
        for _ in range(_ROBOTS_REDIRECTS + 1):
            answer = await self._get(url, 0, most=robots.MAX_BYTES + 1)
            if not answer or answer.status in (202, 429) or answer.status >= 500:
                return robots.Robots() if settings.robots.unreachable == "allow" else None
            if answer.status < 300:
                rules = robots.parse(answer.body, settings.robots.agent)
                rest = pause(settings.politeness, 0, rules.crawl_delay)
                if rest > _LONGEST_PAUSE:
                    return None
                self._turns.hold(host_of(origin + "/"), None, rest if rules.crawl_delay else 0)
                return rules
            if not (url := answer.redirect):
                break
        return robots.Robots()

    async def _reachable(self, host: str) -> list[str]:
        if literal := address_in(host):
            addresses = [literal]
        else:
            found = await self._names.look_up(host)
            addresses = [] if isinstance(found, Failure) else found.addresses
        reachable = list(filter(self._addresses.permits, addresses))
        if addresses and not reachable:
            self.refusals, self.refused = self.refusals + 1, addresses[0]
        return reachable[:_ADDRESSES_TRIED]

    async def _get(self, url: str, crawl_delay: float, most: int) -> _Answer | None:
        host, settings = host_of(url), self._settings.for_url(url)
        if not self._url_filters(origin_of(url) + "/"):
            return None
        for address in await self._reachable(host):
            await self._turns.begin(host, None, Activity(self._reactor))
            route = _Route(self._reactor, url, address, settings.network.bind_address)
            began = self._reactor.seconds()
            exchange = Deferred.fromCoroutine(self._exchange(url, route, most))
            deadline = self._reactor.callLater(settings.robots.timeout_seconds, exchange.cancel)
            try:
                # Its own Deferred, so that being called off is told from a failure of any kind.
                ended: Deferred[_Answer | None] = Deferred()
                exchange.addErrback(lambda _: None).chainDeferred(ended)
                if answer := await ended:
                    return answer
            finally:
                if deadline.active():
                    deadline.cancel()
                exchange.cancel()
                route.cut()
                took = self._reactor.seconds() - began
                self._turns.end(host, None, pause(settings.politeness, took, crawl_delay))
        return None

    async def _exchange(self, url: str, route: _Route, most: int) -> _Answer:
        settings, body = self._settings.for_url(url), bytearray()

        def collect(data: bytes) -> None:
            body.extend(data)
            if len(body) >= most:
                raise _Enough

        headers: Any = {"User-Agent": user_agent(settings), "From": from_address(settings)}
        response = await HTTPClient(Agent.usingEndpointFactory(self._reactor, route)).get(
            url,
            headers={name: value for name, value in headers.items() if value},
            allow_redirects=False,
            unbuffered=True,
        )
        if most and response.code < 300:
            with suppress(_Enough):
                await response.collect(collect)
        place = response.headers.getRawHeaders(b"location", [b""])[0].decode("latin-1")
        reference = location(response.code, {"location": place})
        target = normalize(reference, url) if reference else ""
        return _Answer(response.code, target if is_http(target) else "", bytes(body[:most]))
