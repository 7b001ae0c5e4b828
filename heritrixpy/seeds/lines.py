"""What became of the lines of a list of seeds. Clients load this, so it imports nothing slow."""

from typing import Literal

from msgspec import Struct

Outcome = Literal["new", "known", "repeated", "skipped", "ignored"]


class SeedLine(Struct, frozen=True, gc=False):
    place: str
    """Such as "seeds.csv, line 3"."""
    url: str
    """The seed, or the + or - line, in its clean form. It is empty if the line gave none."""
    is_taken: bool
    why: str = ""
    """Why it was not taken, or what of it was not understood."""
    outcome: Outcome = "new"
    """`known` was a seed before, and `repeated` came earlier in the same upload."""
    text: str = ""
    """The line as it was written, without any password, if it gave no `url`."""


class LineCounts(Struct, frozen=True):
    new: int = 0
    known: int = 0
    repeated: int = 0
    skipped: int = 0
