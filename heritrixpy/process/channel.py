"""The crawl loop's end of a worker process."""

import os
import socket
import subprocess
import sys
from collections.abc import Callable
from typing import Protocol

from twisted.internet.protocol import Factory, connectionDone
from twisted.protocols.basic import Int32StringReceiver
from twisted.python.failure import Failure as Reason

from heritrixpy.process.messages import Results, Setup, Tasks, Trouble, decode_answer, encode
from heritrixpy.util.threads import Reactor

OnAnswer = Callable[[Results | Trouble | None], None]
"""None means that the worker has died."""


class Channel(Protocol):
    def send(self, order: Setup | Tasks) -> None: ...

    def kill(self) -> None:
        """There is no further answer, not even None."""


class WorkerProcess(Int32StringReceiver):
    MAX_LENGTH = 2**31

    def __init__(self, reactor: Reactor, number: int, on_answer: OnAnswer) -> None:
        self._on_answer: OnAnswer | None = on_answer
        ours, theirs = socket.socketpair()
        with ours, theirs:
            # Not reactor.spawnProcess: it forks in Python, and reaps only in the main thread.
            self._process = subprocess.Popen(
                [
                    sys.executable,
                    "-Pm",
                    "heritrixpy.process.worker",
                    str(theirs.fileno()),
                    str(number),
                ],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                start_new_session=True,  # Ctrl-C is for the loop to act on.
            )
            ours.setblocking(False)
            factory = Factory.forProtocol(lambda: self)
            reactor.adoptStreamConnection(ours.fileno(), socket.AF_UNIX, factory)

    def send(self, order: Setup | Tasks) -> None:
        self.sendString(encode(order))  # type: ignore[no-untyped-call]

    def kill(self) -> None:
        self._on_answer = None
        self._process.kill()
        self._process.wait()
        assert self.transport
        self.transport.loseConnection()

    def stringReceived(self, string: bytes) -> None:
        if self._on_answer:
            self._on_answer(decode_answer(string))

    def connectionLost(self, reason: Reason = connectionDone) -> None:
        if on_answer := self._on_answer:
            self.kill()
            on_answer(None)
