"""Tells a URL from a template for one, which a script or a server was meant to fill in."""

import re

_PLACEHOLDER = re.compile(
    r"\{[{%#]|[$#]\{|<[%?#]|%\}|%>|\}\}|\[\[|\[%|\*\|\w+\|\*|%%\w+%%|%7B%7B|\$%7B"
    r"|\{[\w.:$ -]{1,60}\}|%\(\w+\)s",
    re.I,
)
# Braces that are part of real URLs: a GUID, and JSON in a query.
_LITERAL = re.compile(r"\{[0-9a-f]{8}-[0-9a-f-]{27}\}|=[\[{]+(?:\"|%22)[^&]*", re.I)
_UNFILLED = re.compile(r"\{[{%]|\$\{|<[%?]")
# A link works whatever stands in its parameters, as an advertiser's {keyword} often does.
_UNFILLED_PATH = re.compile(r"\{\w+\}|%7B%7B|\$%7B|%%\w+%%|\*\|\w+\|\*", re.I)
_AFTER_PATH = re.compile("[;?#]")


def has_placeholder(reference: str) -> bool:
    """Whether a reference holds the likes of {{id}}, ${id}, {id} or <%= id %>."""
    return bool(_PLACEHOLDER.search(reference) and _PLACEHOLDER.search(_LITERAL.sub("", reference)))


def is_unfilled(reference: str) -> bool:
    """The same outside a template, where only some marks are sure to be no part of a real URL."""
    if "{" not in reference and "%" not in reference and "<" not in reference:
        return "*|" in reference and has_placeholder(reference)
    path = _AFTER_PATH.split(reference, 1)[0]
    is_marked = _UNFILLED.search(reference) or _UNFILLED_PATH.search(path)
    return bool(is_marked) and has_placeholder(reference)
