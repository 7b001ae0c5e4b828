import gzip
import random
import tracemalloc
import zlib
from itertools import accumulate

import pytest
from warcio.archiveiterator import ArchiveIterator

from heritrixpy.archive.reader import Damage, next_whole_record, read_records, whole_length
from tests.support.samples import sample


def warc(body, length=None):
    head = f"WARC/1.0\r\nWARC-Type: response\r\nContent-Length: {length or len(body)}\r\n"
    return f"{head}WARC-Target-URI:\r\n <http://a.test/>\r\n\r\n".encode() + body + b"\r\n\r\n"


def arc(body, length=None):
    line = f"http://a.test/ 1.2.3.4 20270101000000 text/html {length or len(body)}\n"
    return line.encode() + body + b"\n"


BODIES = [b"one\r\n\r\n", b"", b"\nthree"]
LAYOUTS = pytest.mark.parametrize(
    "make, pack", [(make, pack) for make in (warc, arc) for pack in (bytes, gzip.compress)]
)


def read(path, start=0):
    return [(it.offset, b"".join(it.blocks()), it.finish()) for it in read_records(path, start)]


@pytest.mark.parametrize("pattern", ["*.warc.gz", "*.arc.gz"])
def test_heritrixs_files_read_as_warcio_reads_them(pattern):
    with open(sample(pattern), "rb") as file:
        reader = ArchiveIterator(file, no_record_parse=True)
        theirs = [
            (it.raw_stream.read(), reader.get_record_offset(), reader.get_record_length())
            for it in reader
        ]
    ours = [(content, offset, length) for offset, content, length in read(sample(pattern))]
    assert len(ours) > 33
    assert ours[1:] == theirs[1:]


@LAYOUTS
def test_file_that_is_cut_anywhere_is_noticed(tmp_path, make, pack):
    pieces, path = [pack(make(body)) for body in BODIES], tmp_path / "file"
    ends, whole = [0, *accumulate(map(len, pieces))], b"".join(pieces)
    path.write_bytes(whole)
    assert read(path) == list(zip(ends, BODIES, map(len, pieces), strict=False))
    assert read(path, ends[2]) == read(path)[2:]
    assert {it.url for it in read_records(path)} == {"http://a.test/"}
    for size in set(range(len(whole))) - set(ends):
        last = max(end for end in ends if end < size)
        path.write_bytes(whole)
        assert whole_length(path, stop=size) == last
        path.write_bytes(whole[:size])
        with pytest.raises(Damage) as caught:
            read(path)
        assert caught.value.offset == last


@LAYOUTS
@pytest.mark.parametrize("length", [3, 30])
def test_wrong_length_is_damage(tmp_path, make, pack, length):
    good = pack(make(b"fine"))
    (tmp_path / "file").write_bytes(good + pack(make(b"0123456789", length)) + good)
    assert whole_length(tmp_path / "file") == len(good)


def test_reading_can_go_on_past_damage(tmp_path):
    first, last = (gzip.compress(warc(body)) for body in (b"first", b"last"))
    large = bytearray(gzip.compress(warc(random.Random(1).randbytes(600_000))))
    large[5000] ^= 1
    (tmp_path / "file").write_bytes(first + large + last + bytes(50))
    assert whole_length(tmp_path / "file") == len(first)
    assert next_whole_record(tmp_path / "file", len(first)) == len(first + large)
    assert next_whole_record(tmp_path / "file", len(first + large + last)) is None


def test_file_that_was_gzipped_whole_is_told_apart(tmp_path):
    (tmp_path / "file").write_bytes(gzip.compress(warc(b"a") + warc(b"b")))
    with pytest.raises(Damage, match="each needs its own"):
        read(tmp_path / "file")


def test_large_record_is_read_in_flat_memory(tmp_path):
    packer = zlib.compressobj(1, wbits=31)
    (tmp_path / "file").write_bytes(packer.compress(warc(bytes(50_000_000))) + packer.flush())
    tracemalloc.start()
    try:
        assert whole_length(tmp_path / "file")
        assert tracemalloc.get_traced_memory()[1] < 3_000_000
    finally:
        tracemalloc.stop()


def test_plain_arc_whose_first_length_takes_in_the_ending(tmp_path):
    legend = b"1 0 InternetArchive\nURL IP-address Archive-date Content-type Archive-length\n\n"
    first = b"filedesc://a.arc 0.0.0.0 20270101000000 text/plain 77\n" + legend
    (tmp_path / "file").write_bytes(first + arc(b"one"))
    assert [it[:2] for it in read(tmp_path / "file")] == [(0, legend), (len(first), b"one")]
