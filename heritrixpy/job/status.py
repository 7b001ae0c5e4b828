"""A job's status, and the records that describe it, whether or not it is running."""

import errno
from contextlib import closing
from enum import StrEnum
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from heritrixpy.frontier.progress import Progress, stored_progress
from heritrixpy.frontier.store import Store
from heritrixpy.job.paths import JobPaths
from heritrixpy.util import disk
from heritrixpy.util.stores import FieldsStep, StoreFormat, read_record, write_record

FORMAT = StoreFormat[FieldsStep]("job status")
RETRIES = "it goes on by itself once it can"
_SECTOR = 512


class JobState(StrEnum):
    CREATED = "created"
    QUEUED = "queued"
    RUNNING = "running"
    PAUSING = "pausing"
    PAUSED = "paused"
    STOPPED = "stopped"
    FINISHED = "finished"
    FAILED = "failed"


class JobStatus(Struct, frozen=True, rename="kebab"):
    """What a job was last told to do, or how it ended. A crash leaves it as it was."""

    state: JobState = JobState.CREATED
    message: str = ""
    """With `running`, why the job has had to break off. A service starts such a job again."""
    since: float = 0.0
    format_version: int = FORMAT.version


class Upload(Struct, frozen=True):
    state: Literal["pending", "failing", "held", "done"]
    """It is done only once the job has ended, and its logs and reports are up too."""
    to: str
    archives_left: int = 0
    bytes_left: int = 0
    problem: str = ""

    @property
    def is_owed(self) -> bool:
        return self.state in ("pending", "failing")


class Stats(Progress, frozen=True, kw_only=True):
    name: str
    state: JobState
    status: str = ""
    """How it ended, or why it has paused or failed."""
    fetching: int = 0
    active_hosts: int = 0
    upload: Upload | None = None
    collection: str = ""
    """The collection that it is a run of."""


class HostQueue(Struct, frozen=True):
    host: str
    queued: int
    waiting_for: str
    until: str = ""
    url: str = ""
    """The URL that the host is working on."""


class Why(Struct, frozen=True, kw_only=True):
    url: str
    verdict: str
    """captured, failed, queued, rejected, never-seen, or in a cluster, on-another-node."""
    reason: str
    setting: str = ""
    """The setting that would change the verdict."""
    status: int | None = None
    time: str = ""
    file: str = ""
    offset: int = 0
    hops: str = ""
    via: str = ""
    path: list[str] = []
    """From the seed: a hop letter, a space and a URL."""
    ahead: int | None = None
    waiting_for: str = ""
    """If it is queued: what its host waits for."""
    is_gap: bool = False
    browser: str = ""
    """For an HTML page: whether it was rendered, and why or why not."""
    remedy: str = ""
    """For a gap that `patch` alone does not fill."""
    cause: str = ""
    """The problem that it counts as, or that its redirects end in."""


class Event(Struct, frozen=True):
    number: int
    time: str
    level: str
    text: str


class Checkpoint(Struct, frozen=True):
    name: str
    time: str
    documents: int
    queued: int
    format_version: int


def read_status(job: Path) -> JobStatus:
    path = JobPaths(job).status
    return read_record(path, FORMAT, JobStatus, "remove it") if path.exists() else JobStatus()


def write_status(job: Path, status: JobStatus) -> None:
    """It works on a full disk too, where an operator is most likely to stop a job."""
    path = JobPaths(job).status
    disk.make_directory(path.parent, private=True)
    try:
        write_record(path, status, private=True)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT) or not path.exists():
            raise
        while len(content := msgspec.json.encode(status)) > _SECTOR:
            status = msgspec.structs.replace(status, message=status.message[50:])
        disk.overwrite(path, content)


def read_progress(job: Path) -> Progress:
    if not JobPaths(job).frontier.exists():
        return Progress()
    with closing(Store(JobPaths(job).summary)) as store:
        return stored_progress(store)


def stats_of(name: str, status: JobStatus, progress: Progress, **live: int) -> Stats:
    figures = msgspec.structs.asdict(progress) | live
    return Stats(name=name, state=status.state, status=status.message, **figures)


class NodeRow(Struct, frozen=True):
    node: str
    place: str
    """The node's machine and job directory."""
    state: str
    """A job's state, or lost."""
    documents: int
    urls_per_second: float
    active_hosts: int
    fetching: int
    silent_seconds: float


def reason_in(status: str) -> str:
    """A status without Heritrix's "Finished", which it says even of a crawl that was cut short."""
    return status.removeprefix("Finished").removeprefix(" - ")
