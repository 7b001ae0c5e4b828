"""The Nutch properties that we support, under Nutch's names.

The defaults are Nutch's too, except that none of ours drops a link or cuts a page.
"""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field, inspect

from heritrixpy.batch.conf import conf_directory, expanded, properties_in
from heritrixpy.settings.parse import KeyPath, describe
from heritrixpy.util.errors import UsageError
from heritrixpy.util.progress import ProgressListener

Interval = Annotated[int, Meta(ge=0, le=2**31)]
Count = Annotated[int, Meta(ge=0, le=2**53)]
Limit = Annotated[int, Meta(ge=-1, le=2**53)]
"""-1 means none."""
Threads = Annotated[int, Meta(ge=1, le=10_000)]
Amount = Annotated[float, Meta(ge=0, le=2**31)]
Rate = Annotated[float, Meta(ge=0, le=1)]

_ADAPTIVE = "db.fetch.schedule.adaptive"


def _named(name: str, default: Any) -> Any:
    return field(name=name, default=default)


class Properties(Struct, frozen=True, kw_only=True):
    plugins: str = _named("plugin.includes", "")
    regex_file: str = _named("urlfilter.regex.file", "regex-urlfilter.txt")
    denylist_file: str = _named("urlfilter.domaindenylist.file", "domaindenylist-urlfilter.txt")
    normalizer_file: str = _named("urlnormalizer.regex.file", "regex-normalize.xml")
    domain_file: str = _named("urlfilter.domain.file", "domain-urlfilter.txt")
    prefix_file: str = _named("urlfilter.prefix.file", "prefix-urlfilter.txt")
    suffix_file: str = _named("urlfilter.suffix.file", "suffix-urlfilter.txt")
    automaton_file: str = _named("urlfilter.automaton.file", "automaton-urlfilter.txt")
    fast_file: str = _named("urlfilter.fast.file", "fast-urlfilter.txt")
    exemptions_file: str = _named(
        "db.ignore.external.exemptions.file", "db-ignore-external-exemptions.txt"
    )
    hosts_file: str = _named("urlnormalizer.hosts.file", "host-urlnormalizer.txt")
    protocols_file: str = _named("urlnormalizer.protocols.file", "protocols.txt")
    slashes_file: str = _named("urlnormalizer.slashes.file", "slashes.txt")
    regex_rules: str = _named("urlfilter.regex.rules", "")
    denylist_rules: str = _named("urlfilter.domaindenylist.rules", "")
    domain_rules: str = _named("urlfilter.domain.rules", "")
    prefix_rules: str = _named("urlfilter.prefix.rules", "")
    suffix_rules: str = _named("urlfilter.suffix.rules", "")
    automaton_rules: str = _named("urlfilter.automaton.rules", "")

    injected_score: Amount = _named("db.score.injected", 1.0)
    inject_overwrites: bool = _named("db.injector.overwrite", False)
    inject_updates: bool = _named("db.injector.update", False)
    internal_share: Amount = _named("db.score.link.internal", 1.0)
    external_share: Amount = _named("db.score.link.external", 1.0)
    max_outlinks: Limit = _named("db.max.outlinks.per.page", -1)
    ignore_internal: bool = _named("db.ignore.internal.links", False)
    ignore_external: bool = _named("db.ignore.external.links", False)
    external_mode: Literal["byHost", "byDomain"] = _named("db.ignore.external.links.mode", "byHost")
    additions: bool = _named("db.update.additions.allowed", True)
    purge_gone: bool = _named("db.update.purge.404", False)

    max_retries: Count = _named("db.fetch.retry.max", 3)
    interval: Interval = _named("db.fetch.interval.default", 2_592_000)
    max_interval: Interval = _named("db.fetch.interval.max", 7_776_000)
    schedule: Literal["DefaultFetchSchedule", "AdaptiveFetchSchedule"] = _named(
        "db.fetch.schedule.class", "DefaultFetchSchedule"
    )
    inc_rate: Amount = _named(f"{_ADAPTIVE}.inc_rate", 0.4)
    dec_rate: Rate = _named(f"{_ADAPTIVE}.dec_rate", 0.2)
    adaptive_min: Amount = _named(f"{_ADAPTIVE}.min_interval", 60.0)
    adaptive_max: Amount = _named(f"{_ADAPTIVE}.max_interval", 31_536_000.0)
    sync_delta: bool = _named(f"{_ADAPTIVE}.sync_delta", True)
    sync_delta_rate: Rate = _named(f"{_ADAPTIVE}.sync_delta_rate", 0.3)

    min_score: float = _named("generate.min.score", 0.0)
    restrict_status: str = _named("generate.restrict.status", "")
    max_count: Limit = _named("generate.max.count", -1)
    max_count_expression: str = _named("generate.max.count.expr", "")
    count_mode: Literal["host", "domain"] = _named("generate.count.mode", "host")
    partition_mode: Literal["byHost", "byDomain"] = _named("partition.url.mode", "byHost")
    generate_locks: bool = _named("generate.update.crawldb", False)
    lock_milliseconds: Count = _named("crawl.gen.delay", 604_800_000)

    fetch_parses: bool = _named("fetcher.parse", False)
    delay: Amount | None = _named("fetcher.server.delay", None)
    threads: Threads | None = _named("fetcher.threads.fetch", None)
    minutes: Limit | None = _named("fetcher.timelimit.mins", None)
    timeout: Count | None = _named("http.timeout", None)
    content_limit: Limit | None = _named("http.content.limit", None)
    agent: str = _named("http.agent.name", "")
    agent_url: str = _named("http.agent.url", "")
    agent_email: str = _named("http.agent.email", "")

    linkdb_ignores_internal: bool = _named("linkdb.ignore.internal.links", True)
    linkdb_ignores_external: bool = _named("linkdb.ignore.external.links", False)
    max_inlinks: Limit = _named("linkdb.max.inlinks", -1)
    max_anchor_length: Limit = _named("linkdb.max.anchor.length", -1)
    keep_highest_score: bool = _named("dedup.keep.highest.score", True)

    recheck_milliseconds: Count = _named("hostdb.recheck.interval", 86_400_000)
    purge_threshold: Limit = _named("hostdb.purge.failed.hosts.threshold", 3)
    resolvers: Threads = _named("hostdb.num.resolvers.threads", 25)
    check_new: bool = _named("hostdb.check.new", False)
    check_known: bool = _named("hostdb.check.known", False)
    check_failed: bool = _named("hostdb.check.failed", False)
    force_check: bool = _named("hostdb.force.check", False)
    filter_hosts: bool = _named("hostdb.url.filter", False)
    normalize_hosts: bool = _named("hostdb.url.normalize", False)
    url_limit: Limit = _named("hostdb.url.limit", -1)
    numeric_fields: str = _named("hostdb.numeric.fields", "")
    string_fields: str = _named("hostdb.string.fields", "")
    percentiles: str = _named("hostdb.percentiles", "50,75,95,99")
    dump_header: bool = _named("hostdb.dump.field.header", True)

    def settings(self) -> list[tuple[KeyPath, Any]]:
        """Returns the job settings that the properties stand for."""
        timeout = self.timeout / 1000 if self.timeout else None
        token = re.match(r"[A-Za-z_-]+", self.agent)
        values = {
            "politeness.delay-seconds": self.delay,
            "network.max-connections": self.threads,
            "limits.max-seconds": self.minutes and max(0, self.minutes * 60),
            "fetch.connect-timeout-seconds": timeout,
            "fetch.idle-timeout-seconds": timeout,
            "fetch.max-bytes": self.content_limit and max(0, self.content_limit),
            "fetch.user-agent": self.agent or None,
            "robots.agent": token and token[0],
            "operator.contact": self.agent_url or self.agent_email or None,
        }
        return [(tuple(key.split(".")), it) for key, it in values.items() if it is not None]


KINDS = {it.encode_name: it.type for it in msgspec.structs.fields(Properties)}
_FORMER_NAMES = {
    "generate.max.per.host": "generate.max.count",
    "urlfilter.domainblacklist.file": "urlfilter.domaindenylist.file",
}
# In a Nutch whose defaults have db.max.inlinks, these are the names of the linkdb's properties.
_FORMER_LINKDB_NAMES = {
    "db.max.inlinks": "linkdb.max.inlinks",
    "db.max.anchor.length": "linkdb.max.anchor.length",
    "db.ignore.internal.links": "linkdb.ignore.internal.links",
}
# What Nutch's releases have in nutch-default.xml, where that is not our default.
_AS_SHIPPED: dict[str, tuple[object, ...]] = {
    "db.max.outlinks.per.page": (100,),
    "linkdb.max.inlinks": (10_000,),
    "linkdb.max.anchor.length": (100,),
    "http.content.limit": (65_536, 1_048_576),
    "http.timeout": (10_000,),
    "fetcher.server.delay": (5,),
    "fetcher.threads.fetch": (10,),
    "fetcher.timelimit.mins": (-1,),
    **{f"hostdb.check.{it}": (True,) for it in ("new", "known", "failed")},
    "hostdb.numeric.fields": ("_rs_",),
    "hostdb.string.fields": ("Content-Type",),
}
_EXAMPLES = 5


def _edits(defaults: dict[str, str], everything: dict[str, str]) -> dict[str, Any]:
    """Returns the values in nutch-default.xml that differ from those Nutch ships."""
    ours = msgspec.to_builtins(Properties())
    values = {
        name: _converted(name, expanded(name, everything))
        for name, text in defaults.items()
        if name in KINDS and text
    }
    return {
        name: value
        for name, value in values.items()
        if value not in (ours[name], *_AS_SHIPPED.get(name, ()))
    }


def _name_the_ignored(
    defaults: Iterable[str], given: Iterable[str], listener: ProgressListener
) -> None:
    if ignored := [name for name in defaults if name not in KINDS]:
        some = ", ".join(ignored[:_EXAMPLES]) + (", ..." if len(ignored) > _EXAMPLES else "")
        listener.say(
            f"Warning: {len(ignored):,} of the properties in {conf_directory()}/nutch-default.xml "
            f"cannot be applied, even if edited: {some}"
        )
    for name in given:
        if name not in KINDS:
            hint = "".join(
                f"; the nearest is {it}" for it in get_close_matches(name, KINDS, 1, 0.8)
            )
            listener.say(f"Warning: the property {name} is not supported, and is ignored{hint}")


def read_properties(
    definitions: Iterable[str], listener: ProgressListener, **own: Any
) -> Properties:
    """Reads nutch-default.xml, nutch-site.xml and -Dname=value, over a command's `own` values."""
    defaults, site = (
        properties_in(conf_directory() / f"nutch-{it}.xml", listener) for it in ("default", "site")
    )
    names = _FORMER_NAMES | (_FORMER_LINKDB_NAMES if "db.max.inlinks" in defaults else {})
    defaults = {names.get(name, name): text for name, text in defaults.items()}
    # In Hadoop's files, a number that is left empty is not set.
    given = {names.get(name, name): text for name, text in site.items()}
    given = {name: text for name, text in given.items() if text or KINDS.get(name, str) is str}
    for definition in definitions:
        name, equals, text = map(str.strip, definition.partition("="))
        if not equals:
            raise UsageError(f"-D{definition} has no value; write -Dname=value")
        given[_FORMER_NAMES.get(name, name)] = text
    _name_the_ignored(defaults, given, listener)
    everything = defaults | given
    values = _edits({it: defaults[it] for it in defaults if it not in given}, everything)
    values |= {it: _converted(it, expanded(it, everything)) for it in given if it in KINDS}
    return msgspec.convert(msgspec.to_builtins(Properties(**own)) | values, Properties)


def _converted(name: str, text: str) -> Any:
    value = text.rpartition(".")[2] if name.endswith(".class") else text
    try:
        return msgspec.convert(value, KINDS[name], strict=False)
    except msgspec.ValidationError:
        wanted = describe(inspect.type_info(KINDS[name]))
        raise UsageError(f"{name} must be {wanted}, not {text!r}") from None


def listed(text: str) -> list[str]:
    """Splits a list property into its items."""
    return [item.strip() for item in text.split(",") if item.strip()]
