"""Serves the pages that other nodes render, and tells those nodes what our pages wait for."""

from pathlib import Path

from msgspec import msgpack
from msgspec.structs import replace
from twisted.internet.defer import CancelledError
from twisted.internet.task import deferLater

from heritrixpy.captures.jobs import capture_of
from heritrixpy.captures.replies import reply_from
from heritrixpy.captures.store import Captures
from heritrixpy.cluster.frontier import RedisFrontier
from heritrixpy.cluster.responses import Want
from heritrixpy.engine.loop import Loop
from heritrixpy.engine.page_requests import Answer
from heritrixpy.model import NODE_MISSING, TOO_LARGE_TO_SHARE, CrawlURI, Finished
from heritrixpy.urls.parse import host_of
from heritrixpy.util.errors import CrawlError, explain
from heritrixpy.util.threads import Offload

LARGEST_SHARED = 20_000_000

_POLL_SECONDS, _IDLE_POLL_SECONDS = 0.05, 0.5
_ALERT_SECONDS = 10
"""How long it polls often after it last had something to do."""
_REPEAT_SECONDS = 2
"""An awaited URL is posted again, since its host may have gone to another node."""
_SECRET_HEADERS = ("set-cookie", "set-cookie2", "authorization", "authentication-info")


class Relay:
    def __init__(
        self, loop: Loop, frontier: RedisFrontier, node: str, job: Path, thread: Offload
    ) -> None:
        self._loop, self._frontier, self._node = loop, frontier, node
        self._job, self._thread = job, thread
        self._first, self._clock = frontier.servers.first, frontier.servers.clock
        self._captures = Captures([job])
        self._posted: dict[bytes, float] = {}
        self._since = 0

    async def run(self) -> None:
        """Goes on until it is cancelled. A fault ends the node's run."""
        alert_until = 0.0
        try:
            while True:
                if await self._poll() or self._loop.rendering.tabs.open:
                    alert_until = self._clock.seconds() + _ALERT_SECONDS
                is_alert = self._clock.seconds() < alert_until
                await deferLater(self._clock, _POLL_SECONDS if is_alert else _IDLE_POLL_SECONDS)
        except CancelledError:
            pass
        except Exception as error:
            if not self._loop.is_over:
                self._loop.fail(error)

    async def close(self) -> None:
        await self._thread(self._captures.close)

    async def _poll(self) -> bool:
        """Returns whether any page in the cluster waits for something."""
        loop, requests, now = self._loop, self._loop.rendering.requests, self._clock.seconds()
        ours = requests.awaited_elsewhere()
        self._posted = {key: at for key, at in self._posted.items() if now < at + _REPEAT_SECONDS}
        new = [it for it in ours if it.key not in self._posted]
        self._posted |= {it.key: now for it in new}
        self._since, awaited, wants = await self._first.call(
            "wishes", self._node, list(map(msgpack.encode, new)), self._since
        )
        for uri in (msgpack.decode(it, type=CrawlURI) for it in awaited):
            if host_of(uri.url) in loop.visits:
                requests.hurry(uri)
        if ours:
            requests.look_again(await self._frontier.not_queued([it.key for it in ours]))
        for id, wanted in wants:
            reply = await self._reply_to(msgpack.decode(wanted, type=Want))
            await self._first.call("answer", self._node, id, reply)
        return bool(awaited or wants)

    async def _reply_to(self, want: Want) -> bytes | bool:
        outcomes = (await self._frontier.history(want.key)).outcomes
        if not (its := [it for it in outcomes if want.logged in (0, it.logged)]):
            return False
        return await self._thread(lambda: msgpack.encode(self._read(its[-1], want)))

    def _read(self, finished: Finished, want: Want) -> Answer:
        # The asker needs only to know whether a page had asked for it.
        uri = finished.outcome.uri
        uri = replace(uri, browser_headers=uri.browser_headers and {})
        told = replace(finished, outcome=replace(finished.outcome, uri=uri), file="", offset=0)
        if not finished.has_capture:
            return Answer(told)
        try:
            reply = reply_from(self._captures, capture_of(self._job, finished), want.range)
        except (CrawlError, OSError) as error:
            detail = f"node {self._node} cannot read {uri.url}: {explain(error)}"
            return Answer(cause=NODE_MISSING, detail=detail)
        if len(reply.body) > LARGEST_SHARED:
            detail = f"{uri.url} is on another node, and over {LARGEST_SHARED // 10**6} MB"
            return Answer(told, cause=TOO_LARGE_TO_SHARE, detail=detail)
        headers = {name: it for name, it in reply.headers.items() if name not in _SECRET_HEADERS}
        return Answer(told, replace(reply, headers=headers))
