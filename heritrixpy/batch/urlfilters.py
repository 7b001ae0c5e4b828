"""Nutch's URL filters. Each reads its file, and returns the test that a URL must pass.

For a list with no entries it returns None, and nothing is filtered.
"""

import re
from collections.abc import Callable
from contextlib import suppress

from heritrixpy.batch.rulefiles import JavaPattern, RuleFile, domains_of, host_in
from heritrixpy.policy.scope.denylist import DenyList, parse_denylist
from heritrixpy.urls.parse import BadURL, host_of, normalize, path_of, site_of, target_of
from heritrixpy.util.errors import UsageError

Test = Callable[[str], bool]

_AUTOMATON_TOKEN = re.compile(r'\\(.)|"([^"]*)"|\[\^?(?:\\.|[^\]\\])+\]|.')


def _first_match(file: RuleFile, compiled: Callable[[str, str], Test]) -> Test:
    """Reads +/- rules. The first that matches decides, and with none the URL is rejected."""
    rules: list[tuple[str, Test, bool]] = []
    scope = ""
    for place, line in file.lines():
        sign, rest = line[0], line[1:]
        if sign in "+-":
            rules.append((scope, compiled(rest, place), sign == "+"))
        elif sign in "><":
            scope = host_in(rest.strip(), place) if sign == ">" else ""
        elif not sign.isspace():
            raise UsageError(f"{place}: a rule starts with + or -, and a remark with #")
        elif line.lstrip()[0] in "+-":
            file.listener.say(f"Warning: {place} is indented, and so as in Nutch it is no rule")

    def accepts(url: str) -> bool:
        for scope, matches, verdict in rules:
            if (not scope or scope in (host := host_of(url), site_of(host))) and matches(url):
                return verdict
        return False

    return accepts


def regex(file: RuleFile) -> Test:
    return _first_match(file, lambda java, place: JavaPattern(java, place, file.listener).search)


def exemptions(file: RuleFile) -> Test | None:
    return regex(file) if any(file.lines()) else None


def automaton(file: RuleFile) -> Test:
    """Reads +/- rules whose patterns are in dk.brics.automaton syntax and match the whole URL."""

    def compiled(pattern: str, place: str) -> Test:
        def in_java(token: re.Match[str]) -> str:
            if token[0] in ("&", "~", "#", "<"):
                raise UsageError(
                    f"{place}: the operator {token[0]} is not supported; "
                    f"the character is \\{token[0]}"
                )
            if token.lastindex or token[0] in ("^", "$"):
                return f"(?:{re.escape(token[token.lastindex or 0])})"
            return "(?:.*)" if token[0] == "@" else token[0]

        return JavaPattern(_AUTOMATON_TOKEN.sub(in_java, pattern), place, file.listener).fullmatch

    return _first_match(file, compiled)


def domain(file: RuleFile) -> Test | None:
    listed = DenyList(entries := parse_denylist(file.content, file.name))
    return (lambda url: host_of(url) in listed) if entries else None


def denylist(file: RuleFile) -> Test | None:
    is_listed = domain(file)
    return (lambda url: not is_listed(url)) if is_listed else None


def prefix(file: RuleFile) -> Test | None:
    prefixes = set()
    for place, words in file.words():
        typed = " ".join(words)
        if not re.match(r"https?:?/?$|[a-z]+:/", typed, re.I):
            raise UsageError(f"{place}: a prefix starts with its scheme, such as https://")
        prefixes.add(typed)
        # URLs are compared in their normal form, in which a space is %20 and a host lower case.
        with suppress(BadURL):
            prefixes.add(normalize(typed))
    starts = tuple(prefixes)
    return (lambda url: url.startswith(starts)) if starts else None


def suffix(file: RuleFile) -> Test | None:
    """Reads suffixes. After a + line they are rejected, and otherwise only they are accepted."""
    suffixes, rejects, options = [], False, ""
    for place, words in file.words():
        if mode := re.fullmatch(r"([+-])([IP]*)", "".join(words)):
            rejects, options = mode[1] == "+", options + mode[2]
        elif words[0][0] in "+-*" or len(words) > 1:
            raise UsageError(f"{place}: a line is one suffix such as .gif, or a mode such as +I")
        else:
            suffixes += words
    fold: Callable[[str], str] = str.lower if "I" in options else str
    part: Callable[[str], str] = path_of if "P" in options else str
    endings = tuple(map(fold, suffixes))
    return (lambda url: fold(part(url)).endswith(endings) != rejects) if endings else None


def fast(file: RuleFile) -> Test | None:
    """Reads patterns that deny paths, each under the Host or Domain line that it applies to."""
    rules: dict[tuple[str, str], list[tuple[Callable[[str], str], JavaPattern]]] = {}
    section = None
    for place, line in file.lines():
        word, rest = [*line.partition("#")[0].strip().split(maxsplit=1), ""][:2]
        if word in ("Host", "Domain"):
            section = rules.setdefault((word, rest if rest == "." else host_in(rest, place)), [])
        elif word in ("DenyPath", "DenyPathQuery") and rest and section is not None:
            part = path_of if word == "DenyPath" else target_of
            section.append((part, JavaPattern(rest, place, file.listener)))
        else:
            raise UsageError(
                f"{place}: give Host or Domain and a name, and below that "
                "DenyPath or DenyPathQuery and a pattern"
            )

    def accepts(url: str) -> bool:
        host = host_of(url)
        keys = [("Host", host), *(("Domain", it) for it in [*domains_of(host), "."])]
        return not any(it.search(part(url)) for key in keys for part, it in rules.get(key, ()))

    return accepts if rules else None
