"""What the commands that read archives and write one file have in common."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import click

from heritrixpy.archive.files import serial_of
from heritrixpy.cli.running import say
from heritrixpy.job.files import all_job_files
from heritrixpy.util import disk
from heritrixpy.util.errors import UsageError
from heritrixpy.util.text import counted

paths_argument = click.argument(
    "paths", metavar="JOB|FILE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)


class Sources:
    """The archives at the given paths, and what is missing from them."""

    def __init__(self, paths: tuple[Path, ...]) -> None:
        everything = all_job_files(list(paths))
        self.crawls = [it.job or it.path for it in everything]
        self.archives = [it for held in everything for it in held.archives if it.committed != 0]
        self._unreadable = self._absent = 0
        loose = (it for held in everything if not held.job for it in held.archives)
        named = {("arc" if it.is_arc else "warc", serial_of(it.name)) for it in loose}
        for held in everything:
            # A job that writes both formats has everything in its WARCs.
            has_warcs = "warc" in held.gone or not all(it.is_arc for it in held.archives)
            format = "warc" if has_warcs else "arc"
            if gone := [it for it in held.gone.get(format, ()) if (format, it) not in named]:
                self._absent += len(gone)
                say(f"{held.path}: no longer here, and left out unless named too: {held.absent}")

    def warn(self, message: str) -> None:
        """Of a file or a record that cannot be read."""
        self._unreadable += 1
        say(message)

    @property
    def lacking(self) -> list[str]:
        absent = f"{counted(self._absent, 'archive file')} could not be found"
        unreadable = f"the archives are unreadable in {counted(self._unreadable, 'place')}"
        return [absent] * bool(self._absent) + [unreadable] * bool(self._unreadable)


def output_path(given: Path | None, paths: tuple[Path, ...], name: str) -> Path:
    if not given and (len(paths) > 1 or not paths[0].is_dir()):
        raise UsageError("say where to write it, with --output FILE")
    if given and given.name.lower().endswith((".warc", ".warc.gz", ".arc", ".arc.gz")):
        raise UsageError(f"--output {given} would replace an archive; give another name")
    path = given or paths[0] / name
    return path / name if path.is_dir() else path


@contextmanager
def writing(path: Path) -> Iterator[IO[bytes]]:
    """The file appears whole or not at all. - is standard output."""
    if str(path) == "-":
        yield sys.stdout.buffer
        return
    disk.make_directory(path.absolute().parent)
    with disk.replacing(path) as file:
        yield file
