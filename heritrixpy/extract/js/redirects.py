"""Where a script sends the browser as the page loads, without the visitor doing anything."""

import re
from dataclasses import dataclass, field
from itertools import islice

from heritrixpy.extract.js.literals import url_text
from heritrixpy.util.regexes import lazy_regex

_LONGEST_SCRIPT = 10_000
"""A longer script is an application. Its navigations are still found as guesses."""
_MOST_NAVIGATIONS = 8

_STRING = r"""(?P<quote>\\?["'`])(?P<url>[^"'`\n]++(?<!\\)|[^"'`\n\\]++)(?P=quote)"""
_NAVIGATION = lazy_regex(
    r"location(?:(?:\.href|\.pathname)?\s*+=(?!=)|\.(?:replace|assign)\s*+\()\s*+"
    rf"(?:{_STRING}|(?P<name>[\w$]++))"
    r"(?P<path>\s*+\+\s*+(?:\w++\.)?location\.pathname)?"
    r"(?:\s*+\+\s*+(?:\w++\.)?location\.(?:search|hash))*+(?!\s*+[+.(\[?|&])"
)
_ASSIGNMENT = lazy_regex(r"(?<![\w$.])([\w$]++)\s*+\+?=(?!=)\s*+")
_WHOLE_STRING = lazy_regex(rf"{_STRING}(?!\s*+[+.])")
_WINDOW = lazy_regex(
    r"(?<![\w$.\])])(?<!var )(?<!let )(?<!const )(?:(?:window|document|top|self|parent)\.)*\Z"
)
_TOKEN = lazy_regex(
    r"""//[^\n]*+|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?"""
    r"|[{};]|(?=\belse\b)|\Z",
    re.S,
)
_STARTS = r"""(?:setTimeout\s*\(|onload\s*=|\.ready\s*\(|(?:\$|jQuery)\s*\(
    |\(\s*["'](?:load|DOMContentLoaded)["']\s*,)\s*"""
_RUNS_BY_ITSELF = lazy_regex(
    rf"(?:{_STARTS}|^\s*[(!])(?:function\s*\w*\s*\([\w\s,$]*\)|\(?\w*\)?\s*=>)|{_STARTS}\Z", re.X
)
_CALLED = lazy_regex(
    rf"""{_STARTS}["']?([\w$]++)|(?<![\w$.])(?<!function\ )([\w$]++)\(\)(?!\s*+\{{)""", re.X
)
_DECLARED = lazy_regex(r"function\s+([\w$]+)\s*\([^()]*\)\s*\Z")
_FUNCTION = lazy_regex(r"\bfunction\b|=>|\bcatch\b|\bon\w+\s*=|\bclass\b|=\s*\Z")
_OPENS_OBJECT = lazy_regex(r"(?:[(,:\[?]|\breturn|\bdefault)\s*+\Z")
_ELSE = lazy_regex(r"\s*+else\b")
_IF = lazy_regex(r"\s*+(?:else\s++)?if\b")
_EXIT = lazy_regex(r"\b(?:return|throw)\b")
_CONDITION = lazy_regex(r"\b(?:if|switch|case|while|for)\b|\?|&&|\|\|")
_ASKS = lazy_regex(r"\b(?:confirm|prompt)\s*\(")
_LONG_DELAY = lazy_regex(r"""[\s;)}"']*+,\s*+(?:\d{6}|\d++\s*+\*\s*+\d++\s*+\*|\d+e[5-9])""")


@dataclass
class _Block:
    """What is known of a block, or of one statement, so far."""

    head: str = ""
    """The code that opens it."""
    targets: list[str] = field(default_factory=list)
    """Where it may send the browser."""
    leaves: bool = False
    """It always sends the browser somewhere."""
    may_exit: bool = False
    """It may return before it has done so."""
    branches_leave: bool = False
    """Each branch of its latest `if` leaves."""
    is_braced: bool = False

    def add(self, inner: "_Block") -> None:
        head = inner.head[-200:]
        if not (inner.targets or inner.may_exit):
            self.branches_leave &= not head.strip()
            return
        rest = _RUNS_BY_ITSELF.sub("", head)
        if _FUNCTION.search(rest) or (inner.is_braced and _OPENS_OBJECT.search(rest)):
            self.branches_leave = False
            return
        self.targets += inner.targets
        leaves = inner.leaves and (self.branches_leave or not _ELSE.match(inner.head))
        self.branches_leave = leaves and bool(_IF.match(inner.head))
        self.leaves |= leaves and not self.may_exit and not _CONDITION.search(inner.head)
        self.may_exit |= inner.may_exit and not inner.leaves and rest == head


def _run(source: str, places: dict[int, list[str]]) -> tuple[_Block, dict[str, list[str]]]:
    """Follows a script that navigates at `places`. Also returns its functions that always leave."""
    blocks, functions = [_Block()], {}
    waiting = sorted(places, reverse=True)
    code, start, statement = "", 0, None
    for token in _TOKEN.finditer(source):
        text = token[0]
        while waiting and waiting[-1] < token.end():
            at = waiting.pop()
            head = code + source[start : min(at, token.start())]
            # Code in a string runs only if it is given to a timer.
            if at < token.start() or (text[0] != "/" and head.rstrip().endswith("setTimeout(")):
                statement = statement or _Block(head, leaves=True)
                statement.targets += places[at]
        code, start = code + source[start : token.start()], token.end()
        if text not in "{};":
            code += text if text[1:-1] in ("load", "DOMContentLoaded") else ""
            continue
        if statement or text != "{":
            blocks[-1].add(statement or _Block(code, may_exit=bool(_EXIT.search(code))))
        if text == "{":
            blocks.append(_Block(code, is_braced=True))
        elif text == "}" and len(blocks) > 1:
            block = blocks.pop()
            blocks[-1].add(block)
            if block.leaves and (declared := _DECLARED.search(block.head[-200:])):
                functions[declared[1]] = block.targets
        code, statement = "", None
    return blocks[0], functions


def _target(navigation: re.Match[str], source: str) -> str:
    """The string, or the value of a variable that is assigned once."""
    if not navigation["name"]:
        return navigation["url"]
    assigned = [it for it in _ASSIGNMENT.finditer(source) if it[1] == navigation["name"]]
    value = _WHOLE_STRING.match(source, assigned[0].end()) if len(assigned) == 1 else None
    return value["url"] if value else ""


def redirects(source: str, path: str) -> list[str]:
    """The targets of a script that always leaves the page, if only by every branch of an `if`.

    One that leaves under a condition alone, say for old browsers, does not move the page.
    `path` is the page's own.
    """
    if len(source) > _LONGEST_SCRIPT or _ASKS.search(source):
        return []
    places = {}
    for navigation in list(_NAVIGATION.finditer(source))[:_MOST_NAVIGATIONS]:
        at = navigation.start()
        window = _WINDOW.search(source, max(0, at - 40), at)
        if not window or _LONG_DELAY.match(source, navigation.end()):
            continue
        target = _target(navigation, source)
        # A target that adds to the path may run this script too, and so on without end.
        if target and ("//" in target or not navigation["path"]):
            places[at] = [url_text(target) + (path if navigation["path"] else "")]
    if not places:
        return []
    script, functions = _run(source, places)
    if functions:
        calls = (it for it in _CALLED.finditer(source) if (it[1] or it[2]) in functions)
        for call in islice(calls, _MOST_NAVIGATIONS):
            if not _LONG_DELAY.match(source, call.end()):
                places[call.start(1 if call[1] else 2)] = functions[call[1] or call[2]]
        script, _ = _run(source, places)
    return script.targets if script.leaves else []
