"""Tells a name that is broken from a resolver that is down, for crawls and for the HostDB."""

import secrets
import string
from collections.abc import Awaitable, Callable

from heritrixpy.fetch.dns import NO_SUCH_HOST, Lookup
from heritrixpy.fetch.dns_query import TIMED_OUT
from heritrixpy.model import Failure
from heritrixpy.urls.parse import address_in

KNOWN_GOOD_KEPT = 5

LookUp = Callable[[str], Awaitable[Lookup | Failure]]


def _top_level_domains(names: list[str]) -> list[str]:
    dotted = (name for name in names if "." in name and not address_in(name))
    return list(dict.fromkeys(name.rpartition(".")[2] for name in dotted))


def _made_up_label() -> str:
    # A resolver may deny a name from its cache if it sorts next to one that it denied (RFC 8198).
    return f"{secrets.choice(string.ascii_lowercase)}{secrets.randbits(64)}"


class ResolverCheck:
    """A resolver that is cut off still answers from its cache, so this asks for a made-up name.

    That name is directly under a top-level domain of the crawl's own hosts. It reaches only servers
    that their look-ups go through anyway, and no one site's broken zone can fail it.
    """

    def __init__(self, known_good: list[str], enough_denials: int) -> None:
        """Some resolvers deny every name when they are down. A name may also really be deleted, so
        the resolver is blamed only if it denies all of `known_good`, and at least `enough_denials`.
        """
        self.known_good = known_good
        """The names that resolved most recently, the latest first."""
        self._enough_denials = enough_denials

    def resolved(self, host: str) -> None:
        others = [it for it in self.known_good if it != host]
        self.known_good = [host, *others][:KNOWN_GOOD_KEPT]

    async def works(self, look_up: LookUp, host: str, failure: Failure) -> bool:
        """Whether the resolver works, so that `failure` is the fault of `host` itself."""
        if failure is not NO_SUCH_HOST and not await self._reaches_out(look_up, host, failure):
            return False
        denials, names = 0, self.known_good
        for name in names:
            found = await look_up(name)
            if isinstance(found, Lookup):
                return True
            denials += found is NO_SUCH_HOST
        return denials == len(names) < self._enough_denials

    async def _reaches_out(self, look_up: LookUp, host: str, failure: Failure) -> bool:
        own, known = _top_level_domains([host]), _top_level_domains(self.known_good)
        # A domain that has never worked may be the broken one, so the others get a say.
        domains = own if own and own[0] in known else own + known
        for domain in domains:
            found = await look_up(f"{_made_up_label()}.{domain}.")
            if found is NO_SUCH_HOST or isinstance(found, Lookup):
                return True
        # Some resolvers answer every name that has no dot with an error.
        return not domains and failure is not TIMED_OUT
