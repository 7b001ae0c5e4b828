"""Records as Nutch prints them."""

import math
import struct
import time
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import lru_cache
from typing import Any

import msgspec

from heritrixpy.batch.datum import DAY, NAMES, Datum
from heritrixpy.reports.table import inert
from heritrixpy.util.text import one_line

CSV_HEADER = (
    "Url,Status code,Status name,Fetch Time,Modified Time,Retries since fetch,"
    "Retry interval seconds,Retry interval days,Score,Signature,Metadata"
)


@lru_cache(maxsize=4096)
def java_float(number: float) -> str:
    """Formats a 32-bit float as Java does, with the fewest digits that identify it."""
    if not math.isfinite(number) or abs(number) > 3e38:
        return str(number)
    packed = struct.pack("f", number)
    (single,) = struct.unpack("f", packed)
    tries = (f"{single:.{digits}e}" for digits in range(9))
    short = Decimal(next(it for it in tries if struct.pack("f", float(it)) == packed))
    if not short or Decimal("0.001") <= abs(short) < 10**7:
        return str(float(short))
    return f"{float(short.scaleb(-short.adjusted()))}E{short.adjusted()}"


@lru_cache(maxsize=4096)
def _date(second: int) -> str:
    return time.strftime("%a %b %d %H:%M:%S UTC %Y", time.gmtime(second))


def java_date(milliseconds: float) -> str:
    return _date(int(milliseconds // 1000))


def fields(*cells: object) -> str:
    """Joins cells with tabs, escaping any tab or line break in them."""
    return "\t".join([one_line(str(cell)) for cell in cells])


def pairs(metadata: dict[str, Any]) -> str:
    return "".join(f"{key}:{value}|||" for key, value in metadata.items())


def record_lines(datum: Datum) -> list[str]:
    return [
        "Version: 7",
        f"Status: {datum.status:d} ({NAMES[datum.status]})",
        f"Fetch time: {java_date(datum.fetch_time)}",
        f"Modified time: {java_date(datum.modified)}",
        f"Retries since fetch: {datum.retries}",
        f"Retry interval: {datum.interval} seconds ({datum.interval // DAY} days)",
        f"Score: {java_float(datum.score)}",
        f"Signature: {datum.signature.hex() or 'null'}",
        "Metadata: ",
        *(fields("", f"{key}={value}") for key, value in datum.metadata.items()),
    ]


def as_normal(records: Iterable[Datum]) -> Iterator[str]:
    for datum in records:
        yield f"{datum.url}\t" + "\n".join(record_lines(datum)) + "\n"


def _quoted(text: str) -> str:
    return '"' + inert(text).replace('"', '""') + '"'


def as_csv(records: Iterable[Datum]) -> Iterator[str]:
    yield CSV_HEADER
    for it in records:
        yield (
            f'{_quoted(it.url)},{it.status},"{NAMES[it.status]}",{java_date(it.fetch_time)},'
            f"{java_date(it.modified)},{it.retries},{float(it.interval)},"
            f"{float(it.interval // DAY)},{java_float(it.score)},"
            f'"{it.signature.hex() or "null"}",{_quoted(pairs(it.metadata))}'
        )


def as_json(records: Iterable[Datum]) -> Iterator[str]:
    for it in records:
        yield msgspec.json.encode(
            {
                "url": it.url,
                "statusCode": it.status,
                "statusName": NAMES[it.status],
                "fetchTime": java_date(it.fetch_time),
                "modifiedTime": java_date(it.modified),
                "retriesSinceFetch": it.retries,
                "retryIntervalSeconds": it.interval,
                "retryIntervalDays": it.interval // DAY,
                "score": float(java_float(it.score)),
                "signature": it.signature.hex() or "null",
                "metadata": {key: str(value) for key, value in it.metadata.items()},
            }
        ).decode()


FORMATS = {"normal": as_normal, "csv": as_csv, "json": as_json}
