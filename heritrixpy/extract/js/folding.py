"""Rewrites the expressions whose value is known without running a script as plain strings."""

from urllib.parse import unquote

from heritrixpy.util.regexes import lazy_regex

_ORIGIN = r"(?:window\.|document\.|self\.)?location\.origin"
_DECODES = r"(?:unescape|decodeURI(?:Component)?)\("

FOLDABLE = (
    r"""[/<][\w.=?&-]*(?:"\s?\+\s*"|'\s?\+\s*')"""
    r"""|location\.origin(?:\s?\+\s*["'`]/|\}/)|(?:import|fetch)\(\s*/\*"""
    rf"|{_DECODES}\s?.%3[cC]|\.\w\w+\?\w*=?\$\{{|\\\r?\n"
)
"""Matches in a script that `folded` would change."""

_JOINTS = [lazy_regex(rf"{quote}(?<=[\w/.=?&<-].)\s?\+\s*+{quote}") for quote in "\"'"]
_FROM_ORIGIN = lazy_regex(rf"""(?<![\w$.]){_ORIGIN}\s?\+\s*+(?=["'`]/)|\$\{{{_ORIGIN}\}}(?=/)""")
_COMMENT = lazy_regex(r"\(\s*+(?:/\*[^*]{0,200}+\*/\s*+){1,5}+")
_ENCODED = lazy_regex(rf"""{_DECODES}\s?(?=.%3[cC])("[^"\n]*+"|'[^'\n]*+')\s?\)""")
_COMPUTED_QUERY = lazy_regex(r"(\?\w{0,40}+=?)\$\{[^`{}]*+\}`")


def folded(source: str) -> str:
    source = source.replace("\\\r\n", "").replace("\\\n", "")  # A string goes on in the next line.
    for joint in _JOINTS:
        source = joint.sub("", source)
    if "location.origin" in source:
        source = _FROM_ORIGIN.sub("", source)
    if "%3C" in source or "%3c" in source:
        source = _ENCODED.sub(lambda call: f"`{unquote(call[1][1:-1])}`", source)
    if "${" in source:
        source = _COMPUTED_QUERY.sub(r"\1`+_", source)
    return _COMMENT.sub("(", source) if "/*" in source else source
