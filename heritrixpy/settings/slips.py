"""Values that have the right type, but cannot do what their writer meant.

Settings are checked for these when they are given or a crawl starts, not when a job is read, so
a job that holds one can still be reported on and mended.
"""

import re
from collections.abc import Iterator
from typing import Any

from heritrixpy.seeds.parse import check_entry
from heritrixpy.seeds.prefixes import is_prefix
from heritrixpy.urls.parse import BadURL
from heritrixpy.util.errors import UsageError
from heritrixpy.util.text import one_line

_PATTERN_KEYS = ("exclude", "regexp", "regexp-list", "mime-filter")
_PREFIX_KEYS = ("include", "prefixes")
_LISTS_OF_WORDS = [
    *(("scope", key) for key in ("exclude", "include", "deny")),
    *(("extract", key) for key in ("extractors", "lazy-attributes")),
    ("fetch", "public-headers"),
]
_ONE_BY_ONE = "give each a line of its own in the console, or write ['one', 'two']"
_CLASS_OR_COUNT = re.compile(r"\\.|\[\^?\]?[^\]]*\]|\{[\d,]*\}", re.S)
_CONTROL = re.compile(r"[\x00-\x07\x09-\x1f]")  # Pattern reads a backspace as \b.
_OPENS_WITH_QUOTE = re.compile(r"""[\[({]?\s*["'\u2018\u201c]""")
_QUOTE_CLASS = re.compile(r"""\[\^?[^\w\]]*["'][^\w\]]*\]""")
_QUOTED_ITEMS = re.compile(
    r"""[\[({]?\s*["'\u2018\u201c].*["'\u2019\u201d]\s*(?:,|[\])}]?\Z)""", re.S
)
# What ends one pattern for URLs, or starts the next, on either side of a comma or semicolon.
_BETWEEN_PATTERNS = re.compile(
    r"\$[,;]|[,;]\s*\^|/[,;]\s*/|\A/[^,;]+,\s*/|\Ahttps?\??://[^,;?]+[,;]\s*https?\??://"
)
_NO_ITEM = re.compile(r"\[:\w+:\]?|\\[pP]\{\w+\}|\\.|\w-\w")


def is_broken_list(text: str) -> bool:
    """Whether text that is not TOML was meant as a list. [0-9]+ and [::1] are single items."""
    if _OPENS_WITH_QUOTE.match(text):
        return True
    if not text.startswith("[") or re.match(r"\[[\da-f.]*:[\da-f:.]*\]", text, re.I):
        return False
    inside, bracket, _ = text[1:].partition("]")
    has_items = re.search(r"\w{3}|[\w/], ?[\w/]|/.+/", _NO_ITEM.sub(" ", inside))
    return not bracket or bool(has_items and text.endswith(("]", "],")))


def is_comma_list(text: str) -> bool:
    """Whether text is a list such as calendar,search. 0,1518 and \\d{1,3} are not."""
    items = _CLASS_OR_COUNT.sub("_", text).split(",")
    is_url = "://" in text or "(" in items[0] or is_prefix(text)
    return (
        len(items) > 1 and not is_url and all(re.search(r"[a-z]{3}|/.+/", it, re.I) for it in items)
    )


def is_several(key: tuple[str, ...], text: str) -> bool:
    """Whether text that stands for one item of the list `key` was meant as several."""
    if key not in _LISTS_OF_WORDS:
        return False
    if key == ("scope", "exclude"):
        return is_comma_list(text) or bool(_BETWEEN_PATTERNS.search(_CLASS_OR_COUNT.sub("_", text)))
    return is_comma_list(text) if key == ("scope", "include") else "," in text or ";" in text


def _is_list_in_pattern(text: str) -> bool:
    """A pattern may start with a quote, as one for the debris of scripts does."""
    text = _QUOTE_CLASS.sub("_", text)
    return (
        bool(_QUOTED_ITEMS.match(text)) if _OPENS_WITH_QUOTE.match(text) else is_broken_list(text)
    )


def _texts(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, path)
    elif isinstance(value, dict):
        for name, item in value.items():
            if path == ("overrides",):
                yield path, name
            yield from _texts(item, (*path, name))


def _pattern_slip(key: str, text: str) -> str:
    literal = "" if text.startswith("(?x") else _CLASS_OR_COUNT.sub("_", text)
    if _CONTROL.search(literal):
        return (
            "it holds a control character, which double quotes make of \\t, \\n, \\f and \\r; "
            "put a pattern in single quotes, on one line"
        )
    if key == "exclude" and _is_list_in_pattern(text):
        return f"it is a list inside one pattern, or in quotes; {_ONE_BY_ONE}, or ['] for a quote"
    if key == "exclude" and re.search(r" (?![?*])", literal):
        return "no URL holds a space; write %20"
    return ""


def _prefix_slip(text: str) -> str:
    try:
        check_entry(text)
    except BadURL as error:
        return str(error)
    return ""


def refuse_slips(table: dict[str, Any], place: str = "") -> None:
    """Raise UsageError for a value that cannot work as meant. `place` starts the message."""
    for path, text in _texts(table, ()):
        if path[0] == "plugins":
            continue  # Their options mean what their authors say.
        if is_several(path[-2:], text) and not is_broken_list(text):
            slip = f"it is several items in one string; {_ONE_BY_ONE}"
            if path[-1] == "exclude":
                slip += ", or [,] to match a comma"
        elif path[-1] in _PATTERN_KEYS:
            slip = _pattern_slip(path[-1], text)
        else:
            slip = _prefix_slip(text) if path[-1] in _PREFIX_KEYS or path == ("overrides",) else ""
        if slip:
            raise UsageError(one_line(f"{place}{'.'.join(path)}: {text[:200]!r}: {slip}"))
