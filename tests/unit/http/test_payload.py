import gzip
import random
import tracemalloc
import zlib

import brotli
import pytest
import zstandard

from heritrixpy.http.codings import Partial
from heritrixpy.http.payload import decoded
from heritrixpy.model import Capture

TEXT = b"".join(b"<a href=%d>\n" % n for n in random.Random(0).choices(range(10**9), k=40_000))
GZIPPED = gzip.compress(TEXT, 1)
ENCODERS = {
    "gzip": lambda data: gzip.compress(data, 1),
    "deflate": lambda data: zlib.compress(data, 1),
    "br": lambda data: brotli.compress(data, quality=1),
    "zstd": zstandard.compress,
}


def read(body, coding, most=10**7):
    return decoded(Capture(200, 0, 0, "", body, headers={"content-encoding": coding}), most)


@pytest.mark.parametrize("coding", ENCODERS)
def test_whole_with_junk_and_cut_off(coding):
    body = ENCODERS[coding](TEXT)
    assert read(body, coding.upper()) == TEXT
    assert read(body, coding, 2048) == TEXT[:2048]
    whole = read(body + b"\n<!-- 0.3 s -->", coding)
    assert whole == TEXT
    assert not isinstance(whole, Partial)
    part = read(body[: len(body) // 2], coding)
    assert TEXT.startswith(part)
    assert len(part) > len(TEXT) // 4
    assert isinstance(part, Partial) or coding == "zstd"


@pytest.mark.parametrize(
    "body, coding",
    [
        *((TEXT, coding) for coding in ("none", "identity", "UTF-8", *ENCODERS)),
        (GZIPPED[:-8] + bytes(8), "x-gzip"),
        (gzip.compress(TEXT[:99]) + gzip.compress(TEXT[99:], 1), "gzip"),
        (zlib.compress(TEXT, 1, -15), "deflate"),
        (GZIPPED, "deflate"),
        (zstandard.compress(GZIPPED), "gzip, zstd"),
        (GZIPPED, "gzip\ngzip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_lies_and_damage(body, coding):
    content = read(body, coding)
    assert content == TEXT
    assert not isinstance(content, Partial)


@pytest.mark.parametrize("coding", ENCODERS)
def test_plain_text_is_never_taken_for_compressed(coding):
    for byte in range(256):
        text = bytes([byte]).decode("latin-1").encode() + "\nfunction é() {}\n".encode() * 9
        assert read(text, coding) == text or byte < 32 or byte == 127


@pytest.mark.parametrize("coding", ENCODERS)
def test_bomb_is_not_unpacked(coding):
    once = ENCODERS[coding](bytes(50_000_000))
    tracemalloc.start()
    try:
        assert len(read(ENCODERS[coding](once), f"{coding}, {coding}", 1_000_000)) == 1_000_000
        assert tracemalloc.get_traced_memory()[1] < 8_000_000
    finally:
        tracemalloc.stop()
