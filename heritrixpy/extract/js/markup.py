"""The tags that a script holds in its strings, as HTML that a parser can read."""

import re

from heritrixpy.extract.js.literals import unescaped

_TAG = re.compile(r"<[^<>]{5,10000}+>")
_JOINT = re.compile(r"""(?<!\\)(["'])\s*+\+\s*+\1""")
_EXPRESSION = re.compile(r"""(?<!\\)["'](?:\s*+\+|\)?\.concat\().*?(?:[+,]\s*+["']|$)""", re.S)


def tags_at(source: str, places: list[int]) -> str:
    """Returns the tags around `places`, with {{}} for each part that is computed."""
    tags, after = [], 0
    for place in places:
        start, after = source.rfind("<", after, place), place
        if start < 0 or not (match := _TAG.match(source, start)):
            continue
        tag = match[0]
        if "+" in tag or ".concat(" in tag:
            tag = _EXPRESSION.sub("{{}}", _JOINT.sub("", tag))
        if tag.endswith(">"):
            tags.append(unescaped(tag))
    # A tag that is cut short, or whose content is text, must not swallow the next one.
    return "".join(f"{tag}<i a='\"'></script></iframe>" for tag in tags)
