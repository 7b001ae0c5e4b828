"""The passage of a page that best shows why it was found.

tantivy's own snippets know words but not phrases, and would highlight each Chinese character
wherever it stands.
"""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from heritrixpy.search.query import Clause
from heritrixpy.search.words import ANALYZER, folded

_LENGTH, _LEAD = 240, 60
_WINDOW, _OVERLAP = 8000, 1000


class Piece(Struct, frozen=True):
    """Plain text, never markup."""

    text: str
    highlighted: bool = False


class _Match(NamedTuple):
    start: int
    end: int
    phrase: tuple[str, ...]


def _matches(text: str, start: int, phrases: set[tuple[str, ...]]) -> Iterator[_Match]:
    begin, end = max(0, start - _LEAD), start + _WINDOW + _OVERLAP
    window = text[begin:end]
    plain = folded(window)
    if not any(phrase[0] in plain for phrase in phrases):
        return
    # The window's edges may cut words, so those are dropped.
    tokens = ANALYZER.pre_tokenize(window).tokens[bool(begin) : -1 if end < len(text) else None]
    found = [folded(token.text) for token in tokens]
    firsts = {phrase[0] for phrase in phrases}
    for at, word in enumerate(found):
        for phrase in phrases if word in firsts else ():
            if tuple(found[at : at + len(phrase)]) == phrase:
                last = tokens[at + len(phrase) - 1]
                yield _Match(
                    begin + tokens[at].char_offset_from, begin + last.char_offset_to, phrase
                )


def _best(text: str, phrases: set[tuple[str, ...]]) -> list[_Match]:
    """Returns the matches in the first passage that has the most phrases."""
    best: list[_Match] = []
    most = 0
    for start in range(0, len(text), _WINDOW):
        matches = list(_matches(text, start, phrases))
        for at, first in enumerate(matches):
            reach = first.start + _LENGTH - _LEAD
            near = [it for it in matches[at : at + _LENGTH] if it.start < reach]
            if (count := len({it.phrase for it in near})) > most:
                best, most = near, count
            if most == len(phrases):
                return best
    return best


def snippet(text: str, clauses: list[Clause]) -> list[Piece]:
    phrases = {it.words for it in clauses if not it.excluded and it.field in ("", "content")}
    matches = _best(text, phrases) if phrases else []
    first = matches[0].start if matches else 0
    start = max(0, first - _LEAD)
    last = max((it.end for it in matches), default=0)
    end = max(start + _LENGTH, last)
    if start:
        start = text.find(" ", start, first) + 1 or start
    if end < len(text) and (space := text.rfind(" ", max(last, end - _LEAD), end)) > 0:
        end = space
    pieces, at = [Piece(("… " if start else "") + text[start:first])], first
    for match in matches:
        if match.end > at:
            pieces += [
                Piece(text[at : match.start]),
                Piece(text[max(at, match.start) : match.end], True),
            ]
            at = match.end
    pieces.append(Piece(text[at:end] + (" …" if end < len(text) else "")))
    return [piece for piece in pieces if piece.text]
