"""A response, as a spider's callbacks receive it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import lxml.html
from lxml import etree
from w3lib.encoding import html_to_unicode


class Headers(Mapping[str, str]):
    """Response headers, with case-insensitive names."""

    def __init__(self, by_lower_name: dict[str, str]) -> None:
        self._values = by_lower_name

    def __getitem__(self, name: str) -> str:
        return self._values[name.lower()]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(self._values)


@dataclass(frozen=True, eq=False)
class PageInfo:
    url: str
    parent_url: str | None
    """The first page that was seen to link to it. None for the base URL."""
    response_code: int
    content_type: str
    """In lower case, without parameters. Empty if the server gave none."""
    is_html: bool
    headers: Mapping[str, str] = field(repr=False)
    body: bytes = field(repr=False)
    """With any compression undone."""
    is_truncated: bool = field(repr=False)
    """The body goes on past fetch.max-bytes or extract.max-bytes, and this is only its start."""
    links: list[str] = field(repr=False)
    """Absolute, without fragments, each once, in the order of the page. So are the next two."""
    images: list[str] = field(repr=False)
    embeds: list[str] = field(repr=False)
    """All that it needs to be shown: images, styles, scripts, media."""

    @property
    def content_length(self) -> int:
        return len(self.body)

    @property
    def is_valid(self) -> bool:
        return 200 <= self.response_code < 300

    @cached_property
    def text(self) -> str:
        """The body, decoded as a browser would."""
        content_type = self.headers.get("content-type", "").rpartition("\n")[2]
        return html_to_unicode(content_type, self.body, url=self.url)[1]

    @cached_property
    def tree(self) -> lxml.html.HtmlElement:
        parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True)
        try:
            markup = self.text.encode(errors="replace")
            return lxml.html.document_fromstring(markup, parser, base_url=self.url)
        except etree.LxmlError:  # To lxml, a page with no element is an error.
            return lxml.html.Element("html")

    @cached_property
    def title(self) -> str | None:
        titles = self.tree.xpath("//title[not(ancestor::svg)]") if self.is_html else []
        return " ".join(titles[0].text_content().split()) if titles else None

    def dump(self) -> None:
        """Print what Arachnid's does."""
        names = ("url", "parent_url", "title", "links", "images", "content_type", "content_length")
        for name in (*names, "response_code", "is_valid"):
            print(f"{name}: {getattr(self, name)!r}")
