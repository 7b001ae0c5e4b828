"""A crawl's access to threads, processes and the network. Jobs in one process share a Runtime."""

import resource
from collections.abc import Callable

from msgspec.structs import replace

from heritrixpy.fetch.dns import Resolver
from heritrixpy.fetch.download import Scratch
from heritrixpy.fetch.fetcher import NameResolver, Network
from heritrixpy.fetch.protocols import Protocols
from heritrixpy.fetch.room import Disks, RoomSettings
from heritrixpy.fetch.slots import HostTurns
from heritrixpy.process.messages import Answer
from heritrixpy.process.workers import OnAnswer, WorkerProcess
from heritrixpy.settings.schema import DnsSettings, NetworkSettings
from heritrixpy.util import pool
from heritrixpy.util.threads import Offload, Reactor, Threads

_OTHER_FILES = 40


class Runtime:
    def __init__(self, reactor: Reactor) -> None:
        self.reactor = reactor
        self.turns = HostTurns(reactor)
        self.disks = Disks()

    def thread(self, name: str, size: int = 1) -> Offload:
        return Threads(self.reactor, name, size)

    def network(
        self,
        settings: NetworkSettings,
        scratch: str,
        room: Callable[[], RoomSettings] = RoomSettings,
    ) -> Network:
        return Protocols(
            self.reactor, settings, Scratch(scratch, self.thread("scratch"), self.disks, room)
        )

    def names(self, settings: DnsSettings) -> NameResolver:
        return Resolver(self.reactor, settings)

    def spawn(self, on_answer: OnAnswer) -> WorkerProcess:
        return pool.Child(self.reactor, "heritrixpy.process.worker", Answer, on_answer)

    def default_workers(self) -> int:
        return pool.default_size()


def within_reach(settings: NetworkSettings) -> NetworkSettings:
    """Lowers `max_connections` to fit the limit on open files.

    A fetch may hold a spool file beside its socket, and a DNS look-up holds two sockets.
    """
    descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    most = (
        max(1, (descriptors - _OTHER_FILES) // 3) if descriptors > 0 else settings.max_connections
    )
    return replace(settings, max_connections=min(settings.max_connections, most))
