"""Java's property lists."""

import re
from collections.abc import Iterator

_CONTINUED = re.compile(r"(?<!\\)((?:\\\\)*)\\\n[ \t]*")
_COMMENT = re.compile(r"^[ \t]*[#!].*", re.M)
_PROPERTY = re.compile(r"((?:\\.|[^\\\s=:])+)\s*[=:]?\s*(.*)")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|(.))")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "f": "\f"}


def _unescaped(text: str) -> str:
    text = _ESCAPE.sub(lambda it: _CONTROLS.get(it[2], it[2]) or chr(int(it[1], 16)), text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def properties(text: str) -> Iterator[tuple[str, str]]:
    text = _COMMENT.sub("", re.sub(r"\r\n?", "\n", text))
    for line in _CONTINUED.sub(r"\1", text).split("\n"):
        if entry := _PROPERTY.fullmatch(line.strip()):
            yield _unescaped(entry[1]), _unescaped(entry[2])
