"""Versioned formats, and the stores that are one JSON record. sqlite.py has the databases.

To change a format, raise its version and append a step that converts the version before. Only a
writer converts what is stored, and does so atomically. A later version is refused untouched.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from heritrixpy.util import disk
from heritrixpy.util.errors import CrawlError

_Step = TypeVar("_Step")
_Record = TypeVar("_Record", bound=msgspec.Struct)

Fields = dict[str, Any]
FieldsStep = Callable[[Fields], Fields]
"""Returns the fields that the next version adds or changes."""


@dataclass(frozen=True)
class StoreFormat(Generic[_Step]):
    name: str
    version: int = 1
    steps: Sequence[_Step] = ()
    """The first converts version 1 to 2, and so on."""
    refusal: type[CrawlError] = CrawlError
    """The error for a version that this release does not know."""

    def __post_init__(self) -> None:
        if len(self.steps) != self.version - 1:
            raise ValueError(f"the {self.name} format needs one step for each earlier version")

    def steps_from(self, version: Any, place: object) -> Sequence[_Step]:
        """The steps that the store at `place` still needs."""
        if version not in range(1, self.version + 1):
            raise self.refusal(
                f"{place} has format version {version!r}, and this heritrixpy reads up to "
                f"{self.version}; use the release that wrote it, or a later one"
            )
        return self.steps[int(version) - 1 :]


def migrated(
    fields: Fields, format: StoreFormat[FieldsStep], place: object, key: str = "format-version"
) -> Fields:
    """Returns `fields` in the current version. Their own version is under `key`, or else is 1."""
    for step in format.steps_from(fields.get(key, 1), place):
        fields = fields | step(fields) | {key: format.version}
    return fields


def read_record(
    path: Path, format: StoreFormat[FieldsStep], type: type[_Record], if_damaged: str
) -> _Record:
    """Reads a JSON file as `type`, which has a field `format_version`."""
    keys = dict(zip(type.__struct_fields__, type.__struct_encode_fields__, strict=True))
    try:
        fields = msgspec.json.decode(path.read_bytes(), type=Fields)
        return msgspec.convert(migrated(fields, format, path, keys["format_version"]), type)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise CrawlError(f"{path} is damaged ({error}); {if_damaged}") from None


def write_record(path: Path, record: msgspec.Struct, private: bool = False) -> None:
    disk.replace_file(path, msgspec.json.encode(record) + b"\n", private)
