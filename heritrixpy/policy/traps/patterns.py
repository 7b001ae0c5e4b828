"""The pattern of a link, and how much evidence it takes to cut the link.

A pattern is what a link changes in the URL of its page, so `limit=#` is one pattern wherever it is
offered. A link that may name a new thing, such as an id or the next page, is never cut.
"""

import re
from collections.abc import Callable, Iterable
from enum import Enum, auto
from typing import NamedTuple
from zlib import crc32

from heritrixpy.model import CrawlURI, Hop, PageMarks
from heritrixpy.policy.traps.links import PATH, Change, PageUrl, is_view, parameters_of, path_of
from heritrixpy.urls.parse import origin_of

_LAST_PART = re.compile(r"(?:(?!%3A)[^:/]){0,300}$")
_ID = re.compile(r"\b\d+\b(?<!^[01])|\d\d")
_LONGEST = 200


class Doubt(Enum):
    """Why a link may be worth nothing. The later ones take less evidence."""

    NONE = auto()
    REPEAT = auto()
    """It names nothing that has not been fetched, or several such things at once."""
    TOOL = auto()
    """It names something new, but with a long query, and deep among fenced pages."""
    COMBINATION = auto()
    """As REPEAT, on a fenced page of a host that fences its tools."""
    DEAD_END = auto()
    """The same, on a page that is also dull, or is a tool."""


class Pattern(NamedTuple):
    text: str
    doubt: Doubt

    @property
    def label(self) -> str:
        """For the report. Dead ends have any number of patterns, and are counted together."""
        return "dead-ends" if self.doubt is Doubt.DEAD_END else self.text

    @property
    def key(self) -> int:
        return crc32(self.text.encode())


def pattern_of(
    uri: CrawlURI, new_among: Callable[[list[Change]], list[Change]], fences_tools: bool
) -> Pattern | None:
    """`new_among` picks the changes that no fetched URL has made."""
    if not uri.hops.endswith(Hop.LINK) or not uri.via.startswith(origin_of(uri.url) + "/"):
        return None
    page = PageUrl(uri.via)
    changes = page.changes(uri.url)
    is_strict = fences_tools and bool(uri.found_on & PageMarks.FENCED)
    link = _Link(uri, page, changes, new_among(changes), is_strict)
    if uri.found_on & PageMarks.TOOL:
        return Pattern("from-tools", Doubt.DEAD_END if link.is_view else Doubt.TOOL)
    if link.may_be_tool:
        return Pattern(_spelled_item(uri.url, link.new[-1]), Doubt.TOOL)
    return Pattern(_spelled_view(changes), link.doubt)


class _Link:
    def __init__(
        self, uri: CrawlURI, page: PageUrl, changes: list[Change], new: list[Change], strict: bool
    ) -> None:
        """`strict` is for a link on a fenced page of a host that fences its tools."""
        self._url, self._found_on, self._page, self._is_strict = uri.url, uri.found_on, page, strict
        self._changes, self.new = changes, new
        self._only = changes[0] if len(changes) == 1 else None
        self._size = len(parameters_of(uri.url))
        self.is_view = is_view(uri.url, changes)

    @property
    def may_be_tool(self) -> bool:
        """Whether it names a new thing by a word in a long query, deep among fenced pages."""
        if not (self._is_strict and self.new and self._found_on & PageMarks.DEEP) or self.is_view:
            return False
        if any(_ID.search(it.news) for it in self.new):
            return False
        # With two parameters, a new first one names a page, and the second a view of it.
        is_deeper = bool(self._found_on & PageMarks.DEEPER)
        return self._size > 2 or (self._size == 2 and is_deeper and is_view(self._url, self.new))

    @property
    def doubt(self) -> Doubt:
        if not self._found_on or self._may_name_a_page:
            return Doubt.NONE
        page, url = self._page, self._url
        is_filter = page.path == path_of(url) and not page.is_carried_by(url)
        if is_filter and not self._found_on & PageMarks.FENCED:
            return Doubt.NONE  # It may be a level of a hierarchy, which the facet rule can tell.
        is_long, only = self._size > 1, self._only
        if self._found_on & PageMarks.DULL:
            return Doubt.DEAD_END if self._is_strict and is_long else Doubt.REPEAT
        if not self._is_strict:
            return Doubt.REPEAT if is_long and not (self.new or self.is_view) else Doubt.NONE
        if self._is_tab or not (is_long or self._changes):
            return Doubt.NONE
        if not is_long or (only and only.is_number and not only.is_switch):
            return Doubt.REPEAT
        is_old_view = self._found_on & PageMarks.DEEP and self.is_view and not (self.new or only)
        return Doubt.DEAD_END if is_old_view else Doubt.COMBINATION

    @property
    def _may_name_a_page(self) -> bool:
        only = self._only
        if not only or (self.new and not self.is_view):
            return bool(self.new) and not self.is_view
        if self._is_strict and only.news == "0":
            return False
        is_step = self._page.parameters.get(only.name, "").isdigit()
        is_on_dead_end = self._is_strict and self._found_on & PageMarks.DULL
        return (bool(self.new) and (is_step or not is_on_dead_end)) or self._page.is_next(only)

    @property
    def _is_tab(self) -> bool:
        """Whether it changes one word, as a tab does, on a page that is no numbered version."""
        page, only = self._page, self._only
        is_version = any(value.isdigit() for value in list(page.parameters.values())[1:])
        is_word = only is not None and not only.is_number
        return is_word and self.is_view and page.path == path_of(self._url) and not is_version


def _spelled(path: str, parameters: Iterable[str]) -> str:
    text = f"{path}?{'&'.join(sorted(parameters))}".removesuffix("?")
    return text[:_LONGEST].replace(" ", "+")


def _spelled_view(changes: list[Change]) -> str:
    """A zero stays, since `offset=0` is the page itself and other offsets are not."""
    path = next((f"*{it.news}*" for it in changes if it.name == PATH), "*")
    values = {
        it.name: "#" if it.news != "0" and it.news[0].isdigit() else it.news for it in changes
    }
    return _spelled(path, (f"{name}={value}" for name, value in values.items() if name != PATH))


def _spelled_item(url: str, change: Change) -> str:
    parts = dict([(PATH, path_of(url)), *parameters_of(url)])
    parts[change.name] = _LAST_PART.sub("*", parts[change.name], 1)
    return _spelled(parts.pop(PATH), (f"{name}={value}" for name, value in parts.items()))
