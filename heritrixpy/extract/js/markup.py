"""The tags that a script holds in its strings, as HTML that a parser can read."""

import re

from heritrixpy.extract.js.literals import unescaped
from heritrixpy.util.regexes import lazy_regex

_TAG = lazy_regex(r"<[^<>]{5,10000}+>")
_EXPRESSION = lazy_regex(r"""(?<!\\)["'](?:\s*+\+|\)?\.concat\().*?(?:[+,]\s*+["']|$)""", re.S)
_NEEDS_PARENT = lazy_regex(r"\A<(?:(frame)|t[dhr])\b", re.I)


def _stand_in(start: re.Match[str]) -> str:
    return "<iframe" if start[1] else "<table"


def tags_at(source: str, places: list[int]) -> str:
    """Returns the tags around `places`, with {{}} for each part that is computed."""
    tags, after = [], 0
    for place in places:
        start, after = source.rfind("<", after, place), place
        if start < 0 or not (match := _TAG.match(source, start)):
            continue
        tag = match[0]
        if "+" in tag or ".concat(" in tag:
            tag = _EXPRESSION.sub("{{}}", tag)
        if tag.endswith(">"):
            # A parser drops these outside a frameset or a table.
            tags.append(_NEEDS_PARENT.sub(_stand_in, unescaped(tag)))
    # A tag that is cut short, or whose content is text, must not swallow the next one.
    return "".join(f"{tag}<i a='\"'></script></iframe>" for tag in tags)
