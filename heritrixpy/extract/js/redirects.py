"""Where a script sends the browser as the page loads, without the visitor doing anything."""

import re
from collections.abc import Iterator

from heritrixpy.extract.js.literals import url_text

_LONGEST_SCRIPT = 10_000
"""A longer script is an application. Its navigations are still found as guesses."""
_MOST_NAVIGATIONS = 8

_STRING = r"""(?P<quote>\\?["'`])(?P<url>[^"'`\n]++(?<!\\)|[^"'`\n\\]++)(?P=quote)"""
_NAVIGATION = re.compile(
    r"location(?:(?:\.href|\.pathname)?\s*+=(?!=)|\.(?:replace|assign)\s*+\()\s*+"
    rf"(?:{_STRING}|(?P<name>[\w$]++))"
    r"(?P<path>\s*+\+\s*+(?:\w++\.)?location\.pathname)?"
    r"(?:\s*+\+\s*+(?:\w++\.)?location\.(?:search|hash))*+(?!\s*+[+.(\[?|&])"
)
_ASSIGNMENT = re.compile(r"(?<![\w$.])([\w$]++)\s*+\+?=(?!=)\s*+")
_WHOLE_STRING = re.compile(rf"{_STRING}(?!\s*+[+.])")
_WINDOW = re.compile(
    r"(?<![\w$.\])])(?<!var )(?<!let )(?<!const )(?:(?:window|document|top|self|parent)\.)*\Z"
)
_TOKEN = re.compile(
    r"""//[^\n]*+|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|[{};]""", re.S
)
_STARTS = r"""(?:setTimeout\s*\(|onload\s*=|\.ready\s*\(|(?:\$|jQuery)\s*\(
    |\(\s*["'](?:load|DOMContentLoaded)["']\s*,)\s*"""
_RUNS_BY_ITSELF = re.compile(
    rf"(?:{_STARTS}|^\s*[(!])(?:function\s*\w*\s*\([\w\s,$]*\)|\(?\w*\)?\s*=>)", re.X
)
_CALLED = re.compile(rf"""{_STARTS}["']?([\w$]++)|(?:^|[;}}])\s?\s?([\w$]++)\(\)""", re.X | re.M)
_DECLARED = re.compile(r"function\s+([\w$]+)\s*\([^()]*\)\s*\Z")
_FUNCTION = re.compile(r"\bfunction\b|=>|\bcatch\b|\bon\w+\s*=|\bclass\b|=\s*\Z")
_CONDITION = re.compile(r"\b(?:if|switch|case|while|for)\b|\?|&&|\|\|")
_ASKS = re.compile(r"\b(?:confirm|prompt)\s*\(")
_LONG_DELAY = re.compile(r"""[\s;)}"']*+,\s*+(?:\d{6}|\d++\s*+\*\s*+\d++\s*+\*|\d+e[5-9])""")


def _enclosing(source: str, at: int) -> list[str] | None:
    """The code that opens each block around `at`, and its statement. None inside a comment."""
    blocks: list[str] = []
    code, start = "", 0
    for token in _TOKEN.finditer(source):
        if token.start() >= at:
            break
        code, start = code + source[start : token.start()], token.end()
        if token[0][0] == "/":
            if start > at:
                return None
        elif start > at:  # Code in a string runs only if it is given to a timer.
            return [*blocks, code] if code.rstrip().endswith("setTimeout(") else None
        elif token[0] in "{};":
            if token[0] == "{":
                blocks.append(code)
            elif token[0] == "}":
                del blocks[-1:]
            code = ""
        elif token[0][1:-1] in ("load", "DOMContentLoaded"):
            code += token[0]
    return [*blocks, code + source[start:at]]


def _waits(code: str, source: str) -> bool:
    """Whether `code` opens a function that nothing calls as the page loads."""
    code = code[-200:]
    if declared := _DECLARED.search(code):
        return not any(declared[1] in names for names in _CALLED.findall(source))
    return bool(_FUNCTION.search(_RUNS_BY_ITSELF.sub("", code)))


def _target(navigation: re.Match[str], source: str) -> str:
    """The string, or the value of a variable that is assigned once."""
    if not navigation["name"]:
        return navigation["url"]
    assigned = [it for it in _ASSIGNMENT.finditer(source) if it[1] == navigation["name"]]
    value = _WHOLE_STRING.match(source, assigned[0].end()) if len(assigned) == 1 else None
    return value["url"] if value else ""


def redirects(source: str, path: str) -> Iterator[str]:
    """The targets of a script that always leaves the page, if only by its last `else`.

    One that leaves under a condition alone, say for old browsers, does not move the page.
    `path` is the page's own.
    """
    if len(source) > _LONGEST_SCRIPT:
        return
    targets, always = [], False
    for navigation in list(_NAVIGATION.finditer(source))[:_MOST_NAVIGATIONS]:
        at = navigation.start()
        if not _WINDOW.search(source, max(0, at - 40), at):
            continue
        target = _target(navigation, source)
        blocks = _enclosing(source, at) if target else None
        if not blocks or _LONG_DELAY.match(source, navigation.end()):
            continue
        if not any(_waits(code, source) for code in blocks) and not _ASKS.search(source):
            if navigation["path"] and "//" not in target:
                continue  # The target may run this script too, and so on without end.
            targets.append(url_text(target) + (path if navigation["path"] else ""))
            always |= not any(map(_CONDITION.search, blocks))
    if always:
        yield from targets
