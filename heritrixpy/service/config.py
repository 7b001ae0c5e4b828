"""A service's own files in its home: its settings and its token."""

import os
import secrets
from pathlib import Path

import msgspec

from heritrixpy.util import disk
from heritrixpy.util.errors import CrawlError
from heritrixpy.util.stores import FieldsStep, StoreFormat, read_record, write_record

FORMAT = StoreFormat[FieldsStep]("service settings")
_SHORTEST_TOKEN = 16


class ServiceSettings(msgspec.Struct, frozen=True, rename="kebab"):
    max_running: int = 4
    webhook: str = ""
    format_version: int = FORMAT.version


def read_service_settings(home: Path) -> ServiceSettings:
    path = home / "service.json"
    if not path.exists():
        return ServiceSettings()
    return read_record(path, FORMAT, ServiceSettings, "remove it")


def write_service_settings(home: Path, settings: ServiceSettings) -> None:
    """The webhook may be a secret, and is given anew at each start."""
    write_record(home / "service.json", msgspec.structs.replace(settings, webhook=""))


def provide_token(home: Path) -> str:
    path = home / "token"
    with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+", errors="replace") as file:
        os.fchmod(file.fileno(), 0o600)
        token = file.read().strip()
        if not token:
            token = secrets.token_hex(32)
            print(token, file=file, flush=True)
            disk.sync(file.fileno())
    if len(token) < _SHORTEST_TOKEN:
        raise CrawlError(f"{path} is too short to be safe; remove it, and a new one is made")
    return token


SERVICE = "service"
"""The name of the one managed object that is not a job."""

SOCKET = "control.sock"
