"""Operators' regular expressions. They run on crawled text, so each match has a time limit."""

from typing import Any

_SECONDS = 0.1


class Pattern:
    """A compiled pattern. A match that times out counts as no match, and sets `has_timed_out`."""

    def __init__(self, text: str) -> None:
        import regex  # Slow to load, and many jobs have no pattern.

        self.has_timed_out = False
        try:
            # Between double quotes, TOML and Python make a backspace of \b. No URL holds one.
            self._compiled = regex.compile(text.replace("\b", r"\b"))
        except (regex.error, RecursionError, OverflowError) as error:
            raise ValueError(f"{text!r} is not a regular expression: {error}") from None

    def search(self, text: str) -> bool:
        return self._matches(self._compiled.search, text)

    def fullmatch(self, text: str) -> bool:
        return self._matches(self._compiled.fullmatch, text)

    def sub(self, template: str, text: str) -> str:
        try:
            return str(self._compiled.sub(template, text, timeout=_SECONDS))
        except TimeoutError:
            self.has_timed_out = True
            return text

    @property
    def groups(self) -> int:
        return int(self._compiled.groups)

    def _matches(self, match: Any, text: str) -> bool:
        try:
            return bool(match(text, timeout=_SECONDS))
        except TimeoutError:
            self.has_timed_out = True
            return False
