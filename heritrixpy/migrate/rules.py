"""Decide rules, and the scopes that came before them."""

import re

from heritrixpy.errors import UsageError
from heritrixpy.migrate.draft import Draft
from heritrixpy.migrate.java_regex import python_regex
from heritrixpy.migrate.modules import MAP, Module, plain
from heritrixpy.scope.chain import RULES, Scope
from heritrixpy.scope.rule import Predicate
from heritrixpy.seeds import parse_file, parse_lines
from heritrixpy.settings.overrides import JobSettings
from heritrixpy.settings.schema import Table
from heritrixpy.text import decode
from heritrixpy.urls import host_of, site_of

_NAMES = {plain(name): name for name in RULES}
_NAMES |= {"responsestatus": "fetch-status", "onnsdomains": "on-domains"}
_NEGATION = re.compile(r"^not|(?<=contenttype)not")
_NUMBERS = {
    "too-many-hops": ["max-hops"],
    "transclusion": ["max-trans-hops", "max-speculative-hops"],
    "pathological-path": ["max-repetitions"],
    "too-many-path-segments": ["max-path-depth"],
}
_DEFAULT_START = ["reject", "surt-prefixed", "too-many-hops", "transclusion"]
_DEFAULT_END = ["pathological-path", "too-many-path-segments"]
_OLD_SCOPES = {
    "BroadScope": "accept",
    "DomainScope": "on-domains",
    "HostScope": "on-hosts",
    "PathScope": "surt-prefixed",
    "SurtPrefixScope": "surt-prefixed",
}
SCOPES = {"DecidingScope", *_OLD_SCOPES}


def _prefixes(module: Module, draft: Draft, rejects: bool) -> list[str]:
    prefixes = []
    for key in ("surts-source-file", "surtsSource"):
        if source := draft.file(module, key):
            lines = [re.sub(r"^\s*[+-]?(?=[^\s#])", "+", it) for it in _lines(source[0])]
            found = parse_lines(lines, f"{source[1]}, line")
            prefixes += found.prefixes
            for problem in found.problems:
                draft.omit(module.place_of(key), problem)
    # Heritrix 3 gives a seed list's - lines to its rejecting rule.
    for content, name in draft.seeds if rejects and module.kind.startswith("Surt") else ():
        lines = [f"+{it.strip()[1:]}" if it.strip()[:1] == "-" else "" for it in _lines(content)]
        found = parse_lines(lines, f"{name}, line")
        prefixes += found.prefixes
        for problem in found.problems:
            draft.omit("seeds", problem)
        draft.has_exclusions = True
    return prefixes


def _lines(content: bytes) -> list[str]:
    return decode(content).splitlines()


def _host_in(prefix: str) -> str:
    labels = re.split(r"[):]", prefix.partition("(")[2])[0]
    return ".".join(reversed(labels.rstrip(",").split(",")))


def _subdomains(draft: Draft) -> list[str]:
    """The hosts of those seeds whose registered domain the on-domains rule would not reach."""
    hosts = (host_of(seed.url) for source in draft.seeds for seed in parse_file(*source).seeds)
    return [host for host in hosts if host.removeprefix("www.") != site_of(host)]


def _places(name: str, module: Module, draft: Draft, table: Table) -> list[Table]:
    prefixes = _prefixes(module, draft, table.get("decision") == "reject")
    of_seeds = module.flag("seeds-as-surt-prefixes", True)
    if name == "surt-prefixed":
        table |= {"prefixes": prefixes} if prefixes else {}
        table |= {} if of_seeds else {"seeds-as-surt-prefixes": False}
        table |= {"also-check-via": True} if module.flag("also-check-via", False) else {}
        return [table] if prefixes or of_seeds or table["rule"] != name else []
    # Ours take either the seeds' hosts or a list.
    key = name.removeprefix("on-")
    hosts = list(map(_host_in, prefixes))
    if module.kind == "OnNSDomainsDecideRule":  # NetarchiveSuite's takes in registered domains.
        hosts = list(dict.fromkeys(map(site_of, hosts + (_subdomains(draft) if of_seeds else []))))
    listed = [table | {key: hosts}] if hosts else []
    if of_seeds and listed and table["rule"] != name:
        raise ValueError("its not- form cannot take both the seeds and a list")
    return [table, *listed] if of_seeds else listed


def _regex_list(module: Module, draft: Draft, table: Table) -> list[Table]:
    needs_all = module.text("list-logic").upper() == "AND" or not module.flag("listLogicalOr", True)
    patterns = []
    for number, java in enumerate(module.texts("regexp-list")):
        try:
            patterns.append(python_regex(java))
        except ValueError as error:
            if needs_all:
                raise
            draft.omit(f"{module.place_of('regexp-list')}/{number}", str(error))
    table |= {"regexp-list": patterns} | ({"list-logic": "and"} if needs_all else {})
    return [table] if patterns or table["rule"].startswith("not-") else []


def _tables(module: Module, draft: Draft) -> list[Table]:
    """Raises ValueError if the rule has no equivalent."""
    spelled = plain(module.kind.removesuffix("DecideRule"))
    if spelled == "schemenotinset" and not module.values:
        return []  # Only HTTP and HTTPS are ever queued here.
    name = _NAMES.get(_NEGATION.sub("", spelled))
    if name is None:
        raise ValueError(f"{module.kind} has no equivalent")
    negation = "not-" if _NEGATION.search(spelled) else ""
    table: Table = {"rule": negation + name}
    if module.text("decision").upper() in ("PASS", "NONE") or name == "prerequisite-accept":
        return []  # Prerequisites are never judged here.
    if issubclass(RULES[name], Predicate) and module.text("decision").upper() == "REJECT":
        table["decision"] = "reject"
    if name in ("surt-prefixed", "on-hosts", "on-domains"):
        return _places(name, module, draft, table)
    if name == "matches-list-regexp":
        return _regex_list(module, draft, table)
    if name == "matches-file-pattern":
        preset = (module.text("use-preset-pattern") or module.text("usePreset", "all")).lower()
        if preset != "custom":
            return [table | {"preset": preset}]
        table["rule"] = f"{negation}matches-regexp"
    if table["rule"].endswith("matches-regexp"):
        table["regexp"] = python_regex(module.text("regexp"))
    elif name == "fetch-status":
        codes = module.texts("target-status") + module.texts("statusCodes")
        table["statuses"] = list(map(int, codes))
    for key in _NUMBERS.get(name, ()):
        if (number := draft.read(module, key, int)) is not None:
            table[key] = number
    if name == "transclusion" and draft.generation == 3:
        table.setdefault("max-trans-hops", 2)
    return [table]


def chain(
    module: Module, draft: Draft, section: str, above: tuple[Module, ...] = ()
) -> list[Table]:
    """The rules for `section`.rules. Nested sequences decide as one long one does."""
    if module in above or not module.flag("enabled", True):
        module.taken.update(module.values)
        return []
    if module.kind in (MAP, "DecideRuleSequence"):
        inner = {name: it for name, it in module.values.items() if isinstance(it, Module)}
        module.taken.update(inner)
        draft.review(module)
        path = (*above, module)
        return [table for it in inner.values() for table in chain(it, draft, section, path)]
    try:
        tables = _tables(module, draft)
        Scope(JobSettings({section: {"rules": tables}}))
    except (ValueError, UsageError) as error:
        reason = re.sub(r"^\w+\.rules\[\d+\]: ", "", str(error))
        draft.omit(module.place, f"{reason}; check the {section}, which lacks this rule")
        return []
    draft.review(module)
    return tables


def _old_scope(module: Module, draft: Draft) -> list[Table]:
    first: Table = {"rule": _OLD_SCOPES[module.kind]}
    hops, embeds = (draft.read(module, key, int) for key in ("max-link-hops", "max-trans-hops"))
    return [
        {"rule": "reject"},
        *(_places(first["rule"], module, draft, first) if "Surt" in module.kind else [first]),
        {"rule": "too-many-hops", "max-hops": 25 if hops is None else hops},
        {"rule": "transclusion", "max-trans-hops": 5 if embeds is None else embeds},
        *({"rule": name} for name in _DEFAULT_END),
    ]


def _fits_default_chain(tables: list[Table]) -> bool:
    """Rules that only reject may change places with each other."""
    names = [table["rule"] for table in tables]
    if names[:4] != _DEFAULT_START or set(tables[1]) - {"rule", "prefixes"}:
        return False
    if any(names.count(name) != 1 for name in _DEFAULT_END):
        return False
    tail = tables[min(map(names.index, _DEFAULT_END)) :]
    return all(it["rule"] in _DEFAULT_END or it.get("decision") == "reject" for it in tail)


def carry_scope(module: Module, draft: Draft) -> None:
    if module.kind in _OLD_SCOPES:
        tables = _old_scope(module, draft)
    else:
        rules = module.take("decide-rules") if module.kind == "DecidingScope" else module
        tables = chain(rules, draft, "scope") if isinstance(rules, Module) else []
    if not _fits_default_chain(tables):
        draft.set("scope.default-rules", False, module.place)
        draft.set("scope.rules", [*tables, {"rule": "too-many-redirects"}], module.place)
        return
    draft.set("scope.include", tables[1].get("prefixes", []), module.place)
    own = [table for table in tables[4:] if table["rule"] not in _DEFAULT_END]
    draft.set("scope.rules", own, module.place)
    for table in tables[2:4] + [it for it in tables if it["rule"] in _DEFAULT_END]:
        for key in _NUMBERS[table["rule"]]:
            if key in table:
                draft.set(f"scope.{key}", table[key], module.place)
