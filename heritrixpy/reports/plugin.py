"""The base class of report plug-ins, and the view of a job that they get."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from heritrixpy.frontier.counts import counter_kind
from heritrixpy.reports.snapshot import ReportSource
from heritrixpy.reports.table import ReportTable, Row, table
from heritrixpy.settings.schema import Section
from heritrixpy.util.errors import CrawlError


@dataclass(frozen=True, slots=True)
class Fetch:
    """The latest outcome of a URL. This is not a tuple, so that fields can be added."""

    url: str
    status: int
    mime: str
    size: int
    digest: str
    via: str
    hops: str
    began: float
    took: float
    annotations: tuple[str, ...]


class JobSnapshot:
    """A job, as of one commit."""

    def __init__(self, snapshot: ReportSource) -> None:
        self.path: Path = snapshot.job
        self._snapshot = snapshot

    def fetches(self) -> Iterator[Fetch]:
        """The latest fetch of each URL, without DNS look-ups and robots.txt."""
        for it in self._snapshot.outcomes():
            yield Fetch(
                it.uri.url,
                it.status,
                it.mime,
                it.size,
                it.digest,
                it.uri.via,
                it.uri.hops,
                it.began,
                it.took,
                it.annotations,
            )

    def counters(self, processor: str) -> dict[str, int]:
        counts = self._snapshot.counts(counter_kind(processor))
        return {label: count.urls for label, count in counts.items()}


class Report(Section, frozen=True, dict=True):
    """A table about a job. Its fields are its settings."""

    columns: ClassVar[Sequence[str]] = ()

    def rows(self, job: JobSnapshot) -> Iterable[Row]:
        raise NotImplementedError


class ReportError(CrawlError):
    pass


def table_of(name: str, report: Report, job: ReportSource) -> ReportTable:
    def rows() -> Iterator[Row]:
        try:
            for row in report.rows(JobSnapshot(job)):
                cells = (cell for cell, _ in zip(row, report.columns, strict=True))
                yield [it if isinstance(it, int | float) else str(it) for it in cells]
        except Exception as error:
            raise ReportError(f"the {name} report has failed: {error!r}") from error

    return table({column: column for column in report.columns}, rows())
