"""Import maps, and the URL that a module's specifier stands for."""

import json
from collections.abc import Iterator
from contextlib import suppress

from heritrixpy.model import PageBase
from heritrixpy.urls.parse import BadURL, normalize

_PATHS = ("/", "./", "../", "http://", "https://")
_MOST_CARRIED = 2000
"""The characters of an import map that are queued with each of a page's embeds."""


def _as_url(specifier: str, base: str) -> str:
    with suppress(BadURL):
        return normalize(specifier, base) if specifier.startswith(_PATHS) else ""
    return ""


def map_entries(source: str, base: str) -> Iterator[tuple[str, str]]:
    """The specifiers and URLs of an import map, those of its scopes last."""
    try:
        found = json.loads(source)
        tables = [found.get("imports", {}), *found.get("scopes", {}).values()]
        entries = [entry for table in tables for entry in table.items()]
    except (ValueError, AttributeError, RecursionError):
        return  # A browser ignores such a map too.
    for specifier, target in entries:
        if isinstance(target, str) and (url := _as_url(_whole(target), base)):
            yield _as_url(_whole(specifier), base) or _whole(specifier), url


def _whole(text: str) -> str:
    """JSON can hold half a surrogate pair, which cannot be stored."""
    return text.encode(errors="replace").decode()


def with_entries(page: PageBase, entries: list[tuple[str, str]]) -> PageBase:
    """Adds the entries that modules will need: prefixes first, and then replaced URLs.

    Any other entry names one file, which is fetched from the page.
    """
    needed = [it for it in entries if it[0].endswith("/") or it[0].startswith(_PATHS)]
    kept, size = [], 0
    for entry in sorted((*page.imports, *needed), key=lambda it: not it[0].endswith("/")):
        size += len(entry[0]) + len(entry[1])
        if size <= _MOST_CARRIED:
            kept.append(entry)
    return PageBase(page.url, tuple(kept))


def module_url(specifier: str, importer: str, page: PageBase) -> str:
    """Returns "" for a bare specifier that no prefix maps."""
    url = _as_url(specifier, importer)
    name, longest = url or specifier, 0
    for key, target in page.imports:
        if len(key) > longest and (name.startswith(key) if key.endswith("/") else name == key):
            url, longest = target + name[len(key) :], len(key)
    return url
