"""Patterns and exclusions as operations give them. Clients load this module."""

from msgspec import Struct, field


class PatternRow(Struct, frozen=True):
    """A row of the report."""

    urls: int
    urls_percent: float
    bytes: int
    bytes_percent: float
    queued: int
    queued_percent: float
    new_urls: int
    new_percent: float
    pattern: str
    example: str
    exclude: str


class Matches(Struct):
    urls: int = 0
    examples: list[str] = []


class ExclusionPreview(Struct):
    pattern: str
    known: int = 0
    """All the job's URLs that are queued or have answered."""
    queued: Matches = field(default_factory=Matches)
    """They would not be fetched."""
    captured: Matches = field(default_factory=Matches)
    """They stay in the archive, and a later crawl with the pattern leaves them out."""
    embeds: Matches = field(default_factory=Matches)
    """Of those two kinds, the ones that are parts of pages."""
    seed_redirects: Matches = field(default_factory=Matches)
    """Of those two kinds, the ones that a seed redirects to."""
    seeds: Matches = field(default_factory=Matches)
    """They match, but a seed is always fetched."""
    spared: Matches = field(default_factory=Matches)
    """They match, but have an override with its own list, or were queued whatever the scope."""
    ruled_out: Matches = field(default_factory=Matches)
    """They match, and the settings keep them out already."""
    is_listed: bool = False
    """The job has this very pattern."""
    collection: str = ""
    """The collection whose later runs would get the pattern too."""
