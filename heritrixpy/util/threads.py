"""Threads and other helpers that keep the reactor from blocking."""

import ctypes
import gc
import platform
import resource
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from typing import Any, ParamSpec, Protocol, TypeVar

from twisted.internet.defer import Deferred, FirstError, gatherResults
from twisted.internet.task import deferLater
from twisted.internet.threads import deferToThreadPool
from twisted.python.threadpool import ThreadPool

P = ParamSpec("P")
T = TypeVar("T")

# Twisted describes a reactor with a dozen zope interfaces, which cannot be intersected.
Reactor = Any

_M_ARENA_MAX = -8
_ENOUGH_FILES = 65_536
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def prepare_process(reactor: Reactor) -> None:
    """Tunes the interpreter for crawling. Call this only in a process that heritrixpy owns."""
    # After each system call the reactor waits this long for a busy thread. The default is 5 ms.
    sys.setswitchinterval(0.0005)
    # By default the collector would walk every open connection and module many times a minute.
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # On the wall clock, a step back would stall every timer, and one forward would fire them all.
    epoch = time.time() - time.monotonic()
    reactor.seconds = lambda: epoch + time.monotonic()
    # glibc gives each thread a heap of its own, and what a run's threads leave there is kept.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        wanted = _ENOUGH_FILES if hard == resource.RLIM_INFINITY else min(hard, _ENOUGH_FILES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


class Offload(Protocol):
    def __call__(
        self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
    ) -> Deferred[T]: ...

    def close(self) -> None: ...


class Threads:
    """A private thread pool. With one thread, calls run in the order they were made."""

    def __init__(self, reactor: Reactor, name: str, size: int = 1) -> None:
        self._reactor = reactor
        self._pool = ThreadPool(0, size, name)
        self._pool.start()

    def __call__(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Deferred[T]:
        return deferToThreadPool(self._reactor, self._pool, work, *args, **kwargs)

    def close(self) -> None:
        self._pool.stop()


async def for_each(
    reactor: Reactor, most: int, items: Iterator[T], work: Callable[[T], Awaitable[None]]
) -> None:
    """Runs `work` on each item, `most` at a time.

    Unlike with Twisted's Cooperator, a failure or a cancellation also cancels the running calls.
    """

    async def worker() -> None:
        for item in items:
            await work(item)
            await deferLater(reactor, 0)  # Yield to the reactor even if `work` never waits.

    workers = [Deferred.fromCoroutine(worker()) for _ in range(most)]
    try:
        await gatherResults(workers, consumeErrors=True)
    except FirstError as error:
        for each in workers:
            each.cancel()
        error.subFailure.raiseException()
