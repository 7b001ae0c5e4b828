"""Which sites a cluster logs in to. The logins themselves never leave their nodes.

Any node may be given any host, so a node without a site's login would archive its refusals.
"""

from heritrixpy.cluster.frontier import RedisFrontier
from heritrixpy.cluster.reader import Reader
from heritrixpy.engine.jars import FILE_METADATA
from heritrixpy.engine.transaction import Transaction
from heritrixpy.frontier.interface import JOB_METADATA
from heritrixpy.policy.own_sites import OwnSites, named
from heritrixpy.util.errors import UsageError

_LOGIN_METADATA = "login"
"""By site: some node has a login or cookies for it."""
_OWN_METADATA = "login-sites"
"""The sites that this node has announced, with spaces between."""


class SharedLogins:
    def __init__(self, frontier: RedisFrontier) -> None:
        self._frontier = frontier
        self._announced: set[str] | None = None

    async def agree(self, own: OwnSites, transaction: Transaction) -> None:
        """Announces this node's logins, and raises UsageError if it lacks one of another's."""
        if self._announced is None:
            self._announced = await self._load(own)
        shared, ours = await self._frontier.metadata(_LOGIN_METADATA), own.with_login
        # The operator has taken these from this node. Any node that keeps one announces it again.
        withdrawn = self._announced - ours
        if missing := shared.keys() - ours - self._announced:
            raise UsageError(
                f"the cluster logs in to {named(missing)}, and this node has no login for that; "
                "give every node the same login.sites and --cookies"
            )
        for site in withdrawn & shared.keys():
            transaction.set_metadata(_LOGIN_METADATA, site, b"")
        for site in ours - shared.keys():
            transaction.set_metadata(_LOGIN_METADATA, site, b"1")
        if ours != self._announced:
            transaction.set_metadata(JOB_METADATA, _OWN_METADATA, " ".join(sorted(ours)).encode())
        self._announced = set(ours)

    async def _load(self, own: OwnSites) -> set[str]:
        # In format 1, one node's cookies.txt went to the others through Redis, under this key.
        had_file = await Reader(self._frontier.servers).metadata(JOB_METADATA, [FILE_METADATA])
        if had_file and not own.cookies and not await self._frontier.metadata(_LOGIN_METADATA):
            raise UsageError("the cluster crawls with a cookies.txt; give this node --cookies too")
        stored = await self._frontier.metadata(JOB_METADATA, [_OWN_METADATA])
        return set(stored.get(_OWN_METADATA, b"").decode().split())
