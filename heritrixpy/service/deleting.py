"""Deleting a job's files, and finding the jobs that would miss them. All of this blocks."""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from heritrixpy.captures.lineage import lineage
from heritrixpy.heritrix.files import BEANS, PROFILE
from heritrixpy.job.collection import RUN_FILE
from heritrixpy.job.directory import is_job
from heritrixpy.job.files import job_files
from heritrixpy.job.paths import JobPaths
from heritrixpy.service.archive_results import Leftover
from heritrixpy.service.listing import may_be_job
from heritrixpy.util.drafts import sweep
from heritrixpy.util.errors import CrawlError

_IN_JOB = JobPaths(Path())
_BOOKKEEPING = {
    *(it.name for it in (_IN_JOB.logs, _IN_JOB.reports, _IN_JOB.manifest)),
    *(_IN_JOB.archive_manifest.name, RUN_FILE, _IN_JOB.actions.name),
}
# In the order of removal: secrets first, and then what makes the directory a job.
_NOT_OUTPUT = (
    _IN_JOB.cookies.name,
    _IN_JOB.token.name,
    _IN_JOB.originals.name,
    _IN_JOB.settings.name,
    _IN_JOB.seeds.name,
    _IN_JOB.state.name,
    _IN_JOB.checkpoints.name,
    _IN_JOB.socket.name,
    _IN_JOB.search.name,
    _IN_JOB.launches.name,
    *(_IN_JOB.parsed_pages.name + suffix for suffix in ("", "-wal", "-shm")),
)


def recrawls_among(jobs: Iterable[Path]) -> defaultdict[Path, list[str]]:
    """For each crawl, by its real path, the jobs whose revisits may have their originals in it."""
    names = defaultdict(list)
    for job in jobs:
        with suppress(CrawlError, OSError):  # A damaged job must not keep every other one.
            for earlier in islice(lineage([job]), 1, None):
                names[earlier].append(job.name)
    return names


def refuse_if_needed(job: Path, others: Iterable[Path], archives: bool) -> None:
    """Without its settings, a recrawl no longer leads later ones to the crawls before it."""
    if not (recrawls := recrawls_among(others)[job.resolve()]):
        return
    if archives or len(list(lineage([job]))) > 1:
        raise CrawlError(
            f"{', '.join(recrawls)} stored only what changed since {job.name}, and would not "
            f"replay without it; delete {'that' if len(recrawls) == 1 else 'those'} first, "
            "or give --force"
        )


def leftovers(directories: list[Path]) -> list[Leftover]:
    """Those of `directories` that hold a deleted job's output."""
    found, gone = [], [it for it in directories if os.path.isdir(it) and not may_be_job(it)]
    recrawls = recrawls_among(directories if gone else [])
    for path in gone:
        with suppress(CrawlError, OSError):
            if has_output(path):
                sizes = [it.size for it in job_files(path).archives]
                needed_by = recrawls[path.resolve()]
                found.append(Leftover(str(path), len(sizes), sum(sizes), needed_by, "", path.name))
    return found


def remove_job(job: Path, everything: bool) -> Path | None:
    """Deletes a job, and returns what is left. Of a symbolic link, only the link is deleted."""
    if job.is_symlink():
        target = job.resolve()
        job.unlink()
        return target
    sweep(job)
    if JobPaths(job).launches.exists():  # It may hold passwords, and `rescan` would find it.
        for name in (BEANS, PROFILE):
            (job / name).unlink(missing_ok=True)
    for name in _NOT_OUTPUT:
        for path in (job / name, job / f".{name}.new"):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
    if everything or not has_output(job):
        shutil.rmtree(job)
    return job if job.exists() else None


def has_output(job: Path) -> bool:
    log = JobPaths(job).logs / "crawl.log"
    others = {it.name for it in job.iterdir()} - _BOOKKEEPING - set(_NOT_OUTPUT)
    return bool(others or (log.exists() and log.stat().st_size))


def is_remnant(path: Path) -> bool:
    """Whether `path` is left from an interrupted deletion."""
    is_deleted = path.is_dir() and not (is_job(path) or JobPaths(path).state.exists())
    return is_deleted and any((path / name).exists() for name in _NOT_OUTPUT)
