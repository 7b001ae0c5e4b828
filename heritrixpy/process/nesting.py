"""Ends embeds that nest for ever, as when each style sheet or frame names new ones.

A limit on depth ends a chain, but not a tree, which doubles at each level. So each seed also has an
allowance of deep embeds that bring further ones, which grows with its shallow documents.

Each worker keeps its own count, which starts again with each run. A cluster's node, or a later run,
may get a site's deep embeds without ever seeing the pages. So an embed from another site adds to
the allowance too, unless it is very deep.
"""

from heritrixpy.model import CrawlURI, Hop
from heritrixpy.policy.scope.hops import since_link
from heritrixpy.urls.parse import host_of, site_of

TOO_DEEP = "scope.max-trans-hops"
TOO_SPECULATIVE = "scope.max-speculative-hops"
NESTING_HOPS = Hop.EMBED + Hop.INFERRED
NESTING_HOPS_OUTSIDE = NESTING_HOPS + Hop.GUESS
"""Outside the scope, nothing else ends a chain of guesses that are right."""

_USUAL_DEPTH = 3
_DEEPEST_ARRIVAL = 6
_MOST_DEPTH = 100
_ALLOWANCE = 500
_EARNED = 5
_MOST_SEEDS = 10_000


def _earns(uri: CrawlURI, depth: int) -> bool:
    if depth < _USUAL_DEPTH:
        return True
    return depth <= _DEEPEST_ARRIVAL and site_of(host_of(uri.url)) != site_of(host_of(uri.via))


class Nesting:
    def __init__(self) -> None:
        self._left: dict[str, int] = {}
        """What is left of each seed's allowance, the most recently used last."""

    def admits(self, uri: CrawlURI, nesting_hops: str) -> bool:
        """Counts a document that has new embeds. Returns whether they may be fetched."""
        depth = sum(map(since_link(uri.hops).count, nesting_hops))
        left = self._left.pop(uri.source, _ALLOWANCE) + _EARNED * _earns(uri, depth)
        is_paid = _USUAL_DEPTH <= depth < _MOST_DEPTH and left > 0
        self._left[uri.source] = left - is_paid
        if len(self._left) > _MOST_SEEDS:
            del self._left[next(iter(self._left))]
        return depth < _USUAL_DEPTH or is_paid
