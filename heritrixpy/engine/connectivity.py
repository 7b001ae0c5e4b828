"""Tells a dead host from a dead network, by asking again for something that last worked."""

from msgspec import Struct, msgpack
from msgspec.structs import replace

from heritrixpy.engine.transaction import Transaction
from heritrixpy.fetch.fetcher import Fetcher
from heritrixpy.fetch.slots import Activity, Slots
from heritrixpy.fetch.tunnel import PROXY_FAILED
from heritrixpy.frontier.interface import JOB_METADATA
from heritrixpy.job.config import JobConfig
from heritrixpy.model import Capture, CrawlURI, Failure, FetchStatus
from heritrixpy.settings.schema import Settings
from heritrixpy.util.spool import discard
from heritrixpy.util.threads import Reactor

_METADATA = "landmarks"
_FRESH_SECONDS = 5
# Any other failure took a packet from the far end.
_SILENCE = frozenset({"connect-timeout", "connect-failed"})


class _LastGood(Struct):
    name: str = ""
    url: str = ""
    address: str = ""


def for_probe(settings: Settings) -> Settings:
    """Only the status matters."""
    return replace(settings, fetch=replace(settings.fetch, max_bytes=1))


class ConnectivityCheck:
    def __init__(self, clock: Reactor, fetcher: Fetcher, job_metadata: dict[str, bytes]) -> None:
        self._clock = clock
        self._fetcher = fetcher
        stored = job_metadata.get(_METADATA)
        self._known = msgpack.decode(stored, type=_LastGood) if stored else _LastGood()
        self._asking = Slots(clock, lambda held: not held)
        self._news = {"dns": (0.0, True), "web": (0.0, True)}

    def resolved(self, name: str) -> None:
        self._known.name, self._news["dns"] = name, (self._clock.seconds(), True)

    def answered(self, url: str, address: str) -> None:
        self._known.url, self._known.address = url, address
        self._news["web"] = self._clock.seconds(), True

    def save(self, transaction: Transaction) -> None:
        transaction.set_metadata(JOB_METADATA, _METADATA, msgpack.encode(self._known))

    async def blames_network(self, failure: Failure, rules: JobConfig, activity: Activity) -> bool:
        if failure.cause == PROXY_FAILED:
            return bool(self._known.url)
        if failure.status == FetchStatus.DNS_FAILED and self._known.name:
            kind = "dns"
        elif failure.cause in _SILENCE and self._known.url:
            kind = "web"
        else:
            return False
        if turn := self._asking.take(kind):
            await activity.wait(turn, "a check of the network")
        try:
            if not 0 <= self._clock.seconds() - self._news[kind][0] < _FRESH_SECONDS:
                works = await (
                    self._resolves(activity) if kind == "dns" else self._answers(rules, activity)
                )
                self._news[kind] = self._clock.seconds(), works
        finally:
            self._asking.give_back(kind)
        return not self._news[kind][1]

    async def _resolves(self, activity: Activity) -> bool:
        return not isinstance(await self._fetcher.look_up(self._known.name, activity), Failure)

    async def _answers(self, rules: JobConfig, activity: Activity) -> bool:
        url, address = self._known.url, self._known.address
        if not rules.addresses.permits(address):
            return True
        settings = for_probe(rules.settings.for_url(url))
        got = await self._fetcher.fetch(
            CrawlURI(url, b""), settings, [address], activity, rested=False
        )
        if isinstance(got, Capture):
            discard(got.body)
        return isinstance(got, Capture) or got.cause not in _SILENCE
