"""The file of a service's console logins, by which an open page outlasts a restart."""

from pathlib import Path

import msgspec

from heritrixpy.job.status import read_record
from heritrixpy.util import disk

LOGINS = "console.json"


class _Stored(msgspec.Struct, rename="kebab"):
    logins: dict[str, float] = {}
    format_version: int = 1


def read_logins(path: Path) -> dict[str, float]:
    return read_record(path, _Stored(), "remove it").logins


def write_logins(path: Path, logins: dict[str, float]) -> None:
    disk.replace_file(path, msgspec.json.encode(_Stored(logins)) + b"\n", private=True)
