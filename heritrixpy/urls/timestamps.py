"""The present time in a query or a body, which scripts add to get past caches."""

import re

_TIMESTAMP = re.compile(r"(?<![\w.])(\d{10})(?:\d{3})?(?:\.\d+)?(?![\w.])")
_SLACK_SECONDS = 2
_DAY = 86_400


def without_present_time(text: str, opened: float) -> str:
    """Drops the times after `opened`, when the page began to load. Its clock may run ahead.

    An earlier time stays, since it came from the site and may choose a page of a list.
    """
    return _TIMESTAMP.sub(
        lambda it: "" if opened - _SLACK_SECONDS <= int(it[1]) <= opened + _DAY else it[0], text
    )
