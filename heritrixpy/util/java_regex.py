"""Java's regular expressions, rewritten for `Pattern`. Heritrix's and Nutch's files hold them.

The rewritten pattern matches what java.util.regex does in a URL or a media type, which is one line
of ASCII. What Java refuses is refused here too, because Python would give it some other meaning.
"""

import re
import unicodedata
from typing import NamedTuple

from heritrixpy.util.patterns import Pattern

_QUOTED = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\\.", re.S)
_IGNORED = re.compile(r"(?:[ \t-\r]|#.*)*")
_FLAGS = re.compile(r"\?([idmsuxUc]*)(?:-([idmsuxUc]*))?([:)])")
_GROUP = re.compile(r"\?(?:[=!>]|<[=!]|<([a-zA-Z][a-zA-Z0-9]*)>)")
_QUANTIFIER = re.compile(r"[?*+]|\{\d+(?:,\d*)?\}")
_NAMED_REFERENCE = re.compile(r"k<([a-zA-Z][a-zA-Z0-9]*)>")
_PROPERTY = re.compile(r"([pP])(?:\{([^}]+)\}|([A-Z]))")
_CODE = re.compile(
    r"0(?P<octal>[0-3][0-7]{2}|[0-7]{1,2})|c(?P<control>.)|N\{(?P<name>[^}]+)\}"
    r"|(?P<hex>x[0-9a-fA-F]{2}|x\{[0-9a-fA-F]+\}|u[0-9a-fA-F]{4})",
    re.S,
)
_IN_SUBSTITUTION = re.compile(r"\\(.)|\$(\d+)|\$\{([a-zA-Z][a-zA-Z0-9]*)\}|[\\$]", re.S)

_CONTROLS = {"a": "\a", "e": "\x1b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}
_SPACES = {
    "h": r" \t\xa0\u1680\u180e\u2000-\u200a\u202f\u205f\u3000",
    "v": r"\n-\r\x85\u2028\u2029",
}
_OUTSIDE_CLASSES = {
    **{letter: "\\" + letter for letter in "AbBGX"},
    "z": r"\Z",
    "Z": r"(?=\n?\Z)",
    "R": rf"(?:\r\n|[{_SPACES['v']}])",
}
_PROPERTIES = {
    "Lower": "a-z",
    "Upper": "A-Z",
    "ASCII": r"\x00-\x7f",
    "Alpha": "a-zA-Z",
    "Digit": "0-9",
    "Alnum": "a-zA-Z0-9",
    "Punct": r"!-/:-@\[-`{-~",
    "Graph": "!-~",
    "Print": " -~",
    "Blank": r" \t",
    "Cntrl": r"\x00-\x1f\x7f",
    "XDigit": "0-9a-fA-F",
    "Space": r"\s",
    "L1": r"\x00-\xff",
    "LD": r"\p{L}\p{Nd}",
    "all": r"\s\S",
    "IsPunct": r"\p{P}",
    "javaLowerCase": r"\p{Ll}",
    "javaUpperCase": r"\p{Lu}",
    "javaAlphabetic": r"\p{Alphabetic}",
    "javaLetter": r"\p{L}",
    "javaDigit": r"\p{Nd}",
    "javaLetterOrDigit": r"\p{L}\p{Nd}",
    "javaWhitespace": r"\s",
    "javaSpaceChar": r"\p{Z}",
    "javaISOControl": r"\p{Cc}",
    "javaMirrored": r"\p{Bidi_Mirrored}",
}


class _Class(NamedTuple):
    """A character class."""

    pattern: str
    members: str = ""
    """The text between its brackets, if that can be merged into another class."""


def _class_of(members: str) -> _Class:
    return _Class(f"[{members}]", members)


def _union(parts: list[_Class]) -> _Class:
    members = "".join(it.members for it in parts)
    merged = [it for it in parts if not it.members] + ([_class_of(members)] if members else [])
    return merged[0] if len(merged) == 1 else _Class(f"(?>{'|'.join(it.pattern for it in merged)})")


def _intersection(parts: list[_Class]) -> _Class:
    conditions = "".join(f"(?={it.pattern})" for it in parts[1:])
    return _Class(f"(?:{conditions}{parts[0].pattern})") if conditions else parts[0]


def _complement(part: _Class) -> _Class:
    # The regex module misreads a negated class that holds both a set and its opposite.
    if part.members and not re.search(r"\\[DSWP]", part.members):
        return _Class(f"[^{part.members}]")
    return _Class(rf"(?:(?!{part.pattern})[\s\S])")


def _escaped(character: str, special: str = r"\.^$*+?{}[]|()") -> str:
    if not character.isprintable():
        return character.encode("unicode_escape").decode()
    return "\\" + character if character in special else character


def _unquoted(match: re.Match[str]) -> str:
    if match[1] is None:
        return match[0]
    return "".join(rf"\x{{{ord(character):x}}}" for character in match[1])


class _Reader:
    def __init__(self, java: str) -> None:
        self._text, self._at = _QUOTED.sub(_unquoted, java), 0
        self._flags: set[str] = set()
        self._groups = 0

    def whole(self) -> str:
        pattern = self._alternatives()
        if self._peek():
            raise ValueError("a ) closes no group")
        return pattern

    def _peek(self) -> str:
        """The next character that is not ignored under the x flag, or "" at the end."""
        if "x" in self._flags:
            self._match(_IGNORED)
        return self._text[self._at : self._at + 1]

    def _take(self, text: str) -> bool:
        is_next = bool(self._peek()) and self._text.startswith(text, self._at)
        if is_next:
            self._at += len(text)
        return is_next

    def _next(self) -> str:
        self._at += 1
        return self._text[self._at - 1 : self._at]

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._text, self._at):
            self._at = match.end()
        return match

    def _alternatives(self) -> str:
        """Read a group's contents. A Java flag lasts to the end of its group, across each |."""
        pieces: list[str] = []
        scopes: list[str] = []
        while self._peek() not in ("", ")"):
            flags = self._peek() == "(" and _FLAGS.match(self._text, self._at + 1)
            if self._take("|"):
                pieces.append(")" * len(scopes) + "|" + "".join(scopes))
            elif flags and flags[3] == ")":
                self._at = flags.end()
                scopes.append(self._opening(flags))
                pieces.append(scopes[-1])
            else:
                pieces.append(self._repeated(self._atom()))
        return "".join(pieces) + ")" * len(scopes)

    def _opening(self, flags: re.Match[str]) -> str:
        """Apply the flags, and return the opening of a group with those that Python has too."""
        on, off = set(flags[1]) - set(flags[2] or ""), set(flags[2] or "")
        self._flags = self._flags - off | on
        plus, minus = ("".join(sorted(it & set("ims"))) for it in (on, off))
        return f"(?{plus}-{minus}:" if minus else f"(?{plus}:"

    def _repeated(self, atom: str) -> str:
        if not (self._peek() and (quantifier := self._match(_QUANTIFIER))):
            return atom
        manner = self._next() if self._peek() in ("?", "+") else ""
        return atom + quantifier[0] + manner

    def _atom(self) -> str:
        if self._peek() == "{" and _QUANTIFIER.match(self._text, self._at):
            return "(?:)"  # Java repeats nothing here, as in the second count of a{2}{3}.
        match character := self._next():
            case "(":
                return self._group()
            case "[":
                return self._class().pattern
            case "\\":
                return self._escape_outside_class()
            case "." | "^" | "$":
                return character
            case "*" | "+" | "?" | "{":
                raise ValueError(f"a {character} repeats nothing; the character is \\{character}")
        return _escaped(character)

    def _group(self) -> str:
        outer = self._flags
        if flags := self._match(_FLAGS):
            opening = self._opening(flags)
        elif kind := self._match(_GROUP):
            opening = f"(?P<{kind[1]}>" if kind[1] else f"({kind[0]}"
            self._groups += bool(kind[1])
        elif self._peek() == "?":
            raise ValueError("Java has no such kind of group")
        else:
            opening = "("
            self._groups += 1
        inner = self._alternatives()
        if not self._take(")"):
            raise ValueError("a ( is never closed")
        self._flags = outer
        return f"{opening}{inner})"

    def _escape_outside_class(self) -> str:
        letter = self._text[self._at : self._at + 1]
        if letter in _OUTSIDE_CLASSES:
            return _OUTSIDE_CLASSES[self._next()]
        if named := self._match(_NAMED_REFERENCE):
            return f"(?P={named[1]})"
        if letter and letter in "123456789":
            digits = re.findall(r"[0-9]+", self._text[self._at :])[0]
            number = _group_number(digits, self._groups)
            self._at += len(number)
            return rf"\g<{number}>"
        meant = self._escape()
        if isinstance(meant, str):
            return _escaped(meant)
        return meant.members if re.fullmatch(r"\\[dDsSwW]", meant.members) else meant.pattern

    def _escape(self) -> str | _Class:
        """The character or the class that follows a backslash."""
        if code := self._match(_CODE):
            return _character_of(code)
        if found := self._match(_PROPERTY):
            name = found[2] or found[3]
            name = "IsPunct" if name == "Punct" and "U" in self._flags else name
            members = _class_of(_PROPERTIES.get(name) or rf"\p{{{name.removeprefix('Is')}}}")
            return members if found[1] == "p" else _complement(members)
        if not (letter := self._next()):
            raise ValueError("it ends in a backslash")
        if letter in "dDsSwW":
            return _class_of("\\" + letter)
        if letter in "hHvV":
            spaces = _class_of(_SPACES[letter.lower()])
            return spaces if letter.islower() else _complement(spaces)
        if letter.isascii() and letter.isalnum() and letter not in _CONTROLS:
            raise ValueError(f"\\{letter} means nothing there")
        return _CONTROLS.get(letter, letter)

    def _class(self) -> _Class:
        """Read a class after its [. A ^ negates all of it, and && binds more loosely than union."""
        is_negated = self._text.startswith("^", self._at)
        self._at += is_negated
        operands: list[list[_Class]] = [[]]
        while not (any(operands) and self._take("]")):
            if self._take("&&"):
                if self._peek() in ("&", "]"):  # Java's own reading of this is erratic.
                    raise ValueError(r"no class follows &&; the character is \&")
                operands.append([])
            else:
                operands[-1].append(self._class() if self._take("[") else self._range())
        whole = _intersection([_union(it) for it in operands if it])
        return _complement(whole) if is_negated else whole

    def _member(self) -> str | _Class:
        if not self._peek():
            raise ValueError("a [ is never closed")
        return self._escape() if self._take("\\") else self._next()

    def _range(self) -> _Class:
        ends = [first := self._member()]
        if isinstance(first, _Class):
            return first
        if self._peek() == "-" and not self._text.startswith(("-]", "-["), self._at):
            self._at += 1
            ends.append(last := self._member())
            if isinstance(last, _Class) or last < first:
                raise ValueError("a range does not go from a character up to another")
        return _class_of("-".join(_escaped(str(it), r"\^-[]") for it in ends))


def _character_of(code: re.Match[str]) -> str:
    if code["name"]:
        try:
            return unicodedata.lookup(code["name"])
        except KeyError:
            raise ValueError(f"no character is called {code['name']}") from None
    if code["control"]:
        return chr(ord(code["control"]) ^ 64)
    return chr(int(code["octal"], 8) if code["octal"] else int(code["hex"][1:].strip("{}"), 16))


def _group_number(digits: str, groups: int) -> str:
    """Read a group number as Java does: one digit, and more while such a group exists."""
    while len(digits) > 1 and int(digits) > groups:
        digits = digits[:-1]
    return digits


def python_regex(java: str) -> str:
    """Translate a Java pattern. Raises ValueError, whose message does not quote the pattern."""
    try:
        pattern = _Reader(java).whole()
    except (RecursionError, OverflowError):
        raise ValueError("not a regular expression: it is too large") from None
    except ValueError as error:
        raise ValueError(f"not a regular expression: {error}") from None
    try:
        Pattern(pattern)
    except ValueError as error:
        reason = str(error).rpartition("expression: ")[2].partition(" at position")[0]
        raise ValueError(f"not a regular expression: {reason}") from None
    return pattern


def python_template(java: str, pattern: str) -> str:
    """Translate a Java replacement string for the translated `pattern`. Raises ValueError."""
    groups = Pattern(pattern).groups

    def rewritten(match: re.Match[str]) -> str:
        escaped, digits, name = match.groups()
        if escaped:
            return escaped.replace("\\", "\\\\")
        if name and f"(?P<{name}>" in pattern:
            return rf"\g<{name}>"
        if digits and int(number := _group_number(digits, groups)) <= groups:
            return rf"\g<{number}>{digits[len(number) :]}"
        if name or digits:
            raise ValueError(f"{match[0]} names a group that the pattern does not have")
        raise ValueError(f"the character {match[0]} is written \\{match[0]} in a substitution")

    return _IN_SUBSTITUTION.sub(rewritten, java)
