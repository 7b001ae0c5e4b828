"""Decompression with a size limit, which keeps the output that came before any damage."""

import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import brotli
import zstandard

GZIP = b"\x1f\x8b"
MAX_LAYERS = 3

# Fed in small steps, a decoder has given most of its output before it meets damage.
_STEP = 4096
_BLOCK = 256 * 1024
_TEXT = re.compile(rb"(?:\xef\xbb\xbf)?(?:[\t\n\r -~]{32}|[\t\n\r -~]*\Z)")


class Partial(bytes):
    """The output of a damaged stream, up to the damage."""


def first(pieces: Iterable[bytes], most: int) -> bytes:
    kept = bytearray()
    for piece in pieces:
        kept += piece[: most - len(kept)]
        if len(kept) >= most:
            break
    return bytes(kept)


def _gzip_body_start(data: bytes) -> int:
    """The offset after the gzip header (RFC 1952), so that a bad CRC and junk can be ignored."""
    flags, at = data[3], 10
    if flags & 4:
        at += 2 + int.from_bytes(data[at : at + 2], "little")
    for has_text in (flags & 8, flags & 16):
        at = data.find(b"\0", at) + 1 if has_text else at
    return max(10, at + (flags & 2))


def _inflate(data: bytes, most: int) -> Iterator[bytes]:
    at = 0
    while at < len(data):
        start = data[at : at + _STEP]
        if len(start) > 10 and start.startswith(GZIP):
            at += _gzip_body_start(start)
        elif at:
            return
        elif len(start) > 2 and start[0] & 15 == 8 and int.from_bytes(start[:2]) % 31 == 0:
            at = 2  # "deflate" comes both with and without its zlib header.
        inflater = zlib.decompressobj(-15)
        while at < len(data) and not inflater.eof:
            step = data[at : at + _STEP]
            at += len(step)
            yield inflater.decompress(step, most)
        if not inflater.eof:
            raise EOFError
        at += 8 - len(inflater.unused_data)


def _brotli_steps(data: bytes, cuts: Iterable[int]) -> Iterator[tuple[int, bytes]]:
    """Yield each piece of output with the input offset of the step that produced it."""
    decoder = brotli.Decompressor()
    for start, end in pairwise(cuts):
        yield start, decoder.process(data[start:end], output_buffer_limit=_BLOCK)
        # The decoder may hold output back even when it has taken all the input.
        while piece := decoder.process(b"", output_buffer_limit=_BLOCK):
            yield start, piece
        if decoder.is_finished():
            return
    raise EOFError


def _unbrotli(data: bytes, most: int) -> Iterator[bytes]:
    good = given = 0
    try:
        for good, piece in _brotli_steps(data, range(0, len(data) + _STEP, _STEP)):  # noqa: B007
            given += len(piece)
            yield piece
    except brotli.error:
        # Junk after the end costs the output of its whole step, so go up to it byte by byte.
        for _, piece in _brotli_steps(data, [0, *range(good, good + 2 * _STEP + 1)]):
            yield piece[given:]
            given = max(0, given - len(piece))


def _unzstd(data: bytes, most: int) -> Iterator[bytes]:
    reader = zstandard.ZstdDecompressor().stream_reader(data, _STEP, read_across_frames=True)
    while piece := reader.read1(_BLOCK):
        yield piece


_DECODERS: dict[str, Callable[[bytes, int], Iterator[bytes]]] = {
    **dict.fromkeys(("gzip", "x-gzip", "deflate"), _inflate),
    "br": _unbrotli,
    "zstd": _unzstd,
}


def undo(coding: str, data: bytes, most: int) -> bytes:
    """Decode up to `most` bytes. An unknown or wrongly declared coding leaves `data` as it is."""
    # Brotli and raw deflate have no signature, and text may pass for a few bytes of either.
    if coding not in _DECODERS or _TEXT.match(data):
        return data
    is_damaged = False

    def until_damage() -> Iterator[bytes]:
        nonlocal is_damaged
        try:
            yield from _DECODERS[coding](data, most)
        except (EOFError, zlib.error, brotli.error):
            is_damaged = True
        except zstandard.ZstdError:
            pass  # Junk after the end raises the same error.

    content = first(until_damage(), most)
    return Partial(content) if content and is_damaged else content or data
