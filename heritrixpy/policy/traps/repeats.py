"""Which patterns of links only repeat what a host has shown: filters, forms and other views.

A page is *dull* if it has no text, embed or kind of link that the host's earlier pages lacked, and
*fruitful* otherwise. It is *fenced* if it says noindex and nofollow, and *open* otherwise. Only
links on dull or fenced pages are ever cut, and only when their pattern is *spent*.
"""

import re
from array import array
from typing import TypeVar
from zlib import crc32

from msgspec import Struct

from heritrixpy.model import CrawlURI, Facts, PageMarks
from heritrixpy.policy.traps.links import Change, PageUrl, names_of, parameters_of
from heritrixpy.policy.traps.patterns import Doubt, Pattern, pattern_of
from heritrixpy.urls.parse import origin_of

T = TypeVar("T")

_MOST_FACTS = 4096
_MOST_PATTERNS = 256
_FENCED_WEIGHT = 34
"""A dull page that is fenced counts as so many that are not."""
_FENCED_AS_PROOF = 5
"""With so many dull fenced pages beside open ones, a host is taken to fence its tools."""
_FIRST_SAMPLE = 16
_SHORTEST_LIST = 20


class Score(Struct, array_like=True, gc=False):
    fruitful: int = 0
    dull: int = 0
    run: int = 0
    """The weight of the dull pages since the last fruitful one."""
    postponed: int = 0
    """The URLs that have been postponed since then."""

    def is_spent(self, doubt: Doubt, most: int) -> bool:
        if doubt is Doubt.DEAD_END:
            return self.fruitful <= 2 * self.dull + 1
        if doubt is Doubt.COMBINATION:
            return self.dull >= max(self.fruitful, 1) and self.run > 0
        if doubt is Doubt.TOOL:
            return self.dull > 2 * self.fruitful and self.run >= most
        # A pattern that has often been fruitful survives a much longer run of missing items.
        return doubt is not Doubt.NONE and self.run >= most * (1 + self.fruitful**2 // 4)


class Detour(Struct, array_like=True, gc=False):
    """A redirect whose target has yet to show what the redirect's pattern is worth."""

    pattern: int
    may_be_tool: bool
    counts_as_dull: bool


def _names(changes: list[Change]) -> list[int]:
    return [crc32(f"fetched {name}".encode()) for name in names_of(changes)]


def _keep(table: dict[int, T], key: int, value: T) -> T:
    table.pop(key, None)
    table[key] = value
    if len(table) > _MOST_PATTERNS:
        del table[next(iter(table))]
    return value


def label_in(evidence: str) -> str:
    """The label of the pattern that `RepeatMemory.evidence` has given that text for."""
    found = re.search(r"with its pattern, (\S+), ", evidence)
    return found[1] if found else "dead-ends"


class RepeatMemory(Struct, array_like=True):
    facts: bytes = b""
    """Hashes of four bytes, the longest unseen first. What is forgotten only costs requests."""
    scores: dict[int, Score] = {}
    redirects: dict[int, Detour] = {}
    """By the hash of the target."""
    has_open_pages: bool = False
    dull_fenced_pages: int = 0

    def spent_pattern(self, uri: CrawlURI, most: int) -> Pattern | None:
        """Returns the URL's pattern, if that is reason enough not to fetch it."""
        pattern = self._pattern_of(uri) if uri.found_on else None
        if pattern and self.scores.get(pattern.key, Score()).is_spent(pattern.doubt, most):
            return pattern
        return None

    def takes_sample(self, pattern: Pattern) -> bool:
        """Whether to fetch a URL of a spent pattern all the same. Each gap is twice the last."""
        score = self.scores.get(pattern.key)
        if not score or pattern.doubt is Doubt.DEAD_END:
            return False
        score.postponed += 1
        first = _FIRST_SAMPLE * (1 if pattern.doubt is Doubt.REPEAT else 8)
        return score.postponed >= first and score.postponed.bit_count() == 1

    def evidence(self, pattern: Pattern) -> str:
        if pattern.doubt is Doubt.DEAD_END:
            return "it is another view from a noindex, nofollow page that led to nothing new"
        score = self.scores[pattern.key]
        verdict = "said noindex, nofollow" if pattern.doubt is Doubt.TOOL else "had nothing new"
        pages = score.dull + score.fruitful
        return f"{score.dull} of {pages} pages with its pattern, {pattern.text}, {verdict}"

    def is_spent_list(self, links: list[CrawlURI], most: int) -> bool:
        """Whether nearly all of a page's links are tools of spent patterns."""
        if len(links) < _SHORTEST_LIST or not self._fences_tools:
            return False
        unsettled = {detour.pattern for detour in self.redirects.values()}
        spent = filter(None, (self.spent_pattern(link, most) for link in links))
        tools = sum(it.doubt is Doubt.TOOL and it.key not in unsettled for it in spent)
        return tools >= 0.8 * len(links)

    def learn_redirect(self, uri: CrawlURI, target: str) -> None:
        """A redirect within the site counts as dull for now, unless its pattern is mostly not."""
        source = self.redirects.pop(crc32(uri.url.encode()), None)
        if uri.found_on and (pattern := self._pattern_of(uri)):
            is_own = target.startswith(origin_of(uri.url) + "/")
            score = self.scores.get(pattern.key, Score())
            is_dull = is_own and score.fruitful <= score.dull
            if is_dull or not is_own:
                self._count(pattern.key, is_dull, bool(uri.found_on & PageMarks.FENCED))
            self._see(_names(PageUrl(uri.via).changes(uri.url)))
            source = Detour(pattern.key, pattern.doubt is Doubt.TOOL, is_dull) if is_own else None
        if source:
            _keep(self.redirects, crc32(target.encode()), source)

    def learn(self, uri: CrawlURI, facts: Facts | None, is_fenced: bool, is_missing: bool) -> int:
        """Returns the page's `PageMarks`. A page without facts counts as fruitful."""
        pattern = self._pattern_of(uri) if facts or uri.found_on else None
        is_dull, leads_on = False, True
        if facts:
            names = _names(PageUrl(uri.via).changes(uri.url)) if pattern else []
            known = self._see([*facts.bare, *facts.written, *facts.leads, *names])
            pairs = zip(facts.written, facts.bare, strict=True)
            leads_on = not is_missing and not known.issuperset(facts.leads)
            is_dull = is_missing or not (leads_on or any(map(known.isdisjoint, pairs)))
            self.dull_fenced_pages += is_dull and is_fenced
        is_tool = False
        if pattern and (facts or pattern.key in self.scores or pattern.doubt is not Doubt.NONE):
            is_tool = pattern.doubt is Doubt.TOOL and is_fenced
            self._count(pattern.key, is_dull or is_tool, is_fenced)
        if detour := self.redirects.pop(crc32(uri.url.encode()), None):
            is_tool = detour.may_be_tool and is_fenced
            if detour.counts_as_dull and (score := self.scores.get(detour.pattern)):
                score.dull = max(score.dull - 1, 0)
            self._count(detour.pattern, is_dull or is_tool, is_fenced)
        # New text makes a page worth having, but does not make its links worth following.
        is_view = is_fenced and self._fences_tools and len(parameters_of(uri.url)) > 1
        standing = PageMarks.DULL * (is_dull or (is_view and not leads_on))
        if facts and is_fenced:
            standing |= PageMarks.FENCED | PageMarks.TOOL * is_tool
            standing |= PageMarks.DEEP * bool(uri.found_on & PageMarks.FENCED)
            standing |= PageMarks.DEEPER * bool(uri.found_on & PageMarks.DEEP)
        return standing

    @property
    def _fences_tools(self) -> bool:
        return self.has_open_pages and self.dull_fenced_pages >= _FENCED_AS_PROOF

    def _pattern_of(self, uri: CrawlURI) -> Pattern | None:
        return pattern_of(uri, self._new_among, self._fences_tools)

    def _new_among(self, changes: list[Change]) -> list[Change]:
        names = (array("I", [name]).tobytes() for name in _names(changes))
        return [it for it, name in zip(changes, names, strict=True) if name not in self.facts]

    def _see(self, facts: list[int]) -> set[int]:
        """Remembers the facts. Returns those that were known."""
        earlier, recent = array("I", self.facts), dict.fromkeys(facts)
        kept = [fact for fact in earlier if fact not in recent]
        self.facts = array("I", [*kept, *recent][-_MOST_FACTS:]).tobytes()
        return recent.keys() & earlier

    def _count(self, key: int, is_dull: bool, is_fenced: bool) -> None:
        score = _keep(self.scores, key, self.scores.get(key) or Score())
        if is_dull:
            score.dull += 1
            score.run += _FENCED_WEIGHT if is_fenced else 1
        else:
            score.fruitful += 1
            score.run = score.postponed = 0
