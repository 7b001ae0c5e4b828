"""The stable interfaces for plug-ins. Any other attribute of these objects is internal."""

from collections.abc import Mapping
from typing import Literal, Protocol


class Document(Protocol):
    """An HTTP response, as an extractor sees it."""

    @property
    def url(self) -> str: ...

    @property
    def status(self) -> int: ...

    @property
    def mime(self) -> str:
        """The Content-Type in lower case, without parameters. Empty if there is none."""

    @property
    def headers(self) -> Mapping[str, str]:
        """The headers, by lower-case name. The values of a repeated header are on a line each."""

    @property
    def body(self) -> bytes:
        """The decompressed body, up to extract.max-bytes."""

    def note(self, annotation: str) -> None:
        """Add to the last column of the URL's line in crawl.log."""


class Links(Protocol):
    """Where an extractor puts what it finds."""

    def add(self, reference: str, hop: Literal["L", "E", "X", "R"] = "L") -> None:
        """Add a URL, which may be relative, as a link, an embed, a guess or a redirect."""


class Response(Document, Protocol):
    """An HTTP response, as a processor sees it."""

    @property
    def digest(self) -> str:
        """The payload digest, as in crawl.log."""

    @property
    def links(self) -> list[str]:
        """Every URL that the extractors found, in scope or not."""

    def count(self, label: str, amount: int = 1) -> None:
        """Add to a counter in processors-report.txt."""
