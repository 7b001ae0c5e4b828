"""How a command reacts to Ctrl-C, SIGTERM and SIGHUP."""

import os
import signal
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import click
from twisted.internet.defer import CancelledError, Deferred

from heritrixpy.cli.reacting import react
from heritrixpy.cli.running import INTERRUPTED
from heritrixpy.util.threads import Reactor

T = TypeVar("T")


@contextmanager
def interruption(
    reactor: Reactor, before_exit: Callable[[], None] = lambda: None
) -> Iterator[Deferred[None]]:
    """Yields a Deferred that fires on the first signal, so that the caller can stop cleanly.

    A second Ctrl-C ends the process at once. That is safe, since every store survives a crash.
    """
    interrupted: Deferred[None] = Deferred()
    is_first = True

    def handle(number: int, frame: object) -> None:
        nonlocal is_first
        if is_first:
            is_first = False
            reactor.callFromThread(interrupted.callback, None)
        elif number == signal.SIGINT:
            before_exit()
            os._exit(INTERRUPTED)

    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup ignores it.
        numbers.append(signal.SIGHUP)
    earlier = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield interrupted
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def until_interrupted(main: Callable[[Reactor], Coroutine[Any, Any, T]]) -> T:
    """Runs `main` on the reactor. A signal cancels it, and raises click.Abort."""

    async def begin(reactor: Reactor) -> T:
        with interruption(reactor) as interrupted:
            running: Deferred[T] = Deferred.fromCoroutine(main(reactor))
            interrupted.addCallback(lambda _: running.cancel())
            return await running

    try:
        return react(begin)
    except CancelledError:
        raise click.Abort from None
