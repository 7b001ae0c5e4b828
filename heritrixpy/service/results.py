"""What operations answer with, beside a job's stats and queues."""

from typing import Any

from msgspec import Struct


class Done(Struct, frozen=True):
    message: str
    count: int = 0
    warnings: list[str] = []


class Text(Struct, frozen=True):
    format: str
    text: str


class Lines(Struct, frozen=True):
    lines: list[str]
    offset: int
    """Pass it as `after` to get what follows."""


class QueuedURL(Struct, frozen=True):
    url: str
    hops: str
    via: str
    attempts: int


class Attribute(Struct, frozen=True):
    name: str
    value: Any
    writable: bool


class ManagedObject(Struct, frozen=True):
    name: str
    kind: str
    attributes: list[Attribute]
    operations: list[str]
