"""Opens one page in the browser, answers it from the archive alone, and stores what it shows."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from heritrixpy.browser.messages import PageOrder, PageRequest, Rendering, Reply
from heritrixpy.captures.aliases import alias_of
from heritrixpy.captures.jobs import renders_of
from heritrixpy.captures.renders import is_own_page, read_render, read_screenshot
from heritrixpy.engine.page_logins import PageLogin, PageLogins
from heritrixpy.engine.page_requests import queueable, timeless_key
from heritrixpy.frontier.qa_store import FILE_LINK, LINK, Need, Standing
from heritrixpy.model import LINKS_UNREAD, Hop, RequestSpec
from heritrixpy.policy.rendering import GroupRecord
from heritrixpy.process.render_messages import Met, Render, Rendered
from heritrixpy.process.render_result import result_of
from heritrixpy.process.renderer import as_preview, for_page, is_for_another
from heritrixpy.qa import looks
from heritrixpy.qa.archive import Archives
from heritrixpy.qa.ledger import Answer, Page, Seen
from heritrixpy.qa.listing import is_linked
from heritrixpy.urls.parse import path_of
from heritrixpy.util.errors import CrawlError, UnreadableRecord
from heritrixpy.util.threads import Offload

_BUILDS_PAGES = ("script", "fetch", "xhr")
_NOT_FOUND = Reply(404, {"content-type": "text/html"}, b"\n")
"""As in replay. After a network error, a script would not get to its later requests."""


def _readable(reply: Reply, request: PageRequest) -> Reply:
    """Replay serves every site from one origin, so it needs no server's leave."""
    if not (origin := request.headers.get("origin")):
        return reply
    allowed = {"access-control-allow-origin": origin, "access-control-allow-credentials": "true"}
    return replace(reply, headers=reply.headers | allowed)


class Opening:
    """`answer` is the render's source. Everything that blocks runs in `thread`."""

    def __init__(
        self,
        archives: Archives,
        logins: PageLogins,
        thread: Offload,
        page: Page,
        login: PageLogin,
        order: PageOrder,
    ) -> None:
        self._archives, self._job = archives, archives.own
        self._logins, self._thread = logins, thread
        self._page, self._login, self._order = page, login, order
        self._uri = page.finished.outcome.uri
        self._needs: dict[bytes, tuple[Need, Answer]] = {}
        self._document: Reply | None = None
        self._failure: CrawlError | None = None

    async def answer(self, request: PageRequest) -> Reply | None:
        try:
            answer, reply = await self._thread(self._look_up, request)
        except CrawlError as error:  # A store is out of reach, which says nothing of the archive.
            self._failure = error
            return None
        if not (reply and answer.finished):
            return _readable(_NOT_FOUND, request) if self._document else None
        self._document = self._document or reply
        is_private = self._logins.is_private(self._login, request, answer.finished.outcome)
        reply = reply if is_private else _readable(reply, request)
        cookies = await self._logins.set_cookie(self._login, request)
        return for_page(reply, Met(0, answer.finished, cookies, is_private))

    def _look_up(self, request: PageRequest) -> tuple[Answer, Reply | None]:
        time = self._order.time
        asked = queueable(self._job.config, self._uri, self._login, request, time)
        uri, alias = replace(asked.uri, key=asked.timeless), alias_of(asked.keyed_as, time)
        is_itself = asked.uri.request == self._uri.request and not self._document
        need = Need(self._uri if is_itself else uri, request.kind, asked.uri.key, alias)
        answer, reply = self._read(need, request)
        if (
            answer.finished
            and reply
            and is_for_another(request, answer.finished.outcome.uri, reply)
        ):
            particular = Need(replace(uri, key=asked.particular), request.kind)
            accepting = replace(request, headers={"accept": request.headers.get("accept", "")})
            wants_data = is_for_another(accepting, answer.finished.outcome.uri, reply)
            if wants_data or self._archives.answer_to(particular).finished:
                need, (answer, reply) = particular, self._read(particular, request)
        # A browser asks for this by itself, whether or not the page names it.
        if request.kind != "other" or path_of(uri.url) != "/favicon.ico":
            self._needs[need.uri.key] = need, answer
        return answer, reply

    def _read(self, need: Need, request: PageRequest) -> tuple[Answer, Reply | None]:
        answer = self._archives.answer_to(need)
        if request.spec.range and not answer.finished:
            part = replace(need.uri.request, range=request.spec.range)
            of_part = self._archives.answer_to(Need(self._job.config.uri_for(part), need.kind))
            answer = of_part if of_part.finished else answer
        try:
            reply, url = self._archives.reply(answer, request.spec), request.spec.url
            return answer, reply and as_preview(url, reply, self._job.config.settings.for_url(url))
        except UnreadableRecord:
            return self._job.unreadable(need), None

    def save(self, rendering: Rendering) -> None:
        """This blocks."""
        if self._failure:
            raise self._failure
        settings, ledger = self._job.config.settings.for_url(self._uri.url), self._job.ledger
        rendered = Rendered(0)
        # Markup that a worker's limits have cut short is not parsed again here, with no limits.
        if self._document and self._page.finished.outcome.cause not in LINKS_UNREAD:
            render = Render(0, self._uri, self._order)
            rendered = result_of(render, rendering, self._document, self._order.time, settings)
        lacks = [it for it in self._needs.values() if it[1].standing != Standing.HELD]
        lacks_code = any(need.kind in _BUILDS_PAGES and not it.is_ruled_out for need, it in lacks)
        is_seed = self._uri.seed and not self._page.route
        crawl = self._crawl_view()
        look = looks.judge(
            rendering, crawl, is_linked(self._uri), lacks_code, not (lacks or is_seed)
        )
        is_large = bool(is_seed or look.gap or crawl.screenshot)
        pictures = (
            looks.thumbnail(rendering.screenshot, is_large),
            looks.thumbnail(crawl.screenshot, is_large),
        )
        routes = [it for it in rendering.routes if is_own_page(it)]
        with ledger.group_of(self._page) as record:
            links = ((it, self._archives.answer_to(it)) for it in self._links(rendered, record))
            seen = Seen(look, [*self._needs.values(), *links], routes, *pictures)
            ledger.save(self._page, seen, record, settings.browser.max_routes)

    def _links(self, rendered: Rendered, record: GroupRecord) -> Iterator[Need]:
        """The links that only the live page has, unless they lead deeper into a trap."""
        config, time = self._job.config, self._order.time
        settings = config.settings.for_url(self._uri.url)
        cut = {url for it in rendered.signals for url in record.traps.cut(it, settings.traps)}
        follows_seed = self._uri.seed and settings.scope.seed_redirects and not self._page.route
        for url, hop in rendered.links.items():
            masked = self._login.masked(RequestSpec(url), {})
            key = timeless_key(config, masked.keyed_as, time)
            if url not in cut and key not in self._needs:
                is_seed = follows_seed and hop == Hop.REDIRECT
                uri = self._uri.leading_to(masked.spec.url, key, hop, is_seed)
                yield Need(
                    replace(uri, seal=masked.seal),
                    FILE_LINK if hop == Hop.EMBED else LINK,
                    config.key(masked.keyed_as.url),
                    alias_of(masked.keyed_as, time),
                    rendered.barred.get(url, ""),
                )

    def _crawl_view(self) -> looks.CrawlView:
        for task, place in renders_of(self._job.path, self._job.store, self._page.finished):
            if task.report and task.route == self._page.route:
                with suppress(UnreadableRecord):  # Then the page's own record is unreadable too.
                    text = read_render(self._uri.url, place)[1]
                    was_whole = not (task.cause or task.report.unanswered)
                    return looks.CrawlView(text, read_screenshot(self._uri.url, place), was_whole)
        return looks.CrawlView()
