"""URLs, resolved and spelled as a browser would (WHATWG URL), and their seen-keys.

Everywhere else a URL is a string that came out of `normalize`: printable ASCII with no
fragment, so an http(s) URL can be taken apart by position.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from hashlib import blake2b
from typing import Any
from urllib.parse import quote_from_bytes
from zlib import crc32

import ada_url

from heritrixpy.util.text import one_field

MAX_LENGTH = 8192
REDIRECT_SALT = b"redirect"
"""Gives a second key to a URL that a redirect has made worth fetching again."""

PLAIN_PATH = r"(?:[\w~-][\w.~-]{0,99}+/?){0,20}+"
"""With re.ASCII, a relative path that a URL parser would leave as it is."""

_WEB = ("http://", "https://")
_EDGE = "".join(map(chr, range(0x21)))
_DROPPED = re.compile(r"[\t\n\r]")
_KEPT_IN_QUERY = "".join(map(chr, range(0x21, 0x7F))).replace("#", "")
_LABELS = re.compile(r"(?:[^.]{1,63}\.)*[^.]{1,63}")
_IPV4 = re.compile(r"\d+\.\d+\.\d+\.\d+")


class BadURL(ValueError):
    """Text that names no URL that could be fetched."""


class TooLong(BadURL):
    def __init__(self) -> None:
        super().__init__(f"longer than {MAX_LENGTH} characters")


def normalize(text: str, base: str | None = None, charset: str = "utf-8") -> str:
    """Resolve `text`, dropping its fragment, its user and password, and a final host dot."""
    text = text.strip(_EDGE).partition("#")[0]
    if len(text) > MAX_LENGTH:
        raise TooLong
    if not text.isascii() and not charset.startswith("utf"):
        text = _encode_query(text, charset)
    try:
        # The "#" keeps a space that stood before the fragment from being trimmed.
        url = ada_url.join_url(base, text + "#") if base else ada_url.normalize_url(text + "#")
    except ValueError:
        raise BadURL("not a valid URL") from None
    url = url[:-1]
    if len(url) > MAX_LENGTH:
        raise TooLong
    if not is_web(url):
        return one_field(url)
    path = url.index("/", 8)
    return _tidy_origin(url[:path]) + url[path:]


def _encode_query(text: str, charset: str) -> str:
    """Browsers send the query in the page's encoding, and the rest in UTF-8."""
    from heritrixpy.urls.charsets import encode  # Slow to load, and most commands need none.

    start, mark, query = text.partition("?")
    encoded = encode(_DROPPED.sub("", query), charset, missing=b"%%26%%23%d%%3B")
    return start + mark + quote_from_bytes(encoded, _KEPT_IN_QUERY)


@lru_cache(maxsize=4096)
def _tidy_origin(origin: str) -> str:
    scheme, _, authority = origin.partition("://")
    host, port = _split_authority(authority.rpartition("@")[2])
    host = host.removesuffix(".")
    if len(host) > 253 or not _LABELS.fullmatch(host):
        raise BadURL("the host name has an empty or overlong part")
    return f"{scheme}://{host}:{port}" if port else f"{scheme}://{host}"


def _split_authority(authority: str) -> tuple[str, str]:
    if ":" not in authority or authority.endswith("]"):
        return authority, ""
    host, _, port = authority.rpartition(":")
    return host, port


def is_web(url: str) -> bool:
    return url.startswith(_WEB)


def origin_of(url: str) -> str:
    """Scheme, host and port."""
    return url[: url.index("/", 8)]


def target_of(url: str) -> str:
    """Path and query."""
    return url[url.index("/", 8) :]


def path_of(url: str) -> str:
    return target_of(url).partition("?")[0]


def authority_of(url: str) -> str:
    """Host and any port."""
    return url.split("/", 3)[2]


def host_of(url: str) -> str:
    """The host of an http(s) or dns: URL. An IPv6 address keeps its brackets."""
    if url.startswith("dns:"):
        return url[4:]
    authority = url.split("/", 3)[2]
    return _split_authority(authority)[0] if ":" in authority else authority


def port_of(url: str) -> int:
    return int(_split_authority(authority_of(url))[1] or (443 if url[4] == "s" else 80))


def address_in(host: str) -> str | None:
    """The IP address that `host` spells out, if it is not a name."""
    if host.startswith("["):
        return host[1:-1]
    return host if _IPV4.fullmatch(host) else None


@cache
def _public_suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList  # Slow to load, and most commands need none.

    return PublicSuffixList()


def site_of(host: str) -> str:
    """The registrable domain of `host`, or `host` itself if it has none."""
    if address_in(host):
        return host
    site: str | None = _public_suffixes().privatesuffix(host)
    return site or host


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
    if ";" in url or "(" in url:
        url = _PATH_SESSION.sub("", url)
    if "?" in url:
        if "cftoken=" in url.lower():
            url = _without_parameters(url, _COLDFUSION_SESSION)
        url = _without_parameters(url, _SERVER_SESSION)
    return url


def _strip_session_ids(url: str) -> str:
    """Heritrix's rule, which also strips what only looks like a session id."""
    return _without_parameters(_strip_server_sessions(url), _LIKELY_SESSION)


def _fix_query(url: str) -> str:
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
    return _host_key(url[: url.find("/", 8) + 1] or url) + hasher.digest()


@cache
def _blank_hasher(salt: bytes) -> blake2b:
    return blake2b(digest_size=8, salt=salt)


@lru_cache(maxsize=256)
def _host_key(root: str) -> bytes:
    return crc32(host_of(root).encode()).to_bytes(4)


class SeenKeys:
    """Gives the same key to URLs that the chosen canonicalization rules make equal."""

    def __init__(self, rules: Iterable[str]) -> None:
        chosen = set(rules)
        self._rules = [rule for name, rule in CANONICALIZERS.items() if name in chosen]

    def __call__(self, url: str) -> bytes:
        for rule in self._rules:
            url = rule(url)
        return fingerprint(url)
