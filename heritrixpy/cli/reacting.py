"""Running one coroutine on the reactor, for a command."""

import sys
from collections.abc import Callable, Coroutine
from functools import cache
from typing import Any, TypeVar

from twisted.internet.defer import Deferred
from twisted.logger import (
    FilteringLogObserver,
    LogLevel,
    LogLevelFilterPredicate,
    globalLogBeginner,
    textFileLogObserver,
)
from twisted.python.failure import Failure

from heritrixpy.util.threads import Reactor, prepare_process

T = TypeVar("T")


@cache
def _show_errors() -> None:
    only_errors: Any = LogLevelFilterPredicate(LogLevel.error)
    observer = FilteringLogObserver(textFileLogObserver(sys.stderr), [only_errors])
    globalLogBeginner.beginLoggingTo([observer], redirectStandardIO=False)


def react(main: Callable[[Reactor], Coroutine[Any, Any, T]], reactor: Reactor = None) -> T:
    """Runs `main`. Unlike Twisted's `react`, returns or raises, and installs no signal handlers."""
    from twisted.internet import reactor as installed

    reactor = reactor or installed
    _show_errors()
    prepare_process(reactor)
    ended: list[T | Failure] = []

    def begin() -> None:
        running = Deferred.fromCoroutine(main(reactor))
        running.addBoth(ended.append).addBoth(lambda _: reactor.stop())

    reactor.callWhenRunning(begin)
    reactor.run(installSignalHandlers=False)
    if isinstance(ended[0], Failure):
        ended[0].raiseException()
    return ended[0]
