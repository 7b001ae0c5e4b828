"""Takes the requests of rendered pages through the frontier, and waits for their outcomes.

A request is answered only from a commit. So it is fetched once, by its host's visit and under all
of that host's rules, and a crash changes nothing of what the page gets.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec.structs import replace
from twisted.internet.defer import Deferred

from heritrixpy.browser.messages import PageRequest
from heritrixpy.engine.context import CrawlContext
from heritrixpy.engine.page_logins import PageLogin, PageLogins
from heritrixpy.engine.visit import Visit
from heritrixpy.frontier.interface import Batch, Frontier
from heritrixpy.job.config import JobConfig
from heritrixpy.model import (
    CrawlURI,
    Destination,
    Embedding,
    Finished,
    Hop,
    Rejection,
    RequestSpec,
)
from heritrixpy.urls.parse import BadURL, host_of, is_http, normalize
from heritrixpy.urls.seen_keys import REDIRECT_SALT, fingerprint
from heritrixpy.urls.timestamps import without_present_time

# A script may not choose these. A conditional request would archive a 304 in place of the file.
_OURS = re.compile(
    r"host|cookie|connection|user-agent|from|referer|range|te|upgrade|expect"
    r"|(?:if|proxy|content|transfer|sec)-.*|accept-encoding"
)
_EMBEDDINGS = {
    "script": Embedding(Destination.SCRIPT),
    "stylesheet": Embedding(Destination.STYLE),
    "manifest": Embedding(Destination.MANIFEST),
}


def timeless_key(config: JobConfig, request: RequestSpec, opened: float) -> bytes:
    """The request's key as it would be without the present time, which only defeats caches."""
    path, mark, query = request.url.partition("?")
    body = without_present_time(request.body.decode("latin-1"), opened).encode("latin-1")
    url = path + mark + without_present_time(query, opened)
    return config.key(url, replace(request, body=body).variant)


@dataclass
class _Wanted:
    uri: CrawlURI
    is_again: bool = False
    """The outcome that it has will not do."""
    is_placed: bool = False
    """It is in its host's queue ahead of the links, or is being fetched."""
    waiters: list[Deferred[Finished | None]] = field(default_factory=list)


class PageRequests:
    def __init__(
        self,
        context: CrawlContext,
        frontier: Frontier,
        logins: PageLogins,
        request_commit: Callable[[], None],
    ) -> None:
        self.logins = logins
        self._context, self._frontier, self._request_commit = context, frontier, request_commit
        self._wanted: dict[bytes, _Wanted] = {}

    def __contains__(self, key: bytes) -> bool:
        return key in self._wanted

    async def outcome_of(
        self,
        page: CrawlURI,
        login: PageLogin,
        request: PageRequest,
        opened: float,
        awaited: dict[bytes, str],
    ) -> Finished | None:
        """Returns None for a request that is refused. `awaited` has its key while it waits."""
        config = self._context.config
        try:
            # A file is fetched whole, and each range is cut from its capture.
            spec = replace(request.spec, url=normalize(request.spec.url), range=None)
        except BadURL:
            return None
        if not is_http(spec.url):
            return None
        if spec.is_plain and spec.url == page.url:
            return await self._fetched(replace(page, ticket=0, attempts=0), awaited)
        headers = {name: it for name, it in request.headers.items() if not _OURS.fullmatch(name)}
        masked = login.masked(spec, headers)
        uri = replace(
            config.uri_for(masked.spec, page.hops + Hop.EMBED, page.url, page.source),
            key=config.uri_for(masked.keyed_as).key,
            embedding=_EMBEDDINGS.get(request.kind),
            browser_headers=masked.headers,
            seal=masked.seal,
        )
        timeless = timeless_key(config, masked.keyed_as, opened)
        if timeless != uri.key and not (await self._frontier.history(uri.key)).seen:
            uri = replace(uri, key=timeless)
        finished = await self._fetched(uri, awaited)
        if finished and self.logins.is_outdated(finished.outcome, uri):
            finished = await self._fetched(uri, awaited, is_again=True)
        if finished and finished.outcome.redirect == uri.url:
            # The redirect that leads here has the same key, as one that adds www. may have.
            salted = replace(uri, key=fingerprint(uri.url, REDIRECT_SALT))
            return await self._fetched(salted, awaited)
        return finished

    async def _fetched(
        self, uri: CrawlURI, awaited: dict[bytes, str], is_again: bool = False
    ) -> Finished | None:
        history = await self._frontier.history(uri.key)
        if history.outcomes and not (history.queued or is_again):
            return history.outcomes[-1]
        if not history.seen and (rule := self._context.config.rejected_by(uri)):
            key = self._context.config.key(uri.url)  # A rejection keeps no method or body.
            link = Rejection(uri.url, key, uri.hops, uri.via, rule, uri.source)
            self._context.transaction.reject(link)
            return None
        wanted = self._wanted.setdefault(uri.key, _Wanted(uri, is_again))
        waiter: Deferred[Finished | None] = Deferred(wanted.waiters.remove)
        wanted.waiters.append(waiter)
        awaited[uri.key] = host_of(uri.url)
        self._request_commit()
        try:
            return await waiter
        finally:
            awaited.pop(uri.key, None)

    async def place(self, visits: dict[str, Visit]) -> None:
        """Queues the new requests, and moves those that were queued as links to the front.

        It runs just before a commit, and with the commit lock, so the frontier holds still.
        """
        transaction, queued = self._context.transaction, dict[str, list[bytes]]()
        for key, wanted in [it for it in self._wanted.items() if not it[1].is_placed]:
            wanted.is_placed, history = True, await self._frontier.history(key)
            if not history.seen:
                transaction.queue([wanted.uri])
            elif history.queued:
                queued.setdefault(host_of(wanted.uri.url), []).append(key)
            elif wanted.is_again and history.outcomes:
                again = replace(wanted.uri, earlier_cause=history.outcomes[-1].outcome.cause)
                transaction.queue([again], even_if_seen=True)
            else:
                self._answer(key, history.outcomes[-1] if history.outcomes else None)
        for host, keys in queued.items():
            for uri in await self._frontier.queued_links(host, keys):
                if host not in visits or visits[host].withdraw(uri):
                    as_asked = self._wanted[uri.key].uri
                    transaction.promote(
                        replace(as_asked, ticket=uri.ticket, earlier_cause=uri.earlier_cause)
                    )

    def committed(self, batch: Batch) -> None:
        if not self._wanted:
            return
        for finished in batch.finished:
            self._answer(finished.outcome.uri.key, finished)
        for uri in (*batch.dropped, *batch.abandoned):
            if wanted := self._wanted.get(uri.key):
                wanted.is_placed = False
                self._request_commit()

    async def give_up_on_retired_hosts(self, visits: dict[str, Visit]) -> None:
        """Their URLs stay queued, and are gaps."""
        hosts = {key: host_of(it.uri.url) for key, it in self._wanted.items() if it.is_placed}
        for host in set(hosts.values()).difference(visits):
            if (await self._frontier.queue_of(host)).snooze_until is None:
                for key in [key for key in hosts if hosts[key] == host]:
                    self._answer(key, None)

    async def is_any_queued(self, awaits: dict[bytes, str]) -> bool:
        """Whether one of these keys is still to be fetched, on a host that is not retired."""
        for key, host in reversed(awaits.items()):
            is_queued = (await self._frontier.history(key)).queued
            if is_queued and (await self._frontier.queue_of(host)).snooze_until is not None:
                return True
        return False

    def _answer(self, key: bytes, finished: Finished | None) -> None:
        if wanted := self._wanted.pop(key, None):
            for waiter in wanted.waiters[:]:
                waiter.callback(finished)
