"""Divides a process's file descriptors and its machine's cores between its running jobs."""

import resource
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from msgspec.structs import replace

from heritrixpy.fetch.dns_query import MOST_SOCKETS
from heritrixpy.fetch.fetcher import Fetcher
from heritrixpy.job.config import JobConfig
from heritrixpy.process.workers import Workers
from heritrixpy.settings.schema import NetworkSettings

_FILES_OF_THE_PROCESS = 15
_FILES_OF_A_JOB = 25
_FILES_OF_A_CONNECTION = max(2, MOST_SOCKETS)
"""A fetch may hold a spool file beside its socket, and a look-up may ask several servers."""
_HEADROOM = 8


class _Run(Protocol):
    config: JobConfig
    fetcher: Fetcher
    workers: Workers


def most_connections(jobs: int = 1) -> int:
    """The connections that the limit on open files leaves for so many jobs together."""
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    if files == resource.RLIM_INFINITY:
        return 2**62
    left = files - _FILES_OF_THE_PROCESS - jobs * _FILES_OF_A_JOB
    return max(jobs, left // _FILES_OF_A_CONNECTION)


def within_reach(settings: NetworkSettings) -> NetworkSettings:
    """Lowers `max_connections` to what one job alone could have."""
    return replace(settings, max_connections=min(settings.max_connections, most_connections()))


def fair_parts(whole: int, wanted: list[int]) -> list[int]:
    """Divides `whole` equally, and what one does not want goes to the others. Each gets one."""
    parts = [0] * len(wanted)
    for done, index in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        parts[index] = max(1, min(wanted[index], whole // (len(wanted) - done)))
        whole -= parts[index]
    return parts


class Shares:
    def __init__(self, cores: int) -> None:
        self.cores = cores
        self._runs: list[_Run] = []
        self._connections = 0

    @contextmanager
    def including(self, run: _Run) -> Iterator[None]:
        self._runs.append(run)
        self.divide()
        try:
            yield
        finally:
            self._runs = [it for it in self._runs if it is not run]
            self.divide()

    def has_room(self) -> bool:
        """A job whose share has just shrunk keeps its connections until their requests end."""
        runs = self._runs
        return (
            len(runs) == 1 or sum(it.fetcher.connections.held() for it in runs) < self._connections
        )

    def divide(self) -> None:
        """Gives each job its share, by what it wants now."""
        self._connections = most_connections(len(self._runs))
        wanted = [run.config.base.network.max_connections for run in self._runs]
        if sum(wanted) > self._connections and len(wanted) > 1:
            asking = [2 * run.fetcher.connections.wanted() + _HEADROOM for run in self._runs]
            wanted = list(map(min, wanted, asking))
        for run, part in zip(self._runs, fair_parts(self._connections, wanted), strict=True):
            settings = replace(run.config.base.network, max_connections=part)
            if settings != run.fetcher.network.settings:
                run.fetcher.network.settings = settings
            run.fetcher.connections.review()

        # A job that names its number of workers has them, and the others share what is left.
        sharing = [run.workers for run in self._runs if not run.config.base.engine.workers]
        left = self.cores - sum(run.config.base.engine.workers for run in self._runs)
        parts = fair_parts(left, [workers.wanted for workers in sharing])
        for workers, part in zip(sharing, parts, strict=True):
            workers.keep_to(self.cores if len(self._runs) == 1 else part)
