"""The cookie jars of the sites that are being visited."""

import time
from collections import Counter
from hashlib import sha256

from msgspec import msgpack

from heritrixpy.engine.transaction import Transaction
from heritrixpy.frontier.database import decoding
from heritrixpy.frontier.interface import JOB_METADATA, SESSION_METADATA, Frontier
from heritrixpy.http.cookies import Cookie, Jar, as_sent
from heritrixpy.policy.own_sites import OwnSites
from heritrixpy.urls.parse import site_of

COOKIES_METADATA = "cookies"
"""The jars of the sites that have no login."""
FILE_METADATA = "cookies.txt"
_decode = msgpack.Decoder(Jar).decode


class Jars:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._jars: dict[str, Jar] = {}
        self._users: Counter[str] = Counter()
        self._changed: dict[str, Jar] = {}

    async def borrow(self, hosts: list[str], own: OwnSites) -> list[Jar]:
        sites = [site_of(host) for host in hosts]
        missing = list({site for site in sites if site not in self._jars})
        stored = await self._frontier.metadata(COOKIES_METADATA, missing)
        if private := [site for site in missing if site in own.with_login]:
            stored |= await self._frontier.metadata(SESSION_METADATA, private)
        with decoding():
            for site in missing:
                jar = _decode(stored[site]) if site in stored else Jar(site)
                self._jars[site] = self._changed.get(site, jar)
        self._users.update(sites)
        jars = [self._jars[site] for site in sites]
        for jar in jars:
            if jar.is_secret != (jar.site in own.with_login):
                self._convert(jar, own)
        return jars

    async def read(self, site: str, own: OwnSites) -> list[Cookie]:
        """The site's cookies as they are now. Unlike `borrow`, it may run at any time."""
        is_secret = site in own.with_login
        if jar := self._jars.get(site) or self._changed.get(site):
            return jar.cookies if jar.is_secret == is_secret else []
        kind = SESSION_METADATA if is_secret else COOKIES_METADATA
        stored = await self._frontier.metadata(kind, [site])
        with decoding():
            return _decode(stored[site]).cookies if stored else []

    def _convert(self, jar: Jar, own: OwnSites) -> None:
        """Fills the jar from the file if its site has gained a login, or else empties it."""
        jar.is_secret = not jar.is_secret
        if jar.is_secret:
            jar.add(own.cookies.get(jar.site, ()), time.time())
        else:
            jar.cookies = []
        self.changed(jar)

    async def load_cookie_file(
        self, cookies: list[Cookie], own: OwnSites, transaction: Transaction
    ) -> None:
        """Loads cookies.txt if it has changed. Otherwise the stored jars are newer."""
        digest = sha256(msgpack.encode(as_sent(cookies))).digest()
        known = await self._frontier.metadata(JOB_METADATA, [FILE_METADATA])
        is_new = bool(cookies) and known.get(FILE_METADATA) != digest
        if is_new:
            own.refuse_expired([cookie for its in own.cookies.values() for cookie in its])
            transaction.set_metadata(JOB_METADATA, FILE_METADATA, digest)
        # Storing these jars again moves each to the private or the shared kind, as it needs.
        hosts = {*own.credentials.hosts, *(cookie.domain for cookie in cookies)}
        hosts.update(await self._frontier.metadata(SESSION_METADATA))
        for jar in await self.borrow(sorted(hosts), own):
            jar.add(own.cookies.get(jar.site, ()) if is_new else (), time.time())
            self.changed(jar)
            self.give_back(jar)
        self.save(transaction)

    def give_back(self, jar: Jar) -> None:
        """Releases a jar. Call it only after the commit that follows the borrower's last change."""
        self._users[jar.site] -= 1
        if not self._users[jar.site]:
            del self._users[jar.site], self._jars[jar.site]

    def changed(self, jar: Jar) -> None:
        self._changed[jar.site] = jar

    def save(self, transaction: Transaction) -> None:
        for site, jar in self._changed.items():
            stored = msgpack.encode(jar)
            public = stored if jar.cookies and not jar.is_secret else b""
            transaction.set_metadata(SESSION_METADATA, site, stored if jar.is_secret else b"")
            transaction.set_metadata(COOKIES_METADATA, site, public)
        self._changed.clear()
