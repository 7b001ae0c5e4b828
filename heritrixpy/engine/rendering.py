"""Works through the render queue: chooses the pages, and opens each when its turn has come."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from heritrixpy.browser.messages import PageOrder
from heritrixpy.engine.context import CrawlContext, VisitOwner
from heritrixpy.engine.jars import Jars
from heritrixpy.engine.page_logins import PageLogins
from heritrixpy.engine.page_requests import PageRequests
from heritrixpy.engine.render_findings import RenderFindings
from heritrixpy.engine.tabs import OnNews, OpenPage, RendererProcess, Tabs
from heritrixpy.engine.transaction import RenderResult
from heritrixpy.engine.visit import Visit
from heritrixpy.frontier.interface import Batch, Frontier
from heritrixpy.frontier.renders import ALWAYS, Group, RenderReport, RenderTask
from heritrixpy.http.request import user_agent
from heritrixpy.model import (
    NO_BROWSER,
    NO_SANDBOX,
    RENDER_CRASHED,
    RENDER_TIMEOUT,
)
from heritrixpy.process.render_messages import Rendered, RendererSetup
from heritrixpy.urls.parse import host_of, site_of

CANNOT_START = [NO_BROWSER, NO_SANDBOX]
_TRIED_AGAIN = (RENDER_CRASHED, RENDER_TIMEOUT)
_GROUPS_A_CYCLE = 50
_PAGES_WITHOUT_BROWSER = 200
_STALLED_SECONDS = 15
_MOST_POSTPONEMENTS = 10
_IDLE_SECONDS = 60


class RenderScheduler:
    def __init__(
        self,
        loop: VisitOwner,
        frontier: Frontier,
        jars: Jars,
        job: Path,
        spawn: Callable[[OnNews], RendererProcess],
    ) -> None:
        self._loop, self._frontier, self._job = loop, frontier, job
        self._context: CrawlContext = loop.context
        self._logins = PageLogins(loop.context, frontier, jars)
        self.requests = PageRequests(loop.context, frontier, self._logins, loop.request_commit)
        self.tabs = Tabs(loop.context.clock, spawn, self.requests, self._on_rendered, loop.fail)
        self._findings = RenderFindings(loop.context, frontier)
        self._ended: list[tuple[OpenPage, Rendered]] = []
        self._groups: dict[int, Group] = {}
        """Those with a page that is open, or whose result is not yet in the transaction."""
        self._is_due = True
        self._unsettled: set[str] | None = None
        """The hosts whose held guesses are to be looked at. None until they have been read."""
        self._cannot_start: tuple[str, str] | None = None
        self._last_open = 0.0

    @property
    def is_busy(self) -> bool:
        return bool(self._is_due or self._unsettled or self.tabs.open or self._ended)

    def restart(self) -> None:
        """Closes the browser, which starts again under the current settings if a page is due."""
        self.tabs.close()
        self._is_due, self._cannot_start = True, None

    def committed(self, batch: Batch) -> None:
        self._is_due |= bool(batch.renders.added)
        if self._unsettled is not None:
            self._unsettled.update(host for host, _ in batch.renders.held)
            self._unsettled.update(group.host for group in batch.renders.groups.values())
        self.requests.committed(batch)

    async def before_commit(self, visits: dict[str, Visit]) -> None:
        while self._ended:
            await self._conclude(*self._ended.pop(0))
        await self.requests.place(visits)

    async def after_commit(self, visits: dict[str, Visit], may_open: bool) -> None:
        await self.requests.give_up_on_retired_hosts(visits)
        self.tabs.end_if_hung()
        await self._settle_guesses()
        busy = [*self.tabs.open.values(), *(tab for tab, _ in self._ended)]
        self._groups = {tab.group.id: tab.group for tab in busy}
        if self._is_due:
            await self._open_due_pages({tab.task.place for tab in busy}, may_open)
        now = self._context.clock.seconds()
        if self.tabs.open:
            self._last_open = now
        elif now > self._last_open + _IDLE_SECONDS:
            self.tabs.close()

    async def _settle_guesses(self) -> None:
        hosts = self._unsettled
        if hosts is None:
            hosts = await self._frontier.renders(lambda it: it.guesses.hosts())
        verdicts = (
            await self._frontier.renders(lambda it: it.guesses.verdicts(hosts)) if hosts else []
        )
        self._unsettled = {it.host for it in verdicts}  # They may have more.
        for verdict in verdicts:
            self._context.transaction.settle_guesses(verdict)
            self._loop.request_commit()

    async def _open_due_pages(self, busy: set[tuple[bytes, str]], may_open: bool) -> None:
        config, transaction = self._context.config, self._context.transaction
        has_browser = bool(self._context.browser.program) and not self._cannot_start
        pages = 2 * config.base.browser.tabs if has_browser else _PAGES_WITHOUT_BROWSER
        due = await self._frontier.renders(lambda it: it.due(_GROUPS_A_CYCLE, pages))
        self._is_due = bool(due)
        for stored, waiting in due:
            group = self._groups.get(stored.id, stored)
            group.pages, is_busy = stored.pages, stored.id in self._groups
            wanted = self._wanted(group, waiting, busy) if has_browser else self._gaps(waiting)
            wanted = [it for it in wanted if it.place not in busy]
            for task in wanted if may_open else ():
                if not has_browser:
                    self._without_browser(task)
                elif not await self.requests.is_any_queued(task.awaits):
                    if not self._has_room():
                        return
                    await self._open(task, group)
            group.is_due = bool(wanted) or is_busy
            if not group.is_due or (may_open and not has_browser):
                transaction.update_group(group)
                self._loop.request_commit()
            elif may_open and len(due) > 1:  # It goes behind the other groups.
                transaction.update_group(group)

    def _mode(self, task: RenderTask) -> str:
        return self._context.config.settings.for_url(task.uri.url).browser.mode

    def _wanted(
        self, group: Group, waiting: list[RenderTask], busy: set[tuple[bytes, str]]
    ) -> list[RenderTask]:
        """The pages to render now, with those that are open first."""
        wanted: list[RenderTask] = []
        for task in sorted(waiting, key=lambda it: it.place not in busy):
            mode = self._mode(task)
            mode = "always" if group.name == ALWAYS and mode == "auto" else mode
            if len(wanted) < group.record.allowance(mode, group.pages):
                wanted.append(task)
        return wanted

    def _gaps(self, waiting: list[RenderTask]) -> list[RenderTask]:
        """The pages that are not to be left without a word when there is no browser."""
        modes = ((task, self._mode(task)) for task in waiting)
        return [it for it, mode in modes if mode == "always" or (mode == "auto" and it.is_shell)]

    def _has_room(self) -> bool:
        """Closes a page that waits for a slow host, if every tab is taken. It is opened later."""
        if len(self.tabs.open) < self._context.config.base.browser.tabs:
            return True
        stalled_since = self._context.clock.seconds() - _STALLED_SECONDS
        for tab in self.tabs.open.values():
            task = tab.task
            is_stalled = tab.awaited and tab.answered_at < stalled_since
            if is_stalled and task.postponed < _MOST_POSTPONEMENTS:
                later = replace(task, awaits=dict(tab.awaited), postponed=task.postponed + 1)
                self._context.transaction.render_later(later)
                self.tabs.abandon(tab)
                return True
        return False

    async def _open(self, task: RenderTask, group: Group) -> None:
        config, url = self._context.config, task.uri.url
        settings = config.settings.for_url(url)
        shots = settings.browser.screenshots
        order = PageOrder(
            task.url,
            settings.browser,
            user_agent(settings),
            wants_screenshot=shots == "all"
            or (shots == "seeds" and task.uri.seed and not task.route),
            behaviour=self._context.browser.behaviours.get(settings.browser.behaviour, ""),
            has_login=site_of(host_of(url)) in config.own_sites.with_login,
        )
        setup = RendererSetup(str(self._job), self._context.browser.program, config.settings.table)
        login, order = await self._logins.admit(task.uri, order)
        self.tabs.render(task, group, order, login, setup)

    def _without_browser(self, task: RenderTask) -> None:
        cause, detail = self._cannot_start or (NO_BROWSER, "its scripts seem to build it")
        report = RenderReport(self._context.clock.seconds(), cause, detail)
        self._context.transaction.finish_render(RenderResult(replace(task, awaits={}), report))

    def _on_rendered(self, tab: OpenPage, rendered: Rendered) -> None:
        self._ended.append((tab, rendered))
        self._loop.request_commit()

    async def _conclude(self, tab: OpenPage, rendered: Rendered) -> None:
        task, transaction = tab.task, self._context.transaction
        if rendered.cause in CANNOT_START:
            self._cannot_start = rendered.cause, rendered.detail
            self._loop.alert(rendered.cause, f"No page can be rendered: {rendered.detail}")
            return
        if rendered.cause in _TRIED_AGAIN and not task.attempts:
            transaction.render_later(replace(task, attempts=1))
            return
        await self._findings.store(tab, rendered)
