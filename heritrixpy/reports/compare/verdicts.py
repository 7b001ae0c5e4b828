"""What the figures of a seed or a host in two crawls amount to."""

import re
from enum import StrEnum
from typing import NamedTuple

from heritrixpy.extract.sign_in import is_sign_in
from heritrixpy.model import LOGGED_OUT, LOGIN_REQUIRED
from heritrixpy.reports.compare.holdings import Landing
from heritrixpy.urls.parse import authority_of, is_fetchable, path_of
from heritrixpy.util.text import byte_size, counted

_MUCH = 2
_SOME_FAILURES = 0.1
_FEWEST_URLS, _FEWEST_BYTES = 2, 1000
"""A smaller change is never much, so that a host with one counter image stays quiet."""
_PARKED = re.compile(
    r"//(?:[^/]*\.)?(?:afternic|bodis|dan|hugedomains|parkingcrew|sedo|sedoparking)\.\w+/"
    r"|//(?:ww\d+|forsale|park(?:ed|ing)\w*)\.|/(?:lander|parked|domain-?for-?sale)(?:[/?.]|$)"
    r"|/cgi-sys/(?:suspendedpage|defaultwebpage)"
)
_INDEX = re.compile(r"/(?:(?:index|default)\.\w+)?(?:;.*)?$", re.I)


class Change(StrEnum):
    """Worst first."""

    FAILING = "failing"
    REDIRECTED = "redirected"
    SMALLER = "smaller"
    PARTLY_FAILING = "partly-failing"
    GONE = "gone"
    STILL_FAILING = "still-failing"
    UNFINISHED = "unfinished"
    LARGER = "larger"
    NEW = "new"
    RECOVERED = "recovered"
    CHANGED = "changed"
    UNCHANGED = "unchanged"

    @property
    def is_worse(self) -> bool:
        return self in (self.FAILING, self.REDIRECTED, self.SMALLER, self.PARTLY_FAILING)


class Figures(NamedTuple):
    """They count the URLs whose content a crawl holds, revisits included."""

    old_urls: int = 0
    new_urls: int = 0
    old_bytes: int = 0
    new_bytes: int = 0
    added: int = 0
    gone: int = 0
    failing: int = 0
    unknown: int = 0
    """Those of the old crawl that the new one may yet fetch."""
    excused_bytes: int = 0
    """The size of those, and what a change of compression has taken off the others."""
    excluded: int = 0
    """Those of the gone that the new crawl's operator has excluded."""
    excluded_bytes: int = 0
    cause: str = ""
    """The commonest among the failing URLs."""


class Verdict(NamedTuple):
    change: Change
    detail: str = ""


def _is_much_less(less: int, more: int, least: int) -> bool:
    return less * _MUCH <= more and more - less >= least


def _is_much_smaller(urls: int, size: int, than_urls: int, than_size: int) -> bool:
    has_fewer = _is_much_less(urls, than_urls, _FEWEST_URLS)
    return has_fewer or _is_much_less(size, than_size, _FEWEST_BYTES)


def _counts(it: Figures) -> str:
    named = {
        "new": it.added,
        "gone": it.gone - it.excluded,
        "excluded": it.excluded,
        "failing": it.failing,
        "not yet fetched": it.unknown,
    }
    return ", ".join(f"{count:,} {name}" for name, count in named.items() if count)


def by_figures(it: Figures, was_unfinished: bool) -> Verdict:
    """`was_unfinished` says that the old crawl had more to fetch, so that growth means nothing."""
    wanted = it.old_urls - it.excluded
    failures = f"{it.failing:,} of {counted(wanted, 'URL')} failed, as with {it.cause}"
    sizes = f"{byte_size(it.old_bytes)} became {byte_size(it.new_bytes)}"
    detail = _counts(it) or sizes
    at_most = it.new_urls + it.unknown, it.new_bytes + it.excused_bytes
    if it.failing and it.failing * _MUCH >= wanted:
        return Verdict(Change.FAILING, failures)
    if _is_much_smaller(*at_most, wanted, it.old_bytes - it.excluded_bytes):
        return Verdict(Change.SMALLER, detail)
    if it.failing and it.failing >= wanted * _SOME_FAILURES:
        return Verdict(Change.PARTLY_FAILING, failures)
    if it.unknown:
        return Verdict(Change.UNFINISHED, detail)
    if not was_unfinished and _is_much_smaller(it.old_urls, it.old_bytes, *at_most):
        return Verdict(Change.LARGER, detail)
    return Verdict(Change.CHANGED, detail) if _counts(it) else Verdict(Change.UNCHANGED)


def of_host(it: Figures, was_unfinished: bool) -> Verdict:
    if not it.old_urls:
        return Verdict(Change.NEW, _counts(it))
    if not (it.new_urls or it.unknown):
        return (
            Verdict(Change.FAILING, it.cause) if it.failing else Verdict(Change.GONE, _counts(it))
        )
    return by_figures(it, was_unfinished)


def _place(url: str) -> tuple[str, str]:
    """A URL's host and path, without what sites change for no reader's sake."""
    if not is_fetchable(url):
        return url, ""
    return authority_of(url).removeprefix("www."), _INDEX.sub("", path_of(url))


def _astray(before: str, now: Landing) -> str:
    """Describes where a seed now ends, unless that may be its own site's new page for it."""
    if now.url == before:
        return ""
    (old_host, old_path), (host, path) = _place(before), _place(now.url)
    if _PARKED.search(now.url) and not _PARKED.search(before):
        return "what seems a parked domain"
    is_login = is_fetchable(now.url) and is_sign_in(now.url) and not is_sign_in(before)
    if is_login or now.failure in (LOGIN_REQUIRED, LOGGED_OUT):
        return "a login page"
    if host != old_host:
        return "another site"
    return "the home page" if old_path and not path else ""


def of_seed(
    seed: str,
    before: Landing | None,
    now: Landing | None,
    figures: Figures,
    unfinished: tuple[bool, bool],
) -> Verdict:
    """A landing is None if the URL is no seed of that crawl. `unfinished` is for old and new."""
    if not now:
        if unfinished[1] and figures.unknown:
            return Verdict(Change.UNFINISHED, _counts(figures))
        return Verdict(Change.GONE, "it is no longer a seed")
    failure = now.failure + (f" at {now.url}" if now.url != seed else "") if now.failure else ""
    if not before:
        return Verdict(Change.NEW, f"it fails with {failure}" if failure else _counts(figures))
    if before.failure:
        if failure:
            return Verdict(Change.STILL_FAILING, failure)
        change = Change.RECOVERED if now.is_fetched else Change.UNFINISHED
        return Verdict(change, f"it had failed with {before.failure}")
    # If the old crawl did not get to the end of the redirects, they cannot be compared.
    is_known = before.is_fetched or not unfinished[0]
    is_on_its_way = not now.is_fetched and unfinished[1]
    has_left = is_known and now.url != seed and not is_on_its_way
    if has_left and (where := _astray(before.url, now)):
        ending = f" ({now.failure})" if now.failure else ""
        return Verdict(Change.REDIRECTED, f"to {where}: {now.url}{ending}")
    if failure:
        return Verdict(Change.FAILING, failure)
    verdict = by_figures(figures, unfinished[0])
    if has_left and _place(now.url) != _place(before.url):
        return verdict._replace(
            detail=f"it now redirects to {now.url}; {verdict.detail}".rstrip("; ")
        )
    return verdict
