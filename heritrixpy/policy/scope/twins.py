"""A seed's host counts both with and without www."""

import re
from collections.abc import Iterable

from heritrixpy.urls.surt import Prefixes

_NAMED_HOST = re.compile(r"(http://\((?:[^,:)]+,){2,}?)(www,)?([:)].*)?")


def _twin(prefix: str) -> str:
    """The prefix with www. added or removed. It never takes in subdomains. "" if there is none."""
    parts = _NAMED_HOST.fullmatch(prefix)
    return f"{parts[1]}{'' if parts[2] else 'www,'}{parts[3] or ')'}" if parts else ""


def twinned(prefixes: Iterable[str]) -> list[str]:
    """Each prefix with and without www."""
    return [it for prefix in prefixes for it in (prefix, _twin(prefix)) if it]


def with_twins(
    of_seeds: Iterable[str], others: Iterable[str], exclusions: list[str]
) -> tuple[list[str], list[str]]:
    """Returns the prefixes and exclusions, with each seed's host both with and without www.

    What is excluded under a seed is also excluded under the other name, unless that is given too.
    """
    seeds = list(of_seeds)
    given = Prefixes([*seeds, *others])
    twins = [twin for it in seeds if (twin := _twin(it)) and not twin.startswith(it)]
    excluded = (_twin(it) for it in exclusions if given.longest(it))
    return [*given, *twins], exclusions + [it for it in excluded if it and not given.overlaps(it)]
