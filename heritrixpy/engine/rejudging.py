"""Judges the links that were rejected again, once the settings have changed."""

from collections import Counter
from typing import NamedTuple

from msgspec import msgpack
from msgspec.structs import replace

from heritrixpy.frontier.counts import is_cut_off
from heritrixpy.frontier.gaps import gap_in_link, is_embed
from heritrixpy.frontier.problems import EXCLUSIONS, SCOPE_LIMITS
from heritrixpy.job.config import JobConfig
from heritrixpy.model import NOFOLLOW, SIGN_OUT, CrawlURI, Hop, Rejection, Trap
from heritrixpy.process.nesting import TOO_DEEP, TOO_SPECULATIVE
from heritrixpy.settings.schema import TrapSettings
from heritrixpy.urls.parse import host_of

OF_RENDITION = "video."
_RAISABLE = (Trap.CALENDAR, Trap.CHAIN, Trap.FACETS, Trap.REPEATS, Trap.GUESSES, Trap.SESSION)


def _value(traps: TrapSettings, rule: str) -> int:
    return int(getattr(traps, rule.removeprefix("traps.").replace("-", "_")))


def is_barred(config: JobConfig, rule: str, via: str) -> bool:
    """Whether a rule that is due to the linking page still holds."""
    settings = config.settings.for_url(via)
    if rule == Trap.CHAIN and settings.scope.max_hops is not None:
        return False
    if rule.startswith("traps."):
        return bool(_value(settings.traps, rule))
    if rule.startswith(OF_RENDITION):
        return True  # Its manifest is read again, to choose among them all.
    if rule == TOO_DEEP:
        return settings.scope.max_trans_hops is None
    if rule == TOO_SPECULATIVE:
        return settings.scope.max_speculative_hops is None
    if rule == SIGN_OUT:
        return settings.login.avoid_sign_out
    robots = settings.robots
    return rule == NOFOLLOW and robots.obey_meta and robots.policy == "obey"


def trap_limits(config: JobConfig) -> bytes:
    """What a later `Rejudge` must know of these settings."""
    return msgpack.encode(
        [{rule: _value(it.traps, rule) for rule in _RAISABLE} for it in config.settings]
    )


class Verdicts(NamedTuple):
    accepted: list[CrawlURI]
    changed: list[Rejection]
    """Still rejected, but in a way that makes them a gap or a trap no longer, or another one."""


class Rejudge:
    def __init__(self, config: JobConfig, earlier_limits: bytes | None) -> None:
        """`earlier_limits` come from `trap_limits`. Without them, they were the defaults."""
        self._config = config
        defaults = [{rule: _value(TrapSettings(), rule) for rule in _RAISABLE}]
        earlier = msgpack.decode(earlier_limits) if earlier_limits else defaults
        now = list(config.settings)
        if len(earlier) != len(now):  # An override is new or gone, so each is held to the job's.
            earlier = earlier[:1] * len(now)
        self._earlier: dict[int, dict[str, int]] = dict(zip(map(id, now), earlier, strict=True))
        self._let_in: Counter[tuple[str, str]] = Counter()

    def raised_by(self, rule: str, url: str) -> int:
        """How much higher a trap's limit now is at `url`."""
        settings = self._config.settings.for_url(url)
        before = self._earlier[id(settings)].get(rule)
        return max(0, _value(settings.traps, rule) - before) if before else 0

    def _has_room(self, link: Rejection) -> bool:
        """Whether a raised limit lets the link in. The trap then goes on as far as that limit."""
        room = self.raised_by(link.rule, link.via)
        if room and link.rule in (Trap.FACETS, Trap.SESSION):  # These cut links on every page.
            self._let_in[place := (link.rule, host_of(link.url))] += 1
            return self._let_in[place] <= room
        return room > 0

    def __call__(self, links: list[Rejection]) -> Verdicts:
        verdicts, config = Verdicts([], []), self._config
        for it in links:
            is_held = is_barred(config, it.rule, it.via) and not self._has_room(it)
            if is_held and not (gap_in_link(it) or is_cut_off(it)):
                continue
            uri = CrawlURI(it.url, it.key, it.hops, it.via, it.source, stream=it.stream)
            if not (rule := config.rejected_by(uri)) and not is_held:
                verdicts.accepted.append(uri)
            elif rule != it.rule and (link := _under(it, rule, is_held)) != it:
                verdicts.changed.append(link)
        return verdicts


def _under(link: Rejection, rule: str, is_held: bool) -> Rejection:
    """The link as it is now that `rule` rejects it. If `is_held`, its old rule does so too."""
    is_listed = gap_in_link(link) or is_cut_off(link)
    if rule in EXCLUSIONS and is_listed:
        # These two must still hold if the exclusion is lifted.
        kept = link.rule if link.rule in (NOFOLLOW, SIGN_OUT) else rule
        return replace(link, rule=kept, is_wanted=False)
    if not is_held and rule in SCOPE_LIMITS and is_listed:
        return replace(link, rule=rule, is_wanted=not link.hops.endswith(Hop.GUESS))
    is_uncovered = link.rule in EXCLUSIONS and is_embed(link.hops)
    return replace(link, rule=rule) if is_uncovered else link
