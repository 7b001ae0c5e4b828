"""progress-statistics.log, in Heritrix's columns."""

from typing import NamedTuple

from heritrixpy.util.text import digits14, iso_second

PROGRESS = "progress-statistics.log"

_WIDTHS = {
    "timestamp": 20,
    "discovered": 12,
    "queued": 12,
    "downloaded": 13,
    "doc/s(avg)": 17,
    "KB/s(avg)": 11,
    "dl-failures": 14,
    "busy-thread": 14,
    "mem-use-KB": 13,
    "heap-size-KB": 14,
    "congestion": 13,
    "max-depth": 12,
    "avg-depth": 12,
}


class Row(NamedTuple):
    discovered: int
    queued: int
    downloaded: int
    urls_per_second: tuple[float, float]
    """The current rate, and the average."""
    bytes_per_second: tuple[float, float]
    failures: int
    fetching: int
    resident_bytes: int
    peak_resident_bytes: int
    congestion: float
    max_depth: int
    average_depth: int


def _aligned(values: list[object]) -> str:
    first, *rest = zip(map(str, values), _WIDTHS.values(), strict=True)
    # The space keeps a value that outgrows its column from running into its neighbour.
    return (
        first[0].rjust(first[1]) + "".join(f" {text:>{width - 1}}" for text, width in rest) + "\n"
    )


def _decimal(number: float) -> str:
    return f"{number:.2f}".rstrip("0").removesuffix(".")


LEGEND = _aligned(list(_WIDTHS))


def row_line(row: Row, now: float) -> str:
    return _aligned(
        [
            iso_second(now),
            row.discovered,
            row.queued,
            row.downloaded,
            "{}({})".format(*map(_decimal, row.urls_per_second)),
            "{}({})".format(*(int(rate / 1024) for rate in row.bytes_per_second)),
            row.failures,
            row.fetching,
            row.resident_bytes // 1024,
            row.peak_resident_bytes // 1024,
            _decimal(row.congestion),
            row.max_depth,
            row.average_depth,
        ]
    )


def event_line(event: str, now: float) -> str:
    return f"{digits14(now)} CRAWL {event}\n"
