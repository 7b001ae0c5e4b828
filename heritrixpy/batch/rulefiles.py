"""What Nutch's files of filter and normalizer rules have in common."""

from collections.abc import Iterator
from typing import NamedTuple

from heritrixpy.policy.scope.denylist import host_name
from heritrixpy.urls.parse import BadURL
from heritrixpy.util.errors import UsageError
from heritrixpy.util.java_regex import python_regex
from heritrixpy.util.patterns import Pattern
from heritrixpy.util.progress import SILENT, ProgressListener
from heritrixpy.util.text import decode


class RuleFile(NamedTuple):
    name: str
    """The file's path, or the property that holds the rules."""
    content: bytes
    listener: ProgressListener

    def lines(self) -> Iterator[tuple[str, str]]:
        """Yields the place and text of each line that is neither blank nor a comment."""
        for number, line in enumerate(decode(self.content).splitlines(), 1):
            place = f"{self.name}, line {number}"
            if line.strip()[:1] in ("", "#"):
                continue
            if "\ufffd" in line or "\0" in line:
                raise UsageError(f"{place} is not readable as text; save the file as UTF-8")
            yield place, line.rstrip()

    def words(self) -> Iterator[tuple[str, list[str]]]:
        """Like `lines`, but splits each line into words and drops a trailing comment."""
        for place, line in self.lines():
            yield place, line.replace("\t", " ").partition(" #")[0].split()


class JavaPattern(Pattern):
    """A Java regex that warns, once, if a match runs out of time."""

    def __init__(self, java: str, place: str, listener: ProgressListener = SILENT) -> None:
        try:
            self.text = python_regex(java)
        except ValueError as error:
            raise UsageError(f"{place}: {java!r} is {error}") from None
        super().__init__(self.text)
        self._place, self._listener = place, listener

    def search(self, text: str) -> bool:
        return super().search(text) or self._missed(text)

    def fullmatch(self, text: str) -> bool:
        return super().fullmatch(text) or self._missed(text)

    def _missed(self, text: str) -> bool:
        if self.has_timed_out:
            self._listener.say(
                f"Warning: {self._place}: the pattern takes too long on some URLs, and counts as "
                f"not matching them; simplify it. The first was {text[:200]}"
            )
            self._listener, self.has_timed_out = SILENT, False
        return False


def host_in(text: str, place: str) -> str:
    try:
        return host_name(text)
    except BadURL as error:
        raise UsageError(f"{place}: {error}: {text[:200]}") from None


def domains_of(host: str) -> list[str]:
    """Returns the host, and then each of its parent domains."""
    labels = host.split(".")
    return [".".join(labels[start:]) for start in range(len(labels))]
