"""What the service asks of the child that reads a whole job, and what it answers."""

from msgspec import Struct

from heritrixpy.reports.patterns.records import ExclusionPreview, PatternRow
from heritrixpy.service.review.comparison import Earlier


class FindPatterns(Struct, frozen=True, tag=True):
    job: str


class PreviewExclusion(Struct, frozen=True, tag=True):
    job: str
    pattern: str
    examples: int


class Compare(Struct, frozen=True, tag=True):
    job: str
    earlier: list[Earlier]
    made: str


Request = FindPatterns | PreviewExclusion | Compare


class Answer(Struct, frozen=True):
    error: str = ""
    is_usage_error: bool = False
    patterns: list[PatternRow] = []
    preview: ExclusionPreview | None = None
