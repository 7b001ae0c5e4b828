"""What a link's URL says beyond the URL of the page that it is on."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from heritrixpy.urls.parse import target_of

_WORD = re.compile(r"[^\W_]+")
_SEPARATOR = re.compile(r"[&;]")
_ESCAPED_AGAIN = re.compile(r"%(?:25)+")
_MOST_PARAMETERS = 40

PATH = "/"
"""The name under which a URL's path stands among its parameters."""


def words_in(text: str) -> list[str]:
    """A return address in a query has a query of its own, which is escaped once more."""
    return _WORD.findall((unquote(_ESCAPED_AGAIN.sub("%", text)) if "%" in text else text).lower())


def path_of(url: str) -> str:
    return target_of(url).partition("?")[0]


def parameters_of(url: str) -> list[tuple[str, str]]:
    pairs = _SEPARATOR.split(url.partition("?")[2], _MOST_PARAMETERS)
    return [(name, value) for name, _, value in (it.partition("=") for it in pairs if it)]


class Change(NamedTuple):
    """A parameter, or the path, that says something which the page's URL does not."""

    name: str
    news: str
    """The words of its value, without those that it takes from the page's URL."""

    @property
    def is_number(self) -> bool:
        return self.news.isdigit()

    @property
    def is_switch(self) -> bool:
        return self.news in ("0", "1")


def names_of(changes: list[Change]) -> list[str]:
    """A change on its own may name a new page, even if it has been made along with others."""
    how = "alone" if len(changes) == 1 else "with others"
    return [f"{how} {change.name}={change.news}" for change in changes]


class PageUrl:
    def __init__(self, url: str) -> None:
        self.path = path_of(url)
        self.parameters = dict(parameters_of(url))
        self._words = set(words_in(target_of(url)))

    def changes(self, link: str) -> list[Change]:
        """A number on its own is news unless the page has it under the same name."""
        found = []
        for name, value in [(PATH, path_of(link)), *parameters_of(link)]:
            if value == (self.path if name == PATH else self.parameters.get(name)):
                continue
            words = (word for word in words_in(value) if word not in self._words)
            if news := value if value.isdigit() else " ".join(words):
                found.append(Change(name, news))
        return found

    def is_next(self, change: Change) -> bool:
        """Whether the change is a step of one, as from one page of a list to the next."""
        before = self.parameters.get(change.name, "")
        is_numeric = before.isdecimal() and change.news.isdecimal()
        numbers = [int(it[-18:]) for it in (before, change.news)] if is_numeric else [0]
        return min(numbers) > 0 and max(numbers) - min(numbers) == 1

    def is_carried_by(self, link: str) -> bool:
        """Whether one parameter holds the page's whole address, as in a link to sign in."""
        return bool(self._words) and any(
            self._words.issubset(words_in(value)) for _, value in parameters_of(link)
        )


def is_view(link: str, changes: list[Change]) -> bool:
    """Whether a link keeps its page's subject, which the path and the first parameter name."""
    subject = [PATH, *(name for name, _ in parameters_of(link)[:1])]
    return not any(change.name in subject for change in changes)
