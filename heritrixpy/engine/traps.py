"""Applies what a host's pages have shown of traps to the links of each new page."""

import secrets
from collections import Counter
from urllib.parse import unquote

from msgspec.structs import replace

from heritrixpy.engine.context import CrawlContext
from heritrixpy.engine.prerequisites import robots_refusal
from heritrixpy.engine.session import HostSession
from heritrixpy.fetch.fetcher import for_probe
from heritrixpy.job.config import JobConfig
from heritrixpy.model import (
    Capture,
    CrawlURI,
    Failure,
    FetchStatus,
    Hop,
    Outlink,
    PageMarks,
    Result,
    Trap,
    TrapSignal,
)
from heritrixpy.policy.traps.guesses import learn_from_guess
from heritrixpy.policy.traps.memory import TrapMemory
from heritrixpy.policy.traps.patterns import Pattern
from heritrixpy.policy.traps.signals import shape
from heritrixpy.settings.schema import Settings
from heritrixpy.urls.parse import origin_of, target_of
from heritrixpy.util.spool import discard

_LASTING = (200, 404, 410)
"""Other answers say nothing of what a URL holds."""


def _has_items(url: str, outlinks: list[Outlink]) -> bool:
    """Whether a page has a new embed, or a new link that is neither like it nor a view of it."""
    kind, target = shape(url), target_of(url)
    return any(
        link.hop == Hop.EMBED or (shape(link.url) != kind and target not in unquote(link.url))
        for link in outlinks
        if not link.rejected_by
    )


def _with_standing(session: HostSession, result: Result) -> Result:
    """Learns whether a page brought anything new, and notes that for its outlinks."""
    memory, outcome, uri = session.state.traps.repeats, result.outcome, result.outcome.uri
    is_fenced = bool(result.standing)
    if not is_fenced and outcome.status == 200 and outcome.mime == "text/html":
        memory.has_open_pages = True
    if not (result.facts or is_fenced or uri.found_on or memory.redirects):
        return result
    standing = 0
    if outcome.redirect:
        memory.learn_redirect(uri, outcome.redirect)
        standing = uri.found_on & ~PageMarks.POSTPONED
    elif outcome.status in _LASTING and (outcome.status != 200 or not outcome.cause):
        standing = memory.learn(uri, result.facts, is_fenced, outcome.status != 200)
    if standing & PageMarks.FENCED:
        links = [
            uri.leading_to(link.url, link.key, link.hop, found_on=standing)
            for link in result.outlinks
            if link.hop == Hop.LINK and not link.rejected_by
        ]
        most = session.context.config.settings.for_url(uri.url).traps.repeat_pages
        standing |= PageMarks.TOOL * memory.is_spent_list(links, most)
    return replace(result, facts=None, standing=standing)


def postpone_repeat(session: HostSession, uri: CrawlURI) -> None:
    """Moves a URL behind the samples of its pattern, which may yet show that it is wanted."""
    session.context.transaction.retry(replace(uri, found_on=uri.found_on | PageMarks.POSTPONED))
    session.changed = True


def cut_repeat(session: HostSession, uri: CrawlURI, pattern: Pattern) -> Failure:
    session.context.transaction.count_trap(Trap.REPEATS, uri.url, pattern.label)
    evidence = session.state.traps.repeats.evidence(pattern)
    return Failure(FetchStatus.OUT_OF_SCOPE, Trap.REPEATS, evidence)


def cut_traps(session: HostSession, result: Result) -> Result:
    """Learns from a response, and rejects those of its links that lead deeper into a trap."""
    memory, uri = session.state.traps, result.outcome.uri
    if uri.hops.endswith(Hop.GUESS):
        learn_from_guess(memory, uri, result.outcome.status)
    result = _with_standing(session, result)
    if not result.signals and not memory.session_slots:
        return result
    outlinks = cut_links(session.context, memory, uri, result.signals, result.outlinks)
    return replace(result, outlinks=outlinks)


def cut_links(
    context: CrawlContext,
    memory: TrapMemory,
    uri: CrawlURI,
    signals: list[TrapSignal],
    links: list[Outlink],
) -> list[Outlink]:
    """`links` are those of the page that are news to the crawl."""
    settings = context.config.settings.for_url(uri.url).traps
    if memory.session_slots:
        memory.doubt_sessions(settings.session_repeats)
    slots = memory.session_slots
    cuts: dict[str, str] = {}
    for signal in signals:
        if signal.trap == Trap.CHAIN:
            urls = memory.cut_chain(
                signal, len(uri.hops), _has_items(uri.url, links), settings.chain_pages
            )
        else:
            urls = memory.cut(signal, settings)
        cuts |= dict.fromkeys(urls, signal.trap)
    if memory.session_slots != slots:
        context.transaction.count_trap(Trap.SESSION, uri.url)
    outlinks = [
        # A real list may look like a chain for a long time, so that cut is a gap.
        replace(link, rejected_by=cuts[link.url], is_wanted=cuts[link.url] == Trap.CHAIN)
        if link.url in cuts and link.rejected_by in ("", "scope.max-hops")
        else link
        for link in links
    ]
    if settings.session_repeats and memory.session_slots:
        outlinks = _merge_sessions(context.config, memory, uri, outlinks)
    return outlinks


def _merge_sessions(
    config: JobConfig, memory: TrapMemory, page: CrawlURI, links: list[Outlink]
) -> list[Outlink]:
    """Gives links that differ only in a session id one key.

    One page gives one session, so links of a page that differ only in the token name different
    things. Each merged link is also kept as a rejection, which a change of settings can take up.
    """
    root = origin_of(page.url) + "/"
    own = (
        it.url
        for it in links
        if it.url.startswith(root) and it.hop != Hop.REDIRECT and not it.stream
    )
    bare = {url: without for url in own if (without := memory.without_sessions(url)) != url}
    variants = Counter(without for url, without in bare.items() if url != page.url)
    merged = []
    for link in links:
        if link.url in bare and variants[bare[link.url]] <= 1:
            if not link.rejected_by:
                merged.append(replace(link, rejected_by=Trap.SESSION))
            link = replace(link, key=config.key(bare[link.url]))
        merged.append(link)
    return merged


async def try_made_up_path(session: HostSession, settings: Settings) -> None:
    """Requests a path that cannot exist, to tell a soft 404 from look-alike directories."""
    memory = session.state.traps
    assert memory.to_test
    content, directory = memory.to_test
    url = f"{directory}no-such-page-{secrets.token_hex(4)}/"
    if not await robots_refusal(session, url, settings):
        answer = await session.fetch(CrawlURI(url, b""), for_probe(settings))
        if isinstance(answer, Capture):
            discard(answer.body)
            memory.tested(content, answer.status == 200)
    memory.to_test = None
