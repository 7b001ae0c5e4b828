"""Allow and Disallow rules, packed into one string that is searched as it is.

A string takes about the room of the file, and is read from the store with one copy. An object for
each rule would take fourteen times as much.

The string has a line for each *start*, which is a pattern's text before its first star. The lines
are sorted, so a path is compared only with the rules whose start it has. A line is:

    start TAB clues TAB entries

Its rules are in order of precedence, and each has a clue and an entry, with spaces between them.
The clue is the longest text between stars, which a path must hold. The entry is the rest of the
pattern, A or D with the line number, and the pattern as written if that differs, with " between.
"""

import os
import re
import string
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import compress, groupby
from operator import itemgetter
from typing import NamedTuple
from urllib.parse import quote_from_bytes, unquote

MAX_SEARCHED = 5_000_000
"""Each wildcard rule searches the whole path, and the crawl stands still meanwhile."""

_ESCAPE = re.compile(r"%([0-9a-fA-F]{2})")
_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
_RESERVED = ":/?#[]@!&'()+,;=%"
_NEEDS_NO_CHANGE = re.compile(rb"(?:[\w.~:/?\[\]@!&'()+,;=-]++|\*(?!\*))*+\$?")


class Rule(NamedTuple):
    line: int
    text: str
    """The pattern as it was written."""
    allow: bool = False


def _unescape(match: re.Match[str]) -> str:
    character = chr(int(match[1], 16))
    return character if character in _UNRESERVED else match[0].upper()


def _comparable(path: bytes) -> str:
    """Normalizes a path for comparison (RFC 9309 section 2.2.2), with * and $ escaped."""
    return _ESCAPE.sub(_unescape, quote_from_bytes(path, safe=_RESERVED))


def pack(rules: Iterable[tuple[int, bytes, bool]]) -> str:
    """Each rule is a line number, a pattern, and whether it allows."""
    rows = []
    for line, written, allow in rules:
        if _NEEDS_NO_CHANGE.fullmatch(written):
            pattern, text = written.decode(), ""
        else:
            pieces = re.split(rb"\*+", written.removesuffix(b"$"))
            pattern = "*".join(map(_comparable, pieces)) + ("$" if written.endswith(b"$") else "")
            text = "" if pattern.encode() == written else quote_from_bytes(written)
        start, star, rest = pattern.removesuffix("$").partition("*")
        clue = max(rest.split("*"), key=len) if star else ""
        entry = f'{pattern[len(start) :]}"{"A" if allow else "D"}{line}"{text}'
        rows.append((start, -len(pattern), not allow, line, clue, entry))
    rows.sort()
    lines = []
    for start, group in groupby(rows, itemgetter(0)):
        first, *others = group
        clues, entries = first[4:]
        if others:
            clues = " ".join([clues, *map(itemgetter(4), others)])
            entries = " ".join([entries, *map(itemgetter(5), others)])
        lines.append(f"{start}\t{clues}\t{entries}\n")
    return "".join(lines)


def _lines_for(packed: str, target: str) -> Iterator[list[str]]:
    """Yields the fields of each line whose start `target` begins with."""

    def start_at(place: int) -> str:
        begin = packed.rfind("\n", 0, place) + 1
        return packed[begin : packed.index("\t", begin)]

    end = len(packed)
    while end := bisect_right(range(end), target, key=start_at):
        begin = packed.rfind("\n", 0, end - 1) + 1
        start = start_at(begin)
        if target.startswith(start):
            yield packed[begin : end - 1].split("\t")
        # Any other start that the target has sorts before this one, so it is a prefix of both.
        target, end = os.path.commonprefix([target, start]), begin  # noqa: RUF071


def _matches(rest: str, target: str, at: int) -> bool:
    """Whether `target` from `at` on fits what follows a pattern's start."""
    is_anchored = rest.endswith("$")
    pieces = rest.removesuffix("$").split("*")[1:]
    if not pieces:
        return not is_anchored or at == len(target)
    # Taking each piece at its first chance is never wrong, so nothing backtracks.
    for piece in pieces[:-1] if is_anchored else pieces:
        at = target.find(piece, at)
        if at < 0:
            return False
        at += len(piece)
    return not is_anchored or target.endswith(pieces[-1], at)


def deciding(packed: str, target: str) -> Rule | None:
    """The longest rule that matches `target`, a path and query. Of two as long, Allow wins."""
    target = _comparable(target.encode())
    searches = MAX_SEARCHED // max(len(target), 1)
    found = []
    for start, clues, entries in _lines_for(packed, target):
        wanted = clues.split(" ")
        searches -= len(wanted)
        if searches < 0:
            return Rule(int(entries.split('"', 2)[1][1:]), "(too many wildcards to check)")
        is_held = list(map(target.__contains__, wanted))
        for entry in compress(entries.split(" "), is_held) if any(is_held) else ():
            rest, place, text = entry.split('"')
            if _matches(rest, target, len(start)):
                rule = Rule(int(place[1:]), unquote(text) or start + rest, place[0] == "A")
                found.append((len(start + rest), rule.allow, -rule.line, rule))
                break
    return max(found)[-1] if found else None
