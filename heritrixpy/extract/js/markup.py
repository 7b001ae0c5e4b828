"""The tags that a script holds in its strings, as HTML that a parser can read."""

import re

from heritrixpy.extract.js.literals import unescaped

_TAG = re.compile(
    r"""<(?i:(a|area|audio|embed|i?frame|img|link|object|param|source|track|video
              |s(?:["']\s?\+\s?["'])?c(?:["']\s?\+\s?["'])?r(?:["']\s?\+\s?["'])?i
               (?:["']\s?\+\s?["'])?pt))
        (?:\s|\\[nt])[^<>]{5,10000}+>""",
    re.X,
)
_JOINT = re.compile(r"""(?<!\\)(["'])\s*+\+\s*+\1""")
_EXPRESSION = re.compile(r"""(?<!\\)["'](?:\s*+\+|\)?\.concat\().*?(?:[+,]\s*+["']|$)""", re.S)


def tags_in(source: str) -> str:
    """Returns the tags that may refer to a URL, with {{}} for each part that is computed."""
    tags = []
    for match in _TAG.finditer(source):
        tag = match[0]
        if "+" in tag or ".concat(" in tag:
            tag = _EXPRESSION.sub("{{}}", _JOINT.sub("", tag))
        if tag.endswith(">"):
            tags.append(unescaped(tag))
    # A tag that is cut short, or whose content is text, must not swallow the next one.
    return "".join(f"{tag}<i a='\"'></script></iframe>" for tag in tags)
