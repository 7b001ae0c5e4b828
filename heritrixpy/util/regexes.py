"""Our own regular expressions, compiled when they are first used.

Every worker and most commands import the extractors. Compiling all their patterns would be a
quarter of a worker's start, and a process uses few of them.
"""

import re
from functools import cached_property
from typing import Any, AnyStr, cast


class _Lazy:
    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    @cached_property
    def _compiled(self) -> re.Pattern[Any]:
        return re.compile(self.pattern, self._flags)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._compiled, name)
        setattr(self, name, value)  # Later uses find it without coming here.
        return value


def lazy_regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """As `re.compile`. Call the result's methods: the functions of `re` do not take it."""
    return cast(re.Pattern[AnyStr], _Lazy(pattern, flags))
