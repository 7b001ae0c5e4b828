"""Cookies by RFC 6265, in one small jar for each site (registrable domain).

A jar never sees another site's requests, so nothing can leak and no look-up grows with the crawl.
"""

import re
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import astuple, replace

from heritrixpy.http.dates import http_date
from heritrixpy.urls.parse import address_in, host_of, path_of

MAX_COOKIES = 180
_MAX_COOKIE_BYTES = 4096
_MAX_HEADER_BYTES = 8000
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_MAX_AGE = re.compile(r"-?\d+", re.A)
FOREVER = float("inf")


class Cookie(Struct, frozen=True, array_like=True, gc=False):
    name: str
    value: str
    domain: str
    host_only: bool
    path: str
    secure: bool
    expires: float
    http_only: bool = False

    @property
    def set_cookie(self) -> str:
        """The header that would set it until the browser closes."""
        domain = "" if self.host_only else f"; Domain={self.domain}"
        return f"{self.name}={self.value}; Path={self.path}{domain}{'; Secure' * self.secure}"

    def goes_to(self, host: str, path: str, secure: bool) -> bool:
        if host != self.domain and (self.host_only or not host.endswith("." + self.domain)):
            return False
        under = self.path if self.path.endswith("/") else self.path + "/"
        return (path == self.path or path.startswith(under)) and (secure or not self.secure)


def as_sent(cookies: Iterable[Cookie]) -> list[tuple[object, ...]]:
    """All that decides what a server gets. Stored digests of a login are made from this."""
    return [astuple(it)[:7] for it in cookies]


def is_sendable(pair: str) -> bool:
    return len(pair) <= _MAX_COOKIE_BYTES and not _CONTROL.search(pair)


def _parse(line: str, url: str, site: str, now: float) -> Cookie | None:
    pair, *rest = line.split(";")
    name, equals, value = (part.strip(" \t") for part in pair.partition("="))
    if not name or not equals or not is_sendable(pair) or _CONTROL.search(line):
        return None
    parts = (attribute.partition("=") for attribute in rest if len(attribute) <= 1024)
    attributes = {key.strip().lower(): text.strip() for key, _, text in parts}

    host = host_of(url)
    domain = attributes.get("domain", "").lower().removeprefix(".")
    within_site = domain == site or domain.endswith("." + site)
    if domain and not (within_site and (host == domain or host.endswith("." + domain))):
        return None
    path = attributes.get("path", "")
    if not path.startswith("/"):
        path = path_of(url).rpartition("/")[0] or "/"
    if _MAX_AGE.fullmatch(attributes.get("max-age", "")):
        expires = now + float(attributes["max-age"])
    else:
        date = http_date(attributes.get("expires", ""))
        expires = FOREVER if date is None else date
    host_only = not domain or bool(address_in(host))
    secure, http_only = "secure" in attributes, "httponly" in attributes
    return Cookie(name, value, domain or host, host_only, path, secure, expires, http_only)


class Jar(Struct, array_like=True):
    site: str
    cookies: list[Cookie] = []
    is_secret: bool = False
    """The job has a login or cookies for the site, so any of these may be a session."""

    def store(self, url: str, set_cookie: str, now: float, only_secure: bool = False) -> None:
        """Stores the Set-Cookie lines of a response. A bad line is ignored."""
        # A head may hold thousands that would not be kept, and the crawl waits while they are read.
        lines = set_cookie.split("\n")[-2 * MAX_COOKIES :]
        parsed = (_parse(line, url, self.site, now) for line in lines)
        cookies = list(filter(None, parsed))
        if self.is_secret:  # A session that was kept off plain HTTP stays off it when renewed.
            kept_off = {it.name for it in self.cookies if it.secure}
            cookies = [
                replace(it, secure=True) if only_secure or it.name in kept_off else it
                for it in cookies
            ]
        self.add(cookies, now)

    def add(self, cookies: Iterable[Cookie], now: float) -> None:
        kept = {(each.name, each.domain, each.path): each for each in [*self.cookies, *cookies]}
        self.cookies = [cookie for cookie in kept.values() if cookie.expires > now][-MAX_COOKIES:]

    def header(self, url: str, now: float, is_trusted: bool = True) -> str:
        """Returns the Cookie header. A server that is not trusted gets no Secure cookie."""
        if not self.cookies:
            return ""
        host, path, secure = host_of(url), path_of(url), is_trusted and url.startswith("https")
        due = [it for it in self.cookies if it.expires > now and it.goes_to(host, path, secure)]
        pairs: list[str] = []
        # Servers refuse a longer header, and that would lose the whole site.
        room = _MAX_HEADER_BYTES
        for cookie in sorted(due, key=lambda cookie: -len(cookie.path)):
            size = len(cookie.name) + len(cookie.value) + 3
            if size <= room:
                pairs.append(f"{cookie.name}={cookie.value}" if cookie.name else cookie.value)
                room -= size
        return "; ".join(pairs)
