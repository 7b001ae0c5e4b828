"""Dates in HTTP headers."""

import calendar
from email.utils import parsedate_tz


def http_date(text: str) -> float | None:
    try:
        parts = parsedate_tz(text)
        return float(calendar.timegm(parts[:6]) - (parts[9] or 0)) if parts else None
    except (ValueError, OverflowError):
        return None
