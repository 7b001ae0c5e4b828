"""Which of a page's links `parse` keeps, and an account of all that it does not."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from heritrixpy.batch.filters import UrlFilters
from heritrixpy.batch.properties import Properties
from heritrixpy.captures.pages import ParsedPage
from heritrixpy.urls.parse import host_of, site_of
from heritrixpy.util.text import counted


class Losses:
    def __init__(self) -> None:
        self.links: Counter[str] = Counter()
        """By what dropped them."""
        self._pages: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def note(self, page: ParsedPage, shortfall: str) -> None:
        if page.problem:
            kind, example = "could not be parsed", f"{page.url}: {page.problem}"
        elif shortfall:
            kind, example = f"lost links or text ({shortfall})", page.url
        else:
            return
        self._pages[kind] += 1
        self._examples.setdefault(kind, example)

    def lines(self) -> Iterator[str]:
        for cause, count in self.links.items():
            yield f"Dropped {counted(count, 'link')} {cause}"
        for kind, count in self._pages.items():
            yield f"Warning: {counted(count, 'page')} {kind}, such as {self._examples[kind]}"


def kept_outlinks(
    page: ParsedPage, rules: Properties, url_filters: UrlFilters, losses: Losses
) -> dict[str, str]:
    def place(url: str) -> str:
        return site_of(host_of(url)) if rules.external_mode == "byDomain" else host_of(url)

    home, kept = place(page.url), dict[str, str]()
    for found, anchor in page.outlinks.items():
        if not (url := url_filters(found)):
            losses.links["by the URL filters"] += 1
        elif url == page.url:
            continue
        elif rules.ignore_internal and place(url) == home:
            losses.links["by db.ignore.internal.links"] += 1
        elif rules.ignore_external and place(url) != home and not url_filters.exempts(url):
            losses.links["by db.ignore.external.links"] += 1
        else:
            kept.setdefault(url, anchor)
    if 0 <= (most := rules.max_outlinks) < len(kept):
        losses.links[f"beyond db.max.outlinks.per.page = {most}"] += len(kept) - most
        return dict(islice(kept.items(), most))
    return kept
