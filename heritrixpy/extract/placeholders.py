"""Tells a URL from a template for one, which a script or a server was meant to fill in.

A mark that is a placeholder in a script may be part of a real URL in a page. So `is_unfilled`,
`has_placeholder` and `is_pattern` each take in more marks than the one before.
"""

import re

from heritrixpy.util.regexes import lazy_regex

_PLACEHOLDER = lazy_regex(
    r"\{[{%#]|[$#]\{|<[%?#]|%\}|%>|\}\}|\[\[|\[%|\*\|\w+\|\*|%%\w+%%|%7B%7B|\$%7B"
    r"|\{[\w.:$ -]{1,60}\}|%\(\w+\)s|%7B[a-z_][\w.]{0,40}%7D",
    re.I,
)
# Braces that are part of real URLs: a GUID or other id in hexadecimal, and JSON in a query.
_LITERAL = lazy_regex(
    r"(?:\{|%7B)(?:[0-9a-f]{8}-[0-9a-f-]{27}|(?-i:(?=[A-F]*+\d)(?=\d*+[A-F])[0-9A-F]++))(?:\}|%7D)"
    r"|=[\[{]+(?:\"|%22)[^&]*",
    re.I,
)
_UNFILLED = lazy_regex(r"\{[{%]|\$\{|<[%?]")
# A link works whatever stands in its parameters, as an advertiser's {keyword} often does.
_UNFILLED_PATH = lazy_regex(r"\{\w+\}|%7B%7B|\$%7B|%%\w+%%|\*\|\w+\|\*", re.I)
_AFTER_PATH = lazy_regex("[;?#]")
_PATTERN = lazy_regex(
    r"/:[a-zA-Z]|%[sd@](?![0-9a-fA-F])|%0\dd|%\d\$|\$(?!FILE/)[\d&A-Z]|\$[a-z_]{1,40}\."
    r"|__[A-Z][A-Z_]{0,40}__|@\w{1,40}@|/\[\w{1,40}\]\.(?!js)"
    r"|%(?![0-9a-fA-F]{2})\w{2,40}%"
    r"|\[[A-Z_]{2,40}\]|/\[[\w.]{1,40}\](?:/|$)|##|(?<!/)@@|' ?\+|\+ ?'"
)
_MARK = lazy_regex(r"[{}%$\[#@_:<*']")


def has_placeholder(reference: str) -> bool:
    """Whether a reference holds the likes of {{id}}, ${id}, {id} or <%= id %>."""
    return bool(_PLACEHOLDER.search(reference) and _PLACEHOLDER.search(_LITERAL.sub("", reference)))


def is_pattern(text: str) -> bool:
    """The same for a script's string, which may also be a route or a format: /item/:id, %s.png."""
    return bool(_MARK.search(text) and (_PATTERN.search(text) or has_placeholder(text)))


def is_unfilled(reference: str) -> bool:
    """The same in a page's markup, where only some marks are sure to be no part of a URL."""
    if "{" not in reference and "%" not in reference and "<" not in reference:
        return "*|" in reference and has_placeholder(reference)
    path = _AFTER_PATH.split(reference, 1)[0]
    is_marked = _UNFILLED.search(reference) or _UNFILLED_PATH.search(path)
    return bool(is_marked) and has_placeholder(reference)
