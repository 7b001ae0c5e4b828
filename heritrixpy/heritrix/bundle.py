"""A tar file of what a manifest lists."""

import gzip
import io
import os
import re
import tarfile
import time
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path, PurePosixPath
from typing import IO

from heritrixpy.job.paths import JobPaths
from heritrixpy.logs.lines import Warn, ignore
from heritrixpy.settings.parse import masked_file
from heritrixpy.util import disk
from heritrixpy.util.errors import CrawlError, UsageError
from heritrixpy.util.text import decode

_DIRECTORIES = {"C": "configurations", "L": "logs", "R": "reports"}
_ENTRY = re.compile(r"([A-Za-z])([+-])\s+(.+)")


def _inside(name: str) -> PurePosixPath:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts:
        raise UsageError(f"{name} would unpack outside the bundle; give a plain name")
    return path


def _beside(path: Path, home: Path) -> Path | None:
    """The file under `home` that has the longest ending of `path`, as a copied job would."""
    tails = (home.joinpath(*path.parts[start:]) for start in range(1, len(path.parts)))
    return next(filter(Path.is_file, tails), None)


def _entries(manifest: Path, warn: Warn) -> list[tuple[int, str, Path]]:
    """The line number, type and path of each + entry."""
    entries, has_entries = [], False
    for number, line in enumerate(decode(manifest.read_bytes()).splitlines(), 1):
        entry = _ENTRY.fullmatch(line.strip())
        # Heritrix's script skips any line of more than two fields, but a path may hold spaces.
        if not entry or (len(entry[3].split()) > 1 and not os.path.isabs(entry[3])):
            if line.strip():
                warn(f"Skipped {manifest}, line {number}: not a type, + or -, and a path")
            continue
        has_entries = True
        if entry[2] == "+":
            entries.append((number, entry[1].upper(), Path("" if "\0" in line else entry[3])))
    if not has_entries:
        raise CrawlError(f"{manifest} lists no files; give a job's crawl-manifest.txt")
    return entries


def _listed(manifest: Path, warn: Warn) -> dict[Path, str]:
    """The files to pack, and the type of each. A copied job's own files come before the listed."""
    home, entries = manifest.parent, _entries(manifest, warn)
    absolute = [path for _, _, path in entries if path.is_absolute()]
    copies = {path: copy for path in absolute if (copy := _beside(path, home))}
    is_copy = bool(copies) and not any(
        path.parent.resolve() == copy.parent.resolve() for path, copy in copies.items()
    )
    files: dict[Path, str] = {}
    for number, kind, listed in entries:
        found = path = home / listed
        if listed in copies and (is_copy or not path.parent.exists()):
            found = copies[listed]
        if not found.is_file():
            raise CrawlError(
                f"{manifest}, line {number}: {path} is not there; "
                "correct the line, or make its + a -"
            )
        if found != path:
            warn(f"Taking {found} for {path}")
        elif is_copy and listed.is_absolute():
            warn(f"Taking {path}, since {home} has no copy of it")
        files.setdefault(found, kind)
    return files


def _places(
    files: dict[Path, str], directories: dict[str, PurePosixPath]
) -> dict[PurePosixPath, Path]:
    places: dict[PurePosixPath, Path] = {}
    for path, kind in files.items():
        place, number = directories.get(kind, PurePosixPath()) / path.name, 1
        while place in places:
            number += 1
            place = place.with_name(f"{path.stem}-{number}{path.suffix}")
        places[place] = path
    return places


def _write(places: dict[PurePosixPath, Path], out: IO[bytes], compress: bool) -> None:
    parents = {parent for place in places for parent in place.parents if parent.parts}
    with (
        gzip.GzipFile("", "wb", 6, out) if compress else nullcontext(out) as stream,
        tarfile.open(fileobj=stream, mode="w|", dereference=True) as tar,
    ):
        for place in sorted(parents | set(places)):
            if place in places and places[place].name == "job.toml":
                entry = tar.gettarinfo(places[place], str(place))
                content = masked_file(places[place].read_bytes(), str(places[place]))
                entry.size = len(content)
                tar.addfile(entry, io.BytesIO(content))
            elif place in places:
                tar.add(places[place], str(place))
            else:
                directory = tarfile.TarInfo(str(place))
                directory.type, directory.mode = tarfile.DIRTYPE, 0o755
                directory.mtime = int(time.time())
                tar.addfile(directory)


def bundle_manifest(
    name: str,
    manifest: str | os.PathLike[str],
    output: str | os.PathLike[str] | IO[bytes],
    *,
    compress: bool = False,
    directories: Mapping[str, str] | None = None,
    warn: Warn = ignore,
) -> None:
    """Write a tar of the manifest's + entries, all under `name`.

    `directories` maps a type letter to its directory in the bundle. `manifest` may be its job.
    """
    source, root = Path(manifest), _inside(name)
    chosen = {kind: _inside(it) for kind, it in (_DIRECTORIES | dict(directories or {})).items()}
    files = _listed(JobPaths(source).manifest if source.is_dir() else source, warn)
    places = {root / place: path for place, path in _places(files, chosen).items()}
    if isinstance(output, str | os.PathLike):
        # A manifest may list state or cookies. The secrets of job.toml are masked.
        private = any(it.name != "job.toml" and not it.stat().st_mode & 0o077 for it in files)
        with disk.replacing(Path(output), private) as file:
            _write(places, file, compress)
    else:
        _write(places, output, compress)
