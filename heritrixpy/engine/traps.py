"""Where a host's memory of traps meets its visit."""

import secrets
from urllib.parse import unquote

from msgspec.structs import replace

from heritrixpy.engine.connectivity import for_probe
from heritrixpy.engine.session import HostSession
from heritrixpy.model import Capture, CrawlURI, Hop, Result, Trap
from heritrixpy.policy.traps.signals import shape
from heritrixpy.settings.schema import Settings
from heritrixpy.urls.parse import origin_of, target_of
from heritrixpy.util.spool import discard


def _has_items(result: Result) -> bool:
    """Whether a page has new links of another kind than itself, and not just to views of itself."""
    url = result.outcome.uri.url
    kind, target = shape(url), target_of(url)
    return any(
        not link.rejected_by and shape(link.url) != kind and target not in unquote(link.url)
        for link in result.outlinks
    )


def cut_traps(session: HostSession, result: Result) -> Result:
    memory, rules, uri = session.state.traps, session.context.config, result.outcome.uri
    if uri.hops.endswith(Hop.GUESS):
        memory.wrong_guesses += result.outcome.status >= 400
        memory.right_guesses += result.outcome.status < 300
    if not result.signals and not memory.session_slots:
        return result
    settings, slots = rules.settings.for_url(uri.url).traps, memory.session_slots
    cuts: dict[str, str] = {}
    for signal in result.signals:
        if signal.trap == Trap.CHAIN:
            urls = memory.cut_chain(signal, len(uri.hops), _has_items(result), settings.chain_pages)
        else:
            urls = memory.cut(signal, settings)
        cuts |= dict.fromkeys(urls, signal.trap)
    if memory.session_slots != slots:
        session.context.transaction.count_trap(Trap.SESSION, uri.url)
    root, outlinks = origin_of(uri.url) + "/", []
    for link in result.outlinks:
        if link.url in cuts and link.rejected_by in ("", "scope.max-hops"):
            # A list may look like a chain for a long time, so that cut is a gap.
            link = replace(link, rejected_by=cuts[link.url], is_wanted=cuts[link.url] == Trap.CHAIN)
        elif settings.session_repeats and link.url.startswith(root) and link.hop != Hop.REDIRECT:
            link = replace(link, key=rules.key(memory.without_sessions(link.url)))
        outlinks.append(link)
    return replace(result, outlinks=outlinks)


async def try_made_up_path(session: HostSession, settings: Settings) -> None:
    """Look-alike directories and a page that is served for any path differ in nothing else."""
    memory = session.state.traps
    assert memory.to_test
    content, directory = memory.to_test
    url = f"{directory}no-such-page-{secrets.token_hex(4)}/"
    robots = session.robots.get(origin_of(url))
    if settings.robots.policy != "obey" or not (robots and robots.forbidding(target_of(url))):
        answer = await session.fetch(CrawlURI(url, b""), for_probe(settings))
        if isinstance(answer, Capture):
            discard(answer.body)
            memory.tested(content, answer.status == 200)
    memory.to_test = None
