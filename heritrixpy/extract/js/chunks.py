"""The files that a bundle names by a table, as in "js/" + id + "." + {7: "1a2b"}[id] + ".js"."""

import re
from collections.abc import Iterator

from heritrixpy.util.regexes import lazy_regex

_ENTRY = lazy_regex(r"""["']?([\w~@./-]++)["']?\s?:\s?"([\w~@./-]*+)\"""")
_TABLE = r"""\{[\w\s~@./"':,-]*+\}"""
_TERM = lazy_regex(
    rf""" "(?P<text>[\w~@./?=-]++)"
        | \(*+ (?P<table>{_TABLE}) \)? \[[\w$]++\] (?P<or_id>\s?\|\|\s?[\w$]++)? \)?
        | (?P<empty>"") | [\w$]++ (?![.(\[]) """,
    re.X,
)
_PLUS = lazy_regex(r"\s*+\+\s*+")
_START = lazy_regex(r"""(?:=>|\breturn\b|\.p\s?\+)\s*+(?=["(\w])""")
_END = lazy_regex(r"""\]\s?(?:\|\|\s?[\w$]++)?\)?\s?\+\s?"[\w.-]*\.(?:m?js|css)["?]""")
_MOST_TERMS = 9
_MOST_TRIES = 20
_LONGEST_START = 200_000


def _terms(source: str, at: int, past: int) -> list[re.Match[str]]:
    """The terms of the sum at `at`, if it reaches beyond `past`."""
    terms: list[re.Match[str]] = []
    while len(terms) < _MOST_TERMS and (term := _TERM.match(source, at)):
        terms.append(term)
        if not (plus := _PLUS.match(source, term.end())):
            return terms if term.end() > past else []
        at = plus.end()
    return []


def _names(terms: list[re.Match[str]]) -> Iterator[str]:
    tables: list[dict[str, str]] = [dict(_ENTRY.findall(term["table"] or "")) for term in terms]
    pairs = list(zip(terms, tables, strict=True))
    complete = [table for term, table in pairs if table and not term["or_id"]]
    ids: dict[str, str] = complete[-1] if complete else max(tables, key=len, default={})
    for id in ids:
        yield "".join(
            term["text"] or table.get(id, id) for term, table in pairs if not term["empty"]
        )


def chunk_names(source: str) -> Iterator[str]:
    after = 0
    for end, _ in zip(_END.finditer(source), range(_MOST_TRIES), strict=False):
        starts = list(
            _START.finditer(source, max(after, end.start() - _LONGEST_START), end.start())
        )
        if starts:
            yield from _names(_terms(source, starts[-1].end(), end.start()))
        after = end.end()
