"""What a crawl takes from the machine that it runs on. Jobs in one process share one."""

import os
import resource

from msgspec.structs import replace

from heritrixpy.fetch.dns import Resolver
from heritrixpy.fetch.fetcher import NameResolver, Network
from heritrixpy.fetch.protocols import Protocols
from heritrixpy.fetch.slots import HostTurns
from heritrixpy.process.channel import Channel, OnAnswer, WorkerProcess
from heritrixpy.settings.schema import DnsSettings, NetworkSettings
from heritrixpy.util.threads import Offload, Reactor, Threads

_MOST_WORKERS = 8
_OTHER_FILES = 40


class Runtime:
    def __init__(self, reactor: Reactor) -> None:
        self.reactor = reactor
        self.turns = HostTurns(reactor)

    def thread(self, name: str, size: int = 1) -> Offload:
        return Threads(self.reactor, name, size)

    def network(self, settings: NetworkSettings, scratch: str) -> Network:
        return Protocols(self.reactor, settings, scratch)

    def names(self, settings: DnsSettings) -> NameResolver:
        return Resolver(self.reactor, settings)

    def spawn(self, number: int, on_answer: OnAnswer) -> Channel:
        return WorkerProcess(self.reactor, number, on_answer)

    def default_workers(self) -> int:
        has_affinity = hasattr(os, "sched_getaffinity")
        cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
        return min(cores, _MOST_WORKERS)


def within_reach(settings: NetworkSettings) -> NetworkSettings:
    """A fetch may hold a spool file beside its socket, and a look-up holds two sockets."""
    descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    most = (
        max(1, (descriptors - _OTHER_FILES) // 3) if descriptors > 0 else settings.max_connections
    )
    return replace(settings, max_connections=min(settings.max_connections, most))
