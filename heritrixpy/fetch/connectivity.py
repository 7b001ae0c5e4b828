"""Tells a dead host name from a dead resolver, by looking up names that resolved recently."""

from collections.abc import Collection

from heritrixpy.fetch.dns import NO_SUCH_HOST
from heritrixpy.model import Failure


def is_resolver_down(results: Collection[object], enough: int) -> bool:
    """Judges the results of looking up known-good names again. There must be at least one.

    A few of those names may really have been deleted, so "no such host" is evidence against the
    resolver only if it comes for `enough` of them.
    """
    if not all(isinstance(it, Failure) for it in results):
        return False
    return len(results) >= enough or any(it is not NO_SUCH_HOST for it in results)
