"""Chains of redirects that come back to where they have been: loops, and cookie gates.

A URL knows only the one before it, which shows a chain of one or two. The earlier steps of a longer
chain are kept here for a while, since it may cross hosts and workers.
"""

from msgspec.structs import replace

from heritrixpy.extract.http import redirect_target
from heritrixpy.http.recorded_request import sent_headers
from heritrixpy.model import Capture, CrawlURI, Hop
from heritrixpy.urls.seen_keys import REDIRECT_SALT, fingerprint

_LEADS_BACK = "redirects-back"
_MOST_CHAINS = 10_000


class Chains:
    def __init__(self) -> None:
        self._earlier: dict[int, tuple[int, ...]] = {}
        """Hashes of the URLs that led to a chain's latest redirect, by the hash of that."""

    def follow(self, uri: CrawlURI, capture: Capture) -> Capture:
        """Remembers a redirect, and annotates it if it closes a long chain."""
        if not uri.hops.endswith(Hop.REDIRECT):
            return capture
        earlier = self._earlier.pop(hash(uri.via), ())
        self._earlier[hash(uri.url)] = (*earlier, hash(uri.via))
        if len(self._earlier) > _MOST_CHAINS:
            del self._earlier[next(iter(self._earlier))]
        if earlier and hash(redirect_target(uri.url, capture.status, capture.headers)) in earlier:
            return replace(capture, annotations=(*capture.annotations, _LEADS_BACK))
        return capture


def leads_back(uri: CrawlURI, capture: Capture, target: str) -> bool:
    is_short = target == uri.url or (target == uri.via and uri.hops.endswith(Hop.REDIRECT))
    return is_short or _LEADS_BACK in capture.annotations


def is_gate(uri: CrawlURI, capture: Capture) -> bool:
    """Whether a redirect that leads back is a cookie gate, after which the page is served."""
    has_cookie = "set-cookie" in capture.headers or "cookie" in sent_headers(capture)
    return has_cookie and uri.key != fingerprint(uri.url, REDIRECT_SALT)
