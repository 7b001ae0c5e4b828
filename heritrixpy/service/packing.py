"""Packs jobs and collections as WACZ, for a client to download.

A package is a second copy of the archives, so it lasts only for a day, and for this process.
"""

import hmac
import json
import re
import secrets
import shutil
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from twisted.internet.defer import Deferred
from twisted.internet.interfaces import IDelayedCall

from heritrixpy.captures.lineage import lost_base
from heritrixpy.fetch.room import kept_free
from heritrixpy.job.collection import is_collection, runs_of
from heritrixpy.job.events import EVENTS
from heritrixpy.job.files import all_job_files
from heritrixpy.job.paths import JobPaths
from heritrixpy.runner.owner import Owner
from heritrixpy.service.archive_results import Archives, Package
from heritrixpy.service.deleting import recrawls_among
from heritrixpy.service.tasks import Tasks
from heritrixpy.settings.schema import EngineSettings
from heritrixpy.util import disk
from heritrixpy.util.errors import CrawlError
from heritrixpy.util.text import byte_size

LINK_SECONDS = 3600
KEPT_SECONDS = 86400
_TASK = "pack"


class _Packed(NamedTuple):
    contents: list[tuple[Path, int]]
    bytes: int
    lacking: str
    removal: IDelayedCall


def _contents(crawl: Path) -> list[tuple[Path, int]]:
    """Each archive with its committed size. A crawl that has not begun has none."""
    is_begun = JobPaths(crawl).frontier.exists() or bool(is_collection(crawl) and runs_of(crawl))
    listings = all_job_files([crawl]) if is_begun else []
    return [
        (it.listed.with_name(it.name), it.committed or it.size)
        for listing in listings
        for it in listing.archives
        if it.committed != 0
    ]


def _version(crawl: Path) -> list[tuple[Path, int]]:
    """Whatever changes a job's gaps without archiving anything is in its log of events."""
    events = JobPaths(crawl).logs / EVENTS
    return _contents(crawl) + ([(events, events.stat().st_size)] if events.exists() else [])


def archives_at(crawl: Path, jobs: Iterable[Path]) -> Archives:
    sizes = [size for _, size in _contents(crawl)]
    needed_by = recrawls_among(jobs)[crawl.resolve()]
    return Archives(str(crawl), len(sizes), sum(sizes), needed_by, lost_base(crawl))


def _prepare(file: Path, size: int) -> None:
    """A full disk would pause every crawl of the service."""
    disk.make_directory(file.parent.parent, private=True)
    shutil.rmtree(file.parent, ignore_errors=True)
    disk.make_directory(file.parent)
    usage = shutil.disk_usage(file.parent)
    free = usage.free - kept_free(EngineSettings().min_free_bytes, usage.total)
    if free < size:
        raise CrawlError(
            f"the WACZ needs {byte_size(size)}, and the disk can spare {byte_size(max(free, 0))}"
        )


def _described(file: Path) -> tuple[int, str]:
    """The package's size, and what its own description says that it lacks."""
    with zipfile.ZipFile(file) as package:
        about = json.loads(package.read("datapackage.json"))
    return file.stat().st_size, about.get("description", "")


def _written(directory: Path) -> int:
    with suppress(OSError):
        return sum(it.stat().st_size for it in directory.iterdir())
    return 0


class Packer:
    def __init__(self, owner: Owner, tasks: Tasks, parent: Path) -> None:
        self._pool, self._clock, self._tasks = owner.pool, owner.runtime.reactor, tasks
        self._directory = parent.absolute() / ".packages"
        self._packed: dict[str, _Packed] = {}
        self._key = secrets.token_bytes(32)

    def begin(self) -> None:
        """Removes the packages that a killed service has left."""
        self._pool(shutil.rmtree, self._directory, True)

    async def end(self) -> None:
        for name in list(self._packed):
            await self.remove(name)

    def _file(self, name: str) -> Path:
        return self._directory / name / f"{name}.wacz"

    async def remove(self, name: str) -> None:
        if (packed := self._packed.pop(name, None)) and packed.removal.active():
            packed.removal.cancel()
        await self._pool(shutil.rmtree, self._file(name).parent, True)

    async def pack(self, name: str, crawl: Path, waits: bool) -> Package:
        contents = await self._pool(_version, crawl)
        if not await self._pool(_contents, crawl):
            raise CrawlError(f"{name} has archived nothing yet")
        if not (name in self._packed and self._packed[name].contents == contents):
            self._tasks.start(name, _TASK, lambda _: self._pack(name, crawl, contents))
        if waits and (task := await self._tasks.wait(name, _TASK)).state != "done":
            raise CrawlError(task.message or f"the packing of {name} was stopped")
        return await self.package(name, crawl)

    async def _pack(self, name: str, crawl: Path, contents: list[tuple[Path, int]]) -> str:
        file = self._file(name)
        await self.remove(name)
        try:
            await self._pool(_prepare, file, sum(size for _, size in contents))
            _, error = await self._tasks.command(crawl, "wacz", ".", f"--output={file}")
            if not file.exists():
                raise CrawlError(error)
            size, lacking = await self._pool(_described, file)
        except Exception:
            await self.remove(name)
            raise
        removal = self._clock.callLater(
            KEPT_SECONDS, lambda: Deferred.fromCoroutine(self.remove(name))
        )
        self._packed[name] = _Packed(contents, size, lacking, removal)
        return ""

    async def package(self, name: str, crawl: Path) -> Package:
        task, file = self._tasks.latest(name, _TASK), self._file(name)
        if task.state == "running":
            return Package("packing", bytes=await self._pool(_written, file.parent))
        if not (packed := self._packed.get(name)):
            return Package("failed", task.message) if task.state == "failed" else Package("none")
        is_current = packed.contents == await self._pool(_version, crawl)
        link = self._link(name, int(self._clock.seconds()) + LINK_SECONDS)
        return Package("ready", packed.lacking, packed.bytes, str(file), f"/{link}", is_current)

    def _link(self, name: str, expiry: int) -> str:
        proof = hmac.digest(self._key, f"{expiry} {name}".encode(errors="replace"), "sha256")
        return f"download/{expiry}-{proof.hex()}/{name}.wacz"

    def file_for(self, link: str) -> tuple[Path, int] | None:
        """The file that a current link names, and its size."""
        match = re.fullmatch(r"download/(\d{1,12})-\w+/(.+)\.wacz", link, re.A)
        if not match or int(match[1]) <= self._clock.seconds() or match[2] not in self._packed:
            return None
        is_ours = hmac.compare_digest(link.encode(), self._link(match[2], int(match[1])).encode())
        return (self._file(match[2]), self._packed[match[2]].bytes) if is_ours else None
