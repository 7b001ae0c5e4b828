"""Searching crawls. All of this blocks, so a server calls it in a thread."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from heritrixpy.search.index import explained
from heritrixpy.search.query import BadQuery, compiled, parse_query
from heritrixpy.search.snippets import Piece, snippet
from heritrixpy.search.upkeep import open_index
from heritrixpy.util.progress import SILENT, ProgressListener
from heritrixpy.util.text import iso_second

MAX_HITS = 10_000


class Hit(Struct, frozen=True):
    url: str
    title: str
    score: float
    snippet: list[Piece]
    segment: str
    digest: str
    boost: float
    tstamp: str


class Results(Struct, frozen=True):
    query: str
    total: int
    start: int
    hits: list[Hit]


def search(
    paths: Sequence[Path],
    query: str,
    start: int = 0,
    limit: int = 10,
    listener: ProgressListener = SILENT,
) -> Results:
    """Searches indexes, batch crawls and jobs together. A malformed query raises BadQuery."""
    query = query.encode(errors="replace").decode()
    clauses = parse_query(query)
    if start < 0 or limit < 1 or start + limit > MAX_HITS:
        raise BadQuery(f"only the first {MAX_HITS:,} hits can be shown, at least one at a time")
    total, found = 0, []
    for path in {path.resolve(): path for path in paths}.values():
        index = open_index(path, listener, paths)
        with explained(index.path):
            sought = compiled(clauses, index.schema)
            result = index.searcher.search(sought, start + limit, weight_by_field="boost")
        total += result.count  # type: ignore[attr-defined]
        found += [(score, index, address) for score, address in result.hits]
    found.sort(key=lambda it: -it[0])
    hits = []
    for score, index, address in found[start : start + limit]:
        _, it = index.entry(address)
        passage, moment = snippet(it.content, clauses), iso_second(it.tstamp / 1000)
        hits.append(Hit(it.url, it.title, score, passage, it.segment, it.digest, it.boost, moment))
    return Results(query, total, start, hits)
