"""Tells a dead host from a dead network, by repeating the last request that worked."""

from msgspec import Struct, msgpack

from heritrixpy.engine.transaction import Transaction
from heritrixpy.fetch.connectivity import is_resolver_down
from heritrixpy.fetch.fetcher import Fetcher, for_probe
from heritrixpy.fetch.slots import Activity, Slots
from heritrixpy.fetch.tunnel import PROXY_FAILED
from heritrixpy.frontier.interface import JOB_METADATA
from heritrixpy.job.config import JobConfig
from heritrixpy.model import Capture, CrawlURI, Failure, FetchStatus
from heritrixpy.util.spool import discard
from heritrixpy.util.threads import Reactor

_METADATA = "landmarks"
_FRESH_SECONDS = 5
# Any other failure means that a packet came back from the server.
_NO_RESPONSE = frozenset({"connect-timeout", "connect-failed"})


class _LastGood(Struct):
    name: str = ""
    url: str = ""
    address: str = ""


class ConnectivityCheck:
    def __init__(self, clock: Reactor, fetcher: Fetcher, job_metadata: dict[str, bytes]) -> None:
        self._clock = clock
        self._fetcher = fetcher
        stored = job_metadata.get(_METADATA)
        self._last_good = msgpack.decode(stored, type=_LastGood) if stored else _LastGood()
        self._checking = Slots(clock, lambda held: not held)
        self._last_result = {"dns": (0.0, True), "web": (0.0, True)}
        """For each kind of check, when it last ran and whether the network worked."""

    def resolved(self, name: str) -> None:
        self._last_good.name, self._last_result["dns"] = name, (self._clock.seconds(), True)

    def answered(self, url: str, address: str) -> None:
        self._last_good.url, self._last_good.address = url, address
        self._last_result["web"] = self._clock.seconds(), True

    def save(self, transaction: Transaction) -> None:
        transaction.set_metadata(JOB_METADATA, _METADATA, msgpack.encode(self._last_good))

    async def blames_network(self, failure: Failure, config: JobConfig, activity: Activity) -> bool:
        if failure.cause == PROXY_FAILED:
            return bool(self._last_good.url)
        if failure.status == FetchStatus.DNS_FAILED and self._last_good.name:
            kind = "dns"
        elif failure.cause in _NO_RESPONSE and self._last_good.url:
            kind = "web"
        else:
            return False
        if turn := self._checking.take(kind):
            await activity.wait(turn, "a check of the network")
        try:
            if not 0 <= self._clock.seconds() - self._last_result[kind][0] < _FRESH_SECONDS:
                works = await (
                    self._resolves(activity) if kind == "dns" else self._answers(config, activity)
                )
                self._last_result[kind] = self._clock.seconds(), works
        finally:
            self._checking.give_back(kind)
        return not self._last_result[kind][1]

    async def _resolves(self, activity: Activity) -> bool:
        found = await self._fetcher.look_up(self._last_good.name, activity)
        return not is_resolver_down([found], enough=1)

    async def _answers(self, config: JobConfig, activity: Activity) -> bool:
        url, address = self._last_good.url, self._last_good.address
        if not config.addresses.permits(address):
            return True
        settings = for_probe(config.settings.for_url(url))
        result = await self._fetcher.fetch(
            CrawlURI(url, b""), settings, [address], activity, rested=False
        )
        if isinstance(result, Capture):
            discard(result.body)
        return isinstance(result, Capture) or result.cause not in _NO_RESPONSE
