"""Starts and stops the replay of a service's jobs, and gives the addresses in it.

Replay has no password, so it runs only once it has been asked for, and not again after a restart.
"""

import re
from typing import Protocol

from twisted.internet.defer import DeferredLock

from heritrixpy.service.results import Done
from heritrixpy.service.viewing_results import Listens, ReplayLink, ReplayState
from heritrixpy.urls.parse import BadURL, is_fetchable, normalize
from heritrixpy.urls.replay_address import replay_address
from heritrixpy.util.errors import CrawlError, UsageError
from heritrixpy.util.text import one_field, one_line

_HAS_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.I)
_READERS: dict[Listens, str] = {
    "loopback": "everyone who can use this machine",
    "address": "everyone who can reach that address",
    "everywhere": "everyone who can reach this machine",
}


class Replayer(Protocol):
    """The server, which belongs to `web`."""

    origin: str
    """Empty while it is off."""
    listens: Listens

    def is_installed(self) -> bool: ...

    async def start(self, port: int | None) -> None:
        """Returns once pages can be seen."""

    def end(self) -> None: ...


def _as_archived(url: str) -> str:
    """The URL as a crawl spells it. Its fragment stays, since that may name a page's route."""
    url, mark, fragment = url.strip().partition("#")
    try:
        spelled = normalize(url if _HAS_SCHEME.match(url) else f"http://{url}")
    except BadURL as error:
        raise UsageError(f"{one_line(url[:200])}: {error}") from None
    if not is_fetchable(spelled):
        raise UsageError(f"replay shows http, https and ftp URLs, and not {spelled[:200]}")
    return spelled + mark + one_field(fragment)


class Replaying:
    def __init__(self) -> None:
        self.replayer: Replayer | None = None
        """Set by whoever runs the service."""
        self.console_port = 0
        self._starting = DeferredLock()

    @property
    def origin(self) -> str:
        """Empty while nothing is replayed."""
        return self.replayer.origin if self.replayer else ""

    def state(self, name: str) -> ReplayState:
        if not (it := self.replayer):
            return ReplayState("", "loopback", False, self.console_port)
        url = it.origin and (replay_address(it.origin, name, "", "") if name else f"{it.origin}/")
        return ReplayState(url, it.listens, bool(url) or it.is_installed(), self.console_port)

    def link(self, name: str, url: str, time: str) -> ReplayLink:
        url = url and _as_archived(url)
        if time and not url:
            raise UsageError("--time needs a URL")
        if not self.origin:
            raise CrawlError("replay is off; turn it on with start-replay")
        return ReplayLink(replay_address(self.origin, name, time, url))

    async def start(self, port: int | None) -> Done:
        if not (it := self.replayer):
            raise CrawlError("this crawl has no console; use heritrixpy replay")
        async with self._starting:
            was_off = not it.origin
            if was_off:
                await it.start(port)
            elif port and not it.origin.endswith(f":{port}"):
                raise CrawlError(f"replay is already at {it.origin}/; stop it first")
        warning = f"It has no password, so {_READERS[it.listens]} can read the archives"
        return Done(f"Replay is at {it.origin}/", int(was_off), [warning])

    def stop(self) -> Done:
        if not (self.replayer and self.origin):
            return Done("Replay is already off")
        self.replayer.end()
        return Done("Stopped replay", 1)
