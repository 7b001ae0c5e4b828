"""Two ways to run a traversal: on a private reactor in a thread, or on the program's own."""

import queue
import sys
import threading
from collections.abc import Callable, Generator, Iterator

from twisted.internet.defer import CancelledError, Deferred
from twisted.python.failure import Failure

from heritrixpy.engine.runtime import Runtime
from heritrixpy.spider.page import PageInfo
from heritrixpy.spider.run import Traversal
from heritrixpy.util.threads import Reactor

if sys.platform == "linux":
    from twisted.internet.epollreactor import EPollReactor as _Reactor
else:
    from twisted.internet.selectreactor import SelectReactor as _Reactor


class _PrivateReactor(_Reactor):
    _registerAsIOThread = False  # The program's own reactor, if it has one, is the I/O thread.

    def close(self) -> None:
        """Frees the descriptors, since Twisted expects a reactor to last as long as its process."""
        reactor: Reactor = self
        reactor.waker.connectionLost(None)
        if sys.platform == "linux":
            reactor._poller.close()


class Background:
    """The crawl hands its callbacks to whoever iterates over `pages`, and waits for them."""

    def __init__(self, traversal: Traversal) -> None:
        self._traversal = traversal
        self._reactor: Reactor = _PrivateReactor()  # type: ignore[no-untyped-call]
        self._calls: queue.SimpleQueue[Iterator[PageInfo] | None] = queue.SimpleQueue()
        self._waiting: Deferred[None] | None = None
        self._is_abandoned = self._is_over = False
        self._lock = threading.Lock()
        self._failure: Failure | None = None

    def stop(self) -> None:
        """Stops the traversal. Any thread may call this."""
        self._send(self._traversal.stop)

    def pages(self) -> Generator[PageInfo, None, None]:
        thread = threading.Thread(target=self._run, name="spider", daemon=True)
        thread.start()
        try:
            while (call := self._calls.get()) is not None:
                yield from call
                self._send(self._go_on)
        finally:
            self._send(self._abandon)
            thread.join()
        if self._failure:
            self._failure.raiseException()

    def _send(self, action: Callable[[], None]) -> None:
        with self._lock:
            if not self._is_over:
                self._reactor.callFromThread(action)

    def _run(self) -> None:
        def begin() -> None:
            running = Deferred.fromCoroutine(
                self._traversal.run(Runtime(self._reactor), self._call)
            )
            running.addBoth(end)

        def end(outcome: Failure | None) -> None:
            self._failure = outcome
            self._reactor.stop()

        try:
            self._reactor.callWhenRunning(begin)
            self._reactor.run(installSignalHandlers=False)
        finally:
            with self._lock:
                self._is_over = True
                self._reactor.close()
            self._calls.put(None)

    async def _call(self, callbacks: Iterator[PageInfo]) -> None:
        if not self._is_abandoned:
            waiting = self._waiting = Deferred()
            self._calls.put(callbacks)
            await waiting

    def _go_on(self) -> None:
        waiting, self._waiting = self._waiting, None
        if waiting:
            waiting.callback(None)

    def _abandon(self) -> None:
        self._is_abandoned = True
        self._traversal.stop()
        self._go_on()


def on_reactor(traversal: Traversal, reactor: Reactor) -> Deferred[None]:
    """A callback's error, or a cancellation, is passed on once the crawl has wound down."""
    errors: list[Failure] = []

    def fail(error: Failure) -> None:
        errors.append(error)
        traversal.stop()

    async def call(callbacks: Iterator[PageInfo]) -> None:
        try:
            for _ in callbacks:
                pass
        except BaseException:
            fail(Failure())

    class Ended(Deferred[None]):
        def cancel(self) -> None:
            if self.called:
                super().cancel()
            else:
                fail(Failure(CancelledError()))

    def end(outcome: Failure | None) -> None:
        if error := next(iter(errors), outcome):
            ended.errback(error)
        else:
            ended.callback(None)

    ended = Ended()
    Deferred.fromCoroutine(traversal.run(Runtime(reactor), call)).addBoth(end)
    return ended
