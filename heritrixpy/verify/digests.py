"""Whether a record's content has the digests that its header gives."""

import hashlib
from base64 import b32encode, b64encode, urlsafe_b64encode
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from heritrixpy.archive.reader import Record
from heritrixpy.http.payload import dechunked
from heritrixpy.http.recorded import Recorded
from heritrixpy.http.recorded_request import RecordedRequest
from heritrixpy.urls.parse import is_http

_ALGORITHMS = {
    name.replace("_", ""): name for name in hashlib.algorithms_guaranteed if "shake" not in name
}


class _Digest:
    """By the algorithm that `declared` names, and by SHA-1, which crawl.log has."""

    def __init__(self, declared: str) -> None:
        name, _, self._declared = declared.partition(":")
        self._name = name.lower().replace("-", "").replace("_", "")
        names = {"sha1", self._name}.intersection(_ALGORITHMS)
        self._hashers = {it: hashlib.new(_ALGORITHMS[it], usedforsecurity=False) for it in names}

    def over(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        for block in blocks:
            for hasher in self._hashers.values():
                hasher.update(block)
            yield block

    @property
    def sha1(self) -> str:
        return "sha1:" + b32encode(self._hashers["sha1"].digest()).decode()

    @property
    def differs(self) -> bool:
        """The standard leaves the encoding open. An unknown algorithm proves nothing."""
        if self._name not in self._hashers:
            return False
        raw, declared = self._hashers[self._name].digest(), self._declared.rstrip("=").encode()
        return not (
            declared.upper() == b32encode(raw).rstrip(b"=")
            or declared.lower() == raw.hex().encode()
            or declared in (b64encode(raw).rstrip(b"="), urlsafe_b64encode(raw).rstrip(b"="))
        )


class Checked(NamedTuple):
    problem: str
    digest: str
    """The payload's digest."""
    alias: str
    """What a log may have instead: Heritrix 1 digests chunk framing too, and a 304 has no body."""


def check_record(record: Record) -> Checked:
    """Reads the record to its end, and so may raise Damage."""
    is_revisit = record.kind == "revisit"
    declared = record.fields.get("warc-payload-digest", "")
    block, payload = _Digest(record.fields.get("warc-block-digest", "")), _Digest(declared)
    framed = None
    content = block.over(record.blocks())
    is_request = record.kind == "request" and is_http(record.url.lower())
    if record.is_http or is_request:
        message = RecordedRequest(content) if is_request else Recorded(content)
        content = message.body()
        if message.chunked:
            framed = _Digest(declared)
            content = dechunked(framed.over(content))
    for _ in payload.over(content):
        pass
    record.finish()

    problem = ""
    # A revisit names the payload of another record, and a segment holds only a part of its own.
    has_payload = not is_revisit and "warc-segment-number" not in record.fields
    if block.differs:
        problem = "its content does not match its WARC-Block-Digest"
    elif has_payload and payload.differs and (not framed or framed.differs):
        problem = "its payload does not match its WARC-Payload-Digest"
    if is_revisit:
        return Checked(problem, declared, payload.sha1)
    return Checked(problem, payload.sha1, framed.sha1 if framed else "")
