"""The system's resolver configuration: resolv.conf(5) and hosts(5), read as glibc reads them."""

import re
from collections.abc import Iterator, Mapping

from msgspec import Struct
from twisted.internet.abstract import isIPAddress, isIPv6Address

Server = tuple[str, int]

_PORT = 53
_MOST = {"ndots": 15, "timeout": 30, "attempts": 5}


class ResolvConf(Struct, frozen=True):
    servers: list[Server] = []
    search: list[str] = []
    ndots: int = 1
    timeout: int = 0
    """The seconds to wait for one server, or 0 if the file does not say."""
    attempts: int = 2
    """How often each server is asked."""
    flags: frozenset[str] = frozenset()
    """The options that have no value, such as `rotate`."""

    def names_for(self, host: str) -> list[str]:
        """Returns the full names that `host` may stand for, in the order to ask for them."""
        if host.endswith("."):
            names = [host[:-1]]
        else:
            names = [f"{host}.{domain}" if domain else host for domain in self.search]
            if "." in host or not (names and "no-tld-query" in self.flags):
                names.insert(0 if host.count(".") >= self.ndots else len(names), host)
        return [name for name in dict.fromkeys(names) if _fits_a_query(name)]


def _fits_a_query(name: str) -> bool:
    encoded = name.encode()
    return len(encoded) <= 253 and all(0 < len(label) <= 63 for label in encoded.split(b"."))


def _lines(text: str) -> Iterator[list[str]]:
    return filter(None, (re.split("[#;]", line)[0].split() for line in text.splitlines()))


def _is_address(text: str) -> bool:
    return text.isascii() and "\0" not in text and (isIPAddress(text) or isIPv6Address(text))


def parse_resolv_conf(text: str, environment: Mapping[str, str], machine: str) -> ResolvConf:
    """Lines that make no sense are skipped. The domain of `machine` is the default search list."""
    servers, search, options = [], machine.split(".", 1)[1:], []
    for keyword, *values in _lines(text):
        if keyword == "nameserver" and values and _is_address(values[0]):
            servers.append((values[0], _PORT))
        elif keyword in ("search", "domain") and values:
            search = values if keyword == "search" else values[:1]
        elif keyword == "options":
            options += values
    if "LOCALDOMAIN" in environment:
        search = environment["LOCALDOMAIN"].split()
    options += environment.get("RES_OPTIONS", "").split()
    numbers = {
        found[1]: min(int(found[2]), _MOST[found[1]])
        for option in options
        if (found := re.match("(ndots|timeout|attempts):([0-9]{1,9})", option))
    }
    return ResolvConf(
        list(dict.fromkeys(servers)),
        [domain.strip(".").lower() for domain in search],
        numbers.get("ndots", 1),
        numbers.get("timeout", 0),
        max(1, numbers.get("attempts", 2)),
        frozenset(option for option in options if ":" not in option),
    )


def parse_hosts(text: str) -> dict[str, list[str]]:
    hosts: dict[str, list[str]] = {}
    for address, *names in _lines(text):
        for name in names if _is_address(address) else ():
            hosts.setdefault(name.lower().removesuffix("."), []).append(address)
    return hosts
