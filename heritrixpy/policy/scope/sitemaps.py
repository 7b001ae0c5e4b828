"""The rule that lets sitemaps be read wherever they are.

A sitemap that robots.txt names has the hops PM, one that an index names has I, and a page that a
sitemap lists has M. So the `transclusion` rule takes an index's sitemaps, like a page's embeds.
"""

from heritrixpy.model import Hop
from heritrixpy.policy.scope.places import prefixes_of
from heritrixpy.policy.scope.rule import Candidate, Context, Decide, Rule
from heritrixpy.urls.parse import host_of
from heritrixpy.urls.surt import surt


class SitemapAccept(Rule, frozen=True):
    """Accept the sitemaps in the robots.txt of a host in scope, and the pages of a seed sitemap."""

    def bind(self, context: Context) -> Decide:
        places = context.seeds, prefixes_of(context.settings.include)
        may_leave = context.settings.max_trans_hops != 0

        def decide(candidate: Candidate) -> bool | None:
            if not candidate.hops.endswith(Hop.SITEMAP):
                return None
            before, via = candidate.hops[:-1], candidate.via
            if not before.strip(Hop.REDIRECT + Hop.INFERRED):
                return True
            if not may_leave or not before.endswith(Hop.PREREQUISITE):
                return None
            return any(it.longest(surt(via)) or it.touches(host_of(via)) for it in places) or None

        return decide
