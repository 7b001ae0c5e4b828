"""The results of the operations that find pages and show them."""

from typing import Literal

from msgspec import Struct

from heritrixpy.service.results import ConsoleLink

Listens = Literal["loopback", "address", "everywhere"]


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
