"""Formats the results of the operations that review a job as text."""

from collections.abc import Iterator

from msgspec.structs import asdict

from heritrixpy.cli.tables import page, table
from heritrixpy.reports.patterns.records import ExclusionPreview, Matches
from heritrixpy.service.review import results
from heritrixpy.util.text import counted, one_line

_MATCHES = {
    "queued": "queued, and would not be fetched",
    "captured": "captured, and stay in the archive",
    "embeds": "of those are parts of pages",
    "seed_redirects": "of those are where a seed redirects to",
    "seeds": "seeds, which are fetched all the same",
    "spared": "fetched all the same, as under an override with its own list",
    "ruled_out": "kept out already",
}


def _status(it: results.ReviewStatus) -> Iterator[str]:
    if it.state != "none":
        yield f"{it.state}: {it.message}".rstrip(": ")
    yield from filter(None, (it.other_check, it.unreadable, it.cannot_check))
    if found := it.results:
        when = f"checked at {found.checked}; " * bool(found.checked)
        yield f"{found.name}: {when}opened {found.opened:,} of {counted(found.pages, 'page')}"
        yield f"  Archived  {found.held:,} of the {counted(found.needed, 'URL')} that they need"
        yield f"  Pages     {found.broken_pages:,} broken, {found.incomplete_pages:,} incomplete"
        seeds = ", ".join(f"{n:,} {verdict}" for verdict, n in found.verdicts.items() if n)
        yield f"  Seeds     {seeds or 'no verdicts yet'}"
        yield from (f"  Note      {caveat}" for caveat in it.caveats)
    elif not it.unreadable:
        yield "It has not been checked"


def _preview(it: ExclusionPreview) -> Iterator[str]:
    for name, matches in asdict(it).items():
        if isinstance(matches, Matches) and (matches.urls or name in ("queued", "captured")):
            yield f"{matches.urls:>9,}  {_MATCHES[name]}"
            yield from (f"{'':11}{url}" for url in matches.examples)


def _differences(it: results.Differences) -> str:
    cells = [(row.change, row.name, row.detail) for row in it.rows]
    lines = [f"Compared with {it.old}" if it.old else "Nothing to compare with", *it.notes]
    rows = page(table(("CHANGE", "OF", "DETAIL"), cells), len(cells), it.total)
    return "\n".join([*map(one_line, lines), *[rows] * bool(it.old)])


def text_of(result: object) -> str | None:
    """None for a result of another kind."""
    match result:
        case results.ReviewStatus():
            return "\n".join(map(one_line, _status(result)))
        case ExclusionPreview():
            return "\n".join(map(one_line, _preview(result)))
        case results.Differences():
            return _differences(result)
        case results.ReviewedSeeds(total, seeds):
            of_seeds = [(it.verdict, it.url, "; ".join(it.reasons)) for it in seeds]
            return page(table(("VERDICT", "SEED", "REASONS"), of_seeds), len(seeds), total)
        case results.ReviewedPages(total, pages):
            of_pages = [(it.id, it.problem, it.missing, it.needed, it.url) for it in pages]
            heading = "ID", "PROBLEM", "MISSING", "NEEDED", "URL"
            return page(table(heading, of_pages), len(pages), total)
        case results.MissingPage(total, missing):
            lacked = [(it.cause, it.pages, it.method, it.url) for it in missing]
            return page(table(("CAUSE", "PAGES", "METHOD", "URL"), lacked), len(missing), total)
        case results.Patterns(patterns):
            rows = [(it.urls, it.queued, it.new_urls, it.pattern, it.exclude) for it in patterns]
            return table(("URLS", "QUEUED", "NEW", "PATTERN", "EXCLUSION"), rows)
    return None
