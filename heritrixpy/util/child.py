"""The child's side of `pool`. It does not import Twisted, so that a child starts quickly."""

import gc
import os
import resource
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import msgpack

encode = msgpack.Encoder().encode

# By default the collector would run several times for each page, and walk all that is remembered.
_OBJECTS_BETWEEN_COLLECTIONS = 10_000


def send(connection: socket.socket, message: object) -> None:
    frame = encode(message)
    connection.sendall(len(frame).to_bytes(4) + frame)


def _read(connection: socket.socket, size: int) -> bytearray:
    data = bytearray(size)
    rest = memoryview(data)
    while rest:
        if not (count := connection.recv_into(rest)):
            raise ConnectionResetError
        rest = rest[count:]
    return data


def receive(connection: socket.socket) -> bytearray:
    return _read(connection, int.from_bytes(_read(connection, 4)))


def limit_memory(size: int) -> None:
    """Makes allocations fail once this process has grown by `size` bytes. 0 lifts the limit."""
    if sys.platform != "linux":  # Elsewhere the limit does not cover mapped memory.
        return
    soft = hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
    if size:
        pages = int(Path("/proc/self/statm").read_text().split()[5])
        soft = pages * resource.getpagesize() + size
    is_allowed = hard == resource.RLIM_INFINITY or soft < hard
    resource.setrlimit(resource.RLIMIT_DATA, (soft if is_allowed else hard, hard))


def serve(answer: Callable[[Any], object], request_type: Any) -> None:
    """Runs in the child: replies to each request with `answer(request)`, which is never None."""
    # A service manager signals every process at once, but the parent needs us while it drains.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if sys.platform != "linux":  # Only Linux ends a process on SIGIO by default.
        signal.signal(signal.SIGIO, lambda *_: os._exit(1))
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    decode = msgpack.Decoder(request_type).decode
    with suppress(ConnectionError), socket.socket(fileno=int(sys.argv[1])) as connection:
        while True:
            send(connection, answer(decode(receive(connection))))
