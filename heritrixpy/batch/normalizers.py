"""Nutch's URL normalizers. Each reads its file, and returns a function that rewrites a URL.

For a file with no rules it returns None.
"""

import re
from collections.abc import Callable

from heritrixpy.batch.conf import parse_xml
from heritrixpy.batch.rulefiles import JavaPattern, RuleFile, domains_of, host_in
from heritrixpy.urls.parse import authority_of, host_of, path_of
from heritrixpy.util.errors import UsageError
from heritrixpy.util.java_regex import python_template

Rewrite = Callable[[str], str]

_FILE_ENDING = re.compile(r"\.[^/]{0,5}\Z")


def regex(file: RuleFile) -> Rewrite | None:
    rules = []
    for rule in parse_xml(file.content, file.name).iter("{*}regex"):
        place = f"{file.name}, line {rule.sourceline}"
        if not (java := rule.findtext("{*}pattern", "").strip()):
            raise UsageError(f"{place}: the rule has no <pattern>")
        pattern, substitution = JavaPattern(java, place), rule.findtext("{*}substitution", "")
        try:
            rules.append((pattern, python_template(substitution.strip(), pattern.text)))
        except ValueError as error:
            raise UsageError(f"{place}: {error}") from None

    def rewrite(url: str) -> str:
        for pattern, template in rules:
            url = pattern.sub(template, url)
        return url

    return rewrite if rules else None


def _by_host(
    file: RuleFile, wanted: str, pattern: str, change: Callable[[str, str], str]
) -> Rewrite | None:
    """Reads lines of a host or *.domain, each with a value that is passed to `change`."""
    values = {}
    for place, words in file.words():
        name, _, value = " ".join(words).replace(",", " ").partition(" ")
        if not re.fullmatch(pattern, value.strip(), re.I):
            raise UsageError(f"{place}: give a host, and then {wanted}")
        wildcard = "*." if name.startswith("*.") else ""
        values[wildcard + host_in(name, place)] = value.strip().lower()

    def rewrite(url: str) -> str:
        host = host_of(url)
        names = [host, *(f"*.{it}" for it in domains_of(host))]
        return next((change(url, values[it]) for it in names if it in values), url)

    return rewrite if values else None


def host(file: RuleFile) -> Rewrite | None:
    def change(url: str, name: str) -> str:
        return url.replace(f"//{host_of(url)}", f"//{name}", 1)

    return _by_host(file, "the host that replaces it", r"[\w.-]+", change)


def protocol(file: RuleFile) -> Rewrite | None:
    def change(url: str, scheme: str) -> str:
        has_port = authority_of(url) != host_of(url)
        return url if has_port else scheme + url[url.index(":") :]

    return _by_host(file, "http or https", "https?", change)


def slash(file: RuleFile) -> Rewrite | None:
    def change(url: str, sign: str) -> str:
        if "?" in url or path_of(url) == "/":
            return url
        if sign == "-":
            return url.removesuffix("/")
        return url if url.endswith("/") or _FILE_ENDING.search(url) else url + "/"

    return _by_host(file, "+ to add a final slash, or - to remove it", "[+-]", change)
