"""crawl.log in Heritrix's twelve columns, and the error logs that quote it."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from heritrixpy.logs.lines import Warn, find_log, ignore, read_lines
from heritrixpy.model import BadLink, Outcome
from heritrixpy.util.errors import CrawlError
from heritrixpy.util.text import counted, digits17, iso_millisecond, one_field, one_line

CRAWL = "crawl.log"
METHOD = "method:"
"""Starts the annotation of a request that is not a GET."""
URI_ERRORS = "uri-errors.log"
LOCAL_ERRORS = "local-errors.log"
RUNTIME_ERRORS = "runtime-errors.log"

_MAX_HOPS_SHOWN = 50
_FEWEST_COLUMNS = 11
_EARLY_TIME = re.compile(r"(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(\d{3})")


class LogLine(Struct, frozen=True, gc=False):
    """A line of our crawl.log or Heritrix's. A "-" column becomes an empty string."""

    number: int
    time: str
    """As 2004-02-25T02:36:06.123Z."""
    status: int
    size: int | None
    url: str
    hops: str
    via: str
    mime: str
    fetch: str
    """The fetch's start as seventeen digits, then +, then its duration in milliseconds."""
    digest: str
    source: str
    annotations: str
    extra: str
    """Heritrix 1.15 adds the name of the WARC, and Heritrix 3 may add JSON."""


def _hop_path(hops: str) -> str:
    hidden = len(hops) - _MAX_HOPS_SHOWN
    return f"{hidden}+{hops[hidden:]}" if hidden > 0 else hops or "-"


def crawl_line(outcome: Outcome, logged: float) -> str:
    uri, answered = outcome.uri, outcome.status > 0
    fetch = f"{digits17(outcome.began)}+{int(outcome.took * 1000)}" if answered else "-"
    notes = (f"{uri.attempts + 1}t", *outcome.annotations) if uri.attempts else outcome.annotations
    if uri.spec and uri.spec.method != "GET":
        notes = (f"{METHOD}{uri.spec.method}", *notes)
    return (
        f"{iso_millisecond(logged)} {outcome.status:5d} {outcome.size if answered else '-':>10} "
        f"{uri.url} {_hop_path(uri.hops)} {uri.via or '-'} {outcome.mime or 'no-type'} "
        f"#{outcome.worker:03d} {fetch} {outcome.digest or '-'} {uri.source or '-'} "
        f"{one_field(','.join(notes)) if notes else '-'}\n"
    )


def error_entry(outcome: Outcome, logged: float, explanation: str) -> str:
    """A crawl.log line, and under it the explanation, indented."""
    lines = [f" {one_line(line)}\n" for line in explanation.rstrip().split("\n")]
    return crawl_line(outcome, logged) + "".join(lines)


def bad_link_line(page: str, link: BadLink, logged: float) -> str:
    return f'{iso_millisecond(logged)} {page} "{link.problem}" {one_line(link.text)}\n'


def _parsed(number: int, columns: list[str]) -> LogLine:
    """Raises ValueError. Early Heritrix has no seed column, no digest label, and terser times."""
    if len(columns) == _FEWEST_COLUMNS:
        columns = [*columns[:10], "-", columns[10]]
    time, status, size, url, hops, via, mime, _, fetch, digest, source, notes = columns[:12]
    if time[10:11] != "T":
        if not (early := _EARLY_TIME.fullmatch(time)):
            raise ValueError
        time = "{}-{}-{}T{}:{}:{}.{}Z".format(*early.groups())
    if ":" not in digest:
        digest = "" if digest == "-" else f"sha1:{digest}"
    # Column by column, which takes half the time of a loop over them.
    return LogLine(
        number,
        time,
        int(status),
        None if size == "-" else int(size),
        "" if url == "-" else url,
        "" if hops == "-" else hops,
        "" if via == "-" else via,
        "" if mime in ("-", "no-type") else mime,
        "" if fetch == "-" else fetch,
        digest,
        "" if source == "-" else source,
        "" if notes == "-" else notes,
        columns[12].rstrip() if len(columns) > 12 and columns[12] != "-" else "",
    )


def find_crawl_log(path: Path) -> list[Path]:
    """Returns the rotated files and then crawl.log. `path` may be a job directory."""
    return find_log(path, CRAWL)


def read_crawl_log(file: Path, stop: int | None = None, warn: Warn = ignore) -> Iterator[LogLine]:
    """One file, ours or Heritrix's. Lines that cannot be read are skipped, with one warning."""
    width = skipped = first_skipped = 0
    for number, (text, is_ended) in enumerate(read_lines(file, stop, warn), 1):
        columns = text.split(None, 12)
        if not is_ended and 0 < len(columns) < max(width, _FEWEST_COLUMNS) and not skipped:
            warn(f"{file} ends in the middle of line {number}, which is skipped")
            return
        try:
            line = _parsed(number, columns)
        except ValueError:
            if columns:
                skipped, first_skipped = skipped + 1, first_skipped or number
            continue
        width = min(len(columns), 12)
        yield line
    if skipped and not width:
        raise CrawlError(f"{file} is not a crawl.log; give a job's logs/{CRAWL}")
    if skipped:
        warn(f"{file}: skipped {counted(skipped, 'unreadable line')}, from line {first_skipped}")
