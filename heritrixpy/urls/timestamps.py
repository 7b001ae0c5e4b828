"""The present time in a query or a body, which scripts add to get past caches."""

import re
from datetime import UTC, datetime
from urllib.parse import unquote

_TIMESTAMP = re.compile(
    r"(?:(?<![\w.])|(?<=%[0-9a-f]{2}))"
    r"(?:(?P<unix>\d{10})(?:\d{3})?(?:\.\d+)?"
    r"|\d{4}-\d\d-\d\dT\d\d(?:(?::|%3A)\d\d){2}(?:\.\d+)?(?:Z|(?:[+-]|%2B)\d\d(?::|%3A)?\d\d)?)"
    r"(?![\w.])",
    re.I,
)
_SLACK_SECONDS = 2
_MOST_SECONDS_AHEAD = 3600


def without_present_time(text: str, opened: float) -> str:
    """Drops the Unix and ISO times in the hour after `opened`, when the page began to load.

    The page's clock may run that far ahead. Any other time stays, since it may choose a page of a
    list or a part of a schedule.
    """

    def unless_present(time: re.Match[str]) -> str:
        try:
            seconds = int(time["unix"]) if time["unix"] else _seconds_of(time[0])
        except ValueError:
            return time[0]
        return "" if -_SLACK_SECONDS <= seconds - opened <= _MOST_SECONDS_AHEAD else time[0]

    return _TIMESTAMP.sub(unless_present, text)


def is_same_but_now(link: str, page: str, opened: float) -> bool:
    """Whether `link` is the URL `page` with the present time in place of an earlier one."""
    timeless = without_present_time(link, opened)
    return timeless != link and timeless == _TIMESTAMP.sub("", page)


def _seconds_of(iso: str) -> float:
    time = datetime.fromisoformat(unquote(iso).upper())
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
