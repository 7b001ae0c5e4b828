"""The subset of JEXL that selects records. An expression becomes nested functions of a record.

A name in an expression can refer only to the tables here and to the caller's variables.
"""

import difflib
import math
import operator
import re
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cache, lru_cache
from typing import Any, Generic, TypeVar

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from heritrixpy.util.errors import UsageError
from heritrixpy.util.patterns import Pattern

R = TypeVar("R")
Variables = Mapping[str, Callable[[R], Any]]
"""A getter for each variable. It returns None if the record lacks the value."""
_Node = Callable[[Any], Any]

MAX_LENGTH = 20_000
MAX_DEPTH = 150

_GRAMMAR = r"""
?start: choice
?choice: either | either "?" choice ":" choice
?either: both (("||" | "or") both)*
?both: equality (("&&" | "and") equality)*
!?equality: order | equality ("==" | "!=" | "eq" | "ne") order -> binary
!?order: sum
    | sum ("<" | "<=" | ">" | ">=" | "lt" | "le" | "gt" | "ge") sum -> binary
    | sum ("=~" | "!~" | "=^" | "=$") sum -> binary
!?sum: product | sum ("+" | "-") product -> binary
!?product: unary | product ("*" | "/" | "%" | "div" | "mod") unary -> binary
!?unary: call | ("!" | "not" | "-") unary -> prefixed
?call: atom | call "." NAME "(" _items? ")" -> method
?atom: NUMBER | DATE | STRING | NAME | "(" choice ")"
    | NAME "(" choice ")" -> function
    | "[" _items? "]" -> list
_items: choice ("," choice)*
DATE.2: /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ/
NUMBER: /[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?/
NAME: /[^\W\d]\w*(\.\w+(?!\w*\s*\())*/
STRING: /"([^"\\]|\\.)*"|'([^'\\]|\\.)*'/
%ignore /\s+/
"""


class _Unknown(Exception):
    """A value is missing or of the wrong kind, so the whole expression has no value."""


def _number(value: Any) -> Any:
    """Converts to a number, since metadata often holds numbers as text."""
    if type(value) in (int, float):
        return value
    if type(value) is str:
        return float(value)
    raise _Unknown


def _truth(value: Any) -> bool:
    return value not in (None, False, "", "false")


def _compared(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    def apply(a: Any, b: Any) -> bool:
        if type(a) is type(b) or a is None or b is None:
            return compare(a, b)
        if isinstance(a, bool) or isinstance(b, bool):
            return compare(_truth(a), _truth(b))
        return compare(_number(a), _number(b))

    return apply


def _arithmetic(work: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda a, b: work(_number(a), _number(b))


def _add(a: Any, b: Any) -> Any:
    try:
        return _number(a) + _number(b)
    except ValueError:
        return f"{a}{b}"


def _equal(a: Any, b: Any) -> bool:
    try:
        return _compared(operator.eq)(a, b)
    except ValueError:
        return False


_pattern = lru_cache(maxsize=256)(Pattern)


def _matches(value: Any, against: Any) -> bool:
    if isinstance(against, list):
        return any(_equal(value, item) for item in against)
    return _pattern(against).fullmatch(str(value))


_BINARY: dict[str, Callable[[Any, Any], Any]] = {
    spelling: work
    for spellings, work in {
        "== eq": _equal,
        "!= ne": lambda a, b: not _equal(a, b),
        "< lt": _compared(operator.lt),
        "<= le": _compared(operator.le),
        "> gt": _compared(operator.gt),
        ">= ge": _compared(operator.ge),
        "=~": _matches,
        "!~": lambda a, b: not _matches(a, b),
        "=^": lambda a, b: str(a).startswith(str(b)),
        "=$": lambda a, b: str(a).endswith(str(b)),
        "+": _add,
        "-": _arithmetic(operator.sub),
        "*": _arithmetic(operator.mul),
        "/ div": _arithmetic(operator.truediv),
        "% mod": _arithmetic(math.fmod),
    }.items()
    for spelling in spellings.split()
}
# Java's names, with the numbers of arguments that each takes.
_METHODS: dict[str, tuple[tuple[int, ...], Callable[..., Any]]] = {
    "contains": ((1,), operator.contains),
    "endsWith": ((1,), str.endswith),
    "equals": ((1,), _equal),
    "equalsIgnoreCase": ((1,), lambda a, b: a.casefold() == str(b).casefold()),
    "indexOf": ((1,), str.find),
    "isEmpty": ((0,), operator.not_),
    "lastIndexOf": ((1,), str.rfind),
    "length": ((0,), len),
    "matches": ((1,), _matches),
    "startsWith": ((1,), str.startswith),
    "substring": ((1, 2), lambda text, start, end=None: text[start:end]),
    "toLowerCase": ((0,), str.lower),
    "toUpperCase": ((0,), str.upper),
    "trim": ((0,), str.strip),
}
_CONSTANTS = {"true": True, "false": False, "null": None}
_NO_VALUE = (_Unknown, ArithmeticError, TypeError, ValueError)


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic")


def _unquoted(token: str) -> str:
    """Unquotes a string. As in JEXL, an unknown escape keeps its backslash, for regexes."""
    return re.sub(r"""\\([\\'"])""", r"\1", token[1:-1])


class Expression(Generic[R]):
    """A compiled expression. `place` is the prefix of its error messages."""

    def __init__(self, text: str, variables: Variables[R], place: str = "-expr") -> None:
        self._variables = variables
        self._place = place
        if len(text) > MAX_LENGTH:
            raise UsageError(f"{place}: it is longer than {MAX_LENGTH:,} characters")
        try:
            tree = _parser().parse(text)
        except UnexpectedCharacters as error:
            hints = {"=": "; write == to compare", "&": "; write &&", "|": "; write ||"}
            hint = "; the quote is not closed" if error.char in "'\"" else hints.get(error.char, "")
            raise self._refusal(error.pos_in_stream, f"unexpected {error.char}{hint}") from None
        except UnexpectedToken as error:
            if error.token.type == "$END":
                raise self._refusal(len(text), "the expression ends too soon") from None
            raise self._refusal(error.token.start_pos, f"unexpected {error.token}") from None
        self._root = self._compile(tree, 0)

    def value(self, record: R) -> Any:
        """Evaluates the expression. Returns None if a value is missing, or a divisor is zero."""
        try:
            return self._root(record)
        except _NO_VALUE:
            return None

    def selects(self, record: R) -> bool:
        return self.value(record) is True

    def _refusal(self, offset: int | None, problem: str) -> UsageError:
        return UsageError(f"{self._place}, position {(offset or 0) + 1}: {problem}")

    def _unknown(self, kind: str, name: Token, known: list[str]) -> UsageError:
        (nearest,) = difflib.get_close_matches(str(name), known, 1, 0)
        problem = f"no {kind} is called {name}; the nearest is {nearest}"
        return self._refusal(name.start_pos, problem)

    def _compile(self, node: Any, depth: int) -> _Node:
        if not isinstance(node, Tree):
            return self._leaf(node)
        if depth > MAX_DEPTH:
            raise UsageError(f"{self._place}: it is nested more than {MAX_DEPTH} deep")
        parts: list[Any] = list(node.children)
        # An operator or a name is not an operand.
        at = {"binary": 1, "method": 1, "prefixed": 0, "function": 0}.get(node.data)
        name: Any = parts.pop(at) if at is not None else None
        if name in ("=~", "!~", "matches"):
            self._check_pattern(parts[-1])
        nodes = [self._compile(part, depth + 1) for part in parts]
        match node.data, nodes:
            case "binary", [left, right]:
                work = _BINARY[name]
                return lambda it: work(left(it), right(it))
            case "choice", [test, then, otherwise]:
                return lambda it: then(it) if _truth(test(it)) else otherwise(it)
            case "either", _:
                return lambda it: any(_truth(each(it)) for each in nodes)
            case "both", _:
                return lambda it: all(_truth(each(it)) for each in nodes)
            case "prefixed", [inner] if name == "-":
                return lambda it: -_number(inner(it))
            case "prefixed", [inner]:
                return lambda it: not _truth(inner(it))
            case "method", [subject, *arguments]:
                return self._method(name, subject, arguments)
            case "function", [inner]:
                return self._function(name, inner)
        return lambda it: [each(it) for each in nodes]

    def _check_pattern(self, part: Any) -> None:
        if isinstance(part, Token) and part.type == "STRING":
            try:
                _pattern(_unquoted(part))
            except ValueError as error:
                raise self._refusal(part.start_pos, str(error)) from None

    def _method(self, name: Any, subject: _Node, arguments: list[_Node]) -> _Node:
        if name not in _METHODS:
            raise self._unknown("method", name, list(_METHODS))
        counts, work = _METHODS[name]
        if len(arguments) not in counts:
            wanted = " or ".join(map(str, counts))
            raise self._refusal(name.start_pos, f"the number of arguments to {name} is {wanted}")
        return lambda it: work(str(subject(it)), *[each(it) for each in arguments])

    def _function(self, name: Any, inner: _Node) -> _Node:
        def empty(record: Any) -> bool:
            try:
                return not inner(record)
            except _Unknown:
                return True

        if name not in ("empty", "size"):
            raise self._unknown("function", name, ["empty", "size"])
        return empty if name == "empty" else lambda it: len(inner(it))

    def _leaf(self, token: Token) -> _Node:
        if token.type == "NAME" and token not in _CONSTANTS:
            return self._variable(token)
        constant: object
        try:
            if token.type == "DATE":
                constant = int(datetime.fromisoformat(token).timestamp()) * 1000
            elif token.type == "NUMBER":
                constant = int(token) if token.isdigit() else float(token)
            else:
                constant = _unquoted(token) if token.type == "STRING" else _CONSTANTS[token]
        except ValueError:
            raise self._refusal(token.start_pos, f"not a valid {token.type.lower()}") from None
        return lambda it: constant

    def _variable(self, name: Token) -> _Node:
        if name not in self._variables:
            raise self._unknown("variable", name, list(self._variables))
        read = self._variables[name]

        def variable(record: Any) -> Any:
            if (value := read(record)) is None:
                raise _Unknown
            return value

        return variable
