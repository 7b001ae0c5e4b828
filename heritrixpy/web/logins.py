"""Stores a service's console logins, so that an open page stays logged in after a restart."""

from pathlib import Path

import msgspec

from heritrixpy.util.stores import FieldsStep, StoreFormat, read_record, write_record

LOGINS = "console.json"
FORMAT = StoreFormat[FieldsStep]("console logins")


class _Stored(msgspec.Struct, rename="kebab"):
    logins: dict[str, float] = {}
    format_version: int = FORMAT.version


def read_logins(path: Path) -> dict[str, float]:
    return read_record(path, FORMAT, _Stored, "remove it").logins if path.exists() else {}


def write_logins(path: Path, logins: dict[str, float]) -> None:
    write_record(path, _Stored(logins), private=True)
