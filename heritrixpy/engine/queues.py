"""Looking into a frontier's queues, and taking URLs out of them."""

from collections.abc import AsyncIterator, Callable, Mapping

from msgspec.structs import replace

from heritrixpy.engine.loop import Loop
from heritrixpy.engine.visit import Visit
from heritrixpy.frontier.advice import setting_for_wait
from heritrixpy.frontier.host import decode_state
from heritrixpy.frontier.interface import Frontier, Queue, Queues
from heritrixpy.frontier.problems import DELETED, out_of_scope
from heritrixpy.job.status import HostQueue, Why
from heritrixpy.model import CrawlURI, Failure, FetchStatus, Outcome, Result
from heritrixpy.urls.parse import host_of
from heritrixpy.util.errors import UsageError
from heritrixpy.util.patterns import Pattern
from heritrixpy.util.text import iso_second

_PAGE = 1000
_DELETED = Failure(FetchStatus.DELETED, DELETED, "the operator took it out of the queue")


def describe(queue: Queue, visits: Mapping[str, Visit] | None, now: float) -> HostQueue:
    """Says what a host's queue waits for. `visits` is None if the job is not running."""
    if visit := (visits or {}).get(queue.host):
        return describe_visit(visit, queue.length)
    is_due = queue.snooze_until is not None and queue.snooze_until <= now
    reason = decode_state(queue.state).reason_to_wait(queue.snooze_until, now)
    if is_due and visits is None:
        reason = "the job to run"
    until = "" if is_due or queue.snooze_until is None else iso_second(queue.snooze_until)
    return HostQueue(queue.host, queue.length, reason, until)


def describe_visit(visit: Visit, length: int = 0) -> HostQueue:
    activity, url = visit.session.activity, visit.current.url if visit.current else ""
    reason = activity.waiting_for or ("a response" if url else "the next commit")
    until = iso_second(activity.until) if activity.until else ""
    return HostQueue(visit.session.host, length, reason, until, url)


def with_present_wait(why: Why, visits: Mapping[str, Visit]) -> Why:
    """Says what a queued URL's host waits for at this moment, which the last commit cannot tell."""
    if not (why.waiting_for and (visit := visits.get(host_of(why.url)))):
        return why
    now = describe_visit(visit)
    waits = now.waiting_for + (f", until {now.until}" if now.until else "")
    reason = why.reason.replace(f"waits for {why.waiting_for}", f"waits for {waits}")
    is_of_wait = why.setting == setting_for_wait(why.waiting_for)
    setting = setting_for_wait(waits) if is_of_wait else why.setting
    return replace(why, reason=reason, waiting_for=waits, setting=setting)


async def all_queues(frontier: Queues) -> AsyncIterator[Queue]:
    after = ""
    while page := await frontier.queues(after, _PAGE):
        after = page[-1].host
        for queue in page:
            yield queue


def _matching(page: list[CrawlURI], pattern: Pattern) -> list[CrawlURI]:
    found = []
    for uri in page:
        if pattern.search(uri.url):
            found.append(uri)
        if pattern.has_timed_out:
            raise UsageError(f"the pattern takes too long on {uri.url}; avoid nested repeats in it")
    return found


async def matching(frontier: Queues, pattern: Pattern) -> AsyncIterator[list[CrawlURI]]:
    async for queue in all_queues(frontier):
        after = 0
        while page := await frontier.queued(queue.host, after, _PAGE):
            after = page[-1].ticket
            yield _matching(page, pattern)


async def delete_matching(loop: Loop, frontier: Frontier, pattern: Pattern) -> int:
    """Deletes the queued URLs that match, and logs each as -6000. A fetch under way finishes."""
    return await _withdraw(
        loop, frontier, lambda page: [(uri, _DELETED) for uri in _matching(page, pattern)]
    )


async def drop_rejected(loop: Loop, frontier: Frontier) -> int:
    """Logs the queued URLs that the scope now rejects, since their turn may be far off."""
    rejected_by = loop.context.config.rejected_by
    return await _withdraw(
        loop,
        frontier,
        lambda page: [(uri, out_of_scope(rule)) for uri in page if (rule := rejected_by(uri))],
    )


async def _withdraw(
    loop: Loop,
    frontier: Frontier,
    choose: Callable[[list[CrawlURI]], list[tuple[CrawlURI, Failure]]],
) -> int:
    count, pending = 0, 0
    async for queue in all_queues(frontier):
        after = 0
        while True:
            # No commit cycle may move the URLs between reading and withdrawing them.
            async with loop.commit_lock():
                page = await frontier.queued(queue.host, after, _PAGE)
                visit = loop.visits.get(queue.host)
                for uri, failure in choose(page):
                    if not visit or visit.withdraw(uri):
                        loop.context.transaction.finish(Result(Outcome.of_failure(uri, failure)))
                        pending += 1
                if pending:
                    await loop.commit()
            count, pending = count + pending, 0
            if len(page) < _PAGE:
                break
            after = page[-1].ticket
    return count
