"""The reports by name. These functions block, and never change the job's state."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from heritrixpy.job.directory import in_use
from heritrixpy.job.paths import JobPaths
from heritrixpy.logs.lines import Warn
from heritrixpy.plugins.registry import Registry
from heritrixpy.reports import changes, crawl, frontier, plugin, processors, quality, tables
from heritrixpy.reports.logged import LOGGED_REPORTS, logged_snapshot
from heritrixpy.reports.manifest import write_manifest
from heritrixpy.reports.patterns import report as patterns_report
from heritrixpy.reports.snapshot import ReportSource, snapshot
from heritrixpy.reports.table import Format, Inapplicable, ReportTable
from heritrixpy.util import disk
from heritrixpy.util.errors import UsageError
from heritrixpy.util.text import one_line

Report = Callable[[ReportSource], ReportTable]

_OWN: dict[str, Report] = {
    "hosts": tables.hosts,
    "mimetype": tables.mimetype,
    "responsecode": tables.responsecode,
    "seeds": tables.seeds,
    "crawl": crawl.report,
    "processors": processors.report,
    "source": tables.source,
    "frontier": frontier.report,
    "quality": quality.quality,
    "outcomes": quality.outcomes,
    "traps": quality.traps,
    "patterns": patterns_report.report,
    "changes": changes.report,
}
REPORTS = Registry("report", plugin.Report, _OWN)


def _plug_ins(job: ReportSource) -> dict[str, Report]:
    chosen = REPORTS.plug_ins(job.settings.plugins.reports)
    return {name: partial(plugin.table_of, name, report) for name, report in chosen.items()}


def _report_name(name: str) -> str:
    """The name of a report, which may be given as its file name."""
    if name == "compare":
        raise UsageError(
            "compare takes two crawls, and is a command of its own: heritrixpy compare OLD NEW, "
            "or heritrixctl compare OLD NEW"
        )
    return name.removesuffix(".txt").removesuffix("-report")


@contextmanager
def open_report(job: Path, name: str, status_if_running: str) -> Iterator[ReportTable]:
    """Build one report. `status_if_running` is the status to show if the crawl has not ended."""
    with snapshot(job, status_if_running) as state:
        reports = REPORTS if _report_name(name) in REPORTS else REPORTS | _plug_ins(state)
        if not (report := reports.get(name) or reports.get(_report_name(name))):
            raise UsageError(
                f"no report is called {name!r}; choose from {', '.join(sorted(reports))}"
            )
        yield report(state)


@contextmanager
def made_from_log(log: Path, name: str, warn: Warn) -> Iterator[ReportTable]:
    if _report_name(name) not in LOGGED_REPORTS:
        raise UsageError(
            f"only the crawl.log of {log} can be read; "
            f"name a report that it gives: {', '.join(LOGGED_REPORTS)}"
        )
    with logged_snapshot(log, warn) as state:
        yield REPORTS[_report_name(name)](state)


def render(
    job: Path, name: str, format: Format = "text", status_if_running: str = "Running"
) -> str:
    with open_report(job, name, status_if_running) as table:
        return "".join(table.formatted(format))


def write_reports(job: Path, status_if_running: str = "Running") -> list[Path]:
    """Write all reports from one commit, and the manifest. Returns the files written."""
    paths = []
    disk.make_directory(JobPaths(job).reports)
    with snapshot(job, status_if_running) as state:
        state.is_quick = True
        for name, report in (REPORTS | _plug_ins(state)).items():
            with suppress(Inapplicable):
                paths.append(_write(name, report, state))
    return [*paths, write_manifest(job, paths)]


def rewrite_report(job: Path, name: str) -> None:
    """Brings one report's file up to date, unless a run is to write it when it ends."""
    if not in_use(job):
        disk.make_directory(JobPaths(job).reports)
        with snapshot(job, "") as state:
            _write(name, REPORTS[name], state)


def _write(name: str, report: Report, state: ReportSource) -> Path:
    path = JobPaths(state.job).reports / f"{name}-report.txt"
    with disk.replacing(path) as file:
        file.writelines(f"{one_line(line)}\n".encode() for line in _lines(report, state))
    return path


def _lines(report: Report, job: ReportSource) -> Iterator[str]:
    """A report's text. A plug-in's error becomes its text, so the other reports are written."""
    try:
        yield from report(job).lines()
    except plugin.ReportError:
        yield from traceback.format_exc().splitlines()
