"""A job's latest comparison, kept in a file so that it can be paged. All of this blocks.

The file is only a cache. It is made again if either job has changed, or if it cannot be read.
"""

from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple, get_args

from msgspec import DecodeError, msgpack
from msgspec.structs import asdict, replace

from heritrixpy.job.collection import collection_of, is_collection, run_info, runs_of
from heritrixpy.job.directory import Job
from heritrixpy.job.paths import JobPaths
from heritrixpy.qa.results import fallen_seeds
from heritrixpy.reports.compare.comparison import Comparison, Kind, compare
from heritrixpy.reports.compare.verdicts import Change
from heritrixpy.service.review.results import (
    DifferenceCounts,
    DifferenceKind,
    DifferenceRow,
    Differences,
)
from heritrixpy.settings.paths import located
from heritrixpy.util import sqlite
from heritrixpy.util.errors import CrawlError
from heritrixpy.util.text import counted

_FILE = "comparison.sqlite"
_FORMAT = sqlite.SqliteFormat(
    "comparison",
    application_id=b"HxCm",
    schema="""
CREATE TABLE about (entry BLOB NOT NULL);
CREATE TABLE differences (kind TEXT, rank INTEGER, entry BLOB NOT NULL);
CREATE INDEX differences_in_order ON differences (kind, rank);
""",
)
_RANKS = {change.value: 2 * rank for rank, change in enumerate(Change)}
_FALLEN = _RANKS[Change.PARTLY_FAILING] + 1
"""The rank of a seed of which only the verdict is worse."""


class Earlier(NamedTuple):
    """A job to compare with. If it names `seeds`, it is for those alone."""

    path: str
    seeds: list[str] = []


def _has_fetched(job: Path) -> bool:
    return JobPaths(job).frontier.exists()


def earlier_jobs(job: Path) -> list[Earlier]:
    """What `job` is a recrawl of. A run's seeds that the last run left out have an earlier one."""
    if info := run_info(job):
        by_run: dict[str, list[str]] = {}
        for seed, name in info.earlier.items():
            by_run.setdefault(name, []).append(seed)
        runs = [job.parent / it for it in sorted(by_run, reverse=True)]
        if runs := list(filter(_has_fetched, runs)):
            return [Earlier(str(runs[0])), *(Earlier(str(it), by_run[it.name]) for it in runs[1:])]
    if collection := collection_of(job):
        found = [it for it in runs_of(collection) if it.name < job.name]
    elif since := Job(job).settings.base.dedup.since:
        path = located(since, job).resolve()
        if not path.exists():
            raise CrawlError(f"it is a recrawl of {path.name}, which is gone; choose another job")
        found = runs_of(path) if is_collection(path) else [path]
        if not _has_fetched(path) and not is_collection(path):
            return [Earlier(str(path))]  # One of Heritrix's. If not, the comparison says why.
    else:
        found = []
    return [Earlier(str(it)) for it in filter(_has_fetched, found)][-1:]


def _rows(comparison: Comparison, kind: Kind, against: str) -> Iterator[DifferenceRow]:
    for it in comparison.differences(kind):
        shared = {k: v for k, v in asdict(it).items() if k in DifferenceRow.__struct_fields__}
        yield DifferenceRow(against=against, **shared)


def _seed_rows(comparison: Comparison, old: Path, new: Path) -> Iterator[DifferenceRow]:
    fallen = {it.url: it for it in fallen_seeds(old, new)}
    for row in _rows(comparison, "seed", old.name):
        if (seed := fallen.get(row.name)) and not row.worse:
            row = replace(row, change=seed.verdict, worse=True, detail="; ".join(seed.reasons))
        yield row


def _all_rows(
    job: Path, earlier: list[Earlier], notes: list[str]
) -> Iterator[tuple[DifferenceKind, DifferenceRow]]:
    def note(text: str) -> None:
        for path in (job, old):
            text = text.replace(str(path), path.name)
        notes.append(text)

    old, apart = Path(earlier[0].path), {seed for it in earlier for seed in it.seeds}
    with compare(old, job, note) as comparison:
        yield from (("seed", it) for it in _seed_rows(comparison, old, job) if it.name not in apart)
        yield from (("host", it) for it in _rows(comparison, "host", old.name))
        for change, url, seed, cause in comparison.urls():
            row = DifferenceRow(
                name=url, change=change, worse=change == "failing", against=old.name
            )
            yield "url", replace(row, detail=cause, example=seed)
    if apart:
        notes.append(
            f"{old.name} left out {counted(len(apart), 'seed')} of this run; each is compared "
            "with the last run that had it, but its hosts and URLs count as new"
        )
    for other, seeds in ((Path(it.path), set(it.seeds)) for it in earlier[1:]):
        with compare(other, job) as comparison:
            yield from (
                ("seed", it) for it in _seed_rows(comparison, other, job) if it.name in seeds
            )


def write_comparison(job: Path, earlier: list[Earlier], made: str) -> None:
    counts = {it: DifferenceCounts() for it in get_args(DifferenceKind)}
    about = Differences(old=Path(earlier[0].path).name, made=made, counts=counts)
    path = JobPaths(job).state / _FILE
    with sqlite.explained(path), sqlite.creating(path, _FORMAT, immutable=True) as connection:
        for kind, row in _all_rows(job, earlier, about.notes):
            if row.change == Change.UNCHANGED:
                counts[kind].unchanged += 1
                continue
            counts[kind].differing += 1
            counts[kind].worse += row.worse
            rank = 0 if kind == "url" else _RANKS.get(row.change, _FALLEN)
            entry = kind, rank, msgpack.encode(row)
            connection.execute("INSERT INTO differences VALUES (?, ?, ?)", entry)
        connection.execute("INSERT INTO about VALUES (?)", [msgpack.encode(about)])


def read_comparison(job: Path, kind: DifferenceKind, start: int, limit: int) -> Differences | None:
    path = JobPaths(job).state / _FILE
    with (
        suppress(CrawlError, DecodeError),
        sqlite.explained(path),
        closing(sqlite.open_readable(path, _FORMAT, immutable=True)) as connection,
    ):
        (stored,) = connection.execute("SELECT entry FROM about").fetchone()
        about = msgpack.decode(stored, type=Differences)
        entries = connection.execute(
            "SELECT entry FROM differences WHERE kind = ? ORDER BY rank, rowid LIMIT ? OFFSET ?",
            (kind, limit, start),
        )
        rows = [msgpack.decode(entry, type=DifferenceRow) for (entry,) in entries]
        return replace(about, total=about.counts[kind].differing, rows=rows)
    return None
