"""The chains of rules for the scope and the writers.

Where a rule cannot be carried over, another stands in if the job would otherwise follow or store
nothing, or would follow links to any site.
"""

from heritrixpy.heritrix.importer.draft import JobDraft
from heritrixpy.heritrix.importer.modules import Module
from heritrixpy.heritrix.importer.rules import MAX_HOPS, NUMBERS, Lost, chain, places
from heritrixpy.settings.schema import Table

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

_ACCEPT: Table = {"rule": "accept"}
_REJECT: Table = {"rule": "reject"}
_NEAR_SEEDS: Table = {"rule": "surt-prefixed"}
_OF_SEEDS = ("surt-prefixed", "on-hosts", "on-domains", "scope-plus-one")


def _after_last(steps: list[Table | Lost], *tables: Table) -> int:
    return max((number for number, it in enumerate(steps, 1) if it in tables), default=0)


def _accepts_near_seeds(step: Table | Lost) -> bool:
    narrowing = {"decision", "seeds-as-surt-prefixes", "hosts", "domains"}
    return isinstance(step, dict) and step["rule"] in _OF_SEEDS and narrowing.isdisjoint(step)


def _with_stand_ins(steps: list[Table | Lost], draft: JobDraft) -> list[Table]:
    # No rule before the last that decides every URL has any effect.
    start = _after_last(steps, _ACCEPT, _REJECT)
    is_open = _ACCEPT in steps[start - 1 : start]
    follows = is_open or any(map(_accepts_near_seeds, steps[start:]))
    stand_in: list[Table] = []
    for number, step in enumerate(steps):
        if not isinstance(step, Lost):
            continue
        outcome = "check the scope, which lacks this rule"
        if number >= start and not stand_in:
            if step.may_accept and not follows:
                stand_in, outcome = [_NEAR_SEEDS], "in its place, the seeds' prefixes are accepted"
            elif step.confines and is_open:
                stand_in = [_REJECT, _NEAR_SEEDS, {"rule": "transclusion"}]
                outcome = "in its place, the crawl keeps to the seeds' prefixes and their embeds"
        draft.omit_rule(step.place, f"{step.reason}; {outcome}")
    return [it for it in [*steps[:start], *stand_in, *steps[start:]] if isinstance(it, dict)]


def _old_scope(module: Module, draft: JobDraft) -> list[Table | Lost]:
    first: Table = {"rule": _OLD_SCOPES[module.kind]}
    hops, embeds = (draft.read(module, key, int) for key in ("max-link-hops", "max-trans-hops"))
    accepting: list[Table | Lost]
    try:
        accepting = [*places(module, draft, first)] if "Surt" in module.kind else [first]
    except ValueError as error:
        accepting = [Lost(module.place, str(error), may_accept=True)]
    return [
        _REJECT,
        *accepting,
        {"rule": "too-many-hops", "max-hops": 25 if hops is None else hops},
        {"rule": "transclusion", "max-trans-hops": 5 if embeds is None else embeds},
        *({"rule": name} for name in _DEFAULT_END),
    ]


def _fits_default_chain(tables: list[Table]) -> bool:
    """Whether the rules equal the default scope, apart from the order of rejecting rules."""
    names = [table["rule"] for table in tables]
    if names[:4] != _DEFAULT_START or set(tables[1]) - {"rule", "prefixes"}:
        return False
    if any(names.count(name) != 1 for name in _DEFAULT_END):
        return False
    tail = tables[min(map(names.index, _DEFAULT_END)) :]
    return all(it["rule"] in _DEFAULT_END or it.get("decision") == "reject" for it in tail)


def carry_scope(module: Module, draft: JobDraft) -> None:
    if module.kind in _OLD_SCOPES:
        steps = _old_scope(module, draft)
    else:
        rules = module.take("decide-rules") if module.kind == "DecidingScope" else module
        steps = chain(rules, draft, "scope") if isinstance(rules, Module) else []
    tables = _with_stand_ins(steps, draft)
    if all(isinstance(it, Lost) for it in steps):
        draft.omit_rule(module.place, "none of its rules is carried over, so the usual scope holds")
        draft.set("scope.max-hops", MAX_HOPS, module.place)
        return
    if not _fits_default_chain(tables):
        draft.set("scope.default-rules", False, module.place)
        draft.set("scope.rules", [*tables, {"rule": "too-many-redirects"}], module.place)
        return
    draft.set("scope.include", tables[1].get("prefixes", []), module.place)
    own = [table for table in tables[4:] if table["rule"] not in _DEFAULT_END]
    draft.set("scope.rules", own, module.place)
    tables[3].setdefault("max-speculative-hops", 1)  # That is Heritrix's default.
    for table in tables[2:4] + [it for it in tables if it["rule"] in _DEFAULT_END]:
        for key in NUMBERS[table["rule"]]:
            if key in table:
                draft.set(f"scope.{key}", table[key], module.place)


def writer_rules(writer: Module, draft: JobDraft) -> list[Table]:
    """Translate a writer's rules. A writer stores whatever its rules do not reject."""
    steps: list[Table | Lost] = []
    for name, rule in writer.values.items():
        if isinstance(rule, Module) and ("DecideRule" in rule.kind or name == "shouldProcessRule"):
            writer.take(name)
            steps += chain(rule, draft, "archive")
    for number, step in enumerate(steps):
        if isinstance(step, Lost):
            draft.omit_rule(step.place, f"{step.reason}; more may be stored than before")
            steps[number] = _ACCEPT if step.may_accept else step
    return [it for it in steps[_after_last(steps, _ACCEPT) :] if isinstance(it, dict)]


def _matches_nothing(table: Table) -> bool:
    """Whether the rule's test fails for every URL, because its list or pattern is empty."""
    if table["rule"].endswith("surt-prefixed"):
        return not table.get("prefixes") and "seeds-as-surt-prefixes" in table
    is_about_hops = "hops-path" in table["rule"]
    keys = ("regexp-list", "statuses") if is_about_hops else ("regexp-list", "statuses", "regexp")
    return any(key in table and not table[key] for key in keys)


def _rejects_all(table: Table) -> bool:
    if table.get("decision") != "reject":
        return table == _REJECT
    if table["rule"].startswith("not-"):
        return _matches_nothing(table)
    return table.get("regexp") in (".*", "^.*$")


def _may_accept(table: Table) -> bool:
    only_rejects = table["rule"].startswith("too-many-") or table["rule"] == "pathological-path"
    is_idle = _matches_nothing(table) and not table["rule"].startswith("not-")
    return not (only_rejects or is_idle or table.get("decision") == "reject")


def _after_last_rejection(tables: list[Table]) -> int:
    return max((number for number, it in enumerate(tables, 1) if _rejects_all(it)), default=0)


def _can_accept(tables: list[Table]) -> bool:
    return any(map(_may_accept, tables[_after_last_rejection(tables) :]))


def ensure_storing(draft: JobDraft) -> bool:
    """Drop archive.rules if they reject every response. Returns whether they did."""
    if draft.are_writers_disabled or _can_accept([_ACCEPT, *draft.get("archive.rules", [])]):
        return False
    draft.set("archive.rules", [], "")
    draft.omit_rule("the writers' rules", "they accept nothing, so every response is stored")
    return True


def ensure_following(draft: JobDraft) -> bool:
    """Accept the seeds' prefixes if the scope rejects every URL. Returns whether it did."""
    first = _NEAR_SEEDS if draft.get("scope.default-rules", True) else _REJECT
    rules = draft.get("scope.rules", [])
    if _can_accept([first, *rules]):
        return False
    rules = [it for it in rules if it == _REJECT or not _rejects_all(it)]
    if not _can_accept([first, *rules]):
        rules.insert(_after_last_rejection(rules), _NEAR_SEEDS)
    draft.set("scope.rules", rules, "")
    draft.omit_rule("the scope", "its rules accept nothing; check those that are used instead")
    return True


def is_selective(writer: Module) -> bool:
    """Whether the writer rejects by default, which means that it is not the main writer."""
    return any(it.kind == "RejectDecideRule" for it in writer.walk())
