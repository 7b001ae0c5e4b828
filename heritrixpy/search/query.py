"""Nutch's query syntax. Every clause is required, in any field unless it names one."""

import re
from dataclasses import dataclass

from tantivy import Occur, Query, Schema

from heritrixpy.policy.scope.denylist import host_name
from heritrixpy.search.words import words
from heritrixpy.urls.parse import BadURL
from heritrixpy.util.errors import UsageError

BOOSTS = {"url": 4.0, "anchor": 2.0, "host": 2.0, "title": 1.5, "content": 1.0}
SITE = "site"
MAX_LENGTH = 1000

_STOP_WORDS = frozenset(
    "a and are as at be but by for if in into is it no not of on or s such t that the their "  # noqa: SIM905
    "then there these they this to was will with".split()
)
_CLAUSE = re.compile(
    rf'([+-]?)(?:({"|".join([SITE, *BOOSTS])}):)?(?:"([^"]*)("?)|([^\s"]*))', re.I | re.A
)
_CURLY_QUOTES = re.compile("[\u201c\u201d\u201e\u00ab\u00bb\u300c\u300d\uff02]")
_NEAR = 8


class BadQuery(UsageError):
    pass


@dataclass(frozen=True)
class Clause:
    words: tuple[str, ...]
    """Several words are a phrase."""
    field: str = ""
    excluded: bool = False


def _site(text: str) -> tuple[str, ...]:
    try:
        return (host_name(re.sub(r":\d+/?$", "", text)),)
    except BadURL:
        raise BadQuery("site: needs a host name, as in site:example.org") from None


def parse_query(text: str) -> list[Clause]:
    if len(text) > MAX_LENGTH:
        raise BadQuery(f"the query is longer than {MAX_LENGTH:,} characters")
    text = _CURLY_QUOTES.sub('"', " ".join(text.split()))
    clauses: list[Clause] = []
    common: list[Clause] = []
    for match in _CLAUSE.finditer(text):
        sign, field, quoted, closed, bare = (part or "" for part in match.groups())
        if match[3] is not None and not closed:
            raise BadQuery(f"the quote at position {match.start(3)} is not closed")
        field = field.lower()
        found = _site(quoted or bare) if field == SITE else tuple(words(quoted or bare))
        if field and not found:
            raise BadQuery(f"{field}: needs a word right after it")
        is_common = not (sign or field or closed) and len(found) == 1 and found[0] in _STOP_WORDS
        if found:
            (common if is_common else clauses).append(Clause(found, field, sign == "-"))
    if all(clause.excluded for clause in clauses):
        if not common:
            hint = ", not only to leave out" if clauses else ""
            raise BadQuery(f"give a word to look for{hint}")
        clauses += common
    return clauses


def _in_field(schema: Schema, field: str, sought: tuple[str, ...], slop: int = 0) -> Query:
    if len(sought) == 1:
        query = Query.term_query(schema, field, sought[0])
    else:
        query = Query.phrase_query(schema, field, list(sought), slop)
    return Query.boost_query(query, BOOSTS.get(field, 0.0))


def _anywhere(schema: Schema, sought: tuple[str, ...], slop: int = 0) -> Query:
    return Query.boolean_query(
        [(Occur.Should, _in_field(schema, it, sought, slop)) for it in BOOSTS]
    )


def compiled(clauses: list[Clause], schema: Schema) -> Query:
    parts = [
        (
            Occur.MustNot if it.excluded else Occur.Must,
            _in_field(schema, it.field, it.words) if it.field else _anywhere(schema, it.words),
        )
        for it in clauses
    ]
    plain = [it.words for it in clauses if not it.excluded and not it.field]
    if len(plain) > 1:
        together = tuple(word for phrase in plain for word in phrase)
        parts += [(Occur.Should, _anywhere(schema, together, slop)) for slop in (0, _NEAR)]
    return Query.boolean_query(parts)
