"""Reading WARC and ARC files, anyone's, plain or with a gzip member for each record.

Unlike the usual readers, this one takes nothing on trust. A record counts as whole only once its
declared length, its ending and its gzip checksum have all been seen.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from heapq import merge
from pathlib import Path
from typing import BinaryIO, TypeVar

from zlib_ng import zlib_ng as zlib  # It inflates twice as fast.

from heritrixpy.archive.places import Place, open_archive, size_of
from heritrixpy.urls.parse import is_resource
from heritrixpy.util.errors import UnreadableRecord, explain
from heritrixpy.util.text import one_field

_GZIP = b"\x1f\x8b\x08"
_STEP = 16 * 1024
_PIECE = 64 * 1024
_BLOCK = 256 * 1024
_LONGEST_HEADER = 1024 * 1024
_ARC_LINE = re.compile(rb"(\S.*) (\S+) (\d{12,17}) (\S.*) (\d{1,18})\r?\n")
_WARC_LINE = re.compile(rb"WARC/\d+\.\d+\r\n")
_FOLD = re.compile(r"\r\n[ \t]+")
_NOT_A_DIGIT = re.compile(r"\D")
_CUT_OFF = "the record is cut off"
SHARED_MEMBER = "the gzip member goes on after its record; each needs its own"
_MEMBER_START = re.compile(_GZIP)
# A pattern that begins with a literal is searched for far faster than one with alternatives.
_BEFORE_PLAIN_START = re.compile(
    rb"\n(?=WARC/\d\.\d+\r\n|[a-z]{1,9}:\S{1,8192} \S{1,45} \d{12,17} )"
)
_LONGEST_START = 9000

T = TypeVar("T")


def _digits(date: str) -> str:
    return _NOT_A_DIGIT.sub("", date)[:14].ljust(14, "0")


@lru_cache(maxsize=256)  # Neighbouring captures share their second.
def iso_of_digits(digits: str) -> str:
    """A timestamp as a WARC-Date."""
    return (
        f"{digits[:4]}-{digits[4:6]}-{digits[6:8]}T{digits[8:10]}:{digits[10:12]}:{digits[12:14]}Z"
    )


class Damage(UnreadableRecord):
    """No whole record starts at `offset`."""

    def __init__(self, path: Place, offset: int, problem: str) -> None:
        super().__init__(f"{path}, offset {offset}: {problem}")
        self.offset = offset
        self.problem = problem


class _Stream:
    """A file's content. In a gzipped file it ends with the member, until `begin_record`."""

    def __init__(self, path: Place, file: BinaryIO, start: int, stop: int | None) -> None:
        self.start = self._read_to = start
        self._path, self._file, self._stop = path, file, stop
        self._buffer, self._at = b"", 0
        if start:
            file.seek(start)
        self._raw = self._read_raw()
        self.is_zipped = self._raw[:1] == _GZIP[:1]

    def damage(self, problem: str) -> Damage:
        return Damage(self._path, self.start, problem)

    @property
    def offset(self) -> int:
        """Between records."""
        return self._read_to - len(self._raw) - (len(self._buffer) - self._at)

    def begin_record(self) -> bool:
        """Returns whether anything is left."""
        self.start = self.offset
        self._raw = self._raw or self._read_raw()
        self._inflater = zlib.decompressobj(31)
        return self.start < self._read_to

    def _read_raw(self) -> bytes:
        most = _STEP if self._stop is None else min(_STEP, self._stop - self._read_to)
        data = self._file.read(max(most, 0))
        self._read_to += len(data)
        return data

    def _more(self) -> bytes:
        if not self.is_zipped:
            data, self._raw = self._raw or self._read_raw(), b""
            return data
        inflater = self._inflater
        while not inflater.eof:
            data = self._raw or self._read_raw()
            try:
                piece = inflater.decompress(data, _PIECE)
            except zlib.error as error:  # type: ignore[misc]
                raise self.damage(f"bad gzip data ({str(error).rpartition(': ')[2]})") from None
            self._raw = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
            if piece:
                return piece
            if not data:
                raise self.damage(_CUT_OFF)
        return b""

    def peek(self) -> bytes:
        if self._at == len(self._buffer):
            self._buffer, self._at = self._more(), 0
        return self._buffer[self._at : self._at + 1]

    def read(self, most: int) -> bytes:
        """At least one byte."""
        if not self.peek():
            raise self.damage(_CUT_OFF)
        piece = self._buffer[self._at : self._at + most]
        self._at += len(piece)
        return piece

    def skip(self, count: int) -> None:
        while count > (held := len(self._buffer) - self._at):
            count -= held
            self._buffer, self._at = self._more(), 0
            if not self._buffer:
                raise self.damage(_CUT_OFF)
        self._at += count

    def takes_last(self, ending: bytes) -> bool:
        """Takes `ending`, if that is just what is left of a gzip member that has been checked."""
        is_all = self.is_zipped and self._inflater.eof and self._buffer[self._at :] == ending
        self._at += is_all * len(ending)
        return is_all

    def read_through(self, end: bytes) -> bytes:
        """If `end` does not come soon enough, what came is returned without it."""
        while (found := self._buffer.find(end, self._at)) < 0:
            if len(self._buffer) - self._at > _LONGEST_HEADER or not (more := self._more()):
                return self._buffer[self._at :]
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return self.read(found + len(end) - self._at)


class Record:
    """One record. Its content can be read until the next record is asked for."""

    def __init__(self, stream: _Stream) -> None:
        self._stream = stream
        self.offset = stream.start
        line = stream.read_through(b"\n")
        self.format = "warc" if _WARC_LINE.fullmatch(line) else "arc"
        self.fields = self._warc_fields() if self.format == "warc" else self._arc_fields(line)
        """By lower-case name. An ARC record has those that a WARC record would have."""
        self.kind = self.fields.get("warc-type", "")
        self.url = one_field(self.fields.get("warc-target-uri", "").strip("<>"))
        length = self.fields.get("content-length", "")
        if not (self.kind and length.isascii() and length.isdigit() and len(length) < 20):
            raise stream.damage("the record has no WARC-Type, or no usable Content-Length")
        self._left = int(length)
        self._length = 0

    def _warc_fields(self) -> dict[str, str]:
        header = self._stream.read_through(b"\r\n\r\n")
        if not header.endswith(b"\r\n\r\n"):
            raise self._stream.damage(_CUT_OFF)
        fields = {}
        for line in _FOLD.sub(" ", header[:-4].decode(errors="replace")).split("\r\n"):
            name, _, value = line.partition(":")
            fields[name.lower()] = value.strip()
        return fields

    def _arc_fields(self, line: bytes) -> dict[str, str]:
        match = _ARC_LINE.fullmatch(line) if line.count(b" ") < 100 else None
        if not match:
            raise self._stream.damage("this is not the start of a WARC or ARC record")
        url, address, date, mime, length = (it.decode(errors="replace") for it in match.groups())
        kind = "resource" if is_resource(url) else "response"
        return {
            "warc-type": "warcinfo" if url.startswith("filedesc:") else kind,
            "warc-target-uri": url,
            "warc-ip-address": address,
            "warc-date": date,
            "content-type": mime,
            "content-length": length,
        }

    @property
    def timestamp(self) -> str:
        """The record's date, as fourteen digits."""
        return _digits(self.fields.get("warc-date", ""))

    @property
    def refers_to(self) -> tuple[str, str]:
        """The URL of a revisit's original, and its timestamp if that is given."""
        url = one_field(self.fields.get("warc-refers-to-target-uri", "").strip("<>"))
        date = self.fields.get("warc-refers-to-date", "")
        return url or self.url, date and _digits(date)

    @property
    def is_capture(self) -> bool:
        return self.kind in ("response", "revisit")

    @property
    def is_http(self) -> bool:
        return self.is_capture and self.url[:8].lower().startswith(("http://", "https://"))

    @property
    def is_file(self) -> bool:
        """Whether it captures a URL that has no HTTP head. Older Heritrix calls that a response."""
        return (self.is_capture or self.kind == "resource") and is_resource(self.url)

    def blocks(self) -> Iterator[bytes]:
        """The unread part of the record's content, which includes the HTTP headers."""
        while self._left:
            piece = self._stream.read(self._left)
            self._left -= len(piece)
            yield piece

    def finish(self) -> int:
        """Reads the record to its end, and returns its length in the file."""
        if self._length:
            return self._length
        stream, ending = self._stream, b""
        stream.skip(self._left)
        self._left = 0
        if stream.takes_last(b"\r\n\r\n"):
            self._length = stream.offset - self.offset
            return self._length
        while stream.peek() in (b"\r", b"\n") and len(ending) < 16:
            ending += stream.read(1)
        is_ended = ending.startswith(b"\r\n\r\n" if self.format == "warc" else b"\n")
        # The length of a version 1.0 ARC's first record takes in its ending.
        is_ended |= self.format == "arc" and self.kind == "warcinfo"
        # Some writers leave the ending out of a gzip member, whose own end says as much.
        if stream.peek() and not is_ended:
            raise stream.damage("the record is not as long as its header says")
        if stream.is_zipped and stream.peek():
            raise stream.damage(SHARED_MEMBER)
        if not stream.is_zipped and not is_ended:
            raise stream.damage(_CUT_OFF)
        self._length = stream.offset - self.offset
        return self._length


def read_records(path: Place, start: int = 0, stop: int | None = None) -> Iterator[Record]:
    """Yields a file's records. Raises Damage, possibly for the record yielded last."""
    with open_archive(path) as file:
        stream = _Stream(path, file, start, stop)
        while stream.begin_record():
            record = Record(stream)
            yield record
            record.finish()


def whole_length(path: Path, stop: int | None = None) -> int:
    """Returns the offset at which the file's unbroken run of whole records ends."""
    end = 0
    try:
        for record in read_records(path, stop=stop):
            end = record.offset + record.finish()
    except Damage:
        pass
    return end


def possible_starts(path: Place, at: int, stop: int | None = None) -> Iterator[int]:
    """Yields the offsets from `at` that look like a record's start. Some may be past `stop`."""
    with open_archive(path) as file:
        is_zipped = file.read(1) == _GZIP[:1]
        while (stop is None or at < stop) and file.seek(at) and (block := file.read(_BLOCK)):
            members = (at + it.start() for it in _MEMBER_START.finditer(block))
            plain = (at + it.end() for it in _BEFORE_PLAIN_START.finditer(block))
            yield from members if is_zipped else merge(members, plain)
            at += _BLOCK - _LONGEST_START


def next_whole_record(path: Place, after: int, stop: int | None = None) -> int | None:
    """Finds the offset at which reading can resume after damage."""
    for offset in possible_starts(path, after + 1, stop):
        try:
            for record in read_records(path, offset, stop):
                record.finish()
                return record.offset
        except Damage:
            pass
    return None


def read_past_damage(
    path: Place,
    stop: int | None,
    read: Callable[[Record], T | None],
    damaged: Callable[[Damage, int | None], object],
    offset: int = 0,
    ends_at: Callable[[Record], bool] | None = None,
) -> Iterator[T]:
    """Yields `read(record)` for each whole record, unless None, until `ends_at` one.

    `damaged` is told of damage, and of the offset at which reading goes on.
    """
    start: int | None = offset
    while start is not None:
        try:
            for record in read_records(path, start, stop):
                if ends_at and ends_at(record):
                    return
                value = read(record)
                record.finish()
                if value is not None:
                    yield value
            return
        except Damage as damage:
            start = next_whole_record(path, damage.offset, stop)
            damaged(damage, start)


def read_whole_records(
    path: Place,
    stop: int | None,
    read: Callable[[Record], T | None],
    warn: Callable[[str], object],
    offset: int = 0,
    ends_at: Callable[[Record], bool] | None = None,
) -> Iterator[T]:
    """Like `read_past_damage`, but all that cannot be read goes to `warn`, as a line."""

    def damaged(damage: Damage, start: int | None) -> None:
        end = "the end" if start is None else f"offset {start}"
        warn(f"{damage}; the bytes from there to {end} are left out")

    try:
        is_closed = isinstance(path, Path) and path.is_file() and path.suffix != ".open"
        if is_closed and not size_of(path):
            warn(f"{path} is empty")
        yield from read_past_damage(path, stop, read, damaged, offset, ends_at)
    except OSError as error:
        warn(f"{explain(error)}; the file is left out")
