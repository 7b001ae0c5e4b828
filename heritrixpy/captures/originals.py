"""Where the payload of a revisit is: in its own job, in one before it, or on another node."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from heritrixpy.archive.reader import Record, read_whole_records
from heritrixpy.batch.segment import JobHistory
from heritrixpy.captures.lineage import lineage
from heritrixpy.captures.records import Place
from heritrixpy.dedup.marks import original_in
from heritrixpy.job.files import archives_under
from heritrixpy.job.paths import JobPaths
from heritrixpy.logs.lines import ignore
from heritrixpy.model import Finished, Outcome
from heritrixpy.util.tempdb import TempDatabase


def original_url(outcome: Outcome) -> str:
    """Empty unless it is a duplicate."""
    named = outcome.is_duplicate and original_in(",".join(outcome.annotations), outcome.uri.url)
    return named[0] if named else ""


class Originals:
    """Nothing is opened until a revisit is met, and no earlier job until it is needed."""

    def __init__(self, job: Path, others: Iterable[Path] = ()) -> None:
        self._starts = [job, *others]
        self._crawls: list[Path] = []
        self._histories: dict[Path, JobHistory] = {}
        self._scanned: TempDatabase | None = None
        self._stack = ExitStack()

    def close(self) -> None:
        self._stack.close()

    def outcome(self, revisit: Outcome) -> tuple[Path, Finished] | None:
        """The job that fetched the original, and what it noted. No archive is read."""
        if not (url := original_url(revisit)):
            return None
        if not self._crawls:
            self._crawls = list(lineage(self._starts))
        for job in self._crawls:
            if job not in self._histories and JobPaths(job).frontier.exists():
                self._histories[job] = self._stack.enter_context(closing(JobHistory(job)))
            for finished in self._histories[job].of(url) if job in self._histories else ():
                it = finished.outcome
                if finished.file and it.digest == revisit.digest and not it.is_duplicate:
                    return job, finished
        return None

    def place(self, revisit: Outcome) -> Place | None:
        if found := self.outcome(revisit):
            return Place.of(*found)
        if not (url := original_url(revisit)):
            return None
        query = "SELECT file, offset FROM responses WHERE url = ? AND digest IN (?, '') "
        row = self._foreign().run(query + "ORDER BY digest DESC", url, revisit.digest)
        return Place(row[0], row[1], url) if row else None

    def _foreign(self) -> TempDatabase:
        """A crawl of Heritrix's has no state to ask, so its archives are read through, once."""
        if not self._scanned:
            table = "responses (url, digest, file, offset, PRIMARY KEY (url, digest))"
            self._scanned = self._stack.enter_context(closing(TempDatabase(table)))
            for crawl in self._crawls:
                if crawl not in self._histories:
                    statement = "INSERT OR REPLACE INTO responses VALUES (?, ?, ?, ?)"
                    self._scanned.load(statement, _responses(crawl))
        return self._scanned


def _response(record: Record) -> tuple[str, str, int] | None:
    """An ARC record has no digest."""
    if record.kind == "response" and record.is_http:
        return record.url, record.fields.get("warc-payload-digest", ""), record.offset
    return None


def _responses(crawl: Path) -> Iterator[tuple[str, str, str, int]]:
    for archive in archives_under(crawl):
        found = read_whole_records(archive.path, archive.committed, _response, ignore)
        yield from ((url, digest, str(archive.path), offset) for url, digest, offset in found)
