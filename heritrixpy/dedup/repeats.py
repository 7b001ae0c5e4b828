"""`--dedup`: the commit's choice between a response and a revisit.

Only the commit knows what is in the archive. A payload's note is stored in the transaction that
acknowledges its record, so a revisit can never outlive its original, and two workers that meet
the same payload at once cannot both store it.
"""

from collections import Counter

from msgspec import Struct, msgpack
from msgspec.structs import replace

from heritrixpy.archive import warc
from heritrixpy.archive.format import ArchiveEntry
from heritrixpy.dedup import counters, marks
from heritrixpy.dedup.processor import can_stand_in
from heritrixpy.frontier.interface import Batch
from heritrixpy.model import Original, Result
from heritrixpy.settings.schema import ArchiveSettings
from heritrixpy.util.spool import discard
from heritrixpy.util.text import iso_second

PAYLOAD_METADATA = "payload"


class _Stored(Struct, frozen=True, array_like=True):
    url: str
    date: str
    size: int


_decode_stored = msgpack.Decoder(_Stored).decode
_decode_entry = msgpack.Decoder(ArchiveEntry).decode


def choose(
    results: list[Result], stored: dict[str, bytes], batch: Batch, settings: ArchiveSettings
) -> None:
    """Turns repeats into revisits and records the rest. `stored` is their keys' metadata."""
    for number, result in enumerate(results):
        key, outcome = result.payload_key, result.outcome
        if not key:
            continue
        if key in stored:
            first, entry = _decode_stored(stored[key]), _decode_entry(result.revisit_template)
            if can_stand_in(first.size, outcome.size, entry.capture.chunked):
                original = Original(first.url, first.date)
                results[number] = _revisit(result, replace(entry, original=original), settings)
                continue
        note = _Stored(outcome.uri.url, iso_second(outcome.began), outcome.size)
        stored[key] = batch.metadata[PAYLOAD_METADATA, key] = msgpack.encode(note)


def _revisit(result: Result, entry: ArchiveEntry, settings: ArchiveSettings) -> Result:
    assert entry.original
    outcome, url = result.outcome, entry.uri.url
    for records in result.records.values():
        discard(records)
    counted = Counter(result.counters[counters.NAME])
    hit = counters.EXACT if entry.original.url == url else counters.ELSEWHERE
    more = {counters.DUPLICATES: 1, counters.DISCARDED: outcome.size, hit: 1}
    more[counters.MIRROR] = -counted[counters.MIRROR]
    is_per_host = any(" " in label for label in counted)
    counted.update(counters.with_host(more, url) if is_per_host else more)
    notes = [f"dedup:{hit}" if it.startswith("dedup:") else it for it in outcome.annotations]
    return replace(
        result,
        outcome=replace(outcome, annotations=(*notes, *marks.annotations_for(url, entry.original))),
        records={"warc": warc.revisit_records(entry, settings)},
        counters=result.counters | {counters.NAME: dict(counted)},
    )
