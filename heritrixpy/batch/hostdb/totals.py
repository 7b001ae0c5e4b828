"""Computes each host's counts, aggregates and home page from a crawldb's records.

The records come a host at a time, so memory does not grow with their number. A numeric field
keeps a count for each of its distinct values, which makes its percentiles exact.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from msgspec import defstruct, field, msgpack
from msgspec.structs import astuple

from heritrixpy.batch.crawldb import Brief, private_addresses
from heritrixpy.batch.datum import (
    CONTENT_TYPE,
    REDIRECTS,
    RESPONSE_TIME,
    SUCCESSES,
    Datum,
    DatumState,
)
from heritrixpy.batch.hostdb.store import Aggregates, Counts, HostTotals
from heritrixpy.batch.properties import Properties, listed
from heritrixpy.policy.addresses import AddressRule
from heritrixpy.urls.parse import host_of, origin_of
from heritrixpy.util.errors import UsageError
from heritrixpy.util.percentiles import percentiles
from heritrixpy.util.progress import ProgressListener

MAX_REDIRECTS = 10

_FIGURES = ("count", "sum", "min", "max", "avg")
_PAGE = 5000
_UNFETCHED, _STATUSES = int(DatumState.DB_UNFETCHED), DatumState.DB_PARSE_FAILED + 1
_COUNTED = slice(_UNFETCHED, int(DatumState.DB_DUPLICATE))

_Seen = dict[str, dict[Any, int]]
"""For each field, how often each value occurs."""


class Fields:
    """Which metadata is aggregated, and how."""

    def __init__(self, properties: Properties) -> None:
        self.numeric = list(dict.fromkeys([RESPONSE_TIME, *listed(properties.numeric_fields)]))
        self.string = list(dict.fromkeys([CONTENT_TYPE, *listed(properties.string_fields)]))
        if odd := [it for it in self.numeric + self.string if re.search(r'["\\\0-\x1f]', it)]:
            raise UsageError(f"{odd[0]!r} cannot be the name of a field; write names and commas")
        try:
            self._points = sorted(set(map(float, listed(properties.percentiles))))
        except ValueError:
            self._points = [math.nan]
        if not all(0 <= point <= 100 for point in self._points):
            raise UsageError("hostdb.percentiles must be numbers from 0 to 100, such as 50,95,99.9")
        figures = [*_FIGURES, *(f"pct{point:g}" for point in self._points)]
        self._keys = {name: [f"{it}.{name}" for it in figures] for name in self.numeric}
        self.names = list(dict.fromkeys(self.numeric + self.string))
        # Decoding into a struct skips the keys that are not wanted.
        wanted = [(f"f{n}", Any, field(name=it, default=None)) for n, it in enumerate(self.names)]
        self._decode = msgpack.Decoder(defstruct("Wanted", wanted, gc=False)).decode

    @property
    def numeric_keys(self) -> list[str]:
        return [key for keys in self._keys.values() for key in keys]

    def count(self, packed: list[bytes], seen: _Seen) -> None:
        """Adds the values in some records' metadata to those that have been seen."""
        columns = zip(*map(astuple, map(self._decode, packed)), strict=True)
        for values, column in zip(seen.values(), columns, strict=False):
            for value in column:
                values[value] = values.get(value, 0) + 1
            values.pop(None, None)

    def aggregates(self, seen: _Seen) -> Aggregates:
        found: Aggregates = {}
        for name in self.numeric:
            if values := _numbers(seen[name]):
                count = sum([times for _, times in values])
                total = math.fsum([value * times for value, times in values])
                figures = [count, total, float(values[0][0]), float(values[-1][0]), total / count]
                figures += percentiles(values, count, self._points)
                found.update(zip(self._keys[name], figures, strict=True))
        for name in self.string:
            for value, times in seen[name].items():
                key = f"{name}.{value}"
                found[key] = found.get(key, 0) + times
        return found


def _numbers(seen: dict[Any, int]) -> list[tuple[float, int]]:
    """Returns the numeric values and their counts, sorted. Text counts if it is a number."""
    if set(map(type, seen)) <= {int}:
        return sorted(seen.items())
    numbers = []
    for value, times in seen.items():
        with suppress(ValueError):
            if abs(number := float(value)) < 1e100:
                numbers.append((number, times))
    return sorted(numbers)


def may_be_seed(url: str, addresses: AddressRule) -> bool:
    """False for a private address that is not allowed, since as a seed it would be trusted."""
    private = private_addresses(host_of(url))
    return not private or any(map(addresses.permits, private))


def _url(host: str, rest: str, secure: int) -> str:
    return f"{'https' if secure else 'http'}://{host}{rest}"


def _preference(root: Brief) -> tuple[bool, ...]:
    _, rest, secure, status, _, _ = root
    answers = status in SUCCESSES or status in REDIRECTS
    return not answers, rest != "/", status not in SUCCESSES, not secure


def _homepage(root: Brief, look_up: Callable[[str], Datum | None]) -> str:
    """Follows the root's redirects as far as the crawldb knows them."""
    url = _url(*root[:3])
    if root[3] not in REDIRECTS:
        return url
    for _ in range(MAX_REDIRECTS + 1):
        target = record.redirect if (record := look_up(url)) else ""
        if not target or target == url:  # A cookie gate sends us back to where we were.
            return url
        url = target
    return ""


def host_totals(
    records: Iterable[Brief],
    fields: Fields,
    look_up: Callable[[str], Datum | None],
    addresses: AddressRule,
    listener: ProgressListener,
) -> Iterator[HostTotals]:
    done = 0
    for host, its_records in groupby(records, key=itemgetter(0)):
        statuses, failures, roots, origin = [0] * _STATUSES, 0, [], ""
        seen: _Seen = {name: {} for name in fields.names}
        while page := list(islice(its_records, _PAGE)):
            origin, packed = origin or origin_of(_url(*page[0][:3])), []
            for record in page:
                _, rest, _, status, retries, metadata = record
                statuses[status] += 1
                if retries:
                    failures += 1
                if metadata and status in SUCCESSES:
                    packed.append(metadata)
                if rest[-1] == "/" and rest.count("/") == 1 and status != _UNFETCHED:
                    roots.append(record)
            fields.count(packed, seen)
            listener.tick("URLs counted", done := done + len(page))
        homepage = _homepage(min(roots, key=_preference), look_up) if roots else None
        if homepage and not may_be_seed(homepage, addresses):
            homepage = ""
        counts = Counts(*[*statuses[_COUNTED], failures])
        yield HostTotals(host, counts, fields.aggregates(seen), homepage, origin + "/")
