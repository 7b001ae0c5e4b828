"""What a collection stores. Clients load this module, so it imports nothing slow."""

from msgspec import Struct

from heritrixpy.job.collection import DescribedSeed


class Definition(Struct, frozen=True):
    number: int = 0
    title: str = ""
    metadata: dict[str, str] = {}
    schedule: str = "never"
    time_zone: str = "UTC"
    runs_qa: bool = True
    is_paused: bool = False
    is_removed: bool = False
    """It no longer runs. Its runs are still there, and still need each other."""
    seeds: int = 0
    frequencies: list[str] = []
    """Those that its seeds have. With the count, they spare a listing from reading the seeds."""


class SeedSheet(Struct, frozen=True):
    seeds: list[DescribedSeed] = []
    columns: list[str] = []
    """The headings of the seeds' metadata, in the curator's order."""
    scope_lines: list[str] = []
    """The lines that start with + or -."""


class WorseSeed(Struct, frozen=True):
    seed: str
    change: str
    detail: str
    compared_with: str
    title: str = ""


class Checks(Struct, frozen=True):
    """What was found after a run."""

    verify: str = ""
    """`passed`, `failed`, or why it could not be done."""
    findings: list[str] = []
    """The first problems that `verify` found."""
    qa: str = ""
    """What `qa` found, or why it was not done."""
    comparison: str = ""
    worse: list[WorseSeed] = []
    broken_seeds: int = 0
    """Those whose verdict from `qa` is `broken`."""

    @property
    def is_verified(self) -> bool:
        return self.verify in ("passed", "failed")


class Run(Struct, frozen=True):
    name: str
    number: int = 0
    """It rises with each run of the collection, whatever the clock does."""
    kind: str = "scheduled"
    """scheduled, manual or test."""
    is_kept: bool = True
    due: float = 0.0
    """The time in the schedule that it stands for, or when it was asked for."""
    seeds: int = 0
    is_made: bool = False
    """Its job has been made, so if that is missing, someone has removed it."""
    state: str = ""
    """How its job ended. Empty until that has been recorded."""
    status: str = ""
    ended: float = 0.0
    is_complete: bool = False
    """It has finished with nothing left in its queues."""
    documents: int = 0
    problems: int = 0
    new_bytes: int = 0
    saved_bytes: int = 0
    stored_bytes: int = 0
    """The size of its archives."""
    is_indexed: bool = False
    originals: int = 0
    """Its responses that later revisits may refer to."""
    checks: Checks | None = None
    qa_stamp: int = 0
    """When the results of `qa` that the checks tell of were written, in nanoseconds."""
    webhook: str = ""
    """`sent`, or why it has not been."""


class Cursor(Struct, frozen=True):
    """Where a collection is in its schedule."""

    due: float | None = None
    """The earliest time in the schedule that has not had its run."""
    planned_at: float = 0.0
    """The time when `due` was chosen. An earlier time shows that the clock has been set back."""
    served: list[tuple[float, float]] = []
    """The latest stretches of the schedule that have had their runs."""
    continues: bool = False
    """`due` is the next time after the last of those stretches."""


class Agenda(Struct, frozen=True):
    """A collection's work in hand, and its totals. It changes in one transaction with a run."""

    cursor: Cursor = Cursor()
    requested: list[str] = []
    """Runs that were asked for and have not begun: all, due or test."""
    current: str = ""
    """The one run that is being crawled, indexed or checked."""
    unsent: list[str] = []
    """Runs whose result the webhook has yet to accept."""
    unverified: list[str] = []
    """Runs on which `verify` could not be done, as in an outage of S3."""
    begun: int = 0
    runs: int = 0
    stored_bytes: int = 0
    last: Run | None = None
    """The latest kept run that has ended, without the details of its checks."""
    worse: int = 0
    patched: list[str] = []
    """Runs that have ended, and start again to fetch their gaps once no other is under way."""

    @property
    def has_work(self) -> bool:
        return bool(self.current or self.requested or self.patched)


class SeedHistory(Struct, frozen=True, array_like=True):
    run: str
    """The latest kept run that had the seed."""
    number: int
    captured: float | None
    """`due` of the latest kept run in which the seed answered without an error."""
