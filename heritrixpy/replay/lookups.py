"""The index lines that answer one of pywb's queries."""

import json
import re
import time
from ast import literal_eval
from calendar import timegm
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, Self
from urllib.parse import quote_from_bytes, unquote, unquote_to_bytes

from heritrixpy.captures.aliases import LONGEST_WAIT, alias_of
from heritrixpy.model import RequestSpec
from heritrixpy.replay.cdxj import line_of
from heritrixpy.replay.index import Entry, ReplayIndex

_MOST_FUZZY = 2000
_PRINTABLE = bytes(set(range(0x21, 0x7F)) - set(b"#%"))
# pywb writes the URL into a script of its own unescaped, after it has decoded the host.
_MARKUP_IN_HOST = re.compile(r"""[^/?]*/*[^/?]*["'<>\\]""")


class Lookup(NamedTuple):
    name: str
    is_for_replay: bool
    """False for a query of the CDX server or a TimeMap."""
    match: str
    closest: str
    url: str
    key: str

    @classmethod
    def parse(cls, query: str) -> Self:
        """Reads what `pywb.configuration` has pywb send. Raises ValueError for anything else."""
        path, match, closest, url, key = query.split("&", 4)
        _, name, mode, *_ = path.split("/")
        # The key is written as Python writes bytes, and is then quoted where a URL needs it.
        written = quote_from_bytes(unquote_to_bytes(key), _PRINTABLE).lower()
        if not re.fullmatch(r"""b'(?:[^'\\]|\\.)*'|b"[^"]*\"""", written):
            raise ValueError(written)
        return cls(
            name, mode == "resource", match, closest, unquote(url), literal_eval(written).decode()
        )

    @property
    def end_key(self) -> str:
        if self.match == "exact":
            return self.key + "!"
        if self.match == "domain":
            return self.key.partition(")")[0].removesuffix(",") + "-"
        return self.key + "\x7f"

    @property
    def seconds(self) -> int:
        """As in pywb, 2027 stands for the last second of that year."""
        digits = re.sub(r"[^0-9]", "", self.closest)[:14]
        digits += "29991231235959"[len(digits) :]
        year, month, *rest = int(digits[:4]), *(int(digits[at : at + 2]) for at in range(4, 14, 2))
        return timegm((max(year, 1), min(max(month, 1), 12), *rest))


def _line_for_replay(name: str, entry: Entry) -> str:
    """Describes the record that `responses.py` will make, which is never a revisit."""
    it, shown = entry.capture, entry.shown
    fields = {
        "url": it.url,
        "mime": shown.mime or "unk",
        "status": str(shown.status or "-"),
        "offset": "0",
        "filename": f"{name}/{entry.id}",
    }
    if it.method:
        fields |= {"method": it.method, "requestBody": it.request_body}
    return f"{it.key} {it.time} {json.dumps(fields)}\n"


def _aliases(url: str, *times: float) -> set[bytes]:
    return {alias_of(RequestSpec(url), it - LONGEST_WAIT) for it in times}


def _under_an_alias(lookup: Lookup, index: ReplayIndex) -> list[Entry]:
    """The captures of a GET that differs only in a cache buster, such as the present time.

    pywb knows a few of those by name. A script's clock shows its page's date or the real one.
    """
    path, _, query = lookup.key.partition("?")
    if not query or "__wb_method=" in query:
        return []
    wanted = _aliases(lookup.url, lookup.seconds, time.time())
    others = (it.capture for it in islice(index.between(f"{path}?", f"{path}@"), _MOST_FUZZY))
    same = [
        it
        for it in others
        if not it.method and wanted & _aliases(it.url, it.seconds, lookup.seconds)
    ]
    best = min(same, key=lambda it: abs(it.seconds - lookup.seconds), default=None)
    return index.nearest(best.key, best.url, lookup.seconds) if best else []


def _in_order(entries: list[Entry], seconds: float) -> Iterator[Entry]:
    """pywb sorts them by nearness, so those are left out that it would put before a patch."""
    farthest: dict[str, float] = {}
    for it in entries:
        if (distance := abs(it.capture.seconds - seconds)) >= farthest.get(it.capture.url, 0):
            farthest[it.capture.url] = distance
            yield it


def lines_for(lookup: Lookup, index: ReplayIndex) -> Iterator[str]:
    in_range = index.between(lookup.key, lookup.end_key)
    if not lookup.is_for_replay:
        return (line_of(it.capture) for it in in_range)
    if _MARKUP_IN_HOST.match(lookup.url):
        return iter(())
    if lookup.match == "exact":
        exact = index.nearest(lookup.key, lookup.url, lookup.seconds)
        in_range = _in_order(exact or _under_an_alias(lookup, index), lookup.seconds)
    else:
        in_range = (it for it in in_range if not it.successor)
    return (_line_for_replay(lookup.name, it) for it in islice(in_range, _MOST_FUZZY))
