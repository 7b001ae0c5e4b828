"""What the operations in inquiries.py answer with."""

from msgspec import Struct


class ConsoleLink(Struct, frozen=True):
    url: str


class Host(Struct, frozen=True):
    host: str
    urls: int
    bytes: int
    queued: int
    waiting_for: str = ""
    until: str = ""


class HostPage(Struct, frozen=True):
    total: int
    hosts: list[Host]


class Seed(Struct, frozen=True):
    url: str
    status: int = 0
    """0 if it has not been tried."""
    cause: str = ""
    redirect: str = ""


class SeedPage(Struct, frozen=True):
    total: int
    seeds: list[Seed]


class Counted(Struct, frozen=True):
    name: str
    urls: int
    bytes: int
    example: str


class Gap(Struct, frozen=True):
    gap: str
    cause: str
    url: str
    page: str


class GapPage(Struct, frozen=True):
    gaps: list[Gap]
    cursor: str
    """Pass it back for more. It is empty at the end."""


class LogPage(Struct, frozen=True):
    lines: list[str]
    cursor: str
    """Pass it back for more. It is empty at the end."""


class ReportName(Struct, frozen=True):
    name: str


class Setting(Struct, frozen=True):
    key: str
    value: str
    """As `set` takes it, unless a secret in it is masked."""
    default: str
    choices: list[str]
    is_masked: bool
    meaning: str


class Reach(Struct, frozen=True):
    prefix: str
    covers: str


class Verdict(Struct, frozen=True):
    url: str
    rejected_by: str
    """The setting, or nothing if the URL is in scope."""


class ScopePreview(Struct, frozen=True):
    seeds: int
    prefixes: int
    scope: list[Reach]
    """The first of the prefixes."""
    verdicts: list[Verdict]
    warnings: list[str]


class Piece(Struct, frozen=True):
    text: str
    highlighted: bool


class Hit(Struct, frozen=True):
    url: str
    title: str
    snippet: list[Piece]
    tstamp: str


class HitPage(Struct, frozen=True):
    total: int
    hits: list[Hit]
