"""The results of the queries on a job's state."""

from msgspec import Struct


class QueuedURL(Struct, frozen=True):
    url: str
    hops: str
    via: str
    attempts: int


class HostRow(Struct, frozen=True):
    host: str
    urls: int
    """Its responses, with those for robots.txt, as in the hosts report."""
    bytes: int
    queued: int
    waiting_for: str = ""
    until: str = ""
    fetched: int = 0
    failures: int = 0
    seconds: float = 0.0
    """The time that its requests took, failed ones too."""
    mean: float = 0.0
    """The same for one request."""
    outcome: str = ""
    """done, failed or refused. It is empty while URLs are queued, unless the host is down."""
    cause: str = ""
    detail: str = ""
    setting: str = ""
    tls: str = ""
    """What is wrong with its certificate or its TLS, as annotations of crawl.log."""


class HostPage(Struct, frozen=True):
    total: int
    hosts: list[HostRow]


class SeedRow(Struct, frozen=True):
    url: str
    status: int = 0
    """0 if it has not been tried."""
    cause: str = ""
    redirect: str = ""
    time: str = ""
    """When it was captured, if it was."""
    detail: str = ""
    tls: str = ""
    """As for a host."""


class SeedPage(Struct, frozen=True):
    total: int
    seeds: list[SeedRow]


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


class ReportName(Struct, frozen=True):
    name: str
