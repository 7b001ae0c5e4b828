"""Why a URL is, or is not, in a job's archives. This blocks, and only reads."""

import re
import time
from collections.abc import Callable
from contextlib import closing

from msgspec import Struct
from msgspec.structs import replace

from heritrixpy.frontier.advice import (
    advice_on,
    change_for,
    meaning_of,
    setting_for,
    setting_for_wait,
)
from heritrixpy.frontier.counts import CAUSE
from heritrixpy.frontier.gaps import CUT_SHORT, SET_ASIDE_METADATA, gap_in, gap_in_link
from heritrixpy.frontier.host import HostState, decode_state
from heritrixpy.frontier.interface import JOB_METADATA, PREFIX_METADATA, History, Queue
from heritrixpy.frontier.problems import INTERRUPTED, counted_cause, is_failure, is_problem
from heritrixpy.frontier.progress import times_in
from heritrixpy.frontier.renders import RenderTask
from heritrixpy.frontier.store import Store
from heritrixpy.job.config import JobConfig
from heritrixpy.job.directory import Job, in_use
from heritrixpy.job.status import Why
from heritrixpy.model import (
    LINKS_UNREAD,
    LINKS_UNREADABLE,
    LIVE_CUT,
    CrawlURI,
    Finished,
    Hop,
    Outcome,
    Rejection,
    Trap,
    disposition,
    is_bare_refusal,
)
from heritrixpy.reports.why_checked import with_finding
from heritrixpy.reports.why_rendered import why_rendered, why_unrendered
from heritrixpy.reports.why_settings import rule_of, setting_behind
from heritrixpy.seeds.parse import parse_seed, without_password
from heritrixpy.urls.parse import (
    ONLY_CRAWLED,
    BadURL,
    host_of,
    is_fetchable,
    is_http,
    normalize,
    target_of,
)
from heritrixpy.urls.seen_keys import REDIRECT_SALT, SeenKeys, fingerprint
from heritrixpy.util.errors import UsageError
from heritrixpy.util.text import counted, iso_second, one_line

_HAS_SCHEME = re.compile(r"[a-z][a-z0-9+-]*://|dns:|mailto:", re.I)
_MOST_REDIRECTS = 100
_CHANGE_SETTING = "change that setting, and start the job again"
_GO_ON = "it is fetched when the job goes on"


class Shared(Struct, frozen=True):
    """What a node's cluster knows of a seen-key."""

    is_seen: bool = False
    finished: Finished | None = None
    """Redis has the outcome only of a seed or a gap."""
    waiting: tuple[CrawlURI, int, Queue] | None = None
    """If it is queued: the URL, how many are ahead of it, and its queue."""
    unrendered: RenderTask | None = None
    """Set if it is a page that some node has yet to render, or has not rendered to its end."""


Cluster = Callable[[str, bytes], Shared | None]
"""Asks the cluster about a host and a key. It gives None if Redis cannot be reached."""


def _similar_urls(url: str) -> list[str]:
    """Other URLs that may have been meant."""
    scheme = url.replace("https:", "http:", 1) if url.startswith("https") else "https" + url[4:]
    slash = url.removesuffix("/") if url.endswith("/") and target_of(url) != "/" else url + "/"
    return [scheme, slash] if is_http(url) else [slash]


def _quality(finished: Finished) -> tuple[bool, bool]:
    """Ranks a URL's outcomes, since a later try that went worse leaves the better one archived."""
    outcome = finished.outcome
    is_whole = outcome.status > 0 and outcome.cause in ("", LIVE_CUT)  # The last has the news.
    return is_whole, outcome.is_answered and outcome.status < 400


def _response(outcome: Outcome, setting: str) -> str:
    facts = [f"status {outcome.status}", outcome.mime, counted(outcome.size, "byte")]
    if is_bare_refusal(outcome.uri.url, outcome.status):
        facts = [f'it answered "{outcome.detail}"']
    facts += [outcome.redirect and f"redirects to {outcome.redirect}", *outcome.annotations]
    reason = ", ".join(filter(None, facts))
    if outcome.status in range(400, 500) and not counted_cause(outcome):
        return f"{reason}; no page said that it is there, so that is no problem"
    if outcome.cause.startswith(CUT_SHORT):
        return f"{reason}: it was cut short" + (f" by {setting}" if setting else "")
    return ": ".join(filter(None, (reason, advice_on(outcome.cause))))


class _Explainer:
    def __init__(self, job: Job, store: Store, cluster: Cluster, route: str) -> None:
        self._job, self._store, self._cluster, self._route = job, store, cluster, route
        self._key = SeenKeys(job.settings.base.frontier.canonicalize)

    def _state(self, url: str) -> HostState:
        return decode_state(self._store.queue_of(host_of(url)).state)

    def _history(self, url: str) -> tuple[bytes, History]:
        """Finds the URL's key, which differs after a cookie gate or with a session id."""
        bare = self._state(url).traps.without_sessions(url) if is_fetchable(url) else url
        path, mark, query = url.partition("?")
        piped = path.replace("%7C", "|") + mark + query  # As copied from Chromium's address bar.
        keys = [fingerprint(url, REDIRECT_SALT), *map(self._key, (url, bare, piped))]
        found = [(key, self._store.history(key)) for key in keys]
        return next((it for it in found if it[1].seen), found[1])

    def _path_to(self, url: str, hops: str, via: str) -> list[str]:
        path = [f"{hops[-1:] or '-'} {url}"]
        while hops and is_fetchable(via):
            hops, url, via = hops[:-1], via, ""
            earlier = self._store.history(self._key(url)).outcomes or self._history(url)[1].outcomes
            via = earlier[0].outcome.uri.via if earlier else ""
            path.append(f"{hops[-1:] or '-'} {url}")
        return path[::-1]

    def answer(self, url: str) -> Why:
        """Explains a URL and, if it redirects, what became of the page where the redirects end."""
        why, target = self._verdict(url)
        chain, end = [url], why
        while is_fetchable(target) and target not in chain and len(chain) <= _MOST_REDIRECTS:
            chain.append(target)
            end, target = self._verdict(target)
        if target in chain:
            return replace(why, reason=f"{why.reason}; the redirects go round in a loop")
        if end is why:
            return why
        which = f"{end.verdict.replace('-', ' ')}: {end.reason}"
        reason = f"{why.reason}; the redirects end at {end.url} ({which})"
        return replace(
            why, reason=reason, setting=why.setting or end.setting, cause=why.cause or end.cause
        )

    def _verdict(self, url: str) -> tuple[Why, str]:
        """Explains one URL. Also returns the URL that it redirects to, or ""."""
        key, history = self._history(url)
        own = self._store.history(self._key(url))
        is_other = history.outcomes and history.outcomes[-1].outcome.uri.url != url
        if is_other and not own.seen and own.rejection and own.rejection.rule == Trap.SESSION:
            why = self._rejected(url, own.rejection)
            twin = history.outcomes[-1].outcome.uri.url
            return replace(why, reason=f"{why.reason}; {twin} was fetched in its place"), ""
        if history.queued and (waiting := self._store.find_queued(host_of(url), key)):
            why = self._queued(url, *waiting, self._store.queue_of(host_of(url)))
            if history.outcomes and gap_in(history.outcomes[-1].outcome):
                why = replace(why, is_gap=True, remedy=why.remedy or _GO_ON)
            return why, ""
        shared = self._cluster(host_of(url), key) if is_fetchable(url) else None
        if shared and shared.waiting:
            return self._queued(url, *shared.waiting), ""
        if history.outcomes:
            best = max(reversed(history.outcomes), key=_quality)
            why = self._finished(url, best)
            page = self._store.renders.standing(key, self._route)
            page = page or self._store.renders.standing(key)
            mode = self._job.settings.for_url(url).browser.mode
            why = replace(why, browser=why_rendered(best.outcome, page, mode))
            last = history.outcomes[-1].outcome
            why = replace(why, is_gap=bool(gap_in(last)))
            if last is not best.outcome and is_problem(cause := counted_cause(last)):
                why = replace(why, reason=f"{why.reason}; a later try gave {cause}", cause=cause)
            if page and (cause := page.task.cause):
                setting = why.setting or setting_for(cause)
                why = replace(why, is_gap=True, cause=why.cause or cause, setting=setting)
            return why, best.outcome.redirect
        if shared and (shared.finished or shared.is_seen):
            return self._elsewhere(url, shared)
        if history.rejection:
            return self._rejected(url, history.rejection), ""
        return self._never_seen(url, shared), ""

    def _elsewhere(self, url: str, shared: Shared) -> tuple[Why, str]:
        reason = "another node has dealt with it, and its fetch left no gap; ask there for more"
        why, target = Why(url=url, verdict="on-another-node", reason=reason), ""
        if shared.finished:
            why, target = self._finished(url, shared.finished), shared.finished.outcome.redirect
            why = replace(why, reason=f"{why.reason}; it is in another node's log")
        if (page := shared.unrendered) and page.report:
            why = replace(why, browser=why_unrendered(page.report), is_gap=bool(page.cause))
        return why, target

    def _about(self, url: str, verdict: str, reason: str, uri: CrawlURI | Rejection) -> Why:
        if uri.url != url:
            reason += f" (as {uri.url}, which counts as the same URL)"
        path = self._path_to(uri.url, uri.hops, uri.via)
        return Why(url=url, verdict=verdict, reason=reason, hops=uri.hops, via=uri.via, path=path)

    def _queued(self, url: str, uri: CrawlURI, ahead: int, queue: Queue) -> Why:
        now = time.time()
        waits = decode_state(queue.state).reason_to_wait(queue.snooze_until, now)
        if queue.snooze_until is not None and queue.snooze_until > now:
            waits += f", until {iso_second(queue.snooze_until)}"
        elif queue.snooze_until is not None and not in_use(self._job.path):
            waits = "the job to run"
        tried = f"; it has failed {counted(uri.attempts, 'time')}" if uri.attempts else ""
        reason = (
            f"it is behind {counted(ahead, 'URL')} on {queue.host}, which waits for {waits}{tried}"
        )
        why = replace(self._about(url, "queued", reason, uri), ahead=ahead, waiting_for=waits)
        if rule := self._config(url).rejected_by(uri):
            reason += f"; it will then be left out, since {meaning_of(rule)}"
            return replace(why, reason=reason, setting=change_for(rule, url, uri.hops))
        if limit := self._limit_on(queue):
            reason += f"; {'its host' if '-host-' in limit else 'the job'} has reached {limit}"
            return replace(
                why, reason=reason, setting=limit, is_gap=True, remedy=_CHANGE_SETTING, cause=limit
            )
        is_gap = queue.snooze_until is None or not in_use(self._job.path)
        return replace(
            why,
            setting=setting_for_wait(waits),
            is_gap=is_gap,
            remedy=_GO_ON * is_gap,
            cause=uri.earlier_cause * is_problem(uri.earlier_cause),
        )

    def _config(self, url: str) -> JobConfig:
        return self._job.config_for(host_of(url), list(self._store.metadata(PREFIX_METADATA)))

    def _job_limit(self) -> str:
        """The limit that has ended the last run, if any."""
        return times_in(self._store.metadata(JOB_METADATA)).limit

    def _limit_on(self, queue: Queue) -> str:
        if queue.snooze_until is not None:
            return self._job_limit()
        cause = self._store.metadata(SET_ASIDE_METADATA, [queue.host]).get(queue.host, b"").decode()
        return cause if cause.startswith("limits.") else ""

    def _finished(self, url: str, finished: Finished) -> Why:
        outcome = finished.outcome
        cause = counted_cause(outcome)
        setting = setting_behind(outcome, self._job.settings.for_url(url).fetch)
        verdict, reason = "failed", f"{outcome.cause}: {outcome.detail}"
        if outcome.status == 0:
            verdict, reason = "captured", "the crawl whose journal was recovered had fetched it"
        elif outcome.status > 0:
            # A site need have no robots.txt, so only its server's errors are failures.
            has_failed = is_failure(cause) or outcome.status in range(500, 1000)
            verdict = "failed" if has_failed or not outcome.is_answered else "captured"
            reason = _response(outcome, setting)
            for note in outcome.annotations:
                if note.startswith("unwritten:"):
                    verdict, setting = "rejected", note.partition(":")[2]
        elif disposition(outcome.status) == "failed":
            reason = "; ".join(filter(None, (reason, advice_on(outcome.cause))))
        else:
            verdict, reason = "rejected", outcome.detail
            if outcome.cause != Trap.REPEATS and (rule := rule_of(outcome)):
                reason = meaning_of(rule)
            elif outcome.cause == INTERRUPTED:
                reason = "the operator interrupted its fetch"
        return replace(
            self._about(url, verdict, one_line(reason), outcome.uri),
            cause=cause * is_problem(cause),
            remedy=_CHANGE_SETTING * (verdict == "rejected" and bool(gap_in(outcome))),
            status=outcome.status,
            time=iso_second(outcome.began or finished.logged),
            file=finished.file,
            offset=finished.offset,
            setting=setting,
        )

    def _rejected(self, url: str, link: Rejection) -> Why:
        why = self._about(url, "rejected", meaning_of(link.rule), link)
        why = replace(why, setting=change_for(link.rule, link.url, link.hops))
        if gap_in_link(link):
            return replace(why, is_gap=True, remedy=_CHANGE_SETTING, cause=link.rule)
        return why

    def _never_seen(self, url: str, shared: Shared | None) -> Why:
        if not is_fetchable(url):
            return Why(url=url, verdict="never-seen", reason="no URL of that host was tried")
        reason, setting = "no page that was read links to it", ""
        if shared:
            reason = "no node has queued it, though another may have rejected a link to it"
        elif self._job.paths.node_info.exists():
            reason = "this node has not fetched or rejected it; Redis could not be asked of others"
        if rule := self._config(url).rejected_by(CrawlURI(url, b"", Hop.LINK)):
            reason += f", and {meaning_of(rule)}"
            setting = change_for(rule, url, Hop.LINK)
        elif queued := self._store.frontier_counts().queued:
            reason += f"; {counted(queued, 'URL')} still queued might"
            setting = self._job_limit()
        causes = self._store.counts(CAUSE)
        unread = [it for name, it in causes.items() if name in (*LINKS_UNREAD, *LINKS_UNREADABLE)]
        if pages := sum(it.urls for it in unread):
            reason += f"; {counted(pages, 'page')} had links that were not read"
        for twin in _similar_urls(url):
            if self._history(twin)[1].seen:
                reason += f"; the crawl does know {twin}"
        return Why(url=url, verdict="never-seen", reason=reason, setting=setting)


def why(job: Job, text: str, cluster: Cluster = lambda host, key: None) -> Why:
    text = text.strip()
    try:
        url = normalize(text) if _HAS_SCHEME.match(text) else parse_seed(text).url
    except BadURL as error:
        raise UsageError(f"{without_password(text)!r}: {error}") from None
    if not is_fetchable(url) and not url.startswith("dns:"):
        return Why(url=url, verdict="rejected", reason=ONLY_CRAWLED)
    if not job.paths.frontier.exists():
        return Why(url=url, verdict="never-seen", reason="the job has not been started")
    with closing(Store(job.paths.frontier)) as store:
        store.database.run("BEGIN")
        route = "".join(text.partition("#")[1:])
        return with_finding(_Explainer(job, store, cluster, route).answer(url), job.paths.qa, route)
