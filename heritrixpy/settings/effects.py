"""Settings that have no effect because of another, or not at once, and why."""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any, NamedTuple

from heritrixpy.settings.overrides import JobSettings
from heritrixpy.settings.parse import KEYS, KeyPath, flatten, key_text
from heritrixpy.settings.schema import Settings
from heritrixpy.util.text import one_line


class Overruling(NamedTuple):
    """While `holds`, the setting `by` leaves each of `keys` without effect."""

    keys: tuple[str, ...]
    by: str
    holds: Callable[[Settings], object]
    because: str
    """It follows the name of `by`."""


class Note(NamedTuple):
    text: str
    """It follows the name of the setting that it is about."""
    by: str
    """The key to change, for the setting to take effect."""


_NAMES = [".".join(path) for path in KEYS]
_DEFAULTS = Settings()


def _value(settings: Settings, key: str) -> Any:
    return reduce(getattr, key.replace("-", "_").split("."), settings)


def _of(section: str, names: str) -> tuple[str, ...]:
    return tuple(f"{section}.{it}" for it in names.split())


def _all_of(section: str, but: str = "") -> tuple[str, ...]:
    left_out = _of(section, but)
    return tuple(it for it in _NAMES if it.startswith(f"{section}.") and it not in left_out)


def _when(by: str, value: object, because: str, keys: tuple[str, ...]) -> Overruling:
    return Overruling(keys, by, lambda it: _value(it, by) == value, because)


def _capped(key: str, by: str) -> Overruling:
    """Of two limits, the lower decides. 0 means no limit."""
    return Overruling((key,), by, lambda it: 0 < _value(it, by) < _value(it, key), "is lower")


def _replaced(key: str, header: str) -> Overruling:
    def holds(settings: Settings) -> bool:
        names = (it.partition(":")[0].strip().lower() for it in settings.fetch.headers)
        return header.lower() in names

    return Overruling((key,), "fetch.headers", holds, f"has a line for {header}")


def _read_by_rule(name: str, *rules: str) -> Overruling:
    def holds(settings: Settings) -> bool:
        if settings.scope.default_rules:
            return False
        own = [*settings.scope.rules, *settings.archive.rules]
        return not any(str(it.get("rule")).removeprefix("not-") in rules for it in own)

    because = f"is false, and scope.rules has no {rules[0]} rule"
    return Overruling((f"scope.{name}",), "scope.default-rules", holds, because)


def _lacks(extractor: str, keys: tuple[str, ...]) -> Overruling:
    def holds(settings: Settings) -> bool:
        return extractor not in settings.extract.extractors

    return Overruling(keys, "extract.extractors", holds, f"leaves out {extractor}")


_PLACE_RULES = ("surt-prefixed", "on-hosts", "on-domains", "scope-plus-one")
_DEDUP_OPTIONS = _all_of("dedup", but="enabled index-location since within-crawl")

# For each key, the first that holds is the one to tell.
OVERRULINGS = (
    Overruling(
        _of("politeness", "delay-factor min-delay-seconds max-delay-seconds"),
        "politeness.delay-seconds",
        lambda it: it.politeness.delay_seconds is not None,
        "sets a fixed pause; clear that for the adaptive one",
    ),
    Overruling(
        _of("politeness", "delay-factor max-delay-seconds"),
        "politeness.min-delay-seconds",
        lambda it: it.politeness.min_delay_seconds > it.politeness.max_delay_seconds,
        "is above the longest pause, and wins",
    ),
    _capped("politeness.max-bytes-per-second", "network.max-bytes-per-second"),
    _capped("limits.max-host-documents", "limits.max-documents"),
    _capped("limits.max-host-bytes", "limits.max-bytes"),
    _capped("limits.max-new-bytes", "limits.max-bytes"),
    _capped("fetch.max-stream-bytes", "fetch.max-bytes"),
    _capped("network.max-connections-per-address", "network.max-connections"),
    _capped("retry.delay-seconds", "retry.max-delay-seconds"),
    _capped("dns.min-ttl-seconds", "dns.max-ttl-seconds"),
    _replaced("fetch.user-agent", "User-Agent"),
    _replaced("fetch.accept-encoding", "Accept-Encoding"),
    _replaced("fetch.send-referer", "Referer"),
    _read_by_rule("include", *_PLACE_RULES, "sitemap-accept", "ftp-accept"),
    _read_by_rule("max-hops", "too-many-hops"),
    _read_by_rule("seed-depths", "too-far-from-seed"),
    _read_by_rule("max-trans-hops", "transclusion", "sitemap-accept"),
    _read_by_rule("max-speculative-hops", "transclusion", "too-many-guesses"),
    _read_by_rule("max-redirects", "too-many-redirects"),
    _read_by_rule("max-repetitions", "pathological-path"),
    _read_by_rule("max-path-depth", "too-many-path-segments"),
    Overruling(
        ("traps.chain-pages",),
        "scope.max-hops",
        lambda it: it.scope.max_hops is not None,
        "is set, and decides how long a chain may be",
    ),
    _when(
        "robots.policy",
        "ignore",
        "is ignore",
        (*_of("robots", "obey-meta unreachable"), "politeness.max-crawl-delay-seconds"),
    ),
    _when("network.proxy", "", "is not set", _of("network", "proxy-user proxy-password")),
    Overruling(
        _all_of("dns", but="resolver"),
        "network.proxy",
        lambda it: it.leaves_names,
        "looks the names up",
    ),
    _when("dns.resolver", "system", "is system", ("dns.servers",)),
    _lacks("html", ("extract.lazy-attributes",)),
    _lacks("streams", (*_all_of("video"), "politeness.segment-delay-factor")),
    # `qa` opens a browser in any mode, and reads the other settings of the section.
    _when("browser.mode", "never", "is never", ("browser.screenshots",)),
    Overruling(
        _all_of("browser", but="mode screenshots"),
        "browser.mode",
        lambda it: it.browser.mode == "never",
        "is never; only the check of quality uses it",
    ),
    _when(
        "archive.format",
        "arc",
        "is arc, which has no such records",
        (*_of("archive", "requests metadata"), "browser.screenshots"),
    ),
    _when("dedup.enabled", False, "is false", _all_of("dedup", but="enabled")),
    Overruling(
        _DEDUP_OPTIONS,
        "dedup.within-crawl",
        lambda it: not it.dedup.is_on,
        "is false, and neither dedup.since nor dedup.index-location is set",
    ),
    _when("dedup.index-location", "", "is not set", _of("dedup", "mime-filter filter-mode")),
    _when("dedup.origin-handling", "none", "is none", ("dedup.origin",)),
    _when("cluster.redis", [], "is not set", _all_of("cluster", but="redis")),
    _when("upload.to", "", "is not set", _all_of("upload", but="to")),
)

_DELAYS = {
    "counts from the next pause and resume": (
        *(*_all_of("dedup"), *_all_of("dns"), *_all_of("cluster"), "engine.workers"),
    ),
    "counts from the next archive file": (
        *_all_of("operator", but="contact"),
        *_of("archive", "prefix suffix"),
    ),
}
_DELAY_OF = {key: text for text, keys in _DELAYS.items() for key in keys}


def delay_of(path: KeyPath) -> str:
    """When a running job takes up a change of this setting, or "" if it does so at once."""
    return _DELAY_OF.get(".".join(path), "")


def _overruled(settings: Settings) -> dict[str, Overruling]:
    return {key: it for it in reversed(OVERRULINGS) if it.holds(settings) for key in it.keys}


def notes_of(settings: JobSettings) -> dict[KeyPath, Note]:
    """A note for each setting that does not hold wherever its place in the table suggests."""
    given = {name: flatten(table) for name, table in settings.base.overrides.items()}
    by_site = {name: _overruled(settings.for_override(name)) for name in given}
    of_job, notes = _overruled(settings.base), {}

    def key_at(site: str, key: str) -> str:
        path = tuple(key.split("."))
        return key_text(("overrides", site, *path)) if path in given[site] else key

    for site, paths in given.items():
        for path in paths:
            if rule := by_site[site].get(".".join(path)):
                by = key_at(site, rule.by)
                notes["overrides", site, *path] = Note(
                    f"has no effect, since {by} {rule.because}", by
                )
    for path, key in zip(KEYS, _NAMES, strict=True):
        others = [site for site in given if path not in given[site]]
        if rule := of_job.get(key):
            spared = ", ".join(site for site in others if key not in by_site[site])
            effect = f"has an effect only for {spared}" if spared else "has no effect"
            notes[path] = Note(f"{effect}, since {rule.by} {rule.because}", rule.by)
        elif reasons := {
            site: key_at(site, key if path in given[site] else by_site[site][key].by)
            for site in given
            if path in given[site] or key in by_site[site]
        }:
            keys = list(dict.fromkeys(reasons.values()))
            text = f"does not hold for {', '.join(reasons)}, because of {', '.join(keys)}"
            notes[path] = Note(text, keys[0])
    return notes


def replaced_lists(changes: Iterable[tuple[KeyPath, Any]]) -> list[str]:
    """Tells of each list that is given twice, as if that added to it."""
    earlier: dict[KeyPath, Any] = {}
    warnings = []
    for path, value in changes:
        if isinstance(value, list):
            if any(it not in value for it in earlier.get(path, ())):
                key = one_line(key_text(path))
                warnings.append(f"{key} is given twice, so only the last holds; {key}+=ITEM adds")
            earlier[path] = value
    return warnings


def warnings_for(settings: JobSettings, changed: Iterable[KeyPath]) -> list[str]:
    """Tells of the changes that have no effect, and of earlier choices that they overrule."""
    paths, given = set(changed), flatten(settings.table)
    keys = set(map(key_text, paths))

    def is_news(path: KeyPath, note: Note) -> bool:
        if path not in given or path[0] == "overrides":
            return path in given and (path in paths or note.by in keys)
        name = ".".join(path)
        if _value(settings.base, name) == _value(_DEFAULTS, name):
            return False
        # To differ from the job is what an override is for.
        is_overridden = note.by.startswith("overrides.")
        return not (is_overridden and note.by in keys) and (path in paths or note.by in keys)

    notes = notes_of(settings).items()
    return [one_line(f"{key_text(path)} {it.text}") for path, it in notes if is_news(path, it)]
