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


class Transclusion(HopsRule, frozen=True):
    """Accept what a page needs, wherever it is: the embeds and redirects after the last link."""

    max_trans_hops: Count | None = None
    max_speculative_hops: Count | None = None

    def bind(self, context: Context) -> Decide:
        limits = self.max_trans_hops, context.settings.max_trans_hops, _MOST_HOPS
        most_embeds = next(limit for limit in limits if limit is not None)
        guesses = self.max_speculative_hops
        most_guesses = context.settings.max_speculative_hops if guesses is None else guesses

        def decide(candidate: Candidate) -> bool | None:
            tail = candidate.hops.rpartition(Hop.LINK)[2].rpartition(Hop.SITEMAP)[2]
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
