"""The messages between the crawl loop and its worker processes."""

from msgspec import Struct

from heritrixpy.model import Capture, CrawlURI, Result
from heritrixpy.settings.schema import Table


class Setup(Struct, frozen=True, tag=True, array_like=True):
    """The first message, and sent again when the settings change."""

    settings: Table
    prefixes: list[str]
    scratch: str
    processors: dict[str, Table] = {}
    """The built-in processors that are enabled, with their settings."""
    exclusions: list[str] = []
    worker_number: int = 1


class Task(Struct, frozen=True, array_like=True):
    uri: CrawlURI
    capture: Capture
    skip_extraction_reason: str = ""
    """If set, the capture is archived without link extraction, for this reason."""


class Tasks(Struct, frozen=True, tag=True, array_like=True):
    tasks: list[Task]
    prefixes: list[str]
    """The SURT prefixes that were added to the scope since the last message."""


class Results(Struct, frozen=True, tag=True, array_like=True):
    """One result for each task. The answer to a Setup has none."""

    results: list[Result]


class WorkerOSError(Struct, frozen=True, tag=True, array_like=True):
    """An OSError in the worker, such as a full disk. No document is to blame."""

    errno: int
    text: str
    path: str


class OutOfMemory(Struct, frozen=True, tag=True, array_like=True):
    """One of the tasks took more memory than a worker may have."""


Command = Setup | Tasks
Answer = Results | WorkerOSError | OutOfMemory
