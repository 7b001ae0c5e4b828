"""A crawl's access to threads, processes and the network. Jobs in one process share a Runtime."""

from collections.abc import Callable

from heritrixpy.browser.find import find_chromium
from heritrixpy.engine.shares import Shares
from heritrixpy.engine.tabs import OnNews, RendererProcess
from heritrixpy.fetch.dns import Resolver
from heritrixpy.fetch.download import Scratch
from heritrixpy.fetch.fetcher import NameResolver, Network
from heritrixpy.fetch.host_turns import HostTurns
from heritrixpy.fetch.protocols import Protocols
from heritrixpy.fetch.room import Disks, RoomSettings
from heritrixpy.process.messages import Answer
from heritrixpy.process.render_messages import RenderNews
from heritrixpy.process.workers import OnAnswer, WorkerProcess
from heritrixpy.settings.schema import DnsSettings, NetworkSettings
from heritrixpy.util import pool
from heritrixpy.util.threads import Offload, Reactor, Threads


class Runtime:
    def __init__(self, reactor: Reactor) -> None:
        self.reactor = reactor
        self.turns = HostTurns(reactor)
        self.disks = Disks()
        self.shares = Shares(pool.default_size())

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

    def find_browser(self, path: str) -> str:
        return find_chromium(path)

    def renderer(self, on_news: OnNews) -> RendererProcess:
        return pool.Child(self.reactor, "heritrixpy.process.renderer_child", RenderNews, on_news)
