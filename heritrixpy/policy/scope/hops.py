"""Rules about the path that led to a URL. An option that is left out comes from [scope]."""

from heritrixpy.model import Hop
from heritrixpy.policy.scope.rule import Candidate, Context, Decide, HopsRule
from heritrixpy.settings.schema import Count

_MOST_HOPS = 5000
"""The limit when none is set. It ends a trap that generates new pages for ever."""


class TooManyHops(HopsRule, frozen=True):
    """Reject a hop path that is longer than `max-hops`."""

    max_hops: Count | None = None

    def bind(self, context: Context) -> Decide:
        limits = self.max_hops, context.settings.max_hops, _MOST_HOPS
        most = next(limit for limit in limits if limit is not None)
        return lambda candidate: False if len(candidate.hops) > most else None


def since_link(hops: str) -> str:
    """The hops since the last link."""
    return hops.rpartition(Hop.LINK)[2].rpartition(Hop.SITEMAP)[2]


class TooManyGuesses(HopsRule, frozen=True):
    """Reject more than `scope.max-speculative-hops` guesses after the last link."""

    def bind(self, context: Context) -> Decide:
        most = context.settings.max_speculative_hops
        if most is None:
            return lambda candidate: None
        return lambda it: False if since_link(it.hops).count(Hop.GUESS) > most else None


class Transclusion(HopsRule, frozen=True):
    """Accept what a page needs, wherever it is: the embeds and redirects after the last link."""

    max_trans_hops: Count | None = None
    max_speculative_hops: Count | None = None

    def bind(self, context: Context) -> Decide:
        limits = self.max_trans_hops, context.settings.max_trans_hops, _MOST_HOPS
        most_embeds = next(limit for limit in limits if limit is not None)
        unset = _MOST_HOPS if context.settings.default_rules else 1  # Heritrix has 1.
        limits = self.max_speculative_hops, context.settings.max_speculative_hops, unset
        most_guesses = next(limit for limit in limits if limit is not None)

        def decide(candidate: Candidate) -> bool | None:
            tail = since_link(candidate.hops)
            if not tail or not most_embeds or len(tail) - tail.count(Hop.REDIRECT) > most_embeds:
                return None
            return tail.count(Hop.GUESS) <= most_guesses or None

        return decide


class TooManyRedirects(HopsRule, frozen=True):
    """Reject more than `max-redirects` redirects in a row."""

    max_redirects: Count | None = None

    def bind(self, context: Context) -> Decide:
        most = context.settings.max_redirects if self.max_redirects is None else self.max_redirects

        def decide(candidate: Candidate) -> bool | None:
            hops = candidate.hops
            return False if len(hops) - len(hops.rstrip(Hop.REDIRECT)) > most else None

        return decide


class PrerequisiteAccept(HopsRule, frozen=True):
    """Accept DNS look-ups and robots.txt."""

    def bind(self, context: Context) -> Decide:
        return lambda candidate: candidate.hops.endswith(Hop.PREREQUISITE) or None
