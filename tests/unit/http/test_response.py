"""Odd responses, each parsed whole, byte by byte and at random splits."""

from itertools import pairwise
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heritrixpy.http.payload import digest, payload
from heritrixpy.http.response import MAX_HEAD_BYTES, BadResponse, ResponseParser
from heritrixpy.model import Capture
from tests.support.growth import in_linear_time
from tests.support.responses import CHUNKED, CHUNKS, CUT, FIVE, FRAMED, OK, TO_THE_CLOSE


class Parsed(NamedTuple):
    status: int
    payload: bytes
    end: str
    """How it ended: by its framing, at the close, or cut."""
    kept: bytes
    headers: dict


def parse(pieces):
    parser, body, end = ResponseParser(), b"", "framing"
    try:
        for piece in pieces:
            body += b"" if parser.done else parser.feed(piece)
        if not parser.done:
            rest, whole = parser.close()
            body, end = body + rest, "close" if whole else "cut"
    except BadResponse as error:
        return error.cause
    content = b"".join(payload(Capture(0, 0, 0, "", body, chunked=parser.chunked)))
    return Parsed(parser.status, content, end, parser.interim + parser.head + body, parser.headers)


KINDS = {"framing": FRAMED, "close": TO_THE_CLOSE, "cut": CUT}


@pytest.mark.parametrize("end, name", [(end, name) for end in KINDS for name in KINDS[end]])
def test_odd_response(end, name):
    wire = KINDS[end][name]
    parsed = parse([wire])
    assert parsed[:4] == (200, b"hello", end, wire)
    assert parse(wire[at : at + 1] for at in range(len(wire))) == parsed


@pytest.mark.parametrize(
    "wire, body",
    [
        (OK + FIVE + b"extra", b"hello"),
        (b"HTTP/1.1 204 No Content\r\n" + FIVE, b""),
        (b"HTTP/1.1 304 Not Modified\r\n" + FIVE, b""),
    ],
)
def test_stray_bytes_end_the_connection_and_not_the_response(wire, body):
    parser = ResponseParser()
    assert (parser.feed(wire), parser.done, parser.reusable) == (body, True, False)


@pytest.mark.parametrize(
    "wire, cause",
    [
        (b"HTTP/1.1 100 Continue\r\n\r\n" * 50_000, "headers-too-large"),
        (b"HTTP/1.1 OK\r\n\r\n", "bad-response"),
        (OK + b"Content-Le", "connection-lost"),
    ],
    ids=range(3),
)
def test_what_is_no_response_has_a_name(wire, cause):
    assert parse([wire]) == cause


@pytest.mark.parametrize("start", [b"", b"\r\n", b"HTTP/1.1 103 Early Hints\r\n\r\n"])
def test_head_past_the_limit_is_kept_up_to_it(start):
    wire = start + OK + b"A: b\r\nLocation: /" + b"x" * MAX_HEAD_BYTES + b"\r\n" + FIVE
    parsed = parse([wire])
    assert parsed == (200, b"", "framing", wire[:MAX_HEAD_BYTES], {"a": "b"})
    assert parse(wire[at : at + 4096] for at in range(0, len(wire), 4096)) == parsed


def test_page_that_starts_with_many_blanks_and_has_no_head():
    assert parse([b" " * 5000, b"<p>\n\n"]).payload == b" " * 5000 + b"<p>\n\n"


def split(data, wire):
    cuts = sorted(data.draw(st.lists(st.integers(0, len(wire)), max_size=6)))
    return [wire[start:end] for start, end in pairwise([0, *cuts, len(wire)]) if start < end]


PIECES = [
    *(OK, CHUNKED, CHUNKS, FIVE, b"HTTP/1.0 100 x\n", b"HTTP/1.1 304 x\r\n", b"HTT", b"icy 200\n"),
    *(
        b"\r\n",
        b"\n",
        b"\r",
        b" ",
        b":",
        b";",
        b"0",
        b"2",
        b"ff",
        b"\0",
        b"\xff",
        b"Content-Length:",
    ),
]


@settings(max_examples=10 * settings.default.max_examples)
@given(
    st.sampled_from([b"", OK, CHUNKED]), st.lists(st.sampled_from(PIECES), max_size=10), st.data()
)
def test_any_bytes_parse_alike_however_they_are_split(start, pieces, data):
    wire = start + b"".join(pieces)
    parsed = parse([wire])
    assert parse(split(data, wire)) == parsed
    assert isinstance(parsed, str) or wire.startswith(parsed.kept)
    assert isinstance(parsed, str) or parsed.end == "framing" or parsed.kept == wire


@given(st.binary(max_size=200), st.data())
def test_digest_does_not_depend_on_the_chunks(content, data):
    chunks = b"".join(b"%x\r\n%s\r\n" % (len(it), it) for it in split(data, content)) + b"0\r\n\r\n"
    parsed = parse(split(data, CHUNKED + chunks + OK))
    assert (parsed.end, parsed.kept) == ("framing", CHUNKED + chunks)
    assert digest([parsed.payload]) == digest([content])


def test_hostile_head():
    def parse_folded(lines):
        parser = ResponseParser()
        parser.feed(b"HTTP/1.1 200 OK\nA: b\n" + b" c\n" * lines + b"\n")
        return parser.headers

    assert len(in_linear_time(parse_folded, 340_000)["a"]) == 680_001
