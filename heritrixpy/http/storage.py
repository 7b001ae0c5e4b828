"""The web storage that `heritrixpy login` keeps.

It is written as comment lines of cookies.txt, so it goes wherever the job's cookies go, and other
programs can still read the file.
"""

import json
from collections.abc import Iterable

import msgspec

from heritrixpy.util.errors import UsageError
from heritrixpy.util.text import decode, split_lines

_MARK = "#heritrixpy-login "

Items = dict[str, dict[str, str]]
"""By origin, the names and values of a storage area."""


class SiteStorage(msgspec.Struct, frozen=True):
    """A site that the user has signed in to. All of its hosts keep their cookies."""

    site: str
    local: Items = {}
    session: Items = {}

    @property
    def count(self) -> int:
        return sum(map(len, [*self.local.values(), *self.session.values()]))


def storage_lines(sites: Iterable[SiteStorage]) -> bytes:
    return "".join(f"{_MARK}{json.dumps(msgspec.to_builtins(it))}\n" for it in sites).encode()


def parse_storage(content: bytes, name: str) -> list[SiteStorage]:
    found = []
    for number, line in enumerate(split_lines(decode(content)), 1):
        if line.startswith(_MARK):
            try:
                found.append(msgspec.json.decode(line.removeprefix(_MARK), type=SiteStorage))
            except msgspec.DecodeError:
                raise UsageError(
                    f"{name}, line {number}: a saved login is damaged; remove the line, and run "
                    "heritrixpy login again"
                ) from None
    return found
