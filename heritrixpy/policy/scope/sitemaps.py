"""The rule that lets sitemaps be read wherever they are.

A sitemap that robots.txt names has the hops PM, one that an index names has I, and a page that a
sitemap lists has M. So the `transclusion` rule takes an index's sitemaps, like a page's embeds.
"""

import re

from heritrixpy.model import Hop
from heritrixpy.policy.scope.places import prefixes_of
from heritrixpy.policy.scope.rule import Candidate, Context, Decide, Rule
from heritrixpy.policy.scope.widening import is_platform
from heritrixpy.urls.parse import host_of
from heritrixpy.urls.surt import surt

# A sitemap may list others as if they were pages, which gives one more M.
_FROM_SEED = re.compile(r"[RI]*+(?:M[RI]*+)?M")


class SitemapAccept(Rule, frozen=True):
    """Accept the sitemaps in the robots.txt of a host in scope, and the pages of a seed sitemap."""

    last_hop = Hop.SITEMAP

    def bind(self, context: Context) -> Decide:
        places = context.seeds, prefixes_of(context.settings.include)
        may_leave = context.settings.max_trans_hops != 0

        def decide(candidate: Candidate) -> bool | None:
            hops, via = candidate.hops, candidate.via
            if not hops.endswith(Hop.SITEMAP):
                return None
            if _FROM_SEED.fullmatch(hops):
                return True
            if not may_leave or not hops.endswith(Hop.PREREQUISITE + Hop.SITEMAP):
                return None
            if any(it.longest(surt(via)) for it in places):
                return True
            if is_platform(context.seeds, host_of(via)):  # Its sitemaps would take days to read.
                return None
            return any(it.touches(host_of(via)) for it in places) or None

        return decide
