"""Chains of decide rules, in which the last rule with an opinion wins."""

from collections.abc import Iterable
from functools import lru_cache, partial
from typing import NamedTuple

from heritrixpy.plugins.registry import Registry
from heritrixpy.policy.scope import (
    denylist,
    depths,
    ftp,
    hops,
    paths,
    patterns,
    places,
    rule,
    sitemaps,
)
from heritrixpy.policy.scope.rule import Candidate, Context, Decide, HopsRule, Predicate, RuleError
from heritrixpy.settings.overrides import JobSettings
from heritrixpy.settings.parse import convert, nearest
from heritrixpy.settings.schema import ScopeSettings, Settings, Table
from heritrixpy.urls.surt import Prefixes
from heritrixpy.util.errors import UsageError

_OWN: dict[str, type[rule.Rule]] = {
    "accept": rule.Accept,
    "reject": rule.Reject,
    "seed-accept": rule.SeedAccept,
    "surt-prefixed": places.SurtPrefixed,
    "on-hosts": places.OnHosts,
    "on-domains": places.OnDomains,
    "on-denylist": denylist.OnDenylist,
    "scope-plus-one": places.ScopePlusOne,
    "sitemap-accept": sitemaps.SitemapAccept,
    "ftp-accept": ftp.FtpAccept,
    "too-many-hops": hops.TooManyHops,
    "too-far-from-seed": depths.TooFarFromSeed,
    "too-many-guesses": hops.TooManyGuesses,
    "transclusion": hops.Transclusion,
    "too-many-redirects": hops.TooManyRedirects,
    "prerequisite-accept": hops.PrerequisiteAccept,
    "pathological-path": paths.PathologicalPath,
    "too-many-path-segments": paths.TooManyPathSegments,
    "matches-regexp": patterns.MatchesRegexp,
    "matches-list-regexp": patterns.MatchesListRegexp,
    "contains-regexp": patterns.ContainsRegexp,
    "matches-file-pattern": patterns.MatchesFilePattern,
    "hops-path-matches-regexp": patterns.HopsPathMatchesRegexp,
    "content-type-matches-regexp": patterns.ContentTypeMatchesRegexp,
    "fetch-status": patterns.MatchesFetchStatus,
}
RULES = Registry("rule", rule.Rule, _OWN)
EXCLUSION = "seeds.txt"
"""The setting name that is reported when a - line of the seeds rejects a URL."""
EDITION = 3
"""Goes up when the default rules accept more, so that a begun job judges its rejections again."""
_REMEMBERED_HOP_PATHS = 256
_NOT_FOR_STREAMS = (
    *(rule.Reject, hops.TooManyHops, hops.TooManyGuesses),
    *(paths.PathologicalPath, paths.TooManyPathSegments),
)
"""The parts of a stream belong to its manifest, so only a rule that names them keeps them out."""

# A step is the setting that it stems from, which explains a rejection, and a rule's table.
Step = tuple[str, Table]


def _numbered(setting: str, tables: list[Table]) -> list[Step]:
    return [(f"{setting}[{number}]", table) for number, table in enumerate(tables)]


def _denials(settings: ScopeSettings, exclusions: list[str]) -> list[Step]:
    """The deny list and the - lines. They apply to seeds too, which users seldom check."""
    steps: list[Step] = []
    if exclusions:
        excluded = {"prefixes": exclusions, "seeds-as-surt-prefixes": False}
        steps.append((EXCLUSION, {"rule": "surt-prefixed", "decision": "reject", **excluded}))
    if settings.deny:
        deny = {"rule": "on-denylist", "decision": "reject", "entries": settings.deny}
        steps.append(("scope.deny", deny))
    return steps


def _scope_steps(settings: ScopeSettings, exclusions: list[str]) -> list[Step]:
    own = _numbered("scope.rules", settings.rules)
    # These come last, so that they explain a URL which a limit would reject too.
    unwanted: list[Step] = []
    if settings.exclude:
        exclude = {"rule": "contains-regexp", "decision": "reject", "regexp-list": settings.exclude}
        unwanted.append(("scope.exclude", exclude))
    unwanted += _denials(settings, exclusions)
    if not settings.default_rules:
        return [("scope.rules", {"rule": "reject"}), *own, *unwanted]
    by_seed = [(depths.SEED_DEPTHS, {"rule": "too-far-from-seed"})] if settings.seed_depths else []
    return [
        ("scope.include", {"rule": "reject"}),
        ("scope.max-speculative-hops", {"rule": "too-many-guesses"}),
        ("scope.include", {"rule": "sitemap-accept"}),
        ("scope.include", {"rule": "ftp-accept"}),
        ("scope.include", {"rule": "surt-prefixed"}),
        ("scope.max-hops", {"rule": "too-many-hops"}),
        *by_seed,
        ("scope.max-trans-hops", {"rule": "transclusion"}),
        *own,
        ("scope.max-redirects", {"rule": "too-many-redirects"}),
        ("scope.max-repetitions", {"rule": "pathological-path"}),
        ("scope.max-path-depth", {"rule": "too-many-path-segments"}),
        *unwanted,
    ]


class _Bound(NamedTuple):
    setting: str
    rule: rule.Rule
    decide: Decide


def _bind(setting: str, table: Table, context: Context, has_response: bool) -> _Bound:
    options = dict(table)
    name = str(options.pop("rule", ""))
    plain = name.removeprefix("not-") if name.removeprefix("not-") in RULES else name
    kind: type[rule.Rule] | None = RULES.find(plain)
    if kind is None:
        problem = f"no rule is called {name!r}" if name else "it names no rule"
        hint = nearest(name, RULES.names())
        raise UsageError(f'{setting}: {problem}; the nearest is rule = "{hint}"')
    if kind.needs_response and not has_response:
        raise UsageError(f"{setting}: {name} needs a response, so it belongs in archive.rules")
    configured = convert(options, kind, f"{setting}: ")
    try:
        if name == plain:
            return _Bound(setting, configured, configured.bind(context))
        if not isinstance(configured, Predicate):
            raise ValueError(f"{plain} has no not- form")
        return _Bound(setting, configured, configured.bind(context, negated=True))
    except ValueError as error:
        raise UsageError(f"{setting}: {error}") from None


def _shortened(rules: list[_Bound], hops: str) -> tuple[list[tuple[str, Decide]], str]:
    """Evaluate the hop path rules. Returns the other rules, last first, and the default result."""
    left = []
    for setting, its_rule, decide in reversed(rules):
        if not hops.endswith(its_rule.last_hop):
            continue
        if not isinstance(its_rule, HopsRule):
            left.append((setting, decide))
        elif (decision := decide(Candidate("", hops, ""))) is not None:
            return left, "" if decision else setting
    return left, ""


class _Chain:
    def __init__(self, rules: list[_Bound]) -> None:
        self._for_hops = lru_cache(_REMEMBERED_HOP_PATHS)(partial(_shortened, rules))

    def rejected_by(self, candidate: Candidate) -> str:
        left, otherwise = self._for_hops(candidate.hops)
        for setting, decide in left:
            decision = decide(candidate)
            if decision is not None:
                return "" if decision else setting
        return otherwise


class _Chains(NamedTuple):
    fetching: _Chain
    seeding: _Chain
    writing: _Chain
    streaming: _Chain


class Scope:
    """A job's decide rules. Each check returns the setting that rejects a URL, or ""."""

    def __init__(
        self, settings: JobSettings, prefixes: Iterable[str] = (), exclusions: Iterable[str] = ()
    ) -> None:
        self.prefixes = Prefixes(prefixes)
        self.exclusions = list(exclusions)
        self._settings = settings
        self._chains = {id(each): self._build(each) for each in settings}
        self._only = self._chains[id(settings.base)] if len(self._chains) == 1 else None

    def _build(self, settings: Settings) -> _Chains:
        context = Context(settings.scope, self.prefixes)
        steps = _scope_steps(settings.scope, self.exclusions)
        fetching = [_bind(*step, context, has_response=False) for step in steps]
        seeding = [it for it in fetching if it.setting in (EXCLUSION, "scope.deny")]
        steps = _numbered("archive.rules", settings.archive.rules)
        writing = [_bind(*step, context, has_response=True) for step in steps]
        streaming = [it for it in fetching if not isinstance(it.rule, _NOT_FOR_STREAMS)]
        return _Chains(*map(_Chain, (fetching, seeding, writing, streaming)))

    def against_fetching(self, candidate: Candidate, is_its_turn: bool = False) -> str:
        """Check a URL for fetching. A plug-in's error is raised only once the URL is due."""
        chains = self._only or self._chains[id(self._settings.for_url(candidate.url))]
        is_given = candidate.seed and not candidate.hops
        try:
            if candidate.in_stream and not is_given:
                return chains.streaming.rejected_by(candidate)
            return (chains.seeding if is_given else chains.fetching).rejected_by(candidate)
        except RuleError:
            if is_its_turn:
                raise
            return ""

    def against_writing(self, candidate: Candidate) -> str:
        return self._chains[id(self._settings.for_url(candidate.url))].writing.rejected_by(
            candidate
        )
