"""The results of the operations that review a job. Clients load this module."""

from typing import Literal

from msgspec import Struct

from heritrixpy.qa.records import JobResult, MissingRequest, PageResult, SeedResult
from heritrixpy.reports.patterns.records import PatternRow

DifferenceKind = Literal["seed", "host", "url"]


class ReviewStatus(Struct, frozen=True, kw_only=True):
    state: str
    """Of the latest check since the service began: none, running, done, failed or stopped."""
    message: str = ""
    """What that check is doing, or how it ended."""
    other_check: str = ""
    """Says that the job's collection or another process is checking it."""
    cannot_check: str = ""
    cannot_patch: str = ""
    results: JobResult | None = None
    """None if the job was never checked, or if the results cannot be read."""
    to_open_again: int = 0
    """Those of the opened pages whose answers have changed."""
    unreadable: str = ""
    caveats: list[str] = []
    """Why the results do not speak for the whole job as it is now."""


class ReviewedSeed(SeedResult, frozen=True, kw_only=True):
    shown: PageResult | None = None
    """The page that a visitor ends at."""
    picture: str = ""
    """Changes whenever that page's picture does. Empty if there is none."""


class ReviewedSeeds(Struct, frozen=True):
    total: int
    seeds: list[ReviewedSeed]
    verdicts: dict[str, int]
    """The number of seeds that hold the text, whichever verdict was asked for."""


class ReviewedPage(PageResult, frozen=True, kw_only=True):
    picture: str


class ReviewedPages(Struct, frozen=True):
    total: int
    pages: list[ReviewedPage]


class PageDetail(ReviewedPage, frozen=True, kw_only=True):
    crawl_picture: str
    why_no_crawl_picture: str


class MissingPage(Struct, frozen=True):
    total: int
    missing: list[MissingRequest]


class Patterns(Struct, frozen=True):
    patterns: list[PatternRow]
    exclusions: list[str]
    """The job's `scope.exclude`."""


class DifferenceRow(Struct, frozen=True, kw_only=True):
    """A seed, a host or a URL. A URL has no figures."""

    name: str
    change: str
    """As in `compare`, or a seed's verdict if only that has fallen."""
    worse: bool
    against: str
    """The job that it was compared with."""
    detail: str = ""
    example: str = ""
    """For a URL, its seed."""
    old_urls: int = 0
    new_urls: int = 0
    old_bytes: int = 0
    new_bytes: int = 0


class DifferenceCounts(Struct):
    differing: int = 0
    worse: int = 0
    unchanged: int = 0


class Differences(Struct, frozen=True, kw_only=True):
    old: str = ""
    """Empty if there is nothing to compare with."""
    notes: list[str] = []
    made: str = ""
    """Names this comparison. Pass it back to page through it while the jobs change."""
    counts: dict[DifferenceKind, DifferenceCounts] = {}
    total: int = 0
    rows: list[DifferenceRow] = []
