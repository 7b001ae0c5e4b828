"""The results of the operations on what a job or a collection has archived."""

from typing import Literal

from msgspec import Struct


class Archives(Struct, frozen=True):
    directory: str
    files: int
    bytes: int
    needed_by: list[str]
    """The jobs that store only what has changed since this one."""
    lost_base: str
    """An earlier crawl that this one needs for what had not changed, and that is gone."""


class Leftover(Archives, frozen=True):
    name: str


class Package(Struct, frozen=True):
    state: Literal["none", "packing", "ready", "failed"]
    problem: str = ""
    """Why it failed, or what a package that is ready lacks: archives, or the gaps of its crawl."""
    bytes: int = 0
    """So far, while it is being packed."""
    file: str = ""
    link: str = ""
    """A path on the console's port. It needs no login, and works for an hour."""
    is_current: bool = False
    """False if the crawl has archived more since it was packed."""
