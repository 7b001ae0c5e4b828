"""Which lines of crawl.log a query asks for."""

import re
from collections.abc import Callable, Sequence
from functools import cache

from heritrixpy.model import disposition
from heritrixpy.urls.folding import folded, spellings
from heritrixpy.urls.parse import BadURL, host_of, is_fetchable, normalize, port_of
from heritrixpy.util.errors import UsageError
from heritrixpy.util.text import one_line

_STATUS, _URL, _HOPS, _TYPE = 1, 3, 4, 6
_DISPOSITIONS = {"no-response": "failed", "disregarded": "disregarded"}
_HAS_PORT = re.compile(r".*:\d+", re.A)
_NEVER_ESCAPED = re.compile(r"[\w./:?&=-]*", re.A)

_Test = Callable[[Sequence[bytes]], object]
"""It is given a line's fields."""


def _status_test(status: str) -> tuple[re.Pattern[bytes], _Test]:
    """Also returns a pattern that every block with such a line has."""
    if status == "fetched":
        return re.compile(rb"Z +\d"), lambda it: it[_STATUS].isdigit() and it[_HOPS][-1:] != b"P"
    wanted = _DISPOSITIONS.get(status)
    code = rb"-\d+" if wanted else status.replace("x", r"\d").encode()

    @cache
    def is_wanted(field: bytes) -> bool:
        return bool(re.fullmatch(code, field)) and (not wanted or disposition(int(field)) == wanted)

    return re.compile(b"Z +%s " % code), lambda it: is_wanted(it[_STATUS])


def _host_test(host: str) -> tuple[bytes, _Test]:
    """Also returns the name as the log spells it. A name with no port stands for all its ports."""
    if host == "dns:":  # The reports count all look-ups under this name.
        return b"dns:", lambda it: it[_URL].startswith(b"dns:")
    scheme = host.partition("://")[0].lower() if "://" in host else "http"
    authority = host.removeprefix("dns:").split("://")[-1].partition("/")[0]
    if authority.count(":") > 1 and "[" not in authority:
        authority = f"[{authority}]"
    try:
        if not is_fetchable(url := normalize(f"{scheme}://{authority}/")):
            raise BadURL
    except BadURL:
        raise UsageError(
            f"{one_line(host[:100])} is not a host, such as example.org or example.org:8080"
        ) from None
    name, port = host_of(url).encode(), port_of(url) if _HAS_PORT.fullmatch(authority) else None
    start = re.compile(rb"dns:%s$|[a-z]+://%s(?::\d+)?/" % (re.escape(name), re.escape(name))).match

    @cache
    def has_port(origin: bytes) -> bool:
        text = origin.decode()
        return not is_fetchable(text) or port_of(text) == port

    return name, lambda it: (found := start(it[_URL])) and (port is None or has_port(found[0]))


class LineFilter:
    """A line must pass each of the four that is not empty. Case never matters.

    `text` may be anywhere in the line, as it is logged or as people write a URL. `status` is such
    as 404 or 4xx, or is `fetched`, `no-response` or `disregarded`. `mime` may be such as image/*.
    """

    def __init__(self, text: str = "", status: str = "", host: str = "", mime: str = "") -> None:
        self._logged = text.encode(errors="replace").lower()
        self._spellings = spellings(text) if text else set()
        self._is_plain = self._spellings == {text.lower()} and bool(_NEVER_ESCAPED.fullmatch(text))
        self._tests: list[_Test] = []
        self._musts: list[bytes] = []
        self._has_status: re.Pattern[bytes] | None = None
        if host:
            name, test = _host_test(host)
            self._tests.append(test)
            self._musts.append(name)
        if status:
            self._has_status, test = _status_test(status)
            self._tests.append(test)
        if mime:
            sought = mime.lower().removesuffix("*").encode(errors="replace")
            is_family = sought.endswith(b"/")
            self._musts.append(sought)
            self._tests.append(
                lambda it: (
                    (kind := it[_TYPE].lower()) == sought or (is_family and kind.startswith(sought))
                )
            )

    @property
    def takes_all(self) -> bool:
        return not (self._logged or self._tests)

    def _with_text(self, lowered: bytes) -> list[int]:
        numbers: set[int] = set()
        if self._logged in lowered:
            lines = lowered.split(b"\n")
            numbers = {n for n, it in enumerate(lines) if self._logged in it}
        if self._is_plain and b"xn--" not in lowered:
            return sorted(numbers)
        # A space that was typed must match an escaped one, and not the gap between fields.
        text = folded(lowered.replace(b" ", b"\t"))
        if present := [it for it in self._spellings if it in text]:
            texts = text.split("\n")
            numbers.update(n for it in present for n, line in enumerate(texts) if it in line)
        return sorted(numbers)

    def matching(self, block: bytes) -> list[int]:
        """The numbers, from 0, of the lines that pass. Each line of `block` ends with an LF."""
        if self._has_status and not self._has_status.search(block):
            return []
        lowered = block.lower() if self._logged or self._musts else b""
        if not all(it in lowered for it in self._musts):
            return []
        numbers = self._with_text(lowered) if self._logged else list(range(block.count(b"\n")))
        if not (numbers and self._tests):
            return numbers
        lines = block.split(b"\n")
        rows = [(n, it) for n in numbers if len(it := lines[n].split(None, _TYPE + 1)) > _TYPE]
        for test in self._tests:
            rows = [it for it in rows if test(it[1])]
        return [n for n, _ in rows]
