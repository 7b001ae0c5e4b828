"""Rewrites the expressions whose value is known without running a script as plain strings."""

import re
from urllib.parse import unquote

_ORIGIN = r"(?:window\.|document\.|self\.)?location\.origin"
_ENCODED_MARKUP = r"""(?:unescape|decodeURI(?:Component)?)\(\s?["']%3[cC]"""

FOLDABLE = (
    r"""[\w/.=?&<-](?:"\s?\+\s*"|'\s?\+\s*')"""
    r"""|location\.origin(?:\s?\+\s*["'`]/|\}/)|(?:import|fetch)\(\s*/\*"""
    rf"|{_ENCODED_MARKUP}|\.\w\w+\?\w*=?\$\{{"
)
"""Matches in a script that `folded` would change."""

_JOINT = re.compile(r"""(["'])(?<=[\w/.=?&<-].)\s?\+\s*+\1""")
_FROM_ORIGIN = re.compile(rf"""(?<![\w$.]){_ORIGIN}\s?\+\s*+(?=["'`]/)|\$\{{{_ORIGIN}\}}(?=/)""")
_COMMENT = re.compile(r"\(\s*+(?:/\*[^*]{0,200}+\*/\s*+){1,5}+")
_ENCODED = re.compile(rf"""(?={_ENCODED_MARKUP})\w++\(\s?("[^"\n]*+"|'[^'\n]*+')\s?\)""")
_COMPUTED_QUERY = re.compile(r"(\?\w{0,40}+=?)\$\{[^`{}]*+\}`")


def folded(source: str) -> str:
    source = _JOINT.sub("", source)
    if "location.origin" in source:
        source = _FROM_ORIGIN.sub("", source)
    if "%3" in source:
        source = _ENCODED.sub(lambda call: f"`{unquote(call[1][1:-1])}`", source)
    if "${" in source:
        source = _COMPUTED_QUERY.sub(r"\1`+_", source)
    return _COMMENT.sub("(", source) if "/*" in source else source
