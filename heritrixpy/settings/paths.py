"""Settings that name a place on disk, which the schema marks with PATH.

In job.toml a relative path starts at the job directory. One that is typed starts where it was
typed, and is converted before it is stored.
"""

import os
from pathlib import Path
from typing import Any

from heritrixpy.settings.parse import KEYS, KeyPath, flatten
from heritrixpy.settings.schema import PATH, Table
from heritrixpy.util.errors import UsageError
from heritrixpy.util.text import one_line

Assignments = list[tuple[KeyPath, Any]]

PATHS = {key for key, kind in KEYS.items() if PATH in getattr(kind, "__metadata__", ())}


def _is_path(key: KeyPath) -> bool:
    return (key[2:] if key[0] == "overrides" else key) in PATHS


def located(value: str, job: Path) -> Path:
    """The job directory need not exist yet."""
    return Path(os.path.normpath(job.resolve() / value))


def anchored(
    changes: Assignments, job: Path, typed_in: Path, home: Path | None = None
) -> Assignments:
    """Paths as job.toml keeps them. With a `home`, they must be inside it.

    What is in the job or the home moves with it, and so is relative. The rest is absolute.
    """

    def stored(key: KeyPath, value: Any) -> Any:
        if not _is_path(key) or not value or not isinstance(value, str) or "\0" in value:
            return value  # The schema has the last word on it.
        place = Path(os.path.realpath(typed_in / (value if home else os.path.expanduser(value))))
        if place.is_relative_to((home or job).resolve()):
            return os.path.relpath(place, job.resolve())
        if home:
            raise UsageError(one_line(f"{'.'.join(key)}: {value} is not inside {home}"))
        return str(place)

    return [(key, stored(key, value)) for key, value in changes]


def inherited(table: Table, earlier: Path, job: Path, home: Path | None = None) -> Assignments:
    """An earlier job's settings for a new one. Its paths were checked when they were set."""

    def moved(key: KeyPath, value: Any) -> Any:
        if not _is_path(key) or not value or os.path.isabs(value):
            return value
        place = located(value, earlier)
        return os.path.relpath(place, job.resolve()) if home else str(place)

    return [(key, moved(key, value)) for key, value in flatten(table).items()]
