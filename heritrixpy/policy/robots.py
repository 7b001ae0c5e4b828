"""robots.txt, by RFC 9309, with Crawl-delay and Sitemap lines, and the slips that authors make."""

import re
from collections.abc import Iterator

from msgspec import Struct

from heritrixpy.policy.robots_rules import Rule, deciding, pack

# RFC 9309 section 2.5 asks for at least 500 KiB.
MAX_BYTES = 1024 * 1024

EDITION = 2
"""Goes up when `parse` reads some file differently, so that rules stored earlier expire."""

_DELAY = re.compile(rb"\d++\.?\d*+|\.\d++")
# The misspellings are those that search engines accept, so a site's owner never notices them.
# Any line may start with a byte-order mark, be it whole, cut off, doubled or encoded twice.
_RECORD = re.compile(
    rb"""[\s\x80-\xff]*+(?:
        (?P<disallow>d(?:iss?all?ow|iasllow|isallaw|esallow|ssalow|sallow))
      | (?P<allow>allow)
      | (?P<agent>u?se[rg][-_ ]?agent)
      | (?P<delay>c(?:rawl?|lawl)[-_ ]?del[ae]y)
      | (?P<sitemap>site[-_ ]?map)
    )(?:[\w-]*+\s*+:|\s|(?=\#|$))""",
    re.I | re.X,
)
_SITEMAP_URL = re.compile(rb'[^<>"\s/.]*+[/.][^<>"]*+')
# A file's first bytes show a wide encoding, by its byte-order mark or by the zeros in ASCII.
_WIDE_ENCODINGS = {
    "utf-32-le": re.compile(rb"(?:\xff\xfe|[^\0]\0)\0\0"),
    "utf-32-be": re.compile(rb"\0\0(?:\xfe\xff|\0[^\0])"),
    "utf-16-le": re.compile(rb"\xff\xfe[^\0]\0|(?:[\t-~]\0){2}"),
    "utf-16-be": re.compile(rb"\xfe\xff\0[^\0]|(?:\0[^\0]){2}"),
}
_NOT_ASCII = bytes(range(0x80, 0x100))


class Robots(Struct, frozen=True, array_like=True, gc=False):
    """The rules of one robots.txt that apply to one user agent."""

    rules: str = ""
    """As `robots_rules` packs them."""
    crawl_delay: float = 0.0
    is_cut: bool = False
    """The file was longer than MAX_BYTES."""

    def forbidding(self, target: str) -> Rule | None:
        """The rule that forbids `target`, a path and query."""
        if not self.rules or target == "/robots.txt":
            return None
        rule = deciding(self.rules, target)
        return None if rule and rule.allow else rule


def _as_utf8(content: bytes) -> bytes:
    for text in (content, content.lstrip(_NOT_ASCII)):  # The byte-order mark may be damaged.
        for encoding, start in _WIDE_ENCODINGS.items():
            if start.match(text):
                return text.decode(encoding, errors="replace").encode()
    return content


def _records(content: bytes) -> Iterator[tuple[int, str | None, bytes]]:
    """Yields each record's line number, its kind as `_RECORD` names it, and its value."""
    lines = _as_utf8(content[:MAX_BYTES]).splitlines()
    if len(content) > MAX_BYTES:
        del lines[-1:]  # Half a rule could forbid more than the whole.
    for number, line in enumerate(lines, 1):
        if match := _RECORD.match(line):
            yield number, match.lastgroup, line[match.end() :].partition(b"#")[0].strip()
        elif b":" in line.partition(b"#")[0]:
            yield number, None, b""


def parse(content: bytes, agent: str) -> Robots:
    """Merges the groups for any of the names in `agent` or, if there is none, those for *.

    Only a rule ends a group (section 2.2.4). But a Crawl-delay is for the agents that are named
    right above it, since a group of nothing else would otherwise get the next robot's delay too.
    """
    agent = agent.lower()
    names = agent.split()
    rules: dict[str, list[tuple[int, bytes, bool]]] = {}
    delays: dict[str, float] = {}
    group: set[str] = set()
    named_last: set[str] = set()
    has_rules, previous = False, None
    for number, kind, value in _records(content):
        if kind == "agent":
            if has_rules:
                group, has_rules = set(), False
            if previous != "agent":
                named_last = set()
            named = value.decode("latin-1").lower()
            token = "*" if named.split()[:1] == ["*"] else re.split(r"[^a-z_-]", named)[0]
            token = agent if token in names else token
            if token in (agent, "*"):
                group.add(token)
                named_last.add(token)
                rules.setdefault(token, [])
        elif kind in ("allow", "disallow"):
            has_rules = True
            for token in group if value else ():
                rules[token].append((number, value, kind == "allow"))
        elif kind == "delay" and _DELAY.fullmatch(value):
            for token in named_last:
                delays[token] = max(float(value), delays.get(token, 0))
        previous = kind
    chosen = agent if agent in rules else "*"
    return Robots(pack(rules.get(chosen, [])), delays.get(chosen, 0.0), len(content) > MAX_BYTES)


def sitemaps(content: bytes) -> list[str]:
    """The Sitemap lines, but not the word in a page that is served in place of the file."""
    values = (value for _, kind, value in _records(content) if kind == "sitemap")
    return [it.decode(errors="replace") for it in values if _SITEMAP_URL.fullmatch(it)]
