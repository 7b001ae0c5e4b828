"""From a URL's outcome to its records in the job's archives."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, takewhile
from pathlib import Path

from msgspec import Struct

from heritrixpy.archive.files import FORMATS, INVALID, OPEN
from heritrixpy.archive.reader import Damage, Record, read_records
from heritrixpy.http.recorded import Recorded
from heritrixpy.model import Capture, Finished, Outcome
from heritrixpy.util.errors import CrawlError
from heritrixpy.util.spool import Spool

_BLOCK = 1 << 20


def format_of(finished: Finished) -> str:
    return next(name for name, it in FORMATS.items() if finished.file.endswith(it.extension))


class Place(Struct, frozen=True, array_like=True):
    """Where a capture's records begin."""

    file: str
    offset: int
    url: str

    @classmethod
    def of(cls, job: Path, finished: Finished) -> "Place":
        file = job / FORMATS[format_of(finished)].directory / finished.file
        return cls(str(file), finished.offset, finished.outcome.uri.url)

    @property
    def paths(self) -> list[Path]:
        """A running crawl may close the file at any moment, so its final name comes twice."""
        return [Path(self.file + ending) for ending in ("", OPEN, INVALID, "")]


def has_content(outcome: Outcome) -> bool:
    """In a recrawl, a 304 stands for the page that was archived before."""
    return outcome.status == 200 or (outcome.status == 304 and outcome.is_duplicate)


def _missing(place: Place) -> CrawlError:
    return CrawlError(f"{place.file} is missing; put it back")


def _records(place: Place) -> Iterator[Record]:
    for path in place.paths:
        records = read_records(path, place.offset)
        try:
            first = next(records, None)
        except FileNotFoundError:
            continue
        if not first or first.url != place.url:
            raise Damage(path, place.offset, "the record that was written there is gone")
        return chain([first], _companions(records, place.url))
    raise _missing(place)


def _companions(records: Iterator[Record], url: str) -> Iterator[Record]:
    with suppress(Damage):  # What follows may be the unfinished end of a growing file.
        yield from takewhile(lambda it: it.url == url and not it.is_capture, records)


def read_capture(outcome: Outcome, own: Place | None, original: Place | None, most: int) -> Capture:
    """With about `most` bytes of its body, if it has more. A revisit's is its original's."""
    source = original or own
    assert source
    records = _records(source)  # The file stays open for as long as this is kept.
    said = stored = Recorded(next(records).blocks())
    body = bytearray()
    for block in stored.body():
        body += block
        if len(body) > most:
            break
    if original and own and outcome.status != 304:
        records = _records(own)
        said = Recorded(next(records).blocks())
    return Capture(
        *(outcome.status, outcome.began, outcome.took, "", bytes(body)),
        head=said.head,
        headers=said.headers,
        chunked=stored.chunked,
    )


def read_metadata(place: Place) -> list[tuple[str, str]]:
    """The fields of the capture's metadata record, if it has one."""
    for record in _records(place):
        if record.kind == "metadata":
            lines = b"".join(record.blocks()).decode(errors="replace").split("\r\n")
            return [line.partition(": ")[::2] for line in lines]
    return []


def copy_records(place: Place, out: Spool) -> None:
    """The response and those that go with it, byte for byte."""
    left = sum(record.finish() for record in _records(place))
    for path in place.paths:
        with suppress(FileNotFoundError), open(path, "rb") as file:
            file.seek(place.offset)
            while block := file.read(min(left, _BLOCK)):
                out.write(block)
                left -= len(block)
            return
    raise _missing(place)
