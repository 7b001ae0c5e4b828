"""What the service asks of the process in child.py, and what that answers."""

from typing import Literal

from msgspec import Struct

from heritrixpy.service.collections.records import Checks

Step = Literal["make-index", "add", "count", "check", "verify", "compare"]
Request = tuple[Step, str, str]
"""The step, the collection's directory and the run's name."""


class Answer(Struct):
    error: str = ""
    warnings: list[str] = []
    originals: int = 0
    new_bytes: int = 0
    saved_bytes: int = 0
    stored_bytes: int = 0
    answered: list[str] = []
    """The seeds that answered without an error."""
    checks: Checks | None = None
