"""What passes between the crawl loop and its workers, in length-prefixed msgpack frames."""

from msgspec import Struct, msgpack

from heritrixpy.model import Capture, CrawlURI, Result
from heritrixpy.settings.schema import Table


class Setup(Struct, frozen=True, tag=True, array_like=True):
    """The first message, and sent again when the settings change."""

    settings: Table
    prefixes: list[str]
    scratch: str
    processors: dict[str, Table] = {}
    """Those of our own that are on, with their settings."""
    exclusions: list[str] = []


class Task(Struct, frozen=True, array_like=True):
    uri: CrawlURI
    capture: Capture
    skip_extraction_reason: str = ""
    """Why it is to be archived without looking for links."""


class Tasks(Struct, frozen=True, tag=True, array_like=True):
    tasks: list[Task]
    prefixes: list[str]
    """Added to the scope since the last message."""


class Results(Struct, frozen=True, tag=True, array_like=True):
    """The answer to each message. To a Setup it is empty."""

    results: list[Result]


class Trouble(Struct, frozen=True, tag=True, array_like=True):
    """An OSError, which is the machine's fault and not a document's."""

    errno: int
    text: str
    path: str


encode = msgpack.Encoder().encode
decode_order = msgpack.Decoder(Setup | Tasks).decode
decode_answer = msgpack.Decoder(Results | Trouble).decode
