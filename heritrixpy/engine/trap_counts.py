"""Counts again what traps have cut off, since a setting or another page may have let it in."""

from heritrixpy.engine.loop import Loop
from heritrixpy.engine.rejudging import Rejudge
from heritrixpy.frontier.counts import CAUSE, TOTAL, TRAP, UrlCounts, count_trap, is_cut_off
from heritrixpy.frontier.interface import Frontier, UrlCount
from heritrixpy.frontier.problems import SCOPE_LIMITS
from heritrixpy.model import Trap
from heritrixpy.policy.traps.repeats import label_in

_PAGE = 5000


async def _still_cut(frontier: Frontier, causes: set[str]) -> UrlCounts:
    """`causes` are those with which a queued URL was cut."""
    counts: UrlCounts = {}
    after = b""
    while links := await frontier.rejections(after, _PAGE, ("traps.", "scope.max-")):
        after = links[-1].key
        for link in filter(is_cut_off, links):
            count_trap(counts, link.rule, link.url)
    for cause in sorted(causes):
        number = 0
        while page := await frontier.outcomes(number, _PAGE, cause):
            number = page[-1][0]
            for outcome in (it.outcome for _, it in page):
                pattern = label_in(outcome.detail) if cause == Trap.REPEATS else ""
                count_trap(counts, cause, outcome.uri.url, pattern)
    return counts


async def recount_traps(loop: Loop, frontier: Frontier, rejudge: Rejudge | None = None) -> None:
    """`rejudge` knows which limits have just been raised.

    In a cluster, each node corrects its own share of the counts.
    """
    async with loop.commit_lock():
        await loop.commit()
        stored = await frontier.own_counts(TRAP)
        causes = (await frontier.own_counts(CAUSE)).keys() & {Trap.REPEATS, *SCOPE_LIMITS}
        if not (stored or causes):
            return
        counts = await _still_cut(frontier, causes)
        counts.pop((TOTAL, "trapped"), None)
        for name, old in stored.items():
            settings = loop.context.config.settings.for_url(old.example).traps
            # A session id is counted as it is learned, and leaves no link that is cut.
            stands = name.split()[1] == Trap.SESSION and settings.session_repeats
            if not stands or (rejudge and rejudge.raised_by(Trap.SESSION, old.example)):
                counts.setdefault((TRAP, name), UrlCount()).urls -= old.urls
        changed = {place: it for place, it in counts.items() if it.urls}
        if changed:
            changed[TOTAL, "trapped"] = UrlCount(sum(it.urls for it in changed.values()))
            loop.context.transaction.add_counts(changed)
            await loop.commit()
