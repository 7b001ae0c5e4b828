"""Updates a frontier after the job's seeds or settings have changed, or when gaps are patched.

The work is committed a page at a time, so a running crawl goes on meanwhile. A change is recorded
as applied only at its end, so one that is interrupted is applied again.
"""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import asynccontextmanager
from functools import partial
from hashlib import blake2b
from itertools import islice, takewhile
from math import ceil
from pathlib import Path

from msgspec import msgpack
from msgspec.structs import replace

from heritrixpy.engine.loop import Loop
from heritrixpy.engine.queues import drop_rejected
from heritrixpy.engine.rejudging import OF_RENDITION, Rejudge, is_barred, trap_limits
from heritrixpy.engine.rendering import CANNOT_START
from heritrixpy.engine.transaction import Transaction
from heritrixpy.engine.trap_counts import recount_traps
from heritrixpy.frontier import qa_gaps
from heritrixpy.frontier.counts import CAUSE
from heritrixpy.frontier.gaps import FTP_UNAVAILABLE, WANTS_LOGIN, gap_in
from heritrixpy.frontier.interface import JOB_METADATA, Frontier
from heritrixpy.frontier.problems import OUT_OF_SCOPE, SCOPE_LIMITS
from heritrixpy.frontier.qa_store import Need
from heritrixpy.frontier.renders import RenderQueue, RenderTask
from heritrixpy.http.cookies import as_sent
from heritrixpy.job.config import JobConfig
from heritrixpy.model import (
    ADDRESS_REFUSED,
    LINKS_UNREADABLE,
    LOGGED_OUT,
    SIGN_OUT,
    CrawlURI,
    FetchStatus,
    Hop,
    Outcome,
    Outlink,
    Trap,
)
from heritrixpy.policy.scope import chain
from heritrixpy.seeds.parse import SeedList
from heritrixpy.settings.schema import ScopeSettings
from heritrixpy.urls.parse import host_of, is_ftp, site_of

FAILURES_RESET = "amnesty"
PAGE = 5000
_MOST_HOSTS_AHEAD = 100
_TRAP_LIMITS = "trap-limits"
_LOGIN_CAUSES = (*WANTS_LOGIN, "login-failed", "login-untrusted", FTP_UNAVAILABLE)


def _again(outcome: Outcome) -> CrawlURI:
    """The URL counts as the problem that it was until it has been fetched again."""
    return replace(outcome.uri, attempts=0, ticket=0, earlier_cause=outcome.cause)


def _digest(value: object) -> bytes:
    return blake2b(msgpack.encode(value, order="sorted"), digest_size=16).digest()


def _bounds(scope: ScopeSettings) -> object:
    """What may rule queued URLs out, so that a change is worth a pass over all the queues.

    The rest of a scope is mostly widened. If it is narrowed, each URL is judged at its turn.
    """
    return scope.exclude, scope.deny, scope.rules, scope.default_rules


def rule_against(config: JobConfig, need: Need) -> str:
    """The setting that keeps `patch` from fetching a finding of `qa`, or ""."""
    holds = need.barred and is_barred(config, need.barred, need.uri.via)
    return config.rejected_by(need.uri) or (need.barred if holds else "")


def fetchable_findings(config: JobConfig, qa: Path) -> Iterator[CrawlURI]:
    return (it.uri for it in qa_gaps.untried(qa) if not rule_against(config, it))


def _is_in_scope_now(config: JobConfig, outcome: Outcome) -> bool:
    if outcome.detail.endswith(SIGN_OUT):
        return not config.base.login.avoid_sign_out
    return not config.rejected_by(outcome.uri)


def _may_repeat(config: JobConfig, rejudge: Rejudge, uri: CrawlURI) -> bool:
    """Whether a view that was cut is to be judged again, since its limit or the scope is new."""
    is_off = not config.settings.for_url(uri.url).traps.repeat_pages
    return is_off or bool(rejudge.raised_by(Trap.REPEATS, uri.url) or config.rejected_by(uri))


class FrontierUpdater:
    def __init__(self, loop: Loop, frontier: Frontier) -> None:
        self._loop = loop
        self._frontier = frontier

    @asynccontextmanager
    async def _committing(self) -> AsyncIterator[Transaction]:
        async with self._loop.commit_lock():
            yield self._loop.context.transaction
            await self._loop.commit()
        self._loop.request_commit()

    async def queue(
        self,
        uris: Iterable[CrawlURI],
        forced: bool = False,
        is_urgent: bool = False,
        note: tuple[str, str, bytes] | None = None,
    ) -> None:
        """Queues the URLs. The iterable is read in a thread, since it may be slow.

        If `is_urgent`, their first hosts start at once, however many others are waiting.
        `note` is metadata that is committed with each page.
        """
        remaining, settings = iter(uris), self._loop.context.config.base.frontier
        room = min(ceil(settings.active_hosts / 10), _MOST_HOSTS_AHEAD) if is_urgent else 0
        while page := await self._loop.context.thread(list, islice(remaining, PAGE)):
            if forced and await self._frontier.counts(CAUSE):
                page = [await self._with_earlier_cause(uri) for uri in page]
            async with self._committing() as transaction:
                if room:
                    hosts = await self._hosts_with_news(page, forced)
                    transaction.put_ahead(hosts[:room])
                    room -= len(hosts[:room])
                transaction.queue(page, even_if_seen=forced)
                if note:
                    transaction.set_metadata(*note)

    async def _hosts_with_news(self, page: list[CrawlURI], forced: bool) -> list[str]:
        """Returns the hosts that are not active, and for which `page` has a URL to fetch."""
        unseen = await self._frontier.unseen([uri.key for uri in page])
        hosts = dict.fromkeys(host_of(uri.url) for uri in page if forced or uri.key in unseen)
        return [host for host in hosts if host not in self._loop.visits]

    async def _with_earlier_cause(self, uri: CrawlURI) -> CrawlURI:
        for last in (await self._frontier.history(uri.key)).outcomes[-1:]:
            if not last.outcome.uri.is_prerequisite:
                return replace(uri, earlier_cause=last.outcome.cause)
        return uri

    async def retry(self, cause: str | None, wanted: Callable[[Outcome], object]) -> int:
        """Queues again the problems that `wanted` picks. Returns how many."""
        count = 0
        async for page in self._frontier.problems(cause):
            if chosen := [it for it in page if not it.uri.is_prerequisite and wanted(it)]:
                async with self._committing() as transaction:
                    transaction.queue(map(_again, chosen), even_if_seen=True)
                count += len(chosen)
        return count

    async def reset_host_failures(self) -> None:
        """Gives the hosts that were given up another chance."""
        now = self._loop.context.failures_reset_at = self._loop.context.clock.seconds()
        async with self._committing() as transaction:
            transaction.set_metadata(JOB_METADATA, FAILURES_RESET, msgpack.encode(now))

    async def patch(self) -> int:
        """Queues again the gaps that another try may fill. A refusal needs other settings."""
        await self.reset_host_failures()
        refusals = (FetchStatus.ROBOTS_FORBID, FetchStatus.OUT_OF_SCOPE, FetchStatus.BLOCKED)
        urls = await self.retry(
            None,
            lambda it: (
                gap_in(it) and it.status not in refusals and it.cause not in LINKS_UNREADABLE
            ),
        )
        return urls + await self._render_again(bool)

    async def queue_findings(self, qa: Path) -> int:
        """Queues what `qa` has found missing, as far as the settings allow. Returns how many."""
        context, count = self._loop.context, 0
        found = fetchable_findings(context.config, qa)
        while page := await context.thread(list, islice(found, PAGE)):
            for it in page:
                if it.seed:  # A seed's script has redirected there.
                    link = Outlink(it.url, it.key, Hop.REDIRECT, seed=True)
                    context.widen_for(replace(it, url=it.via), link)
            await self.queue(page)
            count += len(page)
        return count

    async def _render_again(self, is_worth_it: Callable[[str], bool]) -> int:
        """Puts back the pages that have such a cause, or whose failed requests get another try."""
        count = after = 0
        while page := await self._frontier.renders(partial(RenderQueue.lacking, after=after)):
            after = page[-1][0]
            chosen = [it for it in page if is_worth_it(it[1].cause) or await self._has_news(it[1])]
            async with self._loop.commit_lock():
                await self._loop.commit()
                await self._frontier.renders(partial(RenderQueue.put_back, tasks=chosen))
            count += len(chosen)
        if count:
            self._loop.rendering.restart()
        return count

    async def _has_news(self, task: RenderTask) -> bool:
        for key in task.awaits:
            history = await self._frontier.history(key)
            outcomes = filter(None, [*history.outcomes, history.elsewhere])
            logged = max((it.logged for it in outcomes), default=0)
            if history.queued or (task.report and logged > task.report.time):
                return True
        return False

    async def catch_up(self, seeds: SeedList) -> None:
        """Applies whatever has changed in the job's seeds and settings since the last call."""
        config, frontier, thread = (
            self._loop.context.config,
            self._frontier,
            self._loop.context.thread,
        )
        old, table = await frontier.metadata(JOB_METADATA), config.settings.table
        of_seeds = await thread(lambda: _digest(seeds.lines()))
        scopes = [
            (it.scope, it.traps, it.robots.obey_meta, it.robots.policy, it.login.avoid_sign_out)
            for it in config.settings
        ]
        headers = [it.fetch.secret_headers for it in config.settings]
        own = config.own_sites
        cookies = {site: as_sent(its) for site, its in own.cookies.items()}
        modes = [it.browser.mode for it in config.settings]
        new = {
            "seeds": of_seeds,
            "settings": _digest(table),
            "scope": _digest([scopes, of_seeds, chain.EDITION]),
            "bounds": _digest([[_bounds(it.scope) for it in config.settings], seeds.exclusions]),
            _TRAP_LIMITS: trap_limits(config),
            "addresses": _digest(config.addresses.exceptions()),
            "logins": _digest([own.logins, cookies, headers, *own.storage.values()]),
            "video": _digest([it.video for it in config.settings]),
            "browser": _digest([self._loop.context.browser.program, modes]),
        }
        changed = {name for name in new if old.get(name) != new[name]}
        if "settings" in changed:
            await frontier.reconsider()
        if "browser" in changed:
            async with self._loop.commit_lock():
                await self._loop.commit()
                await frontier.renders(RenderQueue.reconsider)
        if "seeds" in changed:
            urls = [seed.url for seed in seeds.seeds]
            uris = (CrawlURI(url, config.key(url), source=url, seed=True) for url in urls)
            await self.queue(takewhile(lambda _: not self._loop.ending, uris), is_urgent=True)
        # In a cluster, other nodes hold some queues, so each URL is judged only at its turn.
        # An earlier release stored no bounds, so for its jobs only a new scope counts.
        if changed >= {"bounds", "scope"} and "scope" in old and not config.base.cluster.redis:
            await drop_rejected(self._loop, frontier)
        if "scope" in changed:
            await self._judge_again(config, Rejudge(config, old.get(_TRAP_LIMITS)))
        if "video" in changed and "video" in old:
            await self._choose_renditions_again(config)
        if "addresses" in changed and ADDRESS_REFUSED in await frontier.counts(CAUSE):
            # The detail of such a refusal starts with the address.
            await self.retry(
                ADDRESS_REFUSED, lambda it: config.addresses.permits(it.detail.split()[0])
            )
        if "logins" in changed and (own.with_login or own.logins):
            await self._retry_with_logins(config)
        has_browser = bool(self._loop.context.browser.program)
        may_start_now = has_browser and (await frontier.counts(CAUSE)).keys() & CANNOT_START
        if changed or may_start_now or (await frontier.frontier_counts()).retired:
            causes = [*CANNOT_START * has_browser, *[LOGGED_OUT] * ("logins" in changed)]
            await self._render_again(causes.__contains__)
        if self._loop.ending:
            return
        async with self._committing() as transaction:
            for name, digest in new.items():
                transaction.set_metadata(JOB_METADATA, name, digest)

    async def _judge_again(self, config: JobConfig, rejudge: Rejudge) -> None:
        after = b""
        while not self._loop.ending and (page := await self._frontier.rejections(after, PAGE)):
            after = page[-1].key
            accepted, changed = await self._loop.context.thread(rejudge, page)
            await self.queue(accepted)
            if changed:
                async with self._committing() as transaction:
                    transaction.reject_anew(changed)
        causes = await self._frontier.counts(CAUSE)
        if "robots-forbid" in causes and any(it.robots.policy != "obey" for it in config.settings):
            await self.retry(
                "robots-forbid",
                lambda it: config.settings.for_url(it.uri.url).robots.policy != "obey",
            )
        if Trap.REPEATS in causes:
            await self.retry(Trap.REPEATS, lambda it: _may_repeat(config, rejudge, it.uri))
        if OUT_OF_SCOPE in causes:
            await self.retry(OUT_OF_SCOPE, lambda it: _is_in_scope_now(config, it))
        for limit in sorted(causes.keys() & SCOPE_LIMITS):
            await self.retry(limit, lambda it: config.rejected_by(it.uri) != it.cause)
        await recount_traps(self._loop, self._frontier, rejudge)

    async def _choose_renditions_again(self, config: JobConfig) -> None:
        """Queues again the manifests of which renditions were left out."""
        after, done = b"", set[str]()
        while not self._loop.ending and (page := await self._frontier.rejections(after, PAGE)):
            after = page[-1].key
            for url in {it.via for it in page if it.rule.startswith(OF_RENDITION)} - done:
                done.add(url)
                outcomes = (await self._frontier.history(config.key(url))).outcomes
                await self.queue([_again(it.outcome) for it in outcomes[-1:]], forced=True)

    async def _retry_with_logins(self, config: JobConfig) -> None:
        """Queues again what needed a login, and the seeds that were redirected to a form."""
        seeds: set[str] = set()

        def has_login(url: str) -> bool:
            if is_ftp(url):
                return bool(config.credentials.for_url(url))
            return site_of(host_of(url)) in config.own_sites.with_login

        def is_worth_it(outcome: Outcome) -> bool:
            if outcome.uri.seed and outcome.uri.hops and has_login(outcome.uri.source):
                seeds.add(outcome.uri.source)
            return has_login(outcome.uri.url)

        for cause in (await self._frontier.counts(CAUSE)).keys() & _LOGIN_CAUSES:
            await self.reset_host_failures()
            await self.retry(cause, is_worth_it)
        uris = (CrawlURI(url, config.key(url), source=url, seed=True) for url in seeds)
        await self.queue(uris, forced=True)
