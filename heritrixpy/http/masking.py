"""Keeping a session out of the response heads that are archived."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from heritrixpy.model import Capture
from heritrixpy.util.text import MASK

MASKED = "cookies-masked"

_MASK = MASK.encode()
# The name and the attributes stay. A value may be folded over several lines.
_SET_COOKIE = re.compile(
    rb"^(set-cookie2?[ \t]*:(?:[^=;\r\n]*=)?+)(?:[^;\r\n]|\r?\n[ \t])+", re.I | re.M
)
_LINE = re.compile(rb"^([^:\r\n]+:)([^\r\n]+)", re.M)
_NEEDED_FOR_REPLAY = re.compile(rb"location|content-|transfer-encoding|refresh", re.I)
_SHORTEST_ECHO = 12
"""A shorter value, such as a language or `true`, could stand anywhere by chance."""


def without_secrets(capture: Capture, secrets: Iterable[str]) -> Capture:
    """Masks each cookie that the response sets, and any of `secrets` that a header repeats."""
    values = {it.encode("latin-1") for it in secrets if len(it) >= _SHORTEST_ECHO}

    def without_echoes(line: re.Match[bytes]) -> bytes:
        name, text = line.groups()
        for value in () if _NEEDED_FOR_REPLAY.match(name) else values:
            text = text.replace(value, _MASK)
        return name + text

    def masked(head: bytes) -> bytes:
        head = _SET_COOKIE.sub(rb"\1" + _MASK, head)
        return _LINE.sub(without_echoes, head) if any(it in head for it in values) else head

    head, interim = masked(capture.head), masked(capture.interim)
    if (head, interim) == (capture.head, capture.interim):
        return capture
    return replace(capture, head=head, interim=interim, annotations=(*capture.annotations, MASKED))
