"""Ends embeds that nest for ever, as when each style sheet or frame names new ones.

A limit on depth ends a chain, but not a tree, which doubles at each level. So each seed also has an
allowance of deep embeds that bring further ones, which grows with its pages. Each worker keeps its
own count, which starts again with each run.
"""

from heritrixpy.model import CrawlURI, Hop

TOO_DEEP = "scope.max-trans-hops"
NESTING_HOPS = (Hop.EMBED, Hop.INFERRED)

_USUAL_DEPTH = 3
_MOST_DEPTH = 100
_ALLOWANCE = 500
_FOR_EACH_PAGE = 5
_MOST_SEEDS = 10_000


def depth_of(hops: str) -> int:
    """The embeds since the last link."""
    tail = hops.rpartition(Hop.LINK)[2].rpartition(Hop.SITEMAP)[2]
    return sum(map(tail.count, NESTING_HOPS))


class Nesting:
    def __init__(self) -> None:
        self._left: dict[str, int] = {}
        """What is left of each seed's allowance, the most recently used last."""

    def admits(self, uri: CrawlURI) -> bool:
        """Counts a document that has new embeds. Returns whether they may be fetched."""
        depth = depth_of(uri.hops)
        left = self._left.pop(uri.source, _ALLOWANCE) + (0 if depth else _FOR_EACH_PAGE)
        is_paid = _USUAL_DEPTH <= depth < _MOST_DEPTH and left > 0
        self._left[uri.source] = left - is_paid
        if len(self._left) > _MOST_SEEDS:
            del self._left[next(iter(self._left))]
        return depth < _USUAL_DEPTH or is_paid
