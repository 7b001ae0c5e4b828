"""A worker process. It answers on the socket that it is given, and ends when that closes."""

import gc
import signal
import socket
import sys
from contextlib import suppress

from heritrixpy.process.messages import Results, Setup, Tasks, Trouble, decode_order, encode
from heritrixpy.process.pipeline import Pipeline


class Worker:
    def __init__(self, number: int) -> None:
        self._number = number
        self._pipeline: Pipeline

    def answer(self, order: Setup | Tasks) -> Results | Trouble:
        if isinstance(order, Setup):
            self._pipeline = Pipeline(order, self._number)
            return Results([])
        for prefix in order.prefixes:
            self._pipeline.scope.prefixes.add(prefix)
        try:
            return Results(self._pipeline.process(order.tasks))
        except OSError as error:
            return Trouble(error.errno or 0, error.strerror or str(error), error.filename or "")


def serve(descriptor: int, number: int) -> None:
    # A service manager signals every process at once, but the loop needs us while it drains.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    gc.freeze()
    worker = Worker(number)
    connection = socket.socket(fileno=descriptor)
    with suppress(ConnectionError), connection.makefile("rb") as orders:
        while size := int.from_bytes(orders.read(4)):
            frame = orders.read(size)
            if len(frame) < size:
                return
            answer = encode(worker.answer(decode_order(frame)))
            connection.sendall(len(answer).to_bytes(4) + answer)


if __name__ == "__main__":
    serve(int(sys.argv[1]), int(sys.argv[2]))
