"""The results of the operations on collections. Times are ISO 8601, in the collection's zone."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from heritrixpy.job.collection import DescribedSeed
from heritrixpy.job.status import Upload
from heritrixpy.seeds.lines import SeedLine
from heritrixpy.service.collections.records import Checks
from heritrixpy.service.results import Done

Health = Literal["", "good", "warning", "bad"]
"""`good` is a complete, verified run with no problem and no broken or worse seed. A `bad` one has
failed or is missing, or has not passed `verify`. It is empty until the run has been checked."""


class RunRow(Struct, frozen=True, kw_only=True):
    name: str
    kind: str
    is_kept: bool
    due: str
    ended: str
    state: str
    """Its job's state, or `checking`."""
    status: str
    result: str
    """How it went, in a few words."""
    health: Health = ""
    is_complete: bool
    seeds: int
    documents: int
    problems: int
    new_bytes: int
    saved_bytes: int
    stored_bytes: int
    checks: Checks | None
    webhook: str
    upload: Upload | None = None


class RunPage(Struct, frozen=True):
    total: int
    runs: list[RunRow]


class GrowthPoint(Struct, frozen=True, kw_only=True):
    """The sums of one run, or of several in a row. `run` and `time` are those of the last."""

    run: str
    time: str
    runs: int
    documents: int
    new_bytes: int
    saved_bytes: int
    total_stored_bytes: int
    """The size of the archives of all the runs so far."""


class SchedulePreview(Struct, frozen=True):
    schedule: str
    schedule_in_words: str
    time_zone: str
    next_runs: list[str]


class CollectionRow(Struct, frozen=True, kw_only=True):
    name: str
    title: str
    state: str
    """idle, paused, removed or broken; or starting, queued, running, run-paused or checking."""
    problem: str
    is_paused: bool
    schedule: str
    schedule_in_words: str = ""
    time_zone: str
    next_run: str
    seeds: int
    runs: int
    stored_bytes: int
    current_run: str
    last_run: str
    last_result: str
    last_health: Health = ""
    is_upload_failing: bool = False


class CollectionDetail(CollectionRow, frozen=True, kw_only=True):
    directory: str
    metadata: dict[str, str]
    budget: int
    """New bytes for each run. 0 means no limit."""
    settings: dict[str, str]
    """Those that differ from the defaults, with secrets masked."""
    next_runs: list[str]
    latest_runs: list[RunRow]
    cron: str = ""
    """The schedule as a cron line. Empty for `never`."""
    runs_qa: bool = True
    requested: list[str] = []
    """The runs that wait for the one under way: all, due or test."""
    last_checked: RunRow | None = None
    """The row of `last_run`."""
    failing_uploads: list[str] = []
    """The runs whose upload is failing, however old they are."""


class SeedStanding(DescribedSeed, frozen=True, omit_defaults=False):
    last_run: str = ""
    last_captured: str = ""
    is_missed: bool = False
    """`last_run` did not reach it, or got an error."""


class CollectionSeedPage(Struct, frozen=True):
    total: int
    seeds: list[SeedStanding]
    scope_lines: list[str] = []
    """The lines of the spreadsheet that start with + or -."""


class SheetLine(SeedLine, frozen=True):
    title: str = ""
    frequency: str = ""
    depth: int | None = None


class SeedChange(Struct, frozen=True):
    url: str
    change: str
    """added, removed or changed."""
    detail: str = ""


class SeedsLoaded(Done, frozen=True):
    changes: list[SeedChange] = []
    lines: list[SheetLine] = []
    notices: list[str] = []
    """The warnings that are about no one line."""
    ignored: list[SeedLine] = []
    """Headings and comments."""

    def with_notices(self, notices: list[str]) -> "SeedsLoaded":
        return replace(self, warnings=self.warnings + notices, notices=self.notices + notices)


class RunStarted(Done, frozen=True):
    job: str = ""
    """Empty if it waits for another run."""
