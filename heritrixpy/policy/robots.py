"""robots.txt, by RFC 9309, with Crawl-delay and Sitemap lines."""

import re
import string
from collections.abc import Iterator
from urllib.parse import quote_from_bytes

from msgspec import Struct

# RFC 9309 section 2.5 asks for at least 500 KiB.
MAX_BYTES = 1024 * 1024
# Each wildcard rule searches the whole URL, and the crawl stands still meanwhile.
MAX_SEARCHED = 5_000_000

_DELAY = re.compile(rb"\d++\.?\d*+|\.\d++")
_ESCAPE = re.compile(r"%([0-9a-fA-F]{2})")
_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
_RESERVED = ":/?#[]@!&'()+,;=%"


class RobotsRule(Struct, frozen=True, array_like=True, gc=False):
    pieces: tuple[str, ...]
    """The text between the pattern's stars."""
    anchored: bool
    allow: bool
    line: int
    text: str

    def matches(self, target: str) -> bool:
        # Taking each piece at its first chance is never wrong, so nothing backtracks.
        first, *rest = self.pieces
        if not target.startswith(first):
            return False
        if not rest:
            return not self.anchored or target == first
        at = len(first)
        for piece in rest[:-1] if self.anchored else rest:
            at = target.find(piece, at)
            if at < 0:
                return False
            at += len(piece)
        return not self.anchored or target.endswith(rest[-1], at)


class Robots(Struct, frozen=True, array_like=True):
    """The rules of one robots.txt that apply to one user agent."""

    rules: list[RobotsRule] = []
    """In order of precedence."""
    crawl_delay: float = 0.0
    is_cut: bool = False
    """The file was longer than MAX_BYTES."""

    def forbidding(self, target: str) -> RobotsRule | None:
        """The rule that forbids `target`, a path and query."""
        if not self.rules or target == "/robots.txt":
            return None
        target = _comparable(target.encode())
        searches = MAX_SEARCHED // max(len(target), 1)
        for rule in self.rules:
            if target.startswith(rule.pieces[0]):
                if rule.matches(target):
                    return None if rule.allow else rule
                searches -= 1
                if not searches:
                    return RobotsRule((), False, False, rule.line, "(too many wildcards to check)")
        return None


def _comparable(path: bytes) -> str:
    """Normalize a path for comparison (section 2.2.2), with * and $ escaped."""

    def unescape(match: re.Match[str]) -> str:
        character = chr(int(match[1], 16))
        return character if character in _UNRESERVED else match[0].upper()

    return _ESCAPE.sub(unescape, quote_from_bytes(path, safe=_RESERVED))


def _rule(pattern: bytes, allow: bool, line: int) -> RobotsRule:
    pieces = tuple(map(_comparable, re.split(rb"\*+", pattern.removesuffix(b"$"))))
    return RobotsRule(pieces, pattern.endswith(b"$"), allow, line, pattern.decode(errors="replace"))


def _records(content: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    lines = content[:MAX_BYTES].removeprefix(b"\xef\xbb\xbf").splitlines()
    if len(content) > MAX_BYTES:
        del lines[-1:]  # Half a rule could forbid more than the whole.
    for number, line in enumerate(lines, 1):
        if text := line.partition(b"#")[0].strip():
            name, value = [*re.split(rb"[:\s]", text, maxsplit=1), b""][:2]
            yield number, name.lower(), value.strip().removeprefix(b":").strip()


def parse(content: bytes, agent: str) -> Robots:
    """Merge the groups for any of the names in `agent` or, if there is none, those for *."""
    agent = agent.lower()
    names = agent.split()
    rules: dict[str, list[RobotsRule]] = {}
    delays: dict[str, float] = {}
    group: set[str] = set()
    has_rules = False
    for number, name, value in _records(content):
        if name == b"user-agent":
            if has_rules:
                group, has_rules = set(), False
            named = value.decode("latin-1").lower()
            token = "*" if named.split()[:1] == ["*"] else re.split(r"[^a-z_-]", named)[0]
            token = agent if token in names else token
            if token in (agent, "*"):
                group.add(token)
                rules.setdefault(token, [])
        elif name in (b"allow", b"disallow"):
            has_rules = True
            for token in group if value else ():
                rules[token].append(_rule(value, name == b"allow", number))
        elif name == b"crawl-delay" and _DELAY.fullmatch(value):
            for token in group:
                delays[token] = max(float(value), delays.get(token, 0))
    chosen = agent if agent in rules else "*"
    by_precedence = sorted(
        rules.get(chosen, []),
        key=lambda rule: (len("*".join(rule.pieces)) + rule.anchored, rule.allow),
        reverse=True,
    )
    return Robots(by_precedence, delays.get(chosen, 0.0), len(content) > MAX_BYTES)


def sitemaps(content: bytes) -> list[str]:
    records = _records(content)
    return [value.decode(errors="replace") for _, name, value in records if name == b"sitemap"]
