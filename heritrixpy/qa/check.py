"""A check of one or more jobs, from listing their pages to the seeds' verdicts.

It is the crawl's renderer with no frontier behind it: a request that the archive cannot answer
gets a 404, and is noted. Nothing here can reach a server.
"""

import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, closing
from pathlib import Path

from heritrixpy.browser.messages import PageOrder
from heritrixpy.engine.jars import Jars
from heritrixpy.engine.page_logins import PageLogins
from heritrixpy.engine.rendering import CANNOT_START
from heritrixpy.engine.runtime import Runtime
from heritrixpy.engine.updater import fetchable_findings
from heritrixpy.frontier.local import LocalFrontier
from heritrixpy.http.request import user_agent
from heritrixpy.job.browser import BrowserSetup, browser_setup
from heritrixpy.job.collection import is_collection, runs_of
from heritrixpy.job.directory import Job
from heritrixpy.job.observe import require_job
from heritrixpy.job.paths import JobPaths
from heritrixpy.process.renderer import PageRenderer
from heritrixpy.qa import listing, verdicts
from heritrixpy.qa.archive import Archives, JobArchive
from heritrixpy.qa.ledger import Page
from heritrixpy.qa.looks import FAILURES
from heritrixpy.qa.opening import Opening
from heritrixpy.qa.results import CHECKED
from heritrixpy.qa.rounds import STILL_GAINING, patch_in_rounds
from heritrixpy.settings.schema import BrowserSettings
from heritrixpy.urls.parse import host_of, site_of
from heritrixpy.util.errors import CrawlError
from heritrixpy.util.progress import ProgressListener
from heritrixpy.util.text import counted, iso_second
from heritrixpy.util.threads import Offload, for_each

OpenBrowser = Callable[[str, BrowserSettings], PageRenderer]


def _browser_of(job: Job, runtime: Runtime) -> BrowserSetup:
    setup = browser_setup(job.path, job.settings, runtime.find_browser, in_any_mode=True)
    if not setup.program:
        raise CrawlError(
            "qa needs Chromium or Chrome; on Debian: apt install chromium-headless-shell"
        )
    return setup


class JobCheck:
    def __init__(
        self,
        runtime: Runtime,
        thread: Offload,
        archives: Archives,
        open_browser: OpenBrowser,
        progress: ProgressListener,
    ) -> None:
        self._reactor, self.thread, self._progress = runtime.reactor, thread, progress
        self._archives, self._job, self._open_browser = archives, archives.own, open_browser
        self.path, self.config, self.failures_reset_at = self._job.path, self._job.config, 0.0
        self._setup = _browser_of(self._job.job, runtime)
        self._logins = PageLogins(
            self, frontier := LocalFrontier(self._job.store, thread), Jars(frontier)
        )
        self._has_run = False
        self.opened = 0
        """The pages that this process has opened."""

    async def list_pages(self) -> None:
        await self.thread(self._job.ledger.set_note, CHECKED, "")
        await self.thread(self._job.read_config)
        last = await self.thread(listing.last_outcome, self._job)
        while done := await self.thread(listing.list_more, self._job, last):
            self._progress.tick(f"of {last:,} URLs searched for pages", done)

    async def run(self, takes_all: bool) -> None:
        """Opens the pages whose turn it is, and those whose answers have changed."""
        ledger, thread, after = self._job.ledger, self.thread, 0
        while after := await thread(ledger.look_up_again, self._archives.answer_to, after):
            self._progress.tick("earlier requests looked up again", after)
        await thread(ledger.reconsider, not self._has_run)
        self._has_run, settings = True, self.config.base.browser
        with closing(self._open_browser(self._setup.program, settings)) as browser:
            while pages := await thread(self._due, takes_all):
                count, total = await thread(ledger.progress)
                of_all = f"of {counted(total, 'page')} opened in {self.path.resolve().name}"

                async def open_page(page: Page, of_all: str = of_all) -> None:
                    nonlocal count
                    await self._open(browser, page)
                    count += 1
                    self._progress.tick(of_all, count)

                await for_each(self._reactor, settings.tabs, iter(pages), open_page)

    def _due(self, takes_all: bool) -> list[Page]:
        if pages := self._job.ledger.due(takes_all):
            return pages
        self.make_ends_due()
        return self._job.ledger.due(takes_all)

    def make_ends_due(self) -> None:
        verdicts.make_ends_due(self._archives)

    async def _open(self, browser: PageRenderer, page: Page) -> None:
        """The page's clock starts at its capture, as in replay. A failure gets a second try."""
        outcome = page.finished.outcome
        settings = self.config.settings.for_url(page.url)
        order = PageOrder(
            page.url,
            settings.browser,
            user_agent(settings),
            wants_screenshot=True,
            behaviour=self._setup.behaviours.get(settings.browser.behaviour, ""),
            has_login=site_of(host_of(page.url)) in self.config.own_sites.with_login,
            time=outcome.began,
            wants_errors=True,
        )
        for _ in range(2):
            login, admitted = await self._logins.admit(outcome.uri, order)
            opening = Opening(self._archives, self._logins, self.thread, page, login, admitted)
            rendering = await browser.render(admitted, opening.answer)
            if rendering.cause in CANNOT_START:
                raise CrawlError(f"Chromium cannot start: {rendering.detail}")
            if rendering.cause not in FAILURES:
                break
        await self.thread(opening.save, rendering)
        self.opened += 1

    def conclude(self) -> None:
        ledger = self._job.ledger
        with ledger.transaction():
            ledger.set_seeds(verdicts.verdicts(self._archives))
            ledger.set_note(CHECKED, iso_second(time.time()))

    def _has_fetchable(self) -> bool:
        return any(fetchable_findings(self._job.config, JobPaths(self.path).qa))

    async def patch(self, takes_all: bool, crawl: Callable[[Path, bool], Awaitable[None]]) -> None:
        """`crawl` patches the job, and is told whether to take only the findings."""

        async def patch_and_check(only_findings: bool) -> None:
            await crawl(self.path, only_findings)
            await self.list_pages()
            await self.run(takes_all)

        if not await patch_in_rounds(
            patch_and_check,
            lambda: self.thread(self._job.ledger.results.distinct_responses),
            lambda: self.thread(self._has_fetchable),
        ):
            self._progress.say(STILL_GAINING)


def _latest_run(collection: Path) -> Path:
    if not (runs := [it for it in runs_of(collection) if JobPaths(it).frontier.exists()]):
        raise CrawlError(f"the collection {collection} has no run yet")
    return runs[-1]


def distinct_jobs(paths: list[Path]) -> list[Path]:
    """A collection stands for its latest run. Raises CrawlError unless each can be checked."""
    paths = [_latest_run(it) if is_collection(it) else it for it in paths]
    for path in paths:
        require_job(path)
        if not JobPaths(path).frontier.exists():
            raise CrawlError(f"{path} has not been crawled yet, or has lost its state/ directory")
        if not os.access(JobPaths(path).qa.parent, os.W_OK):
            raise CrawlError(f"{path} is read-only, and qa keeps its results there; check a copy")
    return list({it.resolve(): it for it in paths}.values())


@asynccontextmanager
async def checks_of(
    runtime: Runtime,
    open_browser: OpenBrowser,
    paths: list[Path],
    progress: ProgressListener,
    restart: bool = False,
) -> AsyncIterator[list[JobCheck]]:
    """Opens the jobs, and lists their pages. Each job's pages are answered from all of them.

    A seed's pages may be in any of the jobs, so the verdicts are given when the block ends.
    """
    for path in paths:  # Before any store is made or removed.
        _browser_of(Job(path), runtime)
    async with AsyncExitStack() as stack:
        thread, jobs = stack.enter_context(closing(runtime.thread("qa"))), []
        for path in paths:
            jobs.append(job := await thread(JobArchive, path, paths, restart))
            stack.push_async_callback(thread, job.close)
        checks = [
            JobCheck(runtime, thread, Archives(it, jobs), open_browser, progress) for it in jobs
        ]
        progress.say(f"Checking {', '.join(map(str, paths))}")
        for check in checks:
            await check.list_pages()
        for check in checks[1:]:
            await thread(check.make_ends_due)
        yield checks
        for check in checks:
            await thread(check.conclude)
