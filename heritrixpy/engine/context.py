"""What all the visits of one crawl share."""

from dataclasses import dataclass, field
from typing import Protocol

from heritrixpy.dedup.revalidation import Conditions
from heritrixpy.engine.commit import Committer
from heritrixpy.engine.connectivity import Lookout
from heritrixpy.fetch.fetcher import Fetcher
from heritrixpy.job.config import Rules
from heritrixpy.model import Result
from heritrixpy.process.redirects import Chains
from heritrixpy.process.workers import Workers
from heritrixpy.util.threads import Offload, Reactor


@dataclass
class Spent:
    """Counted as responses arrive, ahead of the commit, so that limits are kept exactly."""

    documents: int = 0
    bytes: int = 0


@dataclass
class Stage:
    clock: Reactor
    rules: Rules
    fetcher: Fetcher
    lookout: Lookout
    workers: Workers
    committer: Committer
    thread: Offload
    spent: Spent
    widened: list[str]
    """The prefixes that seeds' redirects have added to the scope."""
    amnesty: float
    """Hosts that were given up before this time get another chance."""
    conditions: Conditions | None = None
    redirects: Chains = field(default_factory=Chains)


class Peers(Protocol):
    """The other nodes of a cluster, as the loop sees them."""

    def may_fetch(self, fetching: int) -> bool: ...

    async def confer(self) -> bool:
        """At the end of each exchange. Returns whether the run must go on for their sake."""

    async def sum_up(self) -> None:
        """Before the reports are written."""


class Conductor(Protocol):
    """The loop, as its visits see it."""

    stage: Stage

    def on_result(self, result: Result) -> None: ...

    def alert(self, kind: str, text: str) -> None:
        """Only the first of each kind in a run is passed on."""

    def hasten(self) -> None:
        """Something cannot go on before the next commit."""

    def fail(self, error: Exception) -> None: ...
