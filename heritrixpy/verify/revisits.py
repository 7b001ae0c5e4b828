"""Whether each revisit's original is there."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from heritrixpy.archive.reader import Record
from heritrixpy.captures.capture import StoredCapture
from heritrixpy.captures.records import open_records
from heritrixpy.captures.store import Captures
from heritrixpy.util.errors import UnreadableRecord
from heritrixpy.util.tempdb import TempDatabase
from heritrixpy.util.text import counted
from heritrixpy.verify.finding import Finding

_MOST_LISTED = 100
_UNRESOLVED = """
    CREATE TABLE unresolved AS SELECT * FROM revisits AS it WHERE NOT EXISTS (
        SELECT 1 FROM responses
        WHERE url = it.original AND time = it.time AND it.digest IN (digest, declared, ''))"""


def _is_readable(capture: StoredCapture) -> bool:
    """It reads only the record's head, since its own run's check has covered the rest."""
    try:
        with open_records(capture):
            return True
    except UnreadableRecord:
        return False


class Sightings:
    """The responses and the revisits in a part of a file."""

    def __init__(self) -> None:
        self.earliest = "9"
        self.responses: list[tuple[str, str, str, str]] = []
        self.revisits: list[tuple[str, str, str, str, str, int]] = []

    def add(self, record: Record, digest: str) -> None:
        """`digest` is of a response's payload, and empty if that is not sound."""
        fields, time = record.fields, record.timestamp
        declared = fields.get("warc-payload-digest", "")
        self.earliest = min(self.earliest, time)
        if record.kind != "revisit" and digest and "warc-truncated" not in fields:
            self.responses.append((record.url, time, digest, declared))
        elif record.kind == "revisit" and (date := fields.get("warc-refers-to-date")):
            self.revisits.append((record.url, *record.refers_to, date, declared, record.offset))


class Revisits:
    """One whose original would be older than every given capture is from a job that is not given.

    A revisit that names no original, as Heritrix 1 writes them, is left alone.
    """

    def __init__(self) -> None:
        self.followed = 0
        self._earliest = "9"
        self._database = TempDatabase(
            "responses (url, time, digest, declared)",
            "revisits (url, original, time, date, digest, file, place)",
        )

    def add(self, seen: Sightings, file: str) -> None:
        self._earliest = min(self._earliest, seen.earliest)
        self._database.load("INSERT INTO responses VALUES (?,?,?,?)", seen.responses)
        rows = ((*it[:-1], file, it[-1]) for it in seen.revisits)
        self._database.load("INSERT INTO revisits VALUES (?,?,?,?,?,?,?)", rows)

    def _follow_into_earlier(self, runs: list[Path]) -> None:
        """A collection knows its earlier runs, so every revisit must have its original."""
        self._earliest, database = "", self._database
        database.run("CREATE TABLE found (id)")
        statement = "SELECT rowid, url, original, time, digest, file, place FROM unresolved"
        with Captures(runs) as captures:
            for id, url, its_url, time, digest, file, offset in database.rows(statement):
                digest = digest.removeprefix("sha1:")
                revisit = StoredCapture(
                    url, "", "revisit", 0, "", digest, file, offset, "", its_url, time
                )
                if (original := captures.original(revisit)) and _is_readable(original):
                    database.run("INSERT INTO found VALUES (?)", id)
        database.run("DELETE FROM unresolved WHERE rowid IN found")

    def findings(self, runs: list[Path]) -> Iterator[Finding]:
        """`runs` are the jobs that were checked, if all of them are runs of a collection."""
        database = self._database
        (count,) = database.run("SELECT count(*) FROM revisits")
        if not count:
            return
        database.run("CREATE INDEX places ON responses (url, time)")
        database.run(_UNRESOLVED)
        if runs:
            self._follow_into_earlier(runs)
        statement = "SELECT count(*), total(time > ?), min(file), min(date) FROM unresolved"
        unresolved, lost, file, date = database.run(statement, self._earliest)
        self.followed, lost = count - unresolved, int(lost)
        statement = "SELECT file, place, url, original, date FROM unresolved WHERE time > ?"
        for its_file, place, url, original, its_date in islice(
            database.rows(statement, self._earliest), _MOST_LISTED
        ):
            problem = f"no whole response of {original} at {its_date} has its payload"
            yield Finding(its_file, f"revisit record {url}: {problem}", place)
        if lost > _MOST_LISTED:
            yield Finding(file, f"{lost - _MOST_LISTED:,} more revisits have no original")
        if older := unresolved - lost:
            message = (
                f"{counted(older, 'revisit')} not followed, with originals from {date} on; "
                "name the earlier jobs too"
            )
            yield Finding(file, message, is_problem=False)

    def close(self) -> None:
        self._database.close()
