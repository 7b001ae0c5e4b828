"""Nutch's domain deny lists, which the batch filters and a crawl's scope both take."""

import re
from collections.abc import Iterable

from heritrixpy.policy.scope.rule import Context, Predicate, Test
from heritrixpy.seeds.lists import file_entries
from heritrixpy.urls.parse import BadURL, address_in, host_of, normalize, site_of
from heritrixpy.util.errors import UsageError
from heritrixpy.util.text import one_line

_PLAIN = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z][a-z0-9-]{0,62}")
_TYPED = re.compile(r"(?:https?://)?(?:\*?\.)?([^\s/:@*,;\"'\ufffd\0]+|\[[\da-f:.]+\])/?", re.I)
_BLOCKER_LINE = re.compile(r"(?:0\.0\.0\.0|127\.0\.0\.1)\s+(\S+)|\|\|(\S+)\^")


def host_name(text: str) -> str:
    """Normalize a typed host or domain to the form that it has in a URL."""
    if _PLAIN.fullmatch(text):
        return text
    if not (typed := _TYPED.fullmatch(text)):
        raise BadURL("not a host or domain name")
    return host_of(normalize(f"http://{typed[1]}/"))


def _entry(text: str) -> str:
    """A deny list entry. Its wildcard is kept if the name alone would not deny subdomains."""
    host = host_name(text)
    is_wild = re.match(r"(?:https?://)?\*?\.", text, re.I)
    return f"*.{host}" if is_wild and host != site_of(host) else host


def parse_denylist(content: bytes, name: str) -> list[str]:
    """Read a deny list: text, CSV, .xlsx, a hosts file or an ad blocker's list."""
    names = []
    for place, entries in file_entries(content, name):
        for entry in entries:
            text = entry.text.partition("#")[0].strip()
            blocked = _BLOCKER_LINE.fullmatch(text.replace(", ", " ") if entry.problem else text)
            try:
                if blocked:
                    names.append(_entry(blocked[1] or f"*.{blocked[2]}"))
                elif entry.problem:
                    raise BadURL("give one host or domain a line, or head its column with Domain")
                elif text.startswith(("+", "-")):
                    raise BadURL("a deny list has no + or - sign before a host")
                elif re.search(r"[`!$&()={}~]", text):
                    raise BadURL("not a host or domain name")
                elif re.search(r"\w/[^/*]", text):
                    raise BadURL("a deny list takes whole hosts; scope.exclude takes paths")
                elif text:
                    names.append(_entry(text.removesuffix("/*")))
            except BadURL as error:
                shown = one_line(text[:200])
                raise UsageError(f"{place} {entry.number}: {error}: {shown}") from None
    return list(dict.fromkeys(names))


def covering(host: str) -> tuple[str, ...]:
    """The entries that would deny `host`: itself, its registered domain and its public suffix."""
    if address_in(host):
        return (host,)
    site = site_of(host)
    return host, site, site.partition(".")[2] or site


class DenyList:
    def __init__(self, entries: Iterable[str]) -> None:
        self._entries = frozenset(entries)
        self._wildcards = tuple(it[1:] for it in self._entries if it.startswith("*."))

    def __contains__(self, host: str) -> bool:
        if f".{host}".endswith(self._wildcards):
            return True
        # Public suffixes are slow to find, and most hosts end in no entry at all.
        rest = host
        while rest and rest not in self._entries:
            rest = rest.partition(".")[2]
        return bool(rest) and not self._entries.isdisjoint(covering(host))


class OnDenylist(Predicate, frozen=True, kw_only=True):
    """The URL's host, registered domain or public suffix is one of `entries`."""

    entries: list[str]

    def test(self, context: Context) -> Test:
        names = []
        for entry in self.entries:
            try:
                names.append(_entry(entry))
            except BadURL as error:
                raise ValueError(f"{one_line(entry)!r}: {error}") from None
        denied = DenyList(names)
        return lambda it: host_of(it.url) in denied
