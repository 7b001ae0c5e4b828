"""Schedules as people type them, and the times that they name."""

import re
from datetime import datetime
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from heritrixpy.settings.parse import nearest
from heritrixpy.util.errors import UsageError
from heritrixpy.util.text import one_line

NEVER = "never"
_WORDS = {
    "hourly": "0 * * * *",
    "twice daily": "0 0,12 * * *",
    "daily": "0 0 * * *",
    "weekly": "0 0 * * 0",
    "monthly": "0 0 1 * *",
    "quarterly": "0 0 1 1,4,7,10 *",
    "semiannual": "0 0 1 1,7 *",
    "yearly": "0 0 1 1 *",
}
_SYNONYMS = {
    **dict.fromkeys(("annual", "annually", "every year"), "yearly"),
    **dict.fromkeys(("midnight", "nightly", "every day"), "daily"),
    **dict.fromkeys(("semiannually", "semi annual", "half yearly"), "semiannual"),
    **dict.fromkeys(("manual", "none", "off"), NEVER),
    **{f"every {it}": f"{it}ly" for it in ("hour", "week", "month", "quarter")},
}
_ZONE_FIRST = re.compile(r"(?:CRON_)?TZ=(\S+) (.*)")


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


def parse_zone(text: str) -> str:
    if name := _zone_names().get(text.strip().lower().replace(" ", "_")):
        return name
    cities = {name.rpartition("/")[2]: it for name, it in _zone_names().items() if "/" in name}
    hint = cities[nearest(text[:60].rpartition("/")[2], cities)]
    raise UsageError(
        f"there is no time zone {one_line(text[:60])}; give a name such as UTC or {hint}"
    )


def parse_schedule(text: str, now: float) -> tuple[str, str]:
    """Returns a word or a cron line, and the time zone if a CRON_TZ= comes before it."""
    line, zone = " ".join(text.split()).strip("'\"\u2018\u2019\u201c\u201d"), ""
    if zoned := _ZONE_FIRST.fullmatch(line):
        zone, line = parse_zone(zoned[1]), zoned[2]
    word = re.sub(r"[-_]", " ", line.lower().removeprefix("@"))
    if (word := _SYNONYMS.get(word, word)) in (*_WORDS, NEVER):
        return word, zone
    shown = one_line(line[:100])
    if len(line.split()) != 5 or len(line) > 500:
        raise UsageError(
            f'"{shown}" is not a schedule; give a cron line of five fields in quotes, such as '
            f'"30 2 * * mon", or one of: {", ".join(_WORDS)}, {NEVER}'
        )
    try:
        has_a_time = next_time(line, ZoneInfo("UTC"), now) is not None
    except (CronSimError, ValueError) as error:
        raise UsageError(
            f'the schedule "{shown}" is wrong ({str(error).lower()}); '
            "its fields are minute, hour, day of the month, month and day of the week"
        ) from None
    if not has_a_time:
        raise UsageError(f'the schedule "{shown}" names a day that never comes')
    return line, zone


def cron_line(schedule: str) -> str:
    """Empty for a collection that runs only when asked."""
    return "" if schedule == NEVER else _WORDS.get(schedule, schedule)


@lru_cache(maxsize=4096)
def in_words(schedule: str) -> str:
    if not (line := cron_line(schedule)):
        return "Only when asked"
    return CronSim(line, datetime(2000, 1, 1)).explain()


def next_time(line: str, zone: ZoneInfo, after: float) -> float | None:
    """As in cron, a time of day that is skipped or repeated by daylight saving time comes once."""
    times = (it.timestamp() for it in CronSim(line, datetime.fromtimestamp(after, zone)))
    return next((it for it in times if it > after), None)


def latest_time(line: str, zone: ZoneInfo, since: float, now: float) -> float | None:
    """The last time from `since` to `now`, found by halving, since years may lie between them."""
    found = next_time(line, zone, since - 1)
    if found is None or found > now:
        return None
    end = now
    while end - found >= 1:
        middle = (found + end) / 2
        later = next_time(line, zone, middle)
        found, end = (later, end) if later is not None and later <= end else (found, middle)
    return found


def shown_time(moment: float | None, zone: str) -> str:
    if not moment:
        return ""
    return datetime.fromtimestamp(moment, ZoneInfo(zone)).isoformat(timespec="seconds")
