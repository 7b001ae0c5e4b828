"""Running a coroutine that Ctrl-C cancels."""

import signal
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

import click
from twisted.internet.defer import CancelledError, Deferred

from heritrixpy.cli.reacting import react
from heritrixpy.util.threads import Reactor

T = TypeVar("T")


def until_interrupted(main: Callable[[Reactor], Coroutine[Any, Any, T]]) -> T:
    """A second signal ends the process at once."""

    async def begin(reactor: Reactor) -> T:
        def handle(number: int, frame: object) -> None:
            signal.signal(number, signal.SIG_DFL)
            reactor.callFromThread(lambda: running.cancel())

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, handle)
        running: Deferred[T] = Deferred.fromCoroutine(main(reactor))
        return await running

    try:
        return react(begin)
    except CancelledError:
        raise click.Abort from None
