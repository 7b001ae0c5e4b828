"""A host's robots.txt rules. They are large and seldom change, so they are stored apart."""

from msgspec import Struct, ValidationError, msgpack

from heritrixpy.frontier.database import decoding
from heritrixpy.policy.robots import Robots
from heritrixpy.policy.robots_rules import pack

ROBOTS_METADATA = "robots"

ByOrigin = dict[str, Robots]


class _Unpacked(Struct, array_like=True):
    """The form in a job's state and a cluster's keys up to version 2."""

    rules: list[tuple[list[str], bool, bool, int, str]] = []
    """The text between a pattern's stars, whether it ends in $, allow, line and pattern."""
    crawl_delay: float = 0.0
    is_cut: bool = False

    def packed(self) -> Robots:
        """A pattern that was not UTF-8 has lost bytes as text, so its pieces stand for it."""
        rules = []
        for pieces, is_anchored, allow, line, text in self.rules:
            whole = "*".join(pieces) + "$" * is_anchored if "\ufffd" in text else text
            rules.append((line, whole.encode(), allow))
        return Robots(pack(rules), self.crawl_delay, self.is_cut)


_decode = msgpack.Decoder(ByOrigin).decode


@decoding()
def decode_robots(stored: bytes) -> ByOrigin | None:
    """Returns None if they need `repack_robots`, which is too slow for the reactor."""
    try:
        return _decode(stored) if stored else {}
    except ValidationError:
        return None


@decoding()
def repack_robots(stored: bytes) -> ByOrigin:
    unpacked = msgpack.decode(stored, type=dict[str, _Unpacked])
    return {origin: it.packed() for origin, it in unpacked.items()}
