"""`readhostdb`'s dumps, and the limits that `generate` takes from a HostDB."""

import time
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

import msgspec

from heritrixpy.batch.expressions import Expression
from heritrixpy.batch.hostdb.store import Host, HostDb
from heritrixpy.batch.inject import FIXED
from heritrixpy.batch.spelling import fields, java_float, pairs
from heritrixpy.policy.scope.denylist import covering
from heritrixpy.reports.table import Cell, as_csv, inert

COLUMNS = (
    "hostname",
    "unfetched",
    "fetched",
    "gone",
    "redirTemp",
    "redirPerm",
    "notModified",
    "numRecords",
    "dnsFail",
    "cnxFail",
    "sumFail",
    "score",
    "lastCheck",
    "homepage",
    "metadata",
)
FAILING = "dnsFailures > 0 || connectionFailures > 0 && ok + redirs == 0"


def cells(host: Host) -> list[Cell]:
    it, dns = host.counts, host.dns_failures
    figures = {
        key: java_float(value) if isinstance(value, float) else value
        for key, value in host.metadata.items()
    }
    return [
        host.name,
        it.unfetched,
        it.fetched,
        it.gone,
        it.redir_temp,
        it.redir_perm,
        it.not_modified,
        it.records,
        dns,
        it.connection_failures,
        dns + it.connection_failures,
        host.score,
        time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(host.last_check / 1000)),
        host.homepage,
        pairs(figures),
    ]


def _tsv(hosts: Iterable[Host], header: bool) -> Iterator[str]:
    if header:
        yield fields(*COLUMNS)
    for host in hosts:
        yield fields(*(inert(it) if isinstance(it, str) else it for it in cells(host)))


def _csv(hosts: Iterable[Host], header: bool) -> Iterator[str]:
    if header:
        yield ",".join(COLUMNS)
    for host in hosts:
        yield as_csv((), [cells(host)]).strip("\n")


def _json(hosts: Iterable[Host], header: bool) -> Iterator[str]:
    for host in hosts:
        record = dict(zip(COLUMNS, cells(host), strict=True))
        yield msgspec.json.encode({**record, "metadata": host.metadata}).decode()


FORMATS = {"tsv": _tsv, "csv": _csv, "json": _json}


def homepages(hosts: Iterable[Host], interval: int | None) -> Iterator[str]:
    ending = "" if interval is None else f"\t{FIXED}={interval}"
    return (host.homepage + ending for host in hosts if host.homepage)


def denylist(hostdb: HostDb, selects: Callable[[Host], bool]) -> Iterator[str]:
    """Lists the selected hosts, but comments out a domain that would deny an unselected one."""
    chosen = dict.fromkeys((host.name for host in hostdb.select() if selects(host)), "")
    for host in hostdb.select() if chosen else ():
        for entry in covering(host.name) if host.name not in chosen else ():
            if entry in chosen:
                chosen[entry] = host.name
    for name, spared in chosen.items():
        yield f"# {name} is left out, since it would also deny {spared}" if spared else name


def host_limits(hostdb: HostDb, text: str) -> Callable[[str], int | None]:
    """Returns a function for a host's limit: the number, 0 for false, or None for the default."""
    expression = Expression(text, hostdb.variables(), "generate.max.count.expr")

    @lru_cache(maxsize=262_144)
    def limit_for(name: str) -> int | None:
        host = hostdb.get(name)
        value = expression.value(host) if host else None
        if isinstance(value, int | float) and value is not True and abs(value) < 2**62:
            return int(value)
        return None

    return limit_for
