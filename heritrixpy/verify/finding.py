"""One finding of a check."""

from msgspec import Struct


class Finding(Struct, frozen=True):
    file: str
    message: str
    offset: int | None = None
    line: int | None = None
    is_problem: bool = True

    def __str__(self) -> str:
        place = "" if self.offset is None else f", offset {self.offset}"
        place += "" if self.line is None else f", line {self.line}"
        return f"{self.file}{place}: {self.message}"
