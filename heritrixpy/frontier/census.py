"""The gaps that no outcome shows: links that were not followed, and queues that were set aside.

Any of them may yet be filled by another page or another try, so they are counted when a run ends.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from heritrixpy.frontier import qa_gaps
from heritrixpy.frontier.advice import advice_on, change_for, meaning_of
from heritrixpy.frontier.counts import example_of
from heritrixpy.frontier.gaps import (
    NOT_FOLLOWED,
    NOT_RENDERED,
    SET_ASIDE_METADATA,
    gap_in_link,
    is_excluded_embed,
)
from heritrixpy.frontier.host import decode_state
from heritrixpy.frontier.interface import JOB_METADATA, SESSION_METADATA, Queue
from heritrixpy.frontier.problems import EXCLUSIONS, counted_cause, is_problem
from heritrixpy.frontier.progress import Census, Problem, left_by_limit, times_in
from heritrixpy.frontier.renders import RenderTask
from heritrixpy.frontier.store import Store
from heritrixpy.model import (
    BOT_CHALLENGE,
    LOGGED_OUT,
    LOGIN_REQUIRED,
    PROFILE_ONLY,
    SIGN_OUT,
    CrawlURI,
    FetchStatus,
    Hop,
    Outcome,
    Rejection,
    disposition,
)
from heritrixpy.urls.parse import host_of

MOST_UNFETCHED = 100_000
"""Queued URLs that are listed one by one."""

UNLISTED_PAGES = "unlisted-pages"
STILL_QUEUED = "still-queued"

_NO_WAY_ON = (LOGGED_OUT, LOGIN_REQUIRED, BOT_CHALLENGE)
_OF_ONE_LINK = (PROFILE_ONLY, "scope.max-repetitions", "scope.max-path-depth")
"""Rules that reject some of a seed's links, and say nothing of its others."""
_MOST_SIGN_OUT_LINKS = 20
_PAGE = 1000


class Unfetched(NamedTuple):
    cause: str
    uri: CrawlURI


class _Counter:
    def __init__(self) -> None:
        self._problems: dict[str, Problem] = {}
        self._urls: Counter[str] = Counter()

    def add(self, problem: Problem) -> None:
        self._problems.setdefault(problem.cause, problem)
        self._urls[problem.cause] += problem.urls

    def add_link(self, link: Rejection) -> None:
        """Only a rule's first link is described, since there may be millions."""
        if link.rule in self._problems:
            self._urls[link.rule] += 1
        else:
            self.add(_of_link(link))

    def result(self) -> list[Problem]:
        problems = (replace(it, urls=self._urls[it.cause]) for it in self._problems.values())
        return sorted(problems, key=lambda it: (-it.urls, it.cause))


def _queues(store: Store, only_retired: bool, start: str = "") -> Iterator[tuple[Queue, str]]:
    """Yields the queues from the host `start` on, each with why its URLs are not fetched."""
    limit = times_in(store.metadata(JOB_METADATA)).limit
    page = [store.queue_of(start)] if start else store.queues("", _PAGE)
    while page:
        causes = store.metadata(SET_ASIDE_METADATA, [it.host for it in page])
        for queue in page:
            # A host that is down stays so while it waits for its next try.
            is_down = queue.host in causes and decode_state(queue.state).is_down
            if queue.snooze_until is None or is_down:
                yield queue, causes.get(queue.host, b"set-aside").decode()
            elif not only_retired:
                yield queue, limit or STILL_QUEUED
        page = store.queues(page[-1].host, _PAGE)


def unfetched(
    store: Store, is_running: bool, host: str = "", ticket: int = 0
) -> Iterator[Unfetched]:
    """The queued URLs that are gaps, after `ticket` on `host`.

    While a job runs, those are only the ones that are set aside. One that has been queued again is
    left out, since its last outcome or the finding of `qa` still shows it.
    """
    found = qa_gaps.queued_keys(store.database.path)
    for queue, cause in _queues(store, is_running, host):
        after = ticket if queue.host == host else 0
        while page := store.queued(queue.host, after, _PAGE):
            after = page[-1].ticket
            for uri in page:
                if not (is_problem(uri.earlier_cause) or uri.key in found):
                    yield Unfetched(cause, uri)


def unrendered(
    store: Store, is_running: bool, after: int = 0
) -> Iterator[tuple[int, str, RenderTask]]:
    """The pages that were to be rendered and were not, or not to their end, with the causes."""
    limit = times_in(store.metadata(JOB_METADATA)).limit
    for number, task in store.renders.gaps(is_running, after):
        yield number, task.cause or limit or STILL_QUEUED, task


def unlisted_pages(store: Store) -> int:
    """The pages in the render queues of a cluster's nodes that `unrendered` does not know."""
    return int(store.metadata(JOB_METADATA, [UNLISTED_PAGES]).get(UNLISTED_PAGES, 0))


def _of_link(link: Rejection) -> Problem:
    advice = f"to follow it: {change_for(link.rule, link.url, link.hops)}"
    return Problem(link.rule, 1, link.url, f"{meaning_of(link.rule)} (on {link.via})", advice)


def _of_queue(store: Store, queue: Queue, cause: str) -> Problem:
    first = next((uri.url for uri in store.queued(queue.host, 0, 1)), queue.host)
    if cause.startswith("limits."):
        return left_by_limit(cause, queue.length, first)
    if cause == STILL_QUEUED:
        return Problem(cause, queue.length, first, "", "resume the job")
    advice = advice_on(cause) or "resume the job to try it again"
    detail = f"its host is set aside with its queue, after {cause}"
    return Problem(f"set-aside:{cause}", queue.length, first, detail, advice)


def _of_queues(store: Store, with_all: bool) -> Iterator[Problem]:
    """What is set aside or past a limit, less the URLs that count as problems already."""
    again = Counter(
        host_of(it.uri.url) for it in store.queued_again() if is_problem(counted_cause(it))
    )
    has_limit = bool(times_in(store.metadata(JOB_METADATA)).limit)
    for queue, cause in _queues(store, only_retired=not (has_limit or with_all)):
        if (urls := queue.length - again[queue.host]) > 0:
            yield replace(_of_queue(store, queue, cause), urls=urls)


def _of_seed(outcome: Outcome) -> Problem:
    url, advice = outcome.uri.url, advice_on(outcome.cause)
    if outcome.status == FetchStatus.OUT_OF_SCOPE:
        advice = meaning_of(outcome.detail.removeprefix("by "))
    elif outcome.status in (404, 410):
        advice = "the server has no such page; check the seed's spelling"
    detail = f"it redirects to {url}" if outcome.uri.hops else ""
    return Problem(outcome.cause, 1, outcome.uri.source or url, detail, advice)


def _sign_out_links(store: Store) -> list[str]:
    """Returns an avoided sign-out link for each path, since one may really be a page."""
    by_path: dict[str, str] = {}
    for link in store.rejected_by(SIGN_OUT) if store.metadata(SESSION_METADATA) else ():
        by_path.setdefault(link.url.partition("?")[0], link.url)
        if len(by_path) == _MOST_SIGN_OUT_LINKS:
            break
    return sorted(by_path.values())


def take_census(store: Store, with_all_queues: bool = False) -> Census:
    problems, dead_ends = _Counter(), _Counter()
    seeds: set[str] = set()
    for link in store.rejected_gaps():
        problems.add_link(link)
        is_from_seed = not link.hops[:-1].strip(Hop.REDIRECT) and link.rule not in _OF_ONE_LINK
        if is_from_seed and gap_in_link(link) == NOT_FOLLOWED and link.via not in seeds:
            seeds.add(link.via)
            detail = f"{link.url} is not followed: {meaning_of(link.rule)}"
            dead_ends.add(replace(_of_link(link), example=link.via, detail=detail))
    for problem in _of_queues(store, with_all_queues):
        problems.add(problem)
    examples: dict[str, str] = {}
    for _, task in store.renders.gaps(is_running=False):
        if task.report and task.cause:
            examples.setdefault(task.cause, f"{task.url} {task.report.detail}".rstrip())
        else:
            detail = (task.report and task.report.detail) or "the job ended before it was rendered"
            problems.add(Problem(NOT_RENDERED, 1, task.url, detail, "resume the job"))
    if more := unlisted_pages(store):
        problems.add(Problem(NOT_RENDERED, more, "", "", "resume the job"))
    excluded_embeds = sum(map(is_excluded_embed, store.rejected_by(*EXCLUSIONS)))
    for outcome in store.problems():
        excluded_embeds += is_excluded_embed(outcome)
        if not outcome.uri.is_prerequisite:
            examples.setdefault(outcome.cause, example_of(outcome))
        # A network failure is left out, since the list of problems explains it.
        is_barren = outcome.status >= 400 or outcome.cause in _NO_WAY_ON
        if outcome.uri.seed and (is_barren or disposition(outcome.status) == "disregarded"):
            dead_ends.add(_of_seed(outcome))
    return Census(
        problems=problems.result(),
        dead_ends=[it for it in dead_ends.result() if it.advice],
        examples=examples,
        excluded_embeds=excluded_embeds,
        sign_out_links=_sign_out_links(store),
    )
