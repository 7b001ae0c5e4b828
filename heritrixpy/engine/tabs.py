"""The renders that are under way, and the renderer's process."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Protocol
from zlib import crc32

from twisted.internet.defer import CancelledError, Deferred, DeferredList

from heritrixpy.browser.messages import PageOrder
from heritrixpy.engine.page_logins import PageLogin
from heritrixpy.engine.page_requests import PageRequests
from heritrixpy.frontier.gaps import gap_in
from heritrixpy.frontier.renders import Group, RenderTask
from heritrixpy.model import RENDER_CRASHED, RENDER_TIMEOUT, CrawlURI, Finished, Hop, RequestSpec
from heritrixpy.process.render_messages import (
    Abandon,
    Met,
    Need,
    Quit,
    Render,
    RenderCommand,
    Rendered,
    RendererSetup,
    RenderNews,
)
from heritrixpy.util.threads import Reactor

_QUIT_SECONDS = 5
_OVERDUE_SECONDS = 120
"""The browser ends a page at its time limit. So much later, the renderer itself must have hung."""

OnNews = Callable[[RenderNews | None], None]
"""Called with None if the renderer has died."""


class RendererProcess(Protocol):
    """The part of `pool.Child` that is used here. Simulations supply their own."""

    def send(self, command: RenderCommand, /) -> None: ...

    def kill(self) -> None: ...


@dataclass(eq=False)
class OpenPage:
    number: int
    task: RenderTask
    group: Group
    order: PageOrder
    login: PageLogin
    opened: float
    answered_at: float
    """When it last made a request or got an answer."""
    awaited: dict[bytes, str] = field(default_factory=dict)
    """The keys of the requests that it waits for, with their hosts."""
    requests: int = 0
    failed: list[CrawlURI | RequestSpec] = field(default_factory=list)
    """The requests that another try or another setting might answer better."""
    found: list[int] = field(default_factory=list)
    """A hash of each response that no link or embed had led to."""
    cause: str = ""
    """With `detail`, why it did not get a response that is archived."""
    detail: str = ""
    needs: set[Deferred[None]] = field(default_factory=set)

    def note(self, request: RequestSpec, finished: Finished | None) -> None:
        self.requests += 1
        status = finished.outcome.status if finished else 0
        if not finished or status <= 0 or (gap_in(finished.outcome) and status not in (404, 410)):
            self.failed.append(finished.outcome.uri if finished else request)
            return
        outcome, uri = finished.outcome, finished.outcome.uri
        is_ours = uri.browser_headers is not None and uri.via == self.task.uri.url
        if (is_ours or uri.hops.endswith(Hop.GUESS)) and status < 400:
            # Without the query, a counter that answers every visit alike is found once.
            self.found.append(crc32(f"{uri.url.partition('?')[0]} {outcome.digest}".encode()))


class Tabs:
    def __init__(
        self,
        clock: Reactor,
        spawn: Callable[[OnNews], RendererProcess],
        requests: PageRequests,
        on_rendered: Callable[[OpenPage, Rendered], None],
        on_fault: Callable[[Exception], None],
    ) -> None:
        self.open: dict[int, OpenPage] = {}
        self._clock, self._spawn, self._requests = clock, spawn, requests
        self._on_rendered, self._on_fault = on_rendered, on_fault
        self._process: RendererProcess | None = None
        self._exited: Deferred[None] = Deferred()
        self._leaving: list[Deferred[None]] = []
        self._numbers = count()

    def render(
        self,
        task: RenderTask,
        group: Group,
        order: PageOrder,
        login: PageLogin,
        setup: RendererSetup,
    ) -> None:
        """Starts the renderer with `setup`, unless it is running."""
        if not self._process:
            exited = self._exited = Deferred()
            self._process = self._spawn(lambda news: self._on_news(exited, news))
            self._process.send(setup)
        now = self._clock.seconds()
        tab = OpenPage(next(self._numbers), task, group, order, login, now, now)
        self.open[tab.number] = tab
        self._process.send(
            Render(tab.number, task.uri, order, login.tokens if login.login else None)
        )

    def abandon(self, tab: OpenPage) -> None:
        self._forget(tab)
        if self._process:
            self._process.send(Abandon(tab.number))

    def close(self) -> None:
        """Ends the renderer. The pages that were open are still in the queue."""
        for tab in list(self.open.values()):
            self._forget(tab)
        if process := self._process:
            exited, self._process, self._exited = self._exited, None, Deferred()
            self._leaving.append(exited)
            exited.addTimeout(_QUIT_SECONDS, self._clock).addErrback(lambda _: process.kill())
            exited.addBoth(lambda _: self._leaving.remove(exited))
            process.send(Quit())

    async def closed(self) -> None:
        """Closes them, and waits until the browser has gone and its profile is removed."""
        self.close()
        await DeferredList(self._leaving[:])

    def end_if_hung(self) -> None:
        now = self._clock.seconds()
        for tab in self.open.values():
            overdue = tab.answered_at + tab.order.settings.timeout_seconds + _OVERDUE_SECONDS
            if not tab.needs and now > overdue:
                self._lost(RENDER_TIMEOUT, "the renderer stopped answering")
                return

    def _lost(self, cause: str, detail: str) -> None:
        tabs = list(self.open.values())
        self.close()
        for tab in tabs:
            self._on_rendered(tab, Rendered(tab.number, cause, detail))

    def _forget(self, tab: OpenPage) -> None:
        del self.open[tab.number]
        for need in list(tab.needs):
            need.cancel()

    def _on_news(self, exited: Deferred[None], news: RenderNews | None) -> None:
        """`exited` is that of the process that has the news, which may be an earlier one."""
        if news is None:
            if exited is self._exited:
                self._lost(RENDER_CRASHED, "the renderer died")
            exited.callback(None)
        elif tab := self.open.get(news.render):
            tab.answered_at = self._clock.seconds()
            if isinstance(news, Need):
                need = Deferred.fromCoroutine(self._meet(tab, news))
                tab.needs.add(need)
                need.addBoth(lambda _: tab.needs.discard(need))
            else:
                self._forget(tab)
                self._on_rendered(tab, news)

    async def _meet(self, tab: OpenPage, need: Need) -> None:
        login, logins, known = tab.login, self._requests.logins, len(tab.login.tokens.labels)
        try:
            answer = await self._requests.answer_to(
                tab.task.uri, login, need.request, tab.opened, tab.awaited, need.is_particular
            )
            finished = answer.finished
            cookies = await logins.set_cookie(login, need.request) if finished else ""
        except CancelledError:
            return
        except Exception as error:
            self._on_fault(error)
            return
        tab.note(need.request.spec, finished)
        if answer.cause and not tab.cause:
            tab.cause, tab.detail = answer.cause, answer.detail
        tab.answered_at = self._clock.seconds()
        if self._process:
            tokens = login.tokens if len(login.tokens.labels) > known else None
            is_private = bool(finished and logins.is_private(login, need.request, finished.outcome))
            self._process.send(
                Met(need.number, finished, cookies, is_private, tokens, answer.reply)
            )
