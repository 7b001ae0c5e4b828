"""What the two ends of a control connection agree on."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from pathlib import Path

PAGE_BYTES = 65_000
MOST_REQUEST_BYTES = 512_000_000
USAGE, FAILED = b"USAGE", b"FAILED"

_LONGEST_SOCKET_PATH = 100


@contextmanager
def socket_address(path: Path) -> Iterator[str]:
    """A socket's address holds only about 100 bytes, but Linux can name a directory by number."""
    if len(os.fsencode(path)) <= _LONGEST_SOCKET_PATH or sys.platform != "linux":
        yield str(path)
        return
    directory = os.open(path.parent, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{directory}/{path.name}"
    finally:
        os.close(directory)


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
