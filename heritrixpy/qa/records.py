"""What `qa` knows of a page, a missing request, a seed and a job. `--json` prints these."""

from msgspec import Struct

NOT_CAPTURED, BROKEN, INCOMPLETE, GOOD = "not-captured", "broken", "incomplete", "good"
VERDICTS = (NOT_CAPTURED, BROKEN, INCOMPLETE, GOOD)
"""Worst first."""


class Look(Struct, frozen=True, kw_only=True):
    """How a page looked when the archive alone answered it."""

    title: str = ""
    problem: str = ""
    detail: str = ""
    """The evidence for `problem`, or why the page was not opened to its end."""
    is_sites_fault: bool = False
    """The page has its `problem` although the archive holds all that it needs, so it is no gap."""
    errors: list[str] = []
    """The exceptions that its scripts did not catch."""
    text_match: float | None = None
    screenshot_match: float | None = None
    """With `text_match`, from 0 to 1. None if the crawl has stored nothing to compare with."""
    redirect: str = ""
    """The page that it goes to by itself."""

    @property
    def gap(self) -> str:
        return "" if self.is_sites_fault else self.problem


class MissingRequest(Struct, frozen=True, kw_only=True):
    url: str
    method: str
    kind: str
    cause: str
    is_ruled_out: bool
    """A setting or robots.txt keeps it out."""
    page: str
    """The worst of the pages that need it."""
    pages: int


class PageResult(Look, frozen=True, kw_only=True):
    id: int
    url: str
    captured: str
    needed: int
    missing: int
    excluded: int
    """Those of the missing that the operator has ruled out. They are no fault."""

    @property
    def lacks(self) -> int:
        return self.missing - self.excluded


class SeedResult(Struct, frozen=True, kw_only=True):
    url: str
    verdict: str
    reasons: list[str]
    page: int | None = None
    """The id of the page that a visitor ends at."""


class JobResult(Struct, frozen=True, kw_only=True):
    name: str
    checked: str
    """When `qa` last ran to its end. Empty if it has been stopped since."""
    pages: int
    opened: int
    broken_pages: int
    incomplete_pages: int
    """Those that lack something, and are not broken."""
    empty_pages: int
    """Those that the site itself has left blank or answered with a soft 404."""
    needed: int
    """The distinct requests and script-made links of the opened pages."""
    held: int
    ruled_out: int
    share: float | None
    """`held` over `needed`, rounded down. None if no page was opened."""
    verdicts: dict[str, int]
    """The number of seeds, by verdict."""
