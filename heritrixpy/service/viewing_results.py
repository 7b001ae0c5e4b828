"""The results of the operations that find pages and show them."""

from typing import Literal

from msgspec import Struct

from heritrixpy.service.results import ConsoleLink, LogPage

Listens = Literal["loopback", "address", "everywhere"]


class CountedLogPage(LogPage, frozen=True):
    total: int
    """How many lines of the whole log match, or have so far."""
    is_counted: bool
    """Until it is true, each call with the cursor 0 counts further."""


class ReplayLink(ConsoleLink, frozen=True):
    pass


class ReplayState(Struct, frozen=True):
    url: str
    """Empty while replay is off."""
    listens: Listens
    """Where it listens, or will once it is started."""
    is_installed: bool
    """Whether pywb is there to be run."""
    console_port: int
    """A browser that sees the console on another port has come through a tunnel or a proxy."""
