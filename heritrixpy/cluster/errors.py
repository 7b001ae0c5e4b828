"""Errors in a node's connection to its cluster."""

from heritrixpy.util.errors import CrawlError


class Outage(CrawlError):
    """A temporary loss of Redis. The node's run ends as in a crash, and the next one rejoins."""


class LeaseLost(Outage):
    def __init__(self) -> None:
        super().__init__("this node's lease has run out, and others may have taken its hosts")
