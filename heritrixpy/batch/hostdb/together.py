"""Working through many things, a few at a time."""

from collections.abc import Awaitable, Callable, Iterator
from typing import TypeVar

from twisted.internet.defer import Deferred, FirstError, gatherResults
from twisted.internet.task import deferLater

from heritrixpy.util.threads import Reactor

T = TypeVar("T")


async def together(
    reactor: Reactor, most: int, items: Iterator[T], work: Callable[[T], Awaitable[None]]
) -> None:
    async def worker() -> None:
        for item in items:
            await work(item)
            await deferLater(reactor, 0)  # Work that never waits must not keep the reactor.

    workers = [Deferred.fromCoroutine(worker()) for _ in range(most)]
    try:
        await gatherResults(workers, consumeErrors=True)
    except FirstError as error:
        for each in workers:
            each.cancel()
        error.subFailure.raiseException()
