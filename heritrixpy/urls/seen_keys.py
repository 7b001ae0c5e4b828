"""Keys of the seen-set, and the rules that make two URLs share one."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from hashlib import blake2b
from zlib import crc32

from heritrixpy.urls.parse import host_of

REDIRECT_SALT = b"redirect"
"""Gives a second key to a URL that a redirect has made worth fetching again."""
_PATH_SESSION = re.compile(r";jsessionid=[^/?;]+|/\((?:[a-z]\([0-9a-z]{24}\))+\)(?=/)", re.I)
# Only a web server uses these names. A `sid` or a `cfid` may as well name a story.
_SERVER_SESSION = re.compile(
    r"(?:jsessionid|phpsessid|cftoken)=.+|aspsessionid[a-z]{8}=[a-z]{24}", re.I
)
_COLDFUSION_SESSION = re.compile(r"(?:cfid|cftoken)=.+", re.I)
_LIKELY_SESSION = re.compile(r"sid=[0-9a-z]{32}|cfid=.+", re.I)
_WWW = re.compile(r"^(https?://)www\d*\.(?=[^/]*/.)")


def _without_parameters(url: str, unwanted: re.Pattern[str]) -> str:
    start, _, query = url.partition("?")
    if not unwanted.search(query):
        return url
    kept = [pair for pair in query.split("&") if not unwanted.fullmatch(pair)]
    return f"{start}?{'&'.join(kept)}" if kept else start


def _strip_server_sessions(url: str) -> str:
    lower = url.lower()  # Looking for these words takes a tenth of the time that a pattern does.
    if "sess" not in lower and "cftoken=" not in lower and "/(" not in url:
        return url
    if ";" in url or "(" in url:
        url = _PATH_SESSION.sub("", url)
    if "?" in url:
        if "cftoken=" in lower:
            url = _without_parameters(url, _COLDFUSION_SESSION)
        url = _without_parameters(url, _SERVER_SESSION)
    return url


def _strip_session_ids(url: str) -> str:
    """Heritrix's rule, which also strips what only looks like a session id."""
    return _without_parameters(_strip_server_sessions(url), _LIKELY_SESSION)


def _fix_query(url: str) -> str:
    if "?" not in url:
        return url
    start, _, query = url.partition("?")
    query = query.removeprefix("&").removesuffix("&")
    return f"{start}?{query}" if query else start


CANONICALIZERS: dict[str, Callable[[str], str]] = {
    "lowercase": str.lower,
    "strip-www": lambda url: _WWW.sub(r"\1", url),
    "strip-server-sessions": _strip_server_sessions,
    "strip-session-ids": _strip_session_ids,
    "fix-query": _fix_query,
}


def fingerprint(url: str, salt: bytes = b"") -> bytes:
    """Twelve bytes that start with the host's, so that a host's keys share disk pages."""
    hasher = _blank_hasher(salt).copy()
    hasher.update(url.encode())
    return _host_key(url[: url.find("/", url.find(":") + 3) + 1] or url) + hasher.digest()


@lru_cache(maxsize=8)
def _blank_hasher(salt: bytes) -> blake2b:
    return blake2b(digest_size=8, salt=salt)


@lru_cache(maxsize=4096)
def _host_key(root: str) -> bytes:
    return crc32(host_of(root).encode()).to_bytes(4)


class SeenKeys:
    """Gives the same key to URLs that the chosen canonicalization rules make equal."""

    def __init__(self, rules: Iterable[str]) -> None:
        chosen = set(rules)
        self._rules = [rule for name, rule in CANONICALIZERS.items() if name in chosen]

    def __call__(self, url: str, variant: bytes = b"") -> bytes:
        """`variant` tells one request for the URL from another. A plain GET has none."""
        for rule in self._rules:
            url = rule(url)
        return fingerprint(url, blake2b(variant, digest_size=16).digest() if variant else b"")
